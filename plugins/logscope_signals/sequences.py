"""Requests and sessions that skip a step or never end."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from logscope.api import Columns, Finding, Level, LogView, counted, percent, quote, session_keys
from logscope_signals.arrays import Ints
from logscope_signals.common import MINUTE, SECOND, Signal, levels, ramp
from logscope_signals.session_keys import find_key

_SEARCH_AT = (300, 2000, 20_000)  # look for an id when the log is this long, until one is found
_SEARCH_SAMPLE = 2000
_FIRST_BUDGET, _LEAST_BUDGET = 30_000, 5000  # records whose text one call reads
_BLOCK = 2000
_MAX_OPEN_RECORDS = 100_000
_MAX_PATHS = 2000
_LEAST_COMMON = 20
_SCHEMA = {"key": pl.UInt64, "id": pl.Int64, "time": pl.Int64, "template": pl.Int64, "level": pl.Int64}


@dataclass
class _Path:
    """The sessions that passed through one set of templates."""

    steps: list[int]
    troubled: bool
    count: int = 0
    sessions: list[tuple[int, int, int]] = field(default_factory=list)
    """First record, last record and time of the first few."""


class Sequences(Signal):
    """A request or session that skips a step or never ends."""

    name = "sequence"
    looks_ahead = True  # what is usual for a session is learnt from the whole log

    def __init__(self) -> None:
        super().__init__()
        self._pattern: str | None = None
        self._searches = 0
        self._read_to = 0
        self._open = pl.DataFrame(schema=_SCHEMA)
        self._paths: dict[int, _Path] = {}
        self._patience = 0
        self._closed_at = 0
        self._keyed = False

    def take(self, view: LogView, columns: Columns, times: Ints) -> Iterator[Finding]:
        return self._follow(view, self.latest)

    def judge(self, view: LogView) -> Iterator[Finding]:
        if not view.new:
            yield from self._follow(view, self.present(view))
        if view.session and not self._keyed and not view.following:
            view.notes.append(f"--session {view.session} matches no record.")

    def _follow(self, view: LogView, now: int) -> Iterator[Finding]:
        if not view.session and not self._pattern and not self._search(view):
            return
        unread = range(max(self._read_to, view.log.ids.start), view.new.stop)
        if view.following and now - self._closed_at < 2 * SECOND and len(unread) < _LEAST_BUDGET // 2:
            return
        if not unread and self._open.is_empty():
            return
        self._closed_at = now
        for stretch in self._stretches(view, unread):
            if stretch.start != self._read_to:
                self._open = self._open.clear()
            self._read(view, stretch)
            self._close(now if stretch.stop == unread.stop else int(self.times_of(view.log, np.array(stretch[-1:]))[0]))
        if not unread:
            self._close(now)
        if self._read_to != unread.stop:
            self._read_to, self._open = unread.stop, self._open.clear()
        yield from self.revise(None, self._short_paths(view))

    def _search(self, view: LogView) -> bool:
        stop = view.new.stop
        due = sum(stop >= size for size in _SEARCH_AT)
        if due > self._searches:
            self._searches = due
            middle = max(view.log.ids.start, (view.log.ids.start + stop - _SEARCH_SAMPLE) // 2)
            sample = range(middle, min(stop, middle + _SEARCH_SAMPLE))
            self._pattern = find_key(view.log.texts(sample), view.log.columns(sample).template.astype(np.int64))
        return self._pattern is not None

    def _stretches(self, view: LogView, unread: range) -> Iterator[range]:
        """All of a short log. Of a long one the start, then the places where the steps' counts lose their balance."""
        budget = max(_LEAST_BUDGET, len(unread) // 20) if self._read_to else _FIRST_BUDGET
        if view.session or len(unread) <= budget + budget // 3:
            yield from (unread[start : start + 100_000] for start in range(0, len(unread), 100_000))
            return
        yield unread[: budget // 3]
        rest = unread[budget // 3 :]
        blocks = len(rest) // _BLOCK
        templates = view.log.columns(rest[: blocks * _BLOCK]).template
        suspicion = np.zeros(blocks)
        for path in sorted(self._paths.values(), key=lambda path: -path.count)[:4]:
            if path.count < _LEAST_COMMON or blocks < 2:
                continue
            opened = np.flatnonzero(templates == path.steps[0])
            for step in path.steps[1:8]:
                # How far the step lags behind the openings. Sessions in flight come and go; a lost one stays.
                lag = np.arange(len(opened)) - np.searchsorted(np.flatnonzero(templates == step), opened)
                edges = np.minimum(np.searchsorted(opened, np.arange(blocks) * _BLOCK), len(opened) - 1)
                if len(opened):
                    rise = np.diff(np.minimum.reduceat(lag, edges), append=lag[-1])
                    rise = rise - np.median(rise)
                    suspicion = np.maximum(suspicion, rise / (1 + 2 * np.median(np.abs(rise))))
        worst = np.argsort(-suspicion, kind="stable")[: budget // _BLOCK // 2]
        chosen = np.zeros(blocks + 3, np.int8)
        for block in worst[suspicion[worst] >= 1]:
            chosen[block + 1 : block + 3] = 1
        for start, stop in np.flatnonzero(np.diff(chosen, append=0)).reshape(-1, 2).tolist():
            yield rest[start * _BLOCK : stop * _BLOCK]

    def _read(self, view: LogView, stretch: range) -> None:
        keys = session_keys(view.log, view.session or self._pattern or "", stretch)
        columns = view.log.columns(keys["id"].to_numpy())
        times = self.times_of(view.log, columns.ids)
        values = (keys["key"].hash(), columns.ids, times, columns.template, levels(columns.event))
        rows = pl.DataFrame(dict(zip(_SCHEMA, values, strict=True))).cast(pl.Schema(_SCHEMA))
        self._keyed |= not rows.is_empty()
        self._open = pl.concat((self._open.tail(_MAX_OPEN_RECORDS), rows), rechunk=True)
        self._read_to = stretch.stop

    def _close(self, now: int) -> None:
        """Counts the sessions that have been quiet for much longer than sessions pause."""
        if self._open.is_empty():
            return
        sessions = self._open.group_by("key").agg(
            first=pl.col("id").first(),
            last=pl.col("id").last(),
            end=pl.col("time").max(),
            pause=pl.col("time").diff().max(),
            steps=pl.col("template").unique(maintain_order=True),
            path=(pl.col("template").unique().hash() // 4096).sum(),
            troubled=pl.col("level").max() >= Level.WARNING,
        )
        pauses = sessions["pause"].drop_nulls()
        if len(pauses) >= _LEAST_COMMON or not self._patience:
            self._patience = max(self._patience * 9 // 10, 5 * int(pauses.quantile(0.99) or 0), 2 * SECOND)
        done = sessions.filter(pl.col("end") < now - self._patience).sort("first")
        self._open = self._open.join(done, on="key", how="anti", maintain_order="left")
        by_path = done.group_by("path", maintain_order=True).agg(
            pl.col("steps", "troubled").first(), pl.len(), pl.col("first", "last", "end").head(200)
        )
        for key, steps, troubled, count, firsts, lasts, ends in by_path.head(_MAX_PATHS).iter_rows():
            if key in self._paths or len(self._paths) < _MAX_PATHS:
                path = self._paths.setdefault(key, _Path(steps, troubled))
                path.count += count
                path.sessions += list(zip(firsts, lasts, ends, strict=True))[: 200 - len(path.sessions)]

    def _short_paths(self, view: LogView) -> Iterator[Finding]:
        common = sorted((path for path in self._paths.values() if path.count >= _LEAST_COMMON), key=lambda p: -p.count)
        whole = [(path, set(path.steps)) for path in common[:50] if not path.troubled]
        for key, path in self._paths.items():
            steps = set(path.steps)
            fuller = [each for each, has in whole if each.steps[0] == path.steps[0] and steps < has]
            # A session that ends with a warning or error has said why, and other detectors judge that.
            if fuller and not path.troubled and path.count * 4 <= fuller[0].count:
                yield from self._departures(view, key, path, fuller[0])

    def _departures(self, view: LogView, key: int, path: _Path, usual: _Path) -> Iterator[Finding]:
        if path.count > len(path.sessions) and path.sessions[0][2] - self.origin < (self.latest - self.origin) / 10:
            return  # many, from the start: another ordinary way through
        age = max(self.latest - self.origin, SECOND)
        times: Ints = np.array([time for _, _, time in path.sessions])
        bunches = np.split(np.arange(len(times)), np.flatnonzero(np.diff(times) > max(age // 20, MINUTE)) + 1)
        missing = next(step for step in usual.steps if step not in path.steps)
        step, reached = (quote(view.log.templates.text(each)) for each in (missing, path.steps[-1]))
        finished = usual.steps[-1] in path.steps
        for bunch in bunches if len(bunches) <= 4 else ():
            first, last = path.sessions[bunch[0]], path.sessions[bunch[-1]]
            count = len(bunch) + (path.count - len(times)) * (bunch is bunches[-1])
            if last[2] - first[2] > age / 2 and first[2] - self.origin < age / 10:
                continue
            score = (0.32 + 0.36 * ramp(count, 1, 8)) * (0.6 + 0.4 * ramp(usual.count / path.count, 4, 40))
            subject = counted(count, "session")
            what = f"skipped {step}" if finished else f"never finished after {reached}"
            total = usual.count + path.count
            norm = f"{percent(usual.count / total)} of {total:,} {'have it' if finished else f'go on to {step}'}"
            yield Finding(
                first[1],
                score / len(bunches) ** 0.5,
                f"{subject} {what}; {norm}",
                first=first[0],
                last=last[1],
                title=f"{subject} {what}",
                expected=0,
                seen=count,
                start=first[2] + (0 if finished else self._patience // 5),
                key=(key, first[0]),
            )
