"""A method once it has learnt: it scores more windows in this process, or becomes a model folder's contents."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from logscope.models.card import render_card
from logscope.models.explaining import usual_behaviour
from logscope.models.folder import ModelContents
from logscope.models.lesson import Epoch, Fitted, Samples
from logscope.models.pieces import Pieces, Reading, Scorer, Scores
from logscope.models.thresholds import f1_score
from logscope.models.training import Job
from logscope.models.vocabulary import Vocabulary
from logscope.store.log import Log
from logscope.store.windows import Windows

if TYPE_CHECKING:
    from logscope.models.method import Method

_PROBES = 128


class Split:
    """The training or the validation windows, with a label each."""

    def __init__(
        self, job: Job, vocabulary: Vocabulary, reading: Reading, windows: Windows, labels: NDArray[np.bool_]
    ) -> None:
        self.windows, self.labels, self._job = windows, labels, job
        self.pieces = Pieces(vocabulary.encode(job.log, windows.members, words=reading.words), windows, reading)

    def scores(self, scorer: Scorer) -> Scores:
        return self.pieces.per_window(self.pieces.score(scorer))

    def samples(self, *, anomalous: bool) -> Samples | None:
        """A piece of an anomalous window is anomalous, unless labels on records clear it."""
        labels = self.pieces.spans.take(self.labels).covered()
        if self._job.labels is not None and labels.any():
            labels &= self._job.labels.of(Windows(self.windows.members, self.pieces.starts, self.pieces.stops))
        samples = Samples.of(self.pieces, labels, self._job.seed)
        return (samples if anomalous else samples.take(~samples.labels)) or None


@dataclass(frozen=True)
class Learned:
    method: "Method"
    job: Job
    options: Mapping[str, Any]
    vocabulary: Vocabulary
    fitted: Fitted
    threshold: float
    threshold_reason: str
    curve: list[Epoch]
    taught: Split
    basis: Split
    """The windows on which the threshold was set: validation, or else training."""
    basis_scores: Scores
    choice: str = ""
    """What was chosen and why, if a method picked this one."""

    def scores(self, log: Log, windows: Windows) -> Scores:
        """A score for each window, of this log or another. Those above `threshold` are anomalous."""
        reading = self.taught.pieces.reading
        pieces = Pieces(self.vocabulary.encode(log, windows.members, words=reading.words), windows, reading)
        return pieces.per_window(pieces.score(self.fitted.score))

    @property
    def validation_f1(self) -> float | None:
        if self.basis is self.taught or not self.basis.labels.any():
            return None
        return f1_score(self.basis_scores > self.threshold, self.basis.labels)

    def export(self) -> ModelContents:
        self.job.progress("Exporting, and checking the export")
        rule, pieces = self.method.rule(self.job), self.basis.pieces
        export = self.fitted.export(pieces.rows(np.linspace(0, len(pieces.distinct) - 1, _PROBES).astype(np.int64)))
        normal = self.taught.windows.take(~self.taught.labels)
        manifest = {
            "window": asdict(rule),
            "reading": asdict(pieces.reading),
            "threshold": self.threshold,
            "typical": float(np.median(self.basis_scores[~self.basis.labels])),
            "settings": dict(self.options),
            "seed": self.job.seed,
            "curve": [asdict(epoch) for epoch in self.curve],
            "vocabulary": self.vocabulary.to_json(),
        }
        if rule.kind == "session":
            manifest["pauses"] = _longest_pauses(self.job.log, normal)
        facts = {
            "Windows": str(rule),
            "Learnt from": f"{len(self.taught.windows):,} windows, {self.taught.labels.sum():,} labelled anomalous",
            "Events known": f"{len(self.vocabulary.events):,}",
            "Threshold": f"{self.threshold:.4g}: {self.threshold_reason}",
        }
        if self.validation_f1 is not None:
            facts["Validation F1"] = f"{self.validation_f1:.3f}, on the windows that chose the epoch and threshold"
        encoded, score = self.taught.pieces.encoded, self.fitted.score
        usual = usual_behaviour(encoded, normal, pieces.reading, lambda rows: score(rows) <= self.threshold)
        arrays = {**export.arrays, **usual}
        card = render_card(
            self.method, self.job, self.options, ({"Chosen": self.choice} if self.choice else {}) | facts
        )
        return ModelContents(self.method.name, export.runtime, manifest, arrays, export.graphs, card)


def _longest_pauses(log: Log, sessions: Windows) -> dict[str, int]:
    """How long a session may fall silent and still go on, so that a tail knows when to judge it."""
    ids = sessions.members
    axes = {"records": ids, "microseconds": log.columns(log.ids).time[ids - log.ids.start]}
    pauses = {}
    for unit, places in axes.items():
        gaps = np.diff(places, prepend=places[0])
        gaps[sessions.starts] = 0
        pauses[unit] = 2 * int(np.quantile(sessions.highest(gaps), 0.99, method="higher"))
    return pauses
