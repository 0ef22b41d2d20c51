"""The report as one offline HTML file: inline styles and SVG, and no script."""

from dataclasses import dataclass, replace

from jinja2 import Environment, PackageLoader, StrictUndefined

from logscope.analysis.diagnosis.window import Ints
from logscope.analysis.overview.lanes import MARKS
from logscope.reports.incidents.content import ReportContent
from logscope.reports.incidents.overview import overview_of
from logscope.store.query.histogram import Axis, Timeline
from logscope.wording import amount

_COLUMNS = 120
_LANE_COLUMNS = 80
_OPEN_LANES = 15  # the calmer ones are folded
_PIN_GAP = 0.03  # of the chart's width: closer pins would cover each other


@dataclass(frozen=True)
class _Chart:
    """Positions are shares of the width, from 0 to 1."""

    columns: list[tuple[str, int, int, int]]
    """The label, then all records, warnings and errors."""
    ticks: list[str]
    spans: dict[int, tuple[float, float]]
    """Where each incident lies, by rank."""
    pins: dict[int, float]
    notes: list[float]


def environment() -> Environment:
    pages = Environment(
        loader=PackageLoader("logscope.reports", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["number"] = amount
    pages.filters["percent"] = lambda share: f"{share:.2%}"
    return pages


def render(content: ReportContent) -> str:
    pages = environment()
    pages.filters["bars"] = _bars
    overview = overview_of(content, _LANE_COLUMNS)
    values = {"content": content, "overview": overview, "marks": MARKS, "open_lanes": _OPEN_LANES}
    return pages.get_template("report.html").render(values, chart=overview and _chart(content, overview.axis)) + "\n"


def _bars(counts: Ints, peak: float) -> str:
    """One SVG path for a chart that is 100 high. Any count above zero is visible."""
    heights = ((column, max(round(100 * count / peak), 8)) for column, count in enumerate(counts.tolist()) if count)
    return "".join(f"M{column}.1 100v-{height}h.8V100z" for column, height in heights)


def _chart(content: ReportContent, stretch: Axis) -> _Chart | None:
    if len(content.log) < 2:
        return None
    width = min(_COLUMNS, len(content.log))
    timeline = Timeline.of(content.log, replace(stretch, width=width))
    labels = [content.axis_label(timeline, column / width) for column in range(width)]
    counts = (timeline.total.tolist(), timeline.warnings.tolist(), timeline.errors.tolist())
    spans, pins = {}, dict[int, float]()
    for incident in content.report.incidents:
        spans[incident.rank] = (timeline.share(incident.first_record), timeline.share(incident.last_record))
        share = timeline.share(incident.record)
        if 0 <= share < 1 and all(abs(share - other) > _PIN_GAP for other in pins.values()):
            pins[incident.rank] = share
    return _Chart(
        columns=list(zip(labels, *counts, strict=True)),
        ticks=[content.axis_label(timeline, quarter / 4) for quarter in range(5)],
        spans=spans,
        pins=pins,
        notes=[timeline.share(note.record) for note in content.notes],
    )
