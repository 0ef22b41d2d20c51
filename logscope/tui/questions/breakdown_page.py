"""The page of counts, rates and percentiles by a field, as a table or over time."""

from dataclasses import dataclass
from functools import partial

from rich.text import Text

from logscope.reports.printable import printable
from logscope.store.query.attributes import DURATION, ROUTE, SOURCE, TEMPLATE, Attribute, Offer
from logscope.store.query.breakdown import Group, Question
from logscope.tui.questions.charts import bars, figure_style, peak
from logscope.tui.questions.groups_page import GroupsPage
from logscope.tui.questions.picker import PickerPage, label_of
from logscope.tui.questions.question_page import Asking
from logscope.tui.questions.units import with_unit
from logscope.tui.widgets.drawing import fit
from logscope.wording import amount

_ORDERS = ("p95", "count", "errors", "p50", "p99")
_COLUMNS = ("count", "rate", "errors", "p50", "p95", "p99", "max")
_BY_NEED = ("count", "p95", "rate", "p50", "errors", "p99", "max")  # on a narrow screen, the last are left out
_RATE_WIDTH, _PEAK_WIDTH = 7, 10
_WANTED_LABEL = 36  # cells; up to this, a label is not cut to make room for a lesser column
_LEAST_TREND, _MOST_TREND = 10, 40


@dataclass
class BreakdownChoices:
    """What the user has chosen. None leaves it to the log."""

    by: Attribute | None = None
    measure: Attribute | None = None
    order: str = _ORDERS[0]
    over_time: bool = False


class BreakdownPage(GroupsPage):
    REOPEN = "B"

    def __init__(self, asking: Asking, choices: BreakdownChoices) -> None:
        super().__init__(asking)
        self._choices = choices
        self.bind("B", self.close)
        self.bind("f", self._choose_field)
        self.bind("m", self._choose_measure)
        self.bind_row("s", self._next_order)
        self.bind("t", lambda: setattr(choices, "over_time", not choices.over_time))
        self.ask()

    def ask(self) -> None:
        asked = (self._choices.by, self._choices.measure)
        self.group_by(
            ("breakdown", *asked), {ROUTE, SOURCE, DURATION, self._choices.by or TEMPLATE}, partial(_question, *asked)
        )

    def arranged(self, groups: list[Group]) -> list[Group]:
        order = self._order
        return sorted(groups, key=lambda group: -group.figures.get(order, float("-inf")))

    def chart_heights(self, group: Group) -> dict[str, int]:
        if self._choices.over_time:
            return {}
        return {self._order if self._order.startswith("p") else "p95": 3, "count": 2} if self._measure else {"count": 3}

    def hints(self) -> tuple[tuple[str, str], ...]:
        record = "first" if not self._measure else "slowest" if self._measure.unit == "duration" else "largest"
        view, order = ("table", "figure") if self._choices.over_time else ("over time", "sort")
        keys = (("enter", "filter"), ("o", record), ("f", "field"), ("m", "measure"), ("t", view), ("s", order))
        return super().hints() or (*keys, ("q", "back"))

    def draw_title(self) -> Text:
        if self.shown is None:
            return Text("Count and percentiles", self.palette.strong)
        subject = f"Percentiles of {label_of(self._measure)}" if self._measure else "Count"
        if self._choices.over_time:
            is_percentile = self._order.startswith("p")
            subject = subject.replace("Percentiles", self._order, 1) if is_percentile else self._order.capitalize()
        title = f"{subject} by {label_of(self.shown.question.by[-1])}"
        return Text.assemble((title, self.palette.strong), self.facts())

    def draw_subtitle(self, width: int) -> list[Text]:
        lines = super().draw_subtitle(width)
        if self.shown and (sources := self.shown.without_durations):
            lines.append(
                fit(Text(printable(f" No durations found in {', '.join(sources)}"), self.palette.muted), width)
            )
        return lines

    def draw_headings(self, width: int) -> list[Text]:
        if self.shown is None:
            return []
        palette, charts = self.palette, self.shown.charts
        if self._choices.over_time:
            labels, lane = self._lane_widths(width - 1)
            rest = [Text(f"{'peak':>{_PEAK_WIDTH - 1}} "), charts.draw_axis(lane, self.state, palette)]
        else:
            labels, columns, trend = self._table_widths(width - 1)
            rest = [self._draw_heading(name, size) for name, size in columns.items()]
            rest.append(Text(f"  {self._order} over time"[: trend + 2] if trend else ""))
        return [Text.assemble(" ", self.draw_label_heading(labels), *rest, style=palette.muted)]

    def draw_row(self, index: int, width: int) -> Text:
        assert self.shown
        group, charts, order = self.groups[index], self.shown.charts, self._order
        if self._choices.over_time:
            (labels, lane), most = self._lane_widths(width), peak(charts.series(group, order))
            top = f"{charts.label(most, order) if most else '':>{_PEAK_WIDTH - 1}} "
            return Text.assemble(self.draw_label(group, labels), top, self._draw_lane(group, lane))
        labels, columns, trend = self._table_widths(width)
        cells = [self._draw_figure(group, name, size) for name, size in columns.items()]
        return Text.assemble(
            self.draw_label(group, labels), *cells, *(("  ", self._draw_lane(group, trend)) if trend else ())
        )

    @property
    def _measure(self) -> Attribute | None:
        """None also if no record had a value of it."""
        return self.shown.question.measure if self.shown and self.shown.charts.answer.overall else None

    @property
    def _order(self) -> str:
        return self._choices.order if self._measure or not self._choices.order.startswith("p") else "count"

    def _lane_widths(self, width: int) -> tuple[list[int], int]:
        labels = self.label_widths(width // 2 - 2)
        return labels, max(width - sum(labels) - _PEAK_WIDTH - 1, 1)

    def _table_widths(self, width: int) -> tuple[list[int], dict[str, int], int]:
        """Of the label, of each figure that fits, and of the trend."""
        assert self.shown
        charts = self.shown.charts
        most = charts.answer.groups[0].figures["count"] if self.groups else 0
        sizes = {"count": max(len(f"{most:,.0f}") + 1, 6), "errors": 7}
        sizes |= {"rate": _RATE_WIDTH} if charts.has_time else {}
        sizes |= dict.fromkeys(("p50", "p95", "p99", "max"), self.shown.figure_width + 2) if self._measure else {}
        room = width - 1 - sum(self.label_widths(_WANTED_LABEL))
        kept: dict[str, int] = {}
        for name in dict.fromkeys((self._order, *_BY_NEED)):
            if name in sizes and (sizes[name] <= room or len(kept) < 2):
                kept[name], room = sizes[name], room - sizes[name]
        labels = self.label_widths(width - 1 - sum(kept.values()))
        trend = min(width - 3 - sum(labels) - sum(kept.values()), _MOST_TREND)
        return labels, {name: kept[name] for name in _COLUMNS if name in kept}, trend if trend >= _LEAST_TREND else 0

    def _draw_heading(self, name: str, width: int) -> Text:
        assert self.shown
        if name == self._order:
            return Text.assemble((f"↓{name}".rjust(width), self.palette.strong))
        return Text((f"/{self.shown.charts.period[0]}" if name == "rate" else name).rjust(width))

    def _draw_figure(self, group: Group, name: str, width: int) -> Text:
        assert self.shown
        if name == "errors":
            return self.draw_errors(group, width)
        value = self.shown.charts.rate(group) if name == "rate" else group.figures.get(name)
        if value is None:
            return Text.assemble(("·".rjust(width), self.palette.faint))
        if name in ("count", "rate"):
            text = f"{value:,.0f}" if name == "count" else "<0.01" if value < 0.01 else amount(value)
        else:
            text = with_unit(value, self._measure.unit if self._measure else None)
        return Text.assemble((text.rjust(width), self.palette.strong if name == self._order else self.palette.soft))

    def _draw_lane(self, group: Group, width: int) -> Text:
        """All lanes have one scale, so that the worst stands out."""
        assert self.shown
        charts, order, palette = self.shown.charts, self._order, self.palette
        errors = charts.series(group, "errors") if order == "count" else None
        series, style = charts.series(group, order), figure_style(order, palette)
        return bars(series, charts.peaks[order], width, 1, style, palette, errors)[0]

    def _next_order(self) -> None:
        assert self.shown
        orders = [name for name in _ORDERS if self._measure or not name.startswith("p")]
        self._choices.order, self.index = orders[(orders.index(self._order) + 1) % len(orders)], 0
        self.groups = self.arranged(self.shown.charts.answer.groups)

    def _choose_field(self) -> None:
        current = self.shown.question.by[-1] if self.shown else self._choices.by
        self.viewer.open_page(PickerPage(self.asking, "By which field?", partial(self._set, "by"), current=current))

    def _choose_measure(self) -> None:
        chosen = partial(self._set, "measure")
        self.viewer.open_page(
            PickerPage(self.asking, "Percentiles of what?", chosen, current=self._measure, numeric=True)
        )

    def _set(self, choice: str, attribute: Attribute | None) -> None:
        if attribute:
            setattr(self._choices, choice, attribute)
            self.index = 0
        self.ask()  # the scope may have changed too


def _question(by: Attribute | None, measure: Attribute | None, offers: list[Offer]) -> Question:
    offered = {offer.attribute: offer for offer in offers}
    if by is None:
        has_sources = SOURCE in offered and offered[SOURCE].distinct > 1
        by = ROUTE if ROUTE in offered else SOURCE if has_sources else TEMPLATE
    streams = offered[by].streams if by in offered else frozenset()
    if measure is None and DURATION in offered and offered[DURATION].streams & streams:
        measure = DURATION
    # A request that passes through several services is logged by each, and must not be counted as several.
    return Question((SOURCE, by) if by == ROUTE and len(streams) > 1 else (by,), measure, streams=streams)
