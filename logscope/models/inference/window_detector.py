"""Runs a window model as a detector, whatever scores its rows."""

import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logscope.analysis.detector import LogView
from logscope.analysis.findings import Finding
from logscope.errors import LogscopeError
from logscope.model_files.folder import Model
from logscope.models.inference.detector import Flagged, ModelDetector
from logscope.models.inference.explain import Explainer, Explanation, quoted
from logscope.models.inference.window_stream import (
    MAX_OPEN_SESSIONS,
    SessionStream,
    SlidingWindowStream,
    counted_windows,
    in_parts,
)
from logscope.models.vocabulary import UNKNOWN, Encoded, Vocabulary, log_events, storable
from logscope.models.window_rows import ModelInput, Scorer, Scores, WindowRows, with_cache
from logscope.parsing.base.levels import LEVEL_NAMES
from logscope.parsing.templates.value_slots import KNOWN_MASKINGS
from logscope.redaction import mask_part
from logscope.store.events import event_level, event_template, split_event
from logscope.store.log import Log
from logscope.store.query.windows import Indexes, WindowRule, Windows, cut_windows

_MISFIT_RECORDS = 20
_MISFIT_SCORE = 0.2
_UNSEEN_SCORE = 0.55  # the least for a flagged window led by an unseen event: some methods score it barely higher


def _stored_rule(kind: Any, size: int, step: int, session: str) -> WindowRule:
    try:
        return WindowRule(kind, operator.index(size), operator.index(step), str(session))
    except LogscopeError as error:
        raise ValueError("its window rule is not valid") from error


class WindowDetector(ModelDetector):
    """A trained model, which flags windows of records."""

    def __init__(self, model: Model, score: Scorer) -> None:
        super().__init__(model)
        self.rule = _stored_rule(**model.manifest["window"])
        self.vocabulary = Vocabulary.from_json(model.manifest["vocabulary"])
        self._levels: dict[str, set[int]] = {}  # a reason names the level where a template has several
        for text, level in self.vocabulary.events:
            self._levels.setdefault(text, set()).add(level)
        self._same_masking = model.manifest["vocabulary"]["masking"] in KNOWN_MASKINGS
        self._model_input = ModelInput(**model.manifest["reading"])
        self._score, self._score_once = score, with_cache(score)
        self._explainer = Explainer(model.arrays, self.vocabulary, self._model_input, self._score_once)
        sessions = self.rule.kind == "session"
        self._counts_parts = self.vocabulary.is_earlier and self.rule.kind == "count"
        part_counts = self.vocabulary.part_counts if self._counts_parts else None
        self._stream = (
            SessionStream(self.rule, model.manifest["pauses"])
            if sessions
            else SlidingWindowStream(self.rule, part_counts)
        )
        self._run: Finding | None = None
        self._flagged_sessions: dict[str, Finding] = {}
        self._cleared: list[Finding] = []
        self._records = self._unknown_records = 0
        self._events: dict[int, bool] = {}
        self._reported_misfit = False
        self._check_files_agree()

    def _check_files_agree(self) -> None:
        """Scores and explains a window, so that files that disagree fail now, and not halfway through a log."""
        events, first = np.array([UNKNOWN, len(self.vocabulary) - 1]), np.zeros(1, np.int64)
        words = self.vocabulary.word_table() if self._model_input.words else None
        window_rows = WindowRows(
            Encoded(events, len(self.vocabulary), words), Windows(events, first, first + 2), self._model_input
        )
        window_rows.score(self._score_once)
        self._explainer.explain(window_rows, 0, None, str)

    def score_windows(self, log: Log) -> tuple[Windows, Scores]:
        if self._counts_parts and len(log):
            windows = self._counted_in_parts(log, log.columns().ids)
        else:
            windows = self._with_parts(log, cut_windows(log, self.rule))
        return windows, self._scores(log, windows)

    def detect(self, view: LogView) -> Iterator[Finding]:
        records_before, self._cleared = self._records, []
        findings = self.strongest(view, (self._flag(view, windows) for windows in self._take(view) if windows))
        if self._records == records_before:
            if self.rule.kind == "session" and view.new and not view.following and not self._records:
                self.tell(view, f"does not fit this log: no record has its session key, {self.rule.session}.")
            return
        misfit = self._misfit(view)
        short = self.rule.kind == "count" and len(view.log) < self.rule.size
        if short:
            self.tell(view, f"needs {self.rule.size:,} records for a window, so it cannot judge this log well.")
        if not misfit and not view.following:
            self._report_unseen(view)
        if short or (misfit and not self._model_input.words):
            findings = [replace(finding, score=min(finding.score, _MISFIT_SCORE)) for finding in findings]
        noted = map(self._keep_for_withdrawal if self.rule.kind == "session" else self._join_to_last_run, findings)
        yield from {finding.key: finding for finding in noted}.values()
        yield from self._cleared

    def _take(self, view: LogView) -> Iterator[Windows]:
        log = view.log
        if self._counts_parts and not view.following and view.new == log.ids and _is_newest_first(log):
            # Version 1 read such a file from the top. The model may have learnt that order, or the order of time.
            ids = log.columns().ids
            either = (
                self._counted_in_parts(log, ids),
                self._counted_in_parts(log, ids[np.argsort(log.columns().line, kind="stable")]),
            )
            return iter([min(either, key=lambda windows: self._scores(log, windows).mean())])
        return (self._with_parts(log, windows) for windows in self._stream.take(view))

    def _scores(self, log: Log, windows: Windows) -> Scores:
        window_rows = self._window_rows(log, windows)
        return window_rows.per_window(window_rows.score(self._score))

    def _with_parts(self, log: Log, windows: Windows) -> Windows:
        """A model of masking version 1 is shown the records that it learnt. Count windows are cut from those."""
        if not self.vocabulary.is_earlier or self._counts_parts:
            return windows
        return in_parts(windows, self.vocabulary.part_counts(log, windows.members))

    def _counted_in_parts(self, log: Log, ids: Indexes) -> Windows:
        return counted_windows(np.repeat(ids, self.vocabulary.part_counts(log, ids)), self.rule)

    def _flag(self, view: LogView, windows: Windows) -> Flagged:
        """Scores a batch of windows. Each run of flagged ones is a place to report."""
        window_rows = self._window_rows(view.log, windows)
        unknown = window_rows.encoded.unknown
        self._count_events(view.log, windows, unknown)
        distinct = window_rows.score(self._score_once)
        scores = window_rows.per_window(distinct)
        strengths = self.track(view, windows.members[(windows.starts + windows.stops - 1) // 2], scores)
        self._cleared += self._withdrawn(view, windows, scores)
        firsts, leads, lasts = _runs(windows, np.flatnonzero(scores > self.threshold), strengths)

        def explain(run: int) -> Finding:
            lead = int(leads[run])
            why = self._explain(view.log, windows, window_rows, window_rows.worst(distinct, lead), lead)
            record, key = int(windows.members[why.member]), None if windows.keys is None else windows.keys[lead]
            size = int(windows.stops[lead] - windows.starts[lead])
            ends = windows.members[[windows.starts[firsts[run]], windows.stops[lasts[run]] - 1]]
            shown = key and mask_part(key, view.log.texts(range(record, record + 1))[0])
            subject = f"session {shown}" if key else "this record" if size == 1 else f"these {size:,} records"
            return Finding(
                record,
                max(float(strengths[lead]), _UNSEEN_SCORE * bool(unknown[why.member])),
                f"{why.text} ({subject} scored {scores[lead]:.3g}, threshold {self.threshold:.3g})",
                first=int(ends.min()),
                last=int(ends.max()),
                title=f"{subject}: {why.title}" if key else why.title,
                expected=self.threshold,
                seen=float(scores[lead]),
                key=key or record,
            )

        return scores[leads], explain

    def _window_rows(self, log: Log, windows: Windows) -> WindowRows:
        encoded = self.vocabulary.encode(log, windows.members, words=self._model_input.words, in_parts=True)
        return WindowRows(encoded, windows, self._model_input)

    def _explain(self, log: Log, windows: Windows, window_rows: WindowRows, row_index: int, window: int) -> Explanation:
        def name(member: int) -> str:
            template, level = split_event(int(log_events(log, windows.members[member : member + 1])[0]))
            text = storable(log, template)
            return f"{LEVEL_NAMES[level]}: {text}" if self._levels.get(text, set()) - {level} and level else text

        session = None if windows.keys is None else range(windows.starts[window], windows.stops[window])
        return self._explainer.explain(window_rows, row_index, session, name)

    def _join_to_last_run(self, finding: Finding) -> Finding:
        """Joins a finding to the last one, if the end of a batch cut their run in two."""
        run = self._run
        if (
            run
            and run.last is not None
            and finding.first is not None
            and (run.first or 0) <= finding.first <= run.last + 1
        ):
            lead = finding if round(finding.score, 2) > round(run.score, 2) else run
            finding = replace(lead, first=run.first, last=finding.last, key=run.key)
        self._run = finding
        return finding

    def _keep_for_withdrawal(self, finding: Finding) -> Finding:
        """Keeps a session's finding, to withdraw it should the session end well."""
        self._flagged_sessions[str(finding.key)] = finding
        if len(self._flagged_sessions) > MAX_OPEN_SESSIONS:
            del self._flagged_sessions[next(iter(self._flagged_sessions))]
        return finding

    def _withdrawn(self, view: LogView, windows: Windows, scores: Scores) -> Iterator[Finding]:
        """Sessions that were flagged while unfinished, and have since ended well."""
        if windows.keys is None or not self._flagged_sessions:
            return
        for key in self._flagged_sessions.keys() & set(windows.keys.filter(scores <= self.threshold)):
            finding = self._flagged_sessions.pop(key)
            if finding.first is not None and finding.first >= view.log.ids.start:
                yield replace(finding, score=0.0)

    def _report_unseen(self, view: LogView) -> None:
        """Some methods ignore an event that was not in training, so the user is told of it whatever the score."""
        events = sorted(
            (event for event, unseen in self._events.items() if unseen), key=lambda event: -event_level(event)
        )
        if events:
            names = ", ".join(quoted(view.log.templates.text(event_template(event))) for event in events[:2])
            kinds = "one kind" if len(events) == 1 else f"{len(events):,} kinds"
            self.tell(view, f"never saw {kinds} of record in this log: {names}{', and more' * (len(events) > 2)}.")

    def _count_events(self, log: Log, windows: Windows, unknown: NDArray[np.bool_]) -> None:
        events = log_events(log, windows.members)
        self._records += len(unknown)
        self._unknown_records += int(unknown.sum())
        present = np.flatnonzero(np.bincount(events))
        self._events.update(zip(present.tolist(), (np.bincount(events, unknown)[present] > 0).tolist(), strict=True))

    def _misfit(self, view: LogView) -> bool:
        """Whether most records and most kinds of record are unknown. A flood of one new error is not a misfit."""
        share = self._unknown_records / self._records
        enough = self._records >= _MISFIT_RECORDS or not view.following
        misfit = enough and share > 0.5 and 2 * sum(self._events.values()) > len(self._events)
        if misfit and not self._reported_misfit:
            self._reported_misfit = True
            cause = "" if self._same_masking else " It was trained by a logscope that read templates differently."
            self.tell(view, f"does not fit this log: {share:.0%} of the records are unknown to it.{cause}")
        return misfit


def _is_newest_first(log: Log) -> bool:
    """Whether it is one file, most of whose records lie above the one before them in time."""
    if len({info.handle for info in log.sources}) != 1:
        return False
    return bool(2 * np.count_nonzero(np.diff(log.columns().line.astype(np.int64)) < 0) > len(log))


def _runs(windows: Windows, flagged: Indexes, strengths: NDArray[np.float32]) -> tuple[Indexes, Indexes, Indexes]:
    """The first, the strongest and the last window of each run of flagged ones that touch. A session stands alone."""
    if windows.keys is not None or not len(flagged):
        return flagged, flagged, flagged
    opens = np.append(True, windows.starts[flagged[1:]] > windows.stops[flagged[:-1]])
    # Rounding makes the first window lead a run, unless a later one is clearly stronger.
    by_strength = flagged[np.lexsort((-strengths[flagged].round(2), np.cumsum(opens)))]
    return flagged[opens], by_strength[opens], flagged[np.append(opens[1:], True)]
