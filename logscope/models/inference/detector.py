"""Turns a model folder into a detector, with a threshold, a cap on findings and a score from 0 to 1."""

import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from logscope.analysis.detector import Detector, LogView
from logscope.analysis.findings import Finding
from logscope.errors import LogscopeError
from logscope.model_files.folder import Model, open_model, reporting_damage
from logscope.models.thresholds import levels
from logscope.models.window_rows import Scores
from logscope.store.log import Log
from logscope.store.query.windows import Indexes, Windows


class ModelLoader(Protocol):
    @property
    def runtime(self) -> str:
        """The `runtime` of the models that this loads."""

    def load(self, model: Model) -> Detector: ...


@dataclass(frozen=True)
class LazyLoader:
    """Loads with the function at `package.module:NAME`, which is imported only when a model needs it."""

    runtime: str
    target: str

    def load(self, model: Model) -> Detector:
        detector: Detector = pkgutil.resolve_name(self.target)(model)
        return detector


def load_model(path: str | Path, loaders: Iterable[ModelLoader]) -> Detector:
    """The detector for a model folder, or for a shipped model's name."""
    model = open_model(path)
    for loader in loaders:
        if loader.runtime == model.runtime:
            with reporting_damage(model.path), np.errstate(divide="raise", invalid="raise"):
                return loader.load(model)
    raise LogscopeError(f"No installed plugin runs {model.runtime!r} models such as {path}. See `logscope plugins`.")


MAX_FINDINGS = 2_000
_TIMELINE_POINTS = 2_048  # for one batch: more than any terminal has columns

Flagged = tuple[Scores, Callable[[int], Finding]]
"""The scores of some flagged places, and a function that makes the finding for one of them from its index."""


class ModelDetector:
    budget_seconds = 3_600.0  # the user asked for this model, and a deep one on a big log takes minutes

    def __init__(self, model: Model) -> None:
        self.model = model
        self.name = model.name if model.name.endswith(f"-{model.method}") else f"{model.method}:{model.name}"
        self.threshold, self._typical = float(model.manifest["threshold"]), float(model.manifest["typical"])
        for name, array in model.arrays.items():
            if not np.isfinite(array).all():
                raise ValueError(f"{name} holds more than numbers")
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
        peaks = _peaks(values)
        track = [*self._track, (ids[peaks], values[peaks])]
        while len(track) > 1 and len(track[-2][0]) <= 2 * len(track[-1][0]):  # few chunks, at amortised cost
            (old, old_values), (new, new_values) = track[-2:]
            merged = np.concatenate([old, new])
            held = merged >= view.log.ids.start
            track[-2:] = [(merged[held], np.concatenate([old_values, new_values])[held])]
        self._track = track
        return np.asarray(0.3 + 1.1 * (values - 0.5), np.float32)

    def strongest(self, view: LogView, batches: Iterable[Flagged]) -> list[Finding]:
        """The findings to report, in order. Explaining is slow, so it is done only for the strongest so far."""
        kept: list[Finding] = []
        kept_scores, flagged = np.empty(0), 0
        for scores, explain in batches:
            flagged += len(scores)
            scores = np.concatenate([kept_scores, scores])
            best = np.sort(np.argsort(-scores, kind="stable")[:MAX_FINDINGS])
            kept = [kept[index] if index < len(kept) else explain(index - len(kept)) for index in best.tolist()]
            kept_scores = scores[best]
        if flagged > MAX_FINDINGS:
            self.tell(view, f"flagged more than {MAX_FINDINGS:,} places at once. Only the strongest are listed.")
        return kept

    def tell(self, view: LogView, text: str) -> None:
        view.notes.append(f"The model {self.model.name} {text}")


def _peaks(values: NDArray[np.float32]) -> Indexes:
    """The place of the highest value in each of at most _TIMELINE_POINTS equal stretches."""
    width = len(values) // _TIMELINE_POINTS + 1
    stretches = np.pad(values, (0, -len(values) % width), constant_values=-1).reshape(-1, width)
    return np.asarray(stretches.argmax(axis=1) + width * np.arange(len(stretches)))
