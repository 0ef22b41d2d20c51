"""Runs detectors in threads, and disables any that fails. Only third-party plugins have a time limit."""

import heapq
import threading
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from logscope.analysis.detector import Detector, LogView
from logscope.analysis.finding_checks import checked, plain_text
from logscope.analysis.findings import Finding
from logscope.errors import Notice
from logscope.isolation import WAIT_SECONDS, Call, PluginFault, time_budget

MAX_FINDINGS = 100_000
MAX_PLUGIN_NOTES = 100
_MAX_THREADS = 2  # more threads would only wait for the GIL, and each needs scratch memory
_MANY_RECORDS = 3_000_000  # two at once are a sixth slower at one million records, and a quarter faster at ten
_PATIENCE = 0.1  # a tail stops waiting for a detector that has used this share of its time budget


@dataclass
class _Running:
    call: Call[tuple[list[Finding], bool]]
    view: LogView
    patience_seconds: float
    backlog_bytes: int
    """The size of the records from the first that it was shown to the end of the log."""

    @property
    def is_late(self) -> bool:
        return self.call.seconds > self.patience_seconds


class Runner:
    def __init__(
        self, detectors: Sequence[Detector], third_party: Collection[str] = (), max_backlog_bytes: int | None = None
    ) -> None:
        """`third_party` names the detectors that are not built in.

        A tail waits for a detector that is `max_backlog_bytes` behind, so that no record ages out before it is seen.
        """
        self.detectors = list(detectors)
        self._named = {detector.name: detector for detector in detectors}
        self.timings: dict[str, float] = dict.fromkeys(self._named, 0.0)
        """Seconds spent in each detector so far."""
        self.set_aside: dict[str, str] = {}
        """What each failed detector did."""
        self._third_party = third_party
        self._max_backlog_bytes = max_backlog_bytes
        self._notices: dict[Notice, str] = {}
        self._running: dict[str, _Running] = {}
        self._shown: dict[str, int] = {}
        self._unseen_bytes: dict[str, int] = dict.fromkeys(self._named, 0)
        self._late: set[str] = set()
        self._ended = threading.Event()

    @property
    def notices(self) -> list[Notice]:
        return list(self._notices)

    def run(self, view: LogView, *, hurry: bool = False) -> list[Finding]:
        """The findings, in the order of the detectors.

        With `hurry`, a slow detector is left running. A later run returns its findings, and gives it the new records.
        """
        new_bytes = int(view.columns.length.sum()) if hurry else 0
        for running in self._running.values():
            running.backlog_bytes += new_bytes
        findings = self._collect(hurry)
        beside = _MAX_THREADS - 1 if len(view.new) >= _MANY_RECORDS else 0
        for name in self._named:
            self._unseen_bytes[name] += new_bytes
            if name not in self.set_aside and name not in self._running:
                self._wait(leaving=beside, hurry=hurry)
                self._start(name, view)
        return findings + self._collect(hurry)

    def _start(self, name: str, view: LogView) -> None:
        start = max(self._shown.get(name, view.new.start), view.log.ids.start)
        own = replace(view, new=range(min(start, view.new.start), view.new.stop), notes=[])
        detector, is_plugin = self._named[name], name in self._third_party
        budget = time_budget(detector, len(own.new))
        # A finding for every record is plausible. Far more than that is a loop that may never end.
        stop_after = MAX_FINDINGS + len(own.new) if is_plugin else None
        call = Call(partial(_detect, detector, name, own, stop_after), budget if is_plugin else None, self._ended)
        self._running[name] = _Running(call, own, _PATIENCE * budget, self._unseen_bytes[name])
        self._shown[name], self._unseen_bytes[name] = view.new.stop, 0

    def _wait(self, leaving: int, hurry: bool) -> None:
        while True:
            self._ended.clear()
            unfinished = [name for name, running in self._running.items() if not running.call.is_over()]
            if sum(not (hurry and self._may_lag(name)) for name in unfinished) <= leaving:
                return
            self._ended.wait(WAIT_SECONDS)

    def _may_lag(self, name: str) -> bool:
        if getattr(self._named[name], "never_lags", False) and name not in self._third_party:
            return False
        running = self._running[name]
        is_far_behind = self._max_backlog_bytes is not None and running.backlog_bytes >= self._max_backlog_bytes
        return (name in self._late or running.is_late) and not is_far_behind

    def _collect(self, hurry: bool) -> list[Finding]:
        self._wait(leaving=0, hurry=hurry)
        over = [name for name in self._named if name in self._running and self._running[name].call.is_over()]
        return [finding for name in over for finding in self._outcome(name, self._running.pop(name))]

    def _outcome(self, name: str, running: _Running) -> list[Finding]:
        self.timings[name] += running.call.seconds
        (self._late.add if running.is_late else self._late.discard)(name)
        notes = running.view.notes
        if name in self._third_party:
            notes = notes[: max(0, MAX_PLUGIN_NOTES - sum(author == name for author in self._notices.values()))]
        self._notices |= {Notice(plain_text(note)): name for note in notes if isinstance(note, str)}
        try:
            findings, is_whole = running.call.result()
        except PluginFault as fault:
            self.set_aside[name] = str(fault)
            self._notices[Notice(f"Detector {name} was set aside: it {fault}.", unfinished=True)] = name
            return []
        if not is_whole:
            text = f"Detector {name} was cut off at {MAX_FINDINGS:,} findings at once. The strongest were kept."
            self._notices[Notice(text, unfinished=True)] = name
        return findings


def _detect(detector: Detector, name: str, view: LogView, stop_after: int | None) -> tuple[list[Finding], bool]:
    """The latest finding for each key, and whether that is all of them or only the strongest."""
    returned: object = detector.detect(view)
    if not isinstance(returned, Iterable):
        raise PluginFault(f"returned {type(returned).__name__}, not an iterable of findings")
    latest: dict[Hashable, Finding] = {}
    is_whole, prune_at = True, 2 * MAX_FINDINGS
    for serial, each in enumerate(returned):
        if serial == stop_after:
            is_whole = False
            break
        finding = checked(each, name, view.log)
        latest[serial if finding.key is None else (finding.key,)] = finding
        if len(latest) > prune_at:
            is_whole &= not _drop_weakest(latest)
            prune_at = len(latest) + MAX_FINDINGS
    is_whole &= not _drop_weakest(latest)
    view.notes[:] = map(str, view.notes)
    return list(latest.values()), is_whole


def _drop_weakest(findings: dict[Hashable, Finding]) -> bool:
    """Keeps the strongest MAX_FINDINGS, and every withdrawal. Returns whether any was dropped."""
    standing = [key for key, finding in reversed(findings.items()) if finding.score]
    weakest = heapq.nsmallest(len(standing) - MAX_FINDINGS, standing, key=lambda key: findings[key].score)
    for key in weakest:
        del findings[key]
    return bool(weakest)
