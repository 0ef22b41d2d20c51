"""What an evaluation's report says, whatever its format."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from logscope.model_files.folder import Model
from logscope.models.evaluation.metrics import Evaluation, Tally, TemplateRecall
from logscope.models.labels.labels import Labels

_TEMPLATES = 15
_CURVE_RECALLS = (0.25, 0.5, 0.75, 0.9, 0.99)


@dataclass(frozen=True)
class Line:
    """Points as (x, y, spread). x and y run from 0 to 1."""

    name: str
    points: Sequence[tuple[float, float, float]]


@dataclass(frozen=True)
class Plot:
    title: str
    x_title: str
    y_title: str
    x_ticks: Mapping[float, str]
    lines: Sequence[Line]


@dataclass(frozen=True)
class Section:
    """The first row is the heading. Columns named in `words` are aligned left. Plots appear only in HTML."""

    title: str
    note: str
    rows: Sequence[Sequence[str]]
    words: Sequence[int] = (0,)
    plots: Sequence[Plot] = ()


@dataclass(frozen=True)
class Page:
    title: str
    summary: str
    warnings: Sequence[str]
    sections: Sequence[Section]
    data: Mapping[str, Any]
    """All of it, for JSON."""


def model_page(model: Model, labels: Labels, evaluation: Evaluation) -> Page:
    overall, warnings = evaluation.overall, _warnings(evaluation)
    summary = (
        f"F1 {overall.f1:.3f}, precision {overall.precision:.3f}, recall {overall.recall:.3f}. "
        f"Of {overall.windows:,} windows, {overall.anomalous:,} are anomalous by {labels.origin}."
    )
    beside = {"the model": overall} | {f"rule: {name}": tally for name, tally in evaluation.rules.items()}
    sections = [Section("Beside trivial rules", "", _tallies(beside))]
    if evaluation.seen and evaluation.unseen:
        rows = _tallies({"seen": evaluation.seen, "unseen": evaluation.unseen})
        note = "An unseen window holds a template that the model does not know."
        sections.append(Section("Seen and unseen templates", note, rows))
    if overall.anomalous:
        sections += [_curve(evaluation), template_section("Recall by template", evaluation.templates)]
    details = asdict(evaluation)
    data = {"model": model.name, "method": model.method, **details.pop("overall"), **details, "warnings": warnings}
    return Page(f"{model.name} ({model.method})", summary, warnings, sections, data)


def _warnings(evaluation: Evaluation) -> list[str]:
    overall, seen, unseen = evaluation.overall, evaluation.seen, evaluation.unseen
    if not overall.anomalous:
        return [f"The labels mark no anomaly, so this shows only the false alarms: {overall.flagged:,}."]
    warnings = [
        f"The rule '{name}' does better with no model: F1 {tally.f1:.3f}."
        for name, tally in evaluation.rules.items()
        if tally.f1 > overall.f1 + 0.005
    ]
    if unseen and not unseen.windows:
        warnings.append("The model knows every template here, so this says nothing of how it treats new messages.")
    elif seen and not seen.windows:
        warnings.append("Every window holds a template that the model does not know. Was it trained on such a log?")
    elif seen and unseen and seen.anomalous and unseen.anomalous and seen.f1 - unseen.f1 > 0.2:
        warnings.append(f"F1 falls from {seen.f1:.3f} to {unseen.f1:.3f} on windows with unseen templates.")
    return warnings


def _tallies(tallies: Mapping[str, Tally]) -> list[list[str]]:
    rows = [["", "windows", "anomalous", "flagged", "precision", "recall", "F1"]]
    for name, tally in tallies.items():
        ratios = ((tally.precision, tally.flagged), (tally.recall, tally.anomalous), (tally.f1, tally.anomalous))
        counts = (f"{count:,}" for count in (tally.windows, tally.anomalous, tally.flagged))
        rows.append([name, *counts, *(f"{ratio:.3f}" if basis else "-" for ratio, basis in ratios)])
    return rows


def _curve(evaluation: Evaluation) -> Section:
    curve, overall = evaluation.curve, evaluation.overall
    points = dict.fromkeys(next(point for point in curve if point.recall >= least) for least in _CURVE_RECALLS)
    rows = [[f"{point.score:.4g}", f"{point.recall:.3f}", f"{point.precision:.3f}"] for point in points]
    lines = [
        Line("any threshold", [(0, curve[0].precision, 0), *((point.recall, point.precision, 0) for point in curve)]),
        Line("the model's threshold", [(overall.recall, overall.precision, 0)]),
        *(Line(name, [(tally.recall, tally.precision, 0)]) for name, tally in evaluation.rules.items()),
    ]
    plot = Plot("Precision against recall", "recall", "precision", {0: "0", 0.5: "0.5", 1: "1"}, lines)
    note = f"Average precision is {evaluation.average_precision:.3f}. The model flags above {evaluation.threshold:.4g}."
    return Section("Precision and recall", note, [["from score", "recall", "precision"], *rows], (), [plot])


def template_section(title: str, templates: Sequence[TemplateRecall]) -> Section:
    rows = [
        [f"{each.records:,}", f"{each.recall:.3f}", {True: "yes", False: "no", None: "-"}[each.seen], each.template]
        for each in templates[:_TEMPLATES]
    ]
    more = len(templates) - _TEMPLATES
    note = f"The commonest {_TEMPLATES}. --format json has the other {more:,} too." if more > 0 else ""
    return Section(title, note, [["anomalous", "recall", "seen", "template"], *rows], (2, 3))
