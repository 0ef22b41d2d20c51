"""A detector that keeps state between calls, so that a tail and a file get the same verdict."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from logscope.api import Detector, Finding, LogView, hookimpl

LOGSCOPE_API = 1


@dataclass(frozen=True)
class Options:
    limit: int = 20
    window_seconds: float = 10.0


class RetryStorm:
    """Many retries in a short time."""

    name = "retry-storm"
    options = Options()

    def __init__(self) -> None:
        self._recent: deque[tuple[int, int]] = deque()  # the time and id of each retry in the window
        self._onset: int | None = None
        self._peak = 0

    def detect(self, view: LogView) -> Iterator[Finding]:
        findings = [self._add(time, record) for time, record in self._retries(view)]
        yield from {finding.key: finding for finding in findings if finding}.values()

    def _retries(self, view: LogView) -> Iterator[tuple[int, int]]:
        """Searches a whole batch at once, so that Python loops only over the matches."""
        if view.log.has_time:
            for ids, texts in view.log.text_batches(view.new):
                matches = ids[texts.str.contains(r"(?i)\bretry(ing)?\b").to_numpy()]
                yield from zip(view.log.columns(matches).time.tolist(), matches.tolist(), strict=True)

    def _add(self, time: int, record: int) -> Finding | None:
        limit, seconds = self.options.limit, self.options.window_seconds
        self._recent.append((time, record))
        while self._recent[0][0] < time - seconds * 1e6:
            self._recent.popleft()
        if len(self._recent) <= limit:
            self._onset, self._peak = None, 0
            return None
        if self._onset is None:
            self._onset = self._recent[0][1]
        self._peak = max(self._peak, len(self._recent))
        reason = f"{self._peak} retries in {seconds:g} s, and the limit is {limit}"
        # The key makes this finding replace the last one about the same storm.
        return Finding(self._onset, 0.7, reason, last=record, title="Retry storm", key=self._onset)


@hookimpl
def logscope_detectors() -> list[Detector]:
    return [RetryStorm()]
