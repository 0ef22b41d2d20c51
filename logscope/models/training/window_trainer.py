"""The steps that all methods share when they train on windows, so that a method supplies only its `fit`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logscope.errors import LogscopeError
from logscope.model_files.folder import ModelContents
from logscope.models.inference.explain import usual_behaviour
from logscope.models.thresholds import FALSE_ALARMS, best_f1_threshold, f1_score, false_alarm_threshold
from logscope.models.training.card import render_card
from logscope.models.training.trainer import Job, LazyTrainer, Trainer
from logscope.models.training.training_data import Epoch, Fitted, Lesson, Samples, Split
from logscope.models.vocabulary import Vocabulary, log_events
from logscope.models.window_rows import MAX_LENGTH, InputKind, ModelInput, Scorer, Scores, WindowRows
from logscope.store.log import Log
from logscope.store.query.windows import WindowRule, Windows, cut_windows

MIN_WINDOWS = 20
_MEASURED_WINDOWS = 30_000
_ENOUGH_ANOMALIES = 50
_EXPORT_CHECK_ROWS = 128
_DEFAULT_WINDOWS = {"sequence": (10, 1), "next": (11, 1), "whole": (20, 10), "counts": (20, 10)}


@dataclass(frozen=True)
class Method:
    """A trainer of window models. Its `defaults` may hold `features`: "ids", or "words" to read templates' words."""

    name: str
    summary: str
    fit: Callable[[Lesson], Fitted]
    reads: InputKind
    supervised: bool = False
    defaults: Mapping[str, Any] = field(default_factory=dict)
    per_record: bool = False
    """It judges one record at a time by its words, and a window by its worst record."""

    @property
    def all_defaults(self) -> dict[str, Any]:
        shared: dict[str, Any] = {"threshold": "auto", "false_alarms": FALSE_ALARMS}
        if self.reads != "counts" and not self.per_record:
            shared["length"] = MAX_LENGTH if self.reads == "whole" else _DEFAULT_WINDOWS[self.reads][0]
        return shared | dict(self.defaults)

    def options(self, job: Job) -> dict[str, Any]:
        options = job.options(self.all_defaults)
        if options.get("features", "ids") not in ("ids", "words"):
            raise LogscopeError("The setting features takes ids or words.")
        if options["threshold"] not in ("auto", "published"):
            options["threshold"] = _number(options["threshold"])
        return options

    def rule(self, job: Job) -> WindowRule:
        return job.rule or WindowRule("count", *((1, 1) if self.per_record else _DEFAULT_WINDOWS[self.reads]))

    def train(self, job: Job) -> ModelContents:
        self.options(job)
        return self.learn(job, *self.hold_out(job, cut_windows(job.log, self.rule(job)))).export()

    def hold_out(self, job: Job, windows: Windows) -> tuple[Windows, Windows]:
        """Training and validation windows.

        A window with an event that training would otherwise lack stays in training, so the model knows every event.
        """
        rule = self.rule(job)
        if rule.kind == "session" and not len(windows):
            raise LogscopeError(f"No record has the session key {rule.session!r}. Give a field's name or a regex.")
        if len(windows) < MIN_WINDOWS:
            raise LogscopeError(
                f"Training needs {MIN_WINDOWS} windows, and this log gives {len(windows)} ({rule}). "
                "Give a longer log, or a smaller --window."
            )
        labels = _labels(job, windows)
        held = held_out(len(windows))
        not_trainable = labels & (not self.supervised)
        events = log_events(job.log, windows.members)
        trained = np.bincount(events, windows.take(~held & ~not_trainable).covered()) > 0
        held &= not_trainable | ~windows.any(~trained[events])
        if self.supervised and not labels[~held].any():
            held &= ~labels
        if np.count_nonzero(not_trainable & held) < _ENOUGH_ANOMALIES:  # with more, validation keeps their true share
            held |= not_trainable
        return windows.take(~held), windows.take(held)

    def learn(
        self, job: Job, train: Windows, validation: Windows | None = None, *, curves: bool = False
    ) -> TrainedMethod:
        """Fits on windows of `job.log`, cut by `rule(job)`. `validation` picks the epoch and the threshold.

        With `curves`, each epoch's F1 on `training_sample` is measured too.
        """
        options = self.options(job)
        usable = self._usable(job, train)
        job.progress("Finding the distinct windows")
        vocabulary = Vocabulary.learn(job.log, usable.members[usable.covered()])
        model_input = self._model_input(job, options)

        def split(windows: Windows) -> Split:
            return Split(job, vocabulary, model_input, windows, _labels(job, windows))

        training_split = split(usable)
        measured = split(training_sample(train)) if curves else None
        held = split(validation) if validation else None
        curve: list[Epoch] = []

        def judge(score: Scorer, own: float | None) -> float | None:
            f1s: list[float | None] = [None, None]
            if held and held.labels.any():
                scores = held.scores(score)
                own = self._threshold(job, options, own, scores, held.labels)[0]
                f1s[1] = f1_score(scores > own, held.labels)
            if measured and measured.labels.any() and own is not None:
                f1s[0] = f1_score(measured.scores(score) > own, measured.labels)
            curve.append(Epoch(*f1s))
            return f1s[1]

        def mixed() -> Samples | None:
            return (training_split if len(usable) == len(train) else split(train)).samples(anomalous=True)

        samples = training_split.samples(anomalous=True)
        assert samples is not None
        held_samples = held.samples(anomalous=self.supervised) if held else None
        job.progress(f"Fitting {self.name} to {len(samples):,} distinct rows")
        try:
            fitted = self.fit(Lesson(job, options, samples, held_samples, len(vocabulary), judge, mixed))
        except ValueError as error:
            if not job.settings and not job.rule:
                raise
            raise LogscopeError(f"The method {self.name} cannot use these settings: {error}") from error

        job.progress("Setting the threshold")
        threshold_split = held if held and not held.labels.all() else training_split
        scores = threshold_split.scores(fitted.score)
        if not np.isfinite(scores).all():
            raise LogscopeError(f"Training {self.name} diverged. Try a lower --set rate, or another --seed.")
        threshold, why = self._threshold(job, options, fitted.threshold, scores, threshold_split.labels)
        return TrainedMethod(
            self, job, options, vocabulary, fitted, threshold, why, curve, training_split, threshold_split, scores
        )

    def _usable(self, job: Job, train: Windows) -> Windows:
        labels = _labels(job, train)
        if self.supervised and job.labels is None:
            raise LogscopeError(f"The method {self.name} needs labels. Give --labels, or choose one that needs none.")
        if self.supervised and not labels.any():
            raise LogscopeError(f"The method {self.name} needs anomalies to learn from, and the labels mark none.")
        if labels.all():
            raise LogscopeError("No training window is normal. Check the labels, or give a smaller --window.")
        return train if self.supervised else train.take(~labels)

    def _model_input(self, job: Job, options: Mapping[str, Any]) -> ModelInput:
        rule, length = self.rule(job), options.get("length", 1)
        if length > MAX_LENGTH:
            raise LogscopeError(f"The setting length is at most {MAX_LENGTH}.")
        if rule.kind == "count" and rule.step == 1 and "length" in options and "length" not in job.settings:
            length = min(rule.size, MAX_LENGTH)
        if self.reads == "next" and length < 2:
            raise LogscopeError(f"The method {self.name} needs windows of at least 2 records.")
        return ModelInput(self.reads, length, words=self.per_record or options.get("features") == "words")

    def _threshold(
        self, job: Job, options: Mapping[str, Any], own: float | None, scores: Scores, labels: NDArray[np.bool_]
    ) -> tuple[float, str]:
        asked = options["threshold"]
        if isinstance(asked, float):
            return asked, "as given"
        if own is not None and (self.supervised or asked == "published"):
            return own, "the method's own rule"
        if labels.any():
            return best_f1_threshold(scores, labels), "the best F1 in validation"
        few_alarms = false_alarm_threshold(scores, options["false_alarms"])
        # The published rules were made for sessions. On a stream of windows they may flag several in a hundred.
        if own is not None and (own >= few_alarms or (self.rule(job).kind == "session" and job.labels is None)):
            return own, "the method's own rule"
        return few_alarms, f"for a false-alarm rate of {options['false_alarms']:g}, judged on {len(scores):,} windows"


def held_out(count: int) -> NDArray[np.bool_]:
    """Every fifth of 50 equal blocks, so that validation spans the whole log and seldom overlaps training."""
    return np.equal(np.arange(count) * min(count, 50) // count % 5, 2)


def training_sample(train: Windows) -> Windows:
    """Evenly spaced windows on which to measure training F1. Scoring them all would cost more than an epoch."""
    return train.take(slice(None, None, -(-len(train) // _MEASURED_WINDOWS)))


def window_method(trainer: Trainer) -> Method | None:
    """The method behind a trainer, if it is one that learns from windows."""
    trainer = trainer.load() if isinstance(trainer, LazyTrainer) else trainer
    return trainer if isinstance(trainer, Method) else None


def _labels(job: Job, windows: Windows) -> NDArray[np.bool_]:
    return np.zeros(len(windows), bool) if job.labels is None else job.labels.of(windows)


def _number(text: str) -> float:
    try:
        if np.isfinite(float(text)):
            return float(text)
    except ValueError:
        pass
    raise LogscopeError(f"The setting threshold takes auto, published or a number, not {text!r}.")


@dataclass(frozen=True)
class TrainedMethod:
    method: Method
    job: Job
    options: Mapping[str, Any]
    vocabulary: Vocabulary
    fitted: Fitted
    threshold: float
    threshold_reason: str
    curve: list[Epoch]
    training_split: Split
    threshold_split: Split
    """The windows on which the threshold was set: validation, or else training."""
    threshold_scores: Scores
    choice: str = ""
    """What was chosen and why, if a method picked this one."""

    def scores(self, log: Log, windows: Windows) -> Scores:
        """A score for each window, of this log or another. Those above `threshold` are anomalous."""
        model_input = self.training_split.window_rows.model_input
        window_rows = WindowRows(
            self.vocabulary.encode(log, windows.members, words=model_input.words), windows, model_input
        )
        return window_rows.per_window(window_rows.score(self.fitted.score))

    @property
    def validation_f1(self) -> float | None:
        if self.threshold_split is self.training_split or not self.threshold_split.labels.any():
            return None
        return f1_score(self.threshold_scores > self.threshold, self.threshold_split.labels)

    def export(self) -> ModelContents:
        self.job.progress("Exporting, and checking the export")
        rule, window_rows = self.method.rule(self.job), self.threshold_split.window_rows
        export = self.fitted.export(
            window_rows.rows(np.linspace(0, len(window_rows.distinct) - 1, _EXPORT_CHECK_ROWS).astype(np.int64))
        )
        training = self.training_split
        normal = training.windows.take(~training.labels)
        manifest = {
            "window": asdict(rule),
            "reading": asdict(window_rows.model_input),
            "threshold": self.threshold,
            "typical": float(np.median(self.threshold_scores[~self.threshold_split.labels])),
            "settings": dict(self.options),
            "seed": self.job.seed,
            "curve": [asdict(epoch) for epoch in self.curve],
            "vocabulary": self.vocabulary.to_json(),
        }
        if rule.kind == "session":
            manifest["pauses"] = _longest_pauses(self.job.log, normal)
        facts = {
            "Windows": str(rule),
            "Learnt from": f"{len(training.windows):,} windows, {training.labels.sum():,} labelled anomalous",
            "Events known": f"{len(self.vocabulary.events):,}",
            "Threshold": f"{self.threshold:.4g}: {self.threshold_reason}",
        }
        if self.validation_f1 is not None:
            facts["Validation F1"] = f"{self.validation_f1:.3f}, on the windows that chose the epoch and threshold"
        encoded, score = self.training_split.window_rows.encoded, self.fitted.score
        usual = usual_behaviour(encoded, normal, window_rows.model_input, lambda rows: score(rows) <= self.threshold)
        arrays = {**export.arrays, **usual}
        card = render_card(
            self.method, self.job, self.options, ({"Chosen": self.choice} if self.choice else {}) | facts
        )
        return ModelContents(self.method.name, export.runtime, manifest, arrays, export.graphs, card)


def _longest_pauses(log: Log, sessions: Windows) -> dict[str, int]:
    """How long a session may pause without having ended, so that a tail knows when to judge it."""
    ids = sessions.members
    axes = {"records": ids, "microseconds": log.columns(log.ids).time[ids - log.ids.start]}
    pauses = {}
    for unit, places in axes.items():
        gaps = np.diff(places, prepend=places[0])
        gaps[sessions.starts] = 0
        pauses[unit] = 2 * int(np.quantile(sessions.highest(gaps), 0.99, method="higher"))
    return pauses
