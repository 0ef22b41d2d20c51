"""What the signals share: a clock that never runs backwards, grouping, and reporting only what changed."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from logscope.api import Columns, Finding, Log, LogView, amount, counted, lasting, quote
from logscope_signals.words import is_request

SECOND = 1_000_000
MINUTE = 60 * SECOND
LEVELS = 8  # an event is template * 8 + level
_MESSAGES_KEPT = 500
_STRAYS = 8
_TRACEBACK = "Traceback (most recent call last):"
_RAISED = re.compile(r"^[ \t].*\n([\w.]+(?::.*)?)$", re.MULTILINE)  # the line that ends a run of Python's frames

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


class Signal(ABC):
    part_records = 1 << 18
    statistical = True
    """Says little about a build log, where every line is new: the engine leaves those to the failure-line model."""

    def __init__(self) -> None:
        self.timed = False
        self.origin = self.latest = 0
        self._started = False
        self._messages: dict[int, str] = {}
        self._standing: dict[Hashable, dict[Hashable, Finding]] = {}

    def detect(self, view: LogView) -> list[Finding]:
        """Takes a long log in parts, as a tail would, so that memory does not grow with it."""
        latest: dict[Hashable, Finding] = {}
        for start in range(0, max(1, len(view.new)), self.part_records):
            part = replace(view, new=view.new[start : start + self.part_records])
            if part.new.stop < view.new.stop:
                part = replace(part, now=0)  # the present is still to come
            latest |= {finding.key: finding for finding in self.take(part)}
        return list(latest.values())

    @abstractmethod
    def take(self, view: LogView) -> Iterator[Finding]: ...

    def times(self, view: LogView, columns: Columns) -> Ints:
        """When each new record was written. Without stamps, a record counts as a second."""
        times = (columns.time if view.log.has_time else columns.ids).astype(np.int64)
        if not len(times):
            return times
        if not view.log.has_time:
            times *= SECOND
        if not self._started or self.timed != view.log.has_time:
            self._started, self.timed = True, view.log.has_time
            self.origin = self.latest = int(times[0])
        _level_strays(times)
        times[0] = max(times[0], self.latest)
        np.maximum.accumulate(times, out=times)
        self.latest = int(times[-1])
        return times

    def span(self, microseconds: float) -> str:
        return lasting(microseconds / SECOND) if self.timed else counted(round(microseconds / SECOND), "record")

    def within(self, microseconds: float) -> str:
        return f"in {self.span(microseconds)}" if microseconds >= SECOND else "within a second"

    def pace(self, count: float, microseconds: float, usual: float) -> tuple[str, float, float]:
        """`312 a minute, usually 0.2`, with the usual and the seen figure."""
        unit, size = ("a minute", MINUTE) if self.timed else ("in 100 records", 100 * SECOND)
        if self.timed and max(count, usual) * MINUTE < microseconds:
            unit, size = "an hour", 60 * MINUTE
        seen, usual = count * size / microseconds, usual * size / microseconds
        words = f"{amount(seen)} {unit}, usually {amount(usual)}" if seen else f"none, usually {amount(usual)} {unit}"
        return words, usual, seen

    def revise(self, subject: Hashable, findings: Iterable[Finding]) -> Iterator[Finding]:
        """Makes these the subject's findings: yields those that changed, and withdraws those that are gone."""
        before = self._standing.pop(subject, {})
        now = {finding.key: finding for finding in findings}
        if now:
            self._standing[subject] = now
        yield from (finding for key, finding in now.items() if before.get(key) != finding)
        yield from (replace(finding, score=0) for key, finding in before.items() if key not in now)

    def restate(self, subject: Hashable) -> None:
        """Has the next `revise` yield the subject's findings even if they are the same, since their text has grown."""
        self._standing[subject] = {
            key: replace(each, reason="") for key, each in self._standing.get(subject, {}).items()
        }

    def quoted(self, log: Log, found: Iterable[tuple[int, Finding]]) -> list[Finding]:
        """Given findings with their templates, puts the log's words before each reason and after each title.

        A repeated message is shown as its template; a single one, or one whose template hides words, as it was written.
        """
        pairs = list(found)
        findings, texts = [each for _, each in pairs], [log.templates.text(template) for template, _ in pairs]
        literal = [
            finding
            for finding, text in zip(findings, texts, strict=True)
            if finding.score and finding.record in log.ids and (finding.count == 1 or "<*>" in text or is_request(text))
        ]
        wanted = {finding.record for finding in sorted(literal, key=lambda finding: -finding.score)[:_MESSAGES_KEPT]}
        if unread := sorted(wanted - self._messages.keys()):
            self._messages = {record: self._messages[record] for record in list(self._messages)[-_MESSAGES_KEPT:]}
            self._messages |= zip(unread, log.messages(np.array(unread)).str.slice(0, 8192), strict=True)
        said = [
            quote(
                (text.endswith(_TRACEBACK) and _exception(log, finding.record))
                or (finding.record in wanted and self._messages.get(finding.record))
                or text
            )
            for finding, text in zip(findings, texts, strict=True)
        ]
        return [
            replace(finding, reason=f"{words}: {finding.reason}", title=(finding.title or "") + words)
            for finding, words in zip(findings, said, strict=True)
        ]

    def settle(self, subject: Hashable, before_record: float) -> None:
        """The subject's findings before a record are final, and need not be remembered."""
        if subject in self._standing:
            standing = self._standing[subject]
            self._standing[subject] = {key: each for key, each in standing.items() if each.record >= before_record}


def _exception(log: Log, record: int) -> str:
    """What a Python traceback ends with. Its first line is the same for every failure."""
    raised = _RAISED.findall(log.texts(range(record, record + 1))[0]) if record in log.ids else []
    return raised[-1] if raised else ""


def _level_strays(times: Ints) -> None:
    """A few stamps far ahead of their neighbours, as in a quoted HTTP header, must not stop the clock until then."""
    for back in (np.flatnonzero(np.diff(times) < -MINUTE)[:10_000] + 1).tolist():
        before = times[max(0, back - _STRAYS) : back]
        if before.min() <= times[back] + MINUTE:
            np.minimum(before, times[back], out=before)


def sort_by(keys: NDArray[np.integer]) -> tuple[Ints, Ints]:
    """The rows in order of key and then of arrival, and where each key starts in that order."""
    small = keys.astype(np.uint16) if len(keys) and keys.min() >= 0 and keys.max() < 1 << 16 else keys  # radix sort
    order = np.argsort(small, kind="stable")
    ordered = small[order]
    return order, np.flatnonzero(np.concatenate((np.ones(min(1, len(keys)), bool), ordered[1:] != ordered[:-1])))


def groups(keys: NDArray[np.integer]) -> Iterator[tuple[int, Ints]]:
    order, starts = sort_by(keys)
    bounds = [*starts.tolist(), len(keys)]
    for index, key in enumerate(keys[order[starts]].tolist()):
        yield key, order[bounds[index] : bounds[index + 1]]


def grown(array: NDArray[np.int64], size: int, fill: int = 0) -> Ints:
    return array if size <= len(array) else np.concatenate((array, np.full(2 * size - len(array), fill, np.int64)))


def ramp(value: float, low: float, high: float) -> float:
    """0 at `low` and 1 at `high`, rising with the logarithm."""
    return min(1.0, math.log(max(value, low) / low) / math.log(high / low))


def maturity(age: float) -> float:
    """How far a habit of this age can be trusted. What a program did for two minutes may be only a phase."""
    return 0.5 + 0.5 * ramp(age, 2 * MINUTE, 12 * MINUTE)


def stream_name(log: Log, stream: int) -> str:
    name = log.streams[stream]
    return name.rpartition("/")[2] or name
