"""Runs a window model as a detector, whatever scores its rows."""

import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logscope.analysis.findings import Finding
from logscope.analysis.model_feed import MAX_OPEN_SESSIONS, SessionFeed, SlidingFeed
from logscope.analysis.view import LogView
from logscope.errors import LogscopeError
from logscope.models.explaining import Explainer, Explanation, quoted
from logscope.models.folder import Model
from logscope.models.pieces import Pieces, Reading, Scorer, Scores
from logscope.models.thresholds import levels
from logscope.models.vocabulary import Encoded, Vocabulary, log_events
from logscope.parsing.levels import LEVEL_NAMES
from logscope.parsing.templates import MASKING_VERSION
from logscope.store.log import Log
from logscope.store.windows import Indexes, WindowRule, Windows, cut_windows

MAX_FINDINGS = 2_000
_MISFIT_RECORDS = 20
_MISFIT_SCORE = 0.2
_UNSEEN_SCORE = 0.55  # the least for a flagged window led by an unseen event: some scores cannot rise far


class ModelDetector:
    """What the detectors of all trained models share: a threshold, and their scores along the log."""

    budget_seconds = 3_600.0  # the user asked for this model, and a deep one on a big log takes minutes

    def __init__(self, model: Model) -> None:
        self.model = model
        self.name = model.name if model.name.endswith(f"-{model.method}") else f"{model.method}:{model.name}"
        self.threshold = float(model.manifest["threshold"])
        self._typical = float(model.manifest["typical"])
        self._track: list[tuple[Indexes, NDArray[np.float32]]] = []

    def score_windows(self, log: Log) -> tuple[Windows, Scores]:
        """Every window of a whole log, and its score. Those above `threshold` are anomalous."""
        raise NotImplementedError

    def timeline(self) -> tuple[Indexes, NDArray[np.float32]]:
        """Ascending record ids, and a level from 0 to 1 for each, where 0.5 is the threshold."""
        track = [(np.empty(0, np.int64), np.empty(0, np.float32)), *self._track]
        ids, values = np.concatenate([ids for ids, _ in track]), np.concatenate([values for _, values in track])
        order = np.argsort(ids, kind="stable")
        return ids[order], values[order]

    def track(self, view: LogView, ids: Indexes, scores: Scores) -> NDArray[np.float32]:
        """Adds scores to the timeline, and returns the score that a finding about each would have."""
        values = levels(scores, self.threshold, self._typical)
        track = [*self._track, (ids, values)]
        while len(track) > 1 and len(track[-2][0]) <= 2 * len(track[-1][0]):  # few chunks, at amortised cost
            (old, old_values), (new, new_values) = track[-2:]
            merged = np.concatenate([old, new])
            held = merged >= view.log.ids.start
            track[-2:] = [(merged[held], np.concatenate([old_values, new_values])[held])]
        self._track = track
        return np.asarray(0.3 + 1.1 * (values - 0.5), np.float32)

    def strongest(self, view: LogView, scores: Scores) -> list[int]:
        """Which of these flagged places to report, in order."""
        if len(scores) > MAX_FINDINGS:
            self.tell(view, f"flagged more than {MAX_FINDINGS:,} places at once. Only the strongest are listed.")
        return sorted(np.argsort(-scores, kind="stable")[:MAX_FINDINGS].tolist())

    def tell(self, view: LogView, text: str) -> None:
        view.notes.append(f"The model {self.model.name} {text}")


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
        self._same_masking = model.manifest["vocabulary"]["masking"] == MASKING_VERSION
        self._reading = Reading(**model.manifest["reading"])
        self._score = score
        self._explainer = Explainer(model.arrays, self.vocabulary, self._reading, score)
        sessions = self.rule.kind == "session"
        self._feed = SessionFeed(self.rule, model.manifest["pauses"]) if sessions else SlidingFeed(self.rule)
        self._run: Finding | None = None
        self._flagged_sessions: dict[str, Finding] = {}
        self._records = self._unknown_records = 0
        self._events: dict[int, bool] = {}
        self._told_misfit = False
        # A manifest that disagrees with its graph fails here, and not halfway through a log.
        one = np.zeros(1, np.int64)
        words = self.vocabulary.word_table() if self._reading.words else None
        Pieces(Encoded(one + 1, len(self.vocabulary), words), Windows(one, one, one + 1), self._reading).score(score)

    def score_windows(self, log: Log) -> tuple[Windows, Scores]:
        windows = cut_windows(log, self.rule)
        pieces = self._pieces(log, windows)
        return windows, pieces.per_window(pieces.score(self._score))

    def detect(self, view: LogView) -> Iterator[Finding]:
        windows = self._feed.take(view)
        if not len(windows):
            if self.rule.kind == "session" and view.new and not view.following and not self._records:
                self.tell(view, f"does not fit this log: no record has its session key, {self.rule.session}.")
            return
        pieces = self._pieces(view.log, windows)
        unknown = pieces.encoded.unknown
        misfit = self._misfit(view, windows, unknown)
        distinct = pieces.score(self._score)
        scores = pieces.per_window(distinct)
        strengths = self.track(view, windows.members[(windows.starts + windows.stops - 1) // 2], scores)
        short = self.rule.kind == "count" and len(windows.members) < self.rule.size
        if short:
            self.tell(view, f"needs {self.rule.size:,} records for a window, so it cannot judge this log well.")
        ceiling = _MISFIT_SCORE if short or (misfit and not self._reading.words) else 1.0
        if not misfit and not view.following:
            self._name_unseen(view)

        groups = self._groups(windows, np.flatnonzero(scores > self.threshold))
        # Rounding lets the onset of a run speak for it, rather than a later window that is a hair worse.
        leads = np.array([group[strengths[group].round(2).argmax()] for group in groups], np.int64)
        for index in self.strongest(view, scores[leads]):
            lead, group = int(leads[index]), groups[index]
            why = self._explain(view.log, windows, pieces, pieces.worst(distinct, lead), lead)
            record, key = int(windows.members[why.member]), None if windows.keys is None else windows.keys[lead]
            size = int(windows.stops[lead] - windows.starts[lead])
            subject = f"session {key}" if key else "this record" if size == 1 else f"these {size:,} records"
            finding = Finding(
                record,
                min(max(float(strengths[lead]), _UNSEEN_SCORE * bool(unknown[why.member])), ceiling),
                f"{why.text} ({subject} scored {scores[lead]:.3g}, threshold {self.threshold:.3g})",
                first=int(windows.members[windows.starts[group[0]]]),
                last=int(windows.members[windows.stops[group[-1]] - 1]),
                title=f"{subject}: {why.title}" if key else why.title,
                expected=self.threshold,
                seen=float(scores[lead]),
                key=key or record,
            )
            if key:
                self._flagged_sessions[key] = finding
                if len(self._flagged_sessions) > MAX_OPEN_SESSIONS:
                    del self._flagged_sessions[next(iter(self._flagged_sessions))]
            yield finding if key else self._continued(finding)
        yield from self._withdrawn(view, windows, scores)

    def _pieces(self, log: Log, windows: Windows) -> Pieces:
        return Pieces(self.vocabulary.encode(log, windows.members, words=self._reading.words), windows, self._reading)

    def _groups(self, windows: Windows, flagged: Indexes) -> list[Indexes]:
        """Flagged windows that touch make one finding. Each session makes its own."""
        apart = (windows.starts[flagged[1:]] > windows.stops[flagged[:-1]]) | (windows.keys is not None)
        return np.split(flagged, np.flatnonzero(apart) + 1) if len(flagged) else []

    def _explain(self, log: Log, windows: Windows, pieces: Pieces, piece: int, window: int) -> Explanation:
        def name(member: int) -> str:
            template, level = divmod(int(log_events(log, windows.members[member : member + 1])[0]), 8)
            text = log.templates.text(template)
            return f"{LEVEL_NAMES[level]}: {text}" if self._levels.get(text, set()) - {level} and level else text

        session = None if windows.keys is None else range(windows.starts[window], windows.stops[window])
        return self._explainer.explain(pieces, piece, session, name)

    def _continued(self, finding: Finding) -> Finding:
        """Joins a finding to the last one, if a tail cut their run in two."""
        run = self._run
        if run and run.last is not None and finding.first is not None and finding.first <= run.last + 1:
            lead = finding if round(finding.score, 2) > round(run.score, 2) else run
            finding = replace(lead, first=run.first, last=finding.last, key=run.key)
        self._run = finding
        return finding

    def _withdrawn(self, view: LogView, windows: Windows, scores: Scores) -> Iterator[Finding]:
        """Sessions that were flagged while unfinished, and have since ended well."""
        if windows.keys is None or not self._flagged_sessions:
            return
        for key in self._flagged_sessions.keys() & set(windows.keys.filter(scores <= self.threshold)):
            finding = self._flagged_sessions.pop(key)
            if finding.first is not None and finding.first >= view.log.ids.start:
                yield replace(finding, score=0.0)

    def _name_unseen(self, view: LogView) -> None:
        """Some methods cannot see an event that they never met, so the user hears of it whatever the score."""
        events = sorted((event for event, unseen in self._events.items() if unseen), key=lambda event: -(event % 8))
        if events:
            names = ", ".join(quoted(view.log.templates.text(event // 8)) for event in events[:2])
            kinds = "one kind" if len(events) == 1 else f"{len(events):,} kinds"
            self.tell(view, f"never saw {kinds} of record in this log: {names}{', and more' * (len(events) > 2)}.")

    def _misfit(self, view: LogView, windows: Windows, unknown: NDArray[np.bool_]) -> bool:
        """Whether most records and most kinds of record are unknown. A flood of one new error is not a misfit."""
        events = log_events(view.log, windows.members)
        self._records += len(unknown)
        self._unknown_records += int(unknown.sum())
        present = np.flatnonzero(np.bincount(events))
        self._events.update(zip(present.tolist(), (np.bincount(events, unknown)[present] > 0).tolist(), strict=True))
        share = self._unknown_records / self._records
        enough = self._records >= _MISFIT_RECORDS or not view.following
        misfit = enough and share > 0.5 and 2 * sum(self._events.values()) > len(self._events)
        if misfit and not self._told_misfit:
            self._told_misfit = True
            cause = "" if self._same_masking else " It was trained by a logscope that read templates differently."
            self.tell(view, f"does not fit this log: {share:.0%} of the records are unknown to it.{cause}")
        return misfit
