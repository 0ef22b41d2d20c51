"""Measures a model's scores against labels, overall, by template, and beside rules that need no model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from logscope.models.labels.labels import Labels
from logscope.models.vocabulary import Vocabulary, log_events, storable
from logscope.models.window_rows import Scores
from logscope.parsing.base.levels import Level
from logscope.store.events import event_level, event_template
from logscope.store.log import Log
from logscope.store.query.windows import Windows

Flags = NDArray[np.bool_]

_CURVE_POINTS = 100


@dataclass(frozen=True)
class Tally:
    """A ratio is 0 where it has nothing to count."""

    windows: int
    anomalous: int
    flagged: int
    found: int
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, flagged: Flags, labels: Flags) -> "Tally":
        anomalous, alarms, found = int(labels.sum()), int(flagged.sum()), int((flagged & labels).sum())
        ratios = found / max(alarms, 1), found / max(anomalous, 1), 2 * found / max(alarms + anomalous, 1)
        return cls(len(labels), anomalous, alarms, found, *ratios)


@dataclass(frozen=True)
class CurvePoint:
    """What flagging every window with at least this score would give."""

    score: float
    precision: float
    recall: float


@dataclass(frozen=True)
class TemplateRecall:
    template: str
    records: int
    """Its anomalous records."""
    recall: float
    """The share of the windows around those records that was flagged."""
    seen: bool | None


@dataclass(frozen=True)
class Evaluation:
    overall: Tally
    threshold: float
    average_precision: float
    curve: list[CurvePoint]
    seen: Tally | None
    """The windows that hold only templates known to the model. None if it keeps no templates."""
    unseen: Tally | None
    rules: dict[str, Tally]
    templates: list[TemplateRecall]


def evaluate(
    log: Log, labels: Labels, windows: Windows, scores: Scores, threshold: float, vocabulary: Vocabulary | None
) -> Evaluation:
    truth, flagged = labels.of(windows), scores > threshold
    unknown = None if vocabulary is None else vocabulary.encode(log, windows.members).unknown
    seen = unseen = None
    if unknown is not None:
        novel = windows.any(unknown)
        seen, unseen = Tally.of(flagged[~novel], truth[~novel]), Tally.of(flagged[novel], truth[novel])
    curve, average_precision = _curve(scores, truth)
    anomalous = labels.records[windows.members]
    templates = _template_recalls(log, windows.take(truth), flagged[truth], anomalous, unknown)
    rules = trivial_rules(log, windows, truth, unknown)
    return Evaluation(Tally.of(flagged, truth), threshold, average_precision, curve, seen, unseen, rules, templates)


def trivial_rules(log: Log, windows: Windows, truth: Flags, unknown: Flags | None) -> dict[str, Tally]:
    """What a model has to beat. `unknown` has a flag for each of the windows' members."""
    flags = {"unseen template": unknown, "level is error": event_level(log_events(log, windows.members)) >= Level.ERROR}
    return {name: Tally.of(windows.any(records), truth) for name, records in flags.items() if records is not None}


def _curve(scores: Scores, truth: Flags) -> tuple[list[CurvePoint], float]:
    """The precision-recall curve, thinned evenly along its length, and the area under all of it."""
    if not truth.any():
        return [], 0.0
    values, which = np.unique(-scores, return_inverse=True)
    found = np.cumsum(np.bincount(which, truth))
    precision, recall = found / np.cumsum(np.bincount(which)), found / found[-1]
    gains = np.diff(recall, prepend=0)
    length = np.cumsum(gains + np.abs(np.diff(precision, prepend=precision[0])))
    kept = np.unique(np.searchsorted(length, np.linspace(0, length[-1], _CURVE_POINTS)))
    points = [CurvePoint(-float(values[at]), float(precision[at]), float(recall[at])) for at in kept]
    return points, float(gains @ precision)


def _template_recalls(
    log: Log, windows: Windows, flagged: Flags, anomalous: Flags, unknown: Flags | None
) -> list[TemplateRecall]:
    """Recall for each template among the anomalous windows, commonest template first."""
    around, caught = windows.depths(), windows.take(flagged).depths()
    chosen = np.flatnonzero(anomalous & (around > 0))
    templates = event_template(log_events(log, windows.members[chosen]))
    records, hits, chances = (np.bincount(templates, weights) for weights in (None, caught[chosen], around[chosen]))
    novel = None if unknown is None else np.bincount(templates, unknown[chosen])
    return [
        TemplateRecall(
            storable(log, template),
            int(records[template]),
            float(hits[template] / chances[template]),
            None if novel is None else bool(novel[template] < records[template]),
        )
        for template in np.argsort(-records, kind="stable")[: np.count_nonzero(records)].tolist()
    ]
