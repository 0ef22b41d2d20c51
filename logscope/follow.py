"""Reads a log as it grows, and analyses it between reads. `logscope tail` and the viewer both run on this."""

import time
from collections.abc import Callable, Iterator

from logscope.analysis.findings import Report
from logscope.analysis.investigation import Investigation
from logscope.config import Settings
from logscope.pipeline import awaits_baseline, investigate, unanalysed_bytes
from logscope.store.loading.loader import Loader

_IDLE_SECONDS = 1.0  # between analyses while nothing arrives, so that detectors can report silence
_POLL_SECONDS = 0.25  # how often a quiet log is checked for new lines
_CATCH_UP_SECONDS = 0.25  # between analyses while unread lines are waiting
_STEPS_PAST_HISTORY = 3  # without a limit, a writer that never pauses would put off the first analysis for ever


class Follower:
    def __init__(self, loader: Loader, settings: Settings, *, afresh_at_end: bool) -> None:
        """`afresh_at_end` analyses an ended pipe again from its start, so that it gets the same findings as a file.

        That renumbers the incidents, so it does not suit a caller that has already printed their ids.
        """
        self._loader, self._settings, self._afresh_at_end = loader, settings, afresh_at_end
        self._investigation: Investigation | None = None
        self._analysed_bytes = 0

    @property
    def must_analyse(self) -> bool:
        """Whether unanalysed records are about to age out of the spool."""
        return self._loader.progress[0] >= self._analysed_bytes + unanalysed_bytes(self._settings)

    def read_history(self) -> Iterator[None]:
        """Reads what the inputs hold already, and pauses between batches."""
        loader = self._loader
        got = loader.step()
        while loader.fetching:
            yield
            loader.wait(_POLL_SECONDS)
            got = loader.step()
        history_bytes, steps_past = loader.progress[1], 0
        while got and not loader.finished:
            steps_past += loader.progress[0] >= history_bytes
            if steps_past >= _STEPS_PAST_HISTORY:
                return
            yield
            got = loader.step()

    def read_awhile(self, busy_seconds: float, on_quiet: Callable[[], bool] = lambda: False) -> None:
        """Reads until an analysis is due, which is every `busy_seconds` while lines arrive.

        `on_quiet` is called now and then while none do, and ends the wait by returning True.
        This always ends on a read. After a suspension, lines that are waiting would otherwise be taken for silence.
        """
        loader, started, grew = self._loader, time.monotonic(), False
        while True:
            got = loader.step()
            grew |= got
            pause = max(busy_seconds, _CATCH_UP_SECONDS) if got else busy_seconds if grew else _IDLE_SECONDS
            left = started + pause - time.monotonic()
            if loader.finished or self.must_analyse or left <= 0 or (not grew and on_quiet()):
                return
            if not got:
                loader.wait(min(left, _POLL_SECONDS))

    def investigation(self, *, following: bool) -> Investigation | None:
        """None while a followed log has yet to reach the end of its baseline."""
        log = self._loader.log
        if self._afresh_at_end and not following:
            self._afresh_at_end = False
            if not log.aged_out:
                self._investigation = None
        if self._investigation is None and not (following and awaits_baseline(log, self._settings)):
            self._investigation = investigate(log, self._settings)
        return self._investigation

    def analyse(self, *, following: bool) -> Report | None:
        self._analysed_bytes = self._loader.progress[0]
        investigation = self.investigation(following=following)
        return investigation.update(following=following) if investigation else None
