"""Runs detectors side by side, checks what they return, and sets aside any that misbehaves."""

import operator
import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from numbers import Real
from typing import Any

from logscope.analysis.findings import Finding
from logscope.analysis.isolation import WAIT_SECONDS, Call, PluginFault, time_budget
from logscope.analysis.view import Detector, LogView
from logscope.errors import Notice

MAX_FINDINGS = 100_000
_AT_ONCE = 2  # more only wait for the interpreter lock, each with its scratch memory
_MANY_RECORDS = 3_000_000  # side by side is a sixth slower at one million, and a quarter quicker at ten
_PATIENCE = 0.1  # of its budget; a detector that takes longer no longer holds up the others


class Runner:
    def __init__(self, detectors: Sequence[Detector]) -> None:
        self.detectors = list(detectors)
        self.notices: list[Notice] = []
        self.timings: dict[str, float] = dict.fromkeys((detector.name for detector in detectors), 0.0)
        """Seconds spent in each detector so far."""
        self.set_aside: dict[str, str] = {}
        """What each failed detector did."""
        self._calls: dict[str, tuple[Call[list[Finding]], LogView]] = {}
        self._shown: dict[str, int] = {}
        self._late: set[str] = set()
        self._ended = threading.Event()

    def run(self, view: LogView, *, hurry: bool = False) -> list[Finding]:
        """The findings, in the order of the detectors.

        In a `hurry`, a slow detector is left running. A later run gives its findings, and shows it what it missed.
        """
        findings = self._collect(hurry)
        beside = _AT_ONCE - 1 if len(view.new) >= _MANY_RECORDS else 0
        for detector in self.detectors:
            name = detector.name
            if name not in self.set_aside and name not in self._calls:
                self._wait(leaving=beside, hurry=True)
                start = max(self._shown.get(name, view.new.start), view.log.ids.start)
                own = replace(view, new=range(min(start, view.new.start), view.new.stop), notes=[])
                self._shown[name] = view.new.stop
                budget = time_budget(detector, len(own.new))
                self._calls[name] = Call(partial(_detect, detector, own), budget, self._ended), own
        return findings + self._collect(hurry)

    def _wait(self, leaving: int, hurry: bool) -> None:
        while True:
            self._ended.clear()
            awaited = 0
            for name, (call, _) in self._calls.items():
                if not call.is_over():
                    awaited += not (hurry and (name in self._late or _is_late(call)))
            if awaited <= leaving:
                return
            self._ended.wait(WAIT_SECONDS)

    def _collect(self, hurry: bool) -> list[Finding]:
        self._wait(leaving=0, hurry=hurry)
        over = [
            each.name for each in self.detectors if each.name in self._calls and self._calls[each.name][0].is_over()
        ]
        return [finding for name in over for finding in self._outcome(name, *self._calls.pop(name))]

    def _outcome(self, name: str, call: Call[list[Finding]], view: LogView) -> list[Finding]:
        self.timings[name] += call.seconds
        (self._late.add if _is_late(call) else self._late.discard)(name)
        for note in view.notes:
            self._notify(str(note))
        try:
            findings = call.result()
        except PluginFault as fault:
            self.set_aside[name] = str(fault)
            self._notify(f"Detector {name} was set aside: it {fault}.")
            return []
        if len(findings) > MAX_FINDINGS:
            self._notify(f"Detector {name} was stopped after {MAX_FINDINGS:,} findings at once.")
        return findings[:MAX_FINDINGS]

    def _notify(self, text: str) -> None:
        if Notice(text) not in self.notices:
            self.notices.append(Notice(text))


def _is_late(call: Call[Any]) -> bool:
    return call.seconds > _PATIENCE * call.budget_seconds


def _detect(detector: Detector, view: LogView) -> list[Finding]:
    returned: object = detector.detect(view)
    if not isinstance(returned, Iterable):
        raise PluginFault(f"returned {type(returned).__name__}, not an iterable of findings")
    return [_checked(finding, detector.name, view) for finding in islice(returned, MAX_FINDINGS + 1)]


def _checked(finding: object, detector: str, view: LogView) -> Finding:
    """The finding with plain Python numbers in it, since detectors tend to hand over numpy's."""
    if not isinstance(finding, Finding):
        raise PluginFault(f"returned {type(finding).__name__}, not a Finding")
    if not _is_number(finding.score) or not 0 <= finding.score <= 1:
        raise PluginFault(f"gave the score {finding.score!r}, not a number from 0 to 1")
    if not isinstance(finding.reason, str) or not isinstance(finding.title, str | None):
        raise PluginFault("gave a reason or title that is not text")
    if finding.score and not finding.reason.strip():
        raise PluginFault("gave a finding without a reason")
    hash(finding.key)

    plain: dict[str, Any] = {"score": float(finding.score), "detector": detector}
    for name in ("record", "first", "last", "line"):
        value = getattr(finding, name)
        if value is not None or name == "record":
            if not hasattr(value, "__index__"):
                raise PluginFault(f"gave {name}={type(value).__name__}, not a whole number")
            plain[name] = operator.index(value)
            if name != "line" and not 0 <= value < view.log.ids.stop:
                raise PluginFault(f"gave {name}={value}, which is not the id of a record in this log")
    if finding.line is not None and plain["record"] in view.log.ids:
        record = view.log.columns(range(plain["record"], plain["record"] + 1))
        if not 0 <= finding.line - int(record.line[0]) < record.lines[0]:
            raise PluginFault(f"gave line={finding.line}, which is not a line of record {finding.record}")
    for name in ("expected", "seen"):
        if (value := getattr(finding, name)) is not None:
            if not _is_number(value):
                raise PluginFault(f"gave {name}={value!r}, not a finite number")
            plain[name] = float(value)
    return replace(finding, **plain)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and abs(float(value)) < float("inf")
