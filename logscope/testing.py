"""The test kit for plugins: build a log from a few strings, and run a detector or a connector in one call."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from logscope.analysis.baseline.profile import Baseline
from logscope.analysis.detector import Detector, LogView
from logscope.analysis.findings import Finding
from logscope.analysis.runner import Runner
from logscope.config import Settings
from logscope.parsing.formats.protocol import Format
from logscope.pipeline import open_log, read_options
from logscope.plugin_host.detector_options import configure
from logscope.sources.fetching.fetch import Connector
from logscope.store.loading.loader import Loader, log_from_lines
from logscope.store.log import Log


class Clock:
    """A fake clock that stamps lines: `clock.lines("INFO ok", times=60, every=10)`."""

    def __init__(self, start: datetime = datetime(2025, 3, 4, 10, tzinfo=UTC)) -> None:
        self.now = start

    def advance(self, seconds: float) -> None:
        self.now += timedelta(seconds=seconds)

    def lines(self, *texts: str, times: int = 1, every: float = 1.0) -> list[str]:
        """The texts, repeated `times`, each stamped `every` seconds after the last. `{n}` counts the repeats."""
        stamped = []
        for repeat in range(times):
            for text in texts:
                stamped.append(f"{self.now.isoformat(timespec='milliseconds')} {text.replace('{n}', str(repeat))}")
                self.advance(every)
        return stamped


def make_log(lines: Iterable[str], *, name: str = "test.log", formats: Iterable[Format] = ()) -> Log:
    """Reads lines as logscope reads a file, with `formats` ahead of the installed ones and no user settings."""
    options = read_options(Settings(timezone="UTC"))
    return log_from_lines(lines, name=name, options=replace(options, formats=[*formats, *options.formats]))


def run_detector(
    detector: Detector,
    log: Log | Iterable[str],
    *,
    baseline: Log | Iterable[str] | None = None,
    options: Mapping[str, Any] | None = None,
    session: str | None = None,
    batch: int | None = None,
    idle_seconds: float = 0.0,
    time_limit: bool = True,
) -> list[Finding]:
    """The findings that remain at the end, in record order. Fails if the detector breaks its contract.

    `batch` shows it that many new records at a time, as a tail would. `idle_seconds` then advances the clock.
    Without `time_limit` it may take as long as it likes, as a built-in detector may.
    """
    log = _as_log(log)
    configure(detector, options or {})
    whole = LogView(
        log,
        log.ids,
        now=0,
        following=batch is not None or idle_seconds > 0,
        baseline=None if baseline is None else Baseline.from_log(_as_log(baseline)),
        session=session,
    )
    batches = [log.ids[start : start + batch] for start in range(0, len(log), batch)] if batch else [log.ids]
    views = [replace(whole, new=ids, now=int(log.columns(ids).time.max(initial=0))) for ids in batches]
    if idle_seconds and views:
        views.append(replace(whole, new=log.ids[len(log) :], now=views[-1].now + int(idle_seconds * 1e6)))

    runner = Runner([detector], third_party=[detector.name] if time_limit else [])
    standing: dict[object, Finding] = {}
    for view in views:
        for finding in runner.run(view):
            standing[object() if finding.key is None else finding.key] = finding
        if runner.set_aside:
            raise AssertionError(f"Detector {detector.name} {runner.set_aside[detector.name]}.")
        if cut_off := [notice.text for notice in runner.notices if notice.unfinished]:
            raise AssertionError(cut_off[0])
    return sorted((finding for finding in standing.values() if finding.score), key=lambda finding: finding.record)


def read_url(url: str, connector: Connector | None = None, *, since: str | None = None) -> Log:
    """Reads a URL as `scan` does, with `connector` ahead of the installed ones. What failed is in `notices`."""
    return _open_url(url, connector, since, follow=False).load()


class Tail:
    """A URL that is being followed."""

    def __init__(self, loader: Loader) -> None:
        self._loader, self.log = loader, loader.log

    @property
    def texts(self) -> list[str]:
        """Each record so far, in the order of arrival."""
        return self.log.texts(self.log.ids).to_list()

    def wait_until(self, is_done: Callable[[], object], seconds: float = 60) -> None:
        """Reads on until `is_done` returns something true. Fails if it has not within `seconds`."""
        deadline = time.monotonic() + seconds
        while not is_done():
            if time.monotonic() > deadline:
                said = " ".join(notice.text for notice in self.log.notices)
                raise AssertionError(f"After {seconds:g} s the tail has {len(self.log):,} records. {said}".strip())
            if not self._loader.step():
                self._loader.wait(0.05)

    def read_for(self, seconds: float) -> None:
        """Reads on for a while, to show that nothing more comes."""
        deadline = time.monotonic() + seconds
        self.wait_until(lambda: time.monotonic() > deadline, seconds + 60)


@contextmanager
def follow_url(url: str, connector: Connector | None = None, *, since: str | None = None) -> Iterator[Tail]:
    """Follows a URL as `tail` does, from when its history has arrived. Leaving the block ends its programs."""
    with closing(_open_url(url, connector, since, follow=True)) as loader:
        loader.await_fetches(lambda _: None)
        yield Tail(loader)


def _open_url(url: str, connector: Connector | None, since: str | None, *, follow: bool) -> Loader:
    return open_log([url], Settings(timezone="UTC", since=since), follow=follow, also=[connector] if connector else [])


def _as_log(log: Log | Iterable[str]) -> Log:
    return log if isinstance(log, Log) else make_log(log)
