"""Runs detectors one by one, checks what they return, and sets aside any that misbehaves."""

import operator
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from numbers import Real
from typing import Any

from logscope.analysis.findings import Finding
from logscope.analysis.isolation import PluginFault, call_isolated, time_budget
from logscope.analysis.view import Detector, LogView
from logscope.errors import Notice

MAX_FINDINGS = 100_000


class Runner:
    def __init__(self, detectors: Sequence[Detector]) -> None:
        self.detectors = list(detectors)
        self.notices: list[Notice] = []
        self.timings: dict[str, float] = dict.fromkeys((detector.name for detector in detectors), 0.0)
        """Seconds spent in each detector so far."""
        self.set_aside: dict[str, str] = {}
        """What each failed detector did."""

    def run(self, view: LogView) -> list[Finding]:
        findings: list[Finding] = []
        for detector in self.detectors:
            if detector.name not in self.set_aside:
                findings += self._run_one(detector, view)
        for note in view.notes:
            self._notify(str(note))
        return findings

    def _run_one(self, detector: Detector, view: LogView) -> list[Finding]:
        name = detector.name
        started = time.perf_counter()
        try:
            findings = call_isolated(partial(_detect, detector, view), time_budget(detector, len(view.new)))
        except PluginFault as fault:
            self.set_aside[name] = str(fault)
            self._notify(f"Detector {name} was set aside: it {fault}.")
            return []
        finally:
            self.timings[name] += time.perf_counter() - started
        if len(findings) > MAX_FINDINGS:
            self._notify(f"Detector {name} was stopped after {MAX_FINDINGS:,} findings at once.")
        return findings[:MAX_FINDINGS]

    def _notify(self, text: str) -> None:
        if Notice(text) not in self.notices:
            self.notices.append(Notice(text))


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
