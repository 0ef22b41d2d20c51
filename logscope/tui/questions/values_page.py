"""The page that shows a field's commonest values, or how its amounts are distributed."""

from collections.abc import Callable
from functools import partial

from rich.text import Text

from logscope.errors import LogscopeError
from logscope.store.query.attributes import Attribute, Offer
from logscope.store.query.breakdown import Group, Question, round_edges
from logscope.tui.questions.charts import bars, peak
from logscope.tui.questions.groups_page import GroupsPage
from logscope.tui.questions.picker import label_of
from logscope.tui.questions.question_page import Asking
from logscope.tui.questions.units import share_text, with_unit
from logscope.tui.widgets.drawing import bar

_FIGURES_WIDTH = 23  # the count, the share and the errors
_LEAST_BAR, _LEAST_TREND, _MOST_TREND, _MOST_BAR = 8, 10, 40, 40


class ValuesPage(GroupsPage):
    REOPEN = "% and enter"

    def __init__(self, asking: Asking, attribute: Attribute, pick_another: Callable[[], None]) -> None:
        super().__init__(asking)
        self._attribute, self._pick_another = attribute, pick_another
        self._in_ranges: bool | None = None
        """None leaves it to the values."""
        self.bind("%", self.close)
        self.bind("f", self._choose_field)
        self.bind("r", self._switch)
        self.ask()

    def ask(self) -> None:
        asked = (self._attribute, self._in_ranges)
        self.group_by(("values", *asked), {self._attribute}, partial(_question, *asked))

    def arranged(self, groups: list[Group]) -> list[Group]:
        return sorted(groups, key=lambda group: int(group.values[0])) if self._shows_ranges else groups

    def chart_heights(self, group: Group) -> dict[str, int]:
        return {"count": 3}

    def hints(self) -> tuple[tuple[str, str], ...]:
        switch = [("r", "top values" if self._shows_ranges else "ranges")] if self._attribute.unit else []
        record = ("o", "go to largest" if self._shows_ranges else "go to first")
        return super().hints() or (("enter", "filter"), ("X", "hide"), record, *switch, ("f", "field"), ("q", "back"))

    def draw_title(self) -> Text:
        title = f"{'Distribution' if self._shows_ranges else 'Top values'} of {label_of(self._attribute)}"
        return Text.assemble((title, self.palette.strong), self.facts())

    def draw_headings(self, width: int) -> list[Text]:
        if self.shown is None:
            return []
        palette, summary = self.palette, Text()
        for name, value in self.shown.charts.answer.overall.items():
            summary.append(f" {name} ", palette.muted).append(
                f"{with_unit(value, self._attribute.unit)} ", palette.accent
            )
        labels, bar_width, _ = self._widths(width - 1)
        figures = f"{'count':>10} {'share':>5} {'':{bar_width}}{'errors':>7} over time"
        return [
            *filter(None, [summary]),
            Text.assemble(" ", self.draw_label_heading(labels), figures, style=palette.muted),
        ]

    def draw_row(self, index: int, width: int) -> Text:
        assert self.shown
        group, palette, charts = self.groups[index], self.palette, self.shown.charts
        labels, bar_width, trend_width = self._widths(width)
        count, series = group.figures["count"], charts.series(group, "count")
        return Text.assemble(
            self.draw_label(group, labels),
            f"{count:>10,.0f} ",
            (f"{share_text(count / charts.answer.records):>5} ", palette.soft),
            bar(count / charts.answer.groups[0].figures["count"], bar_width, palette.accent, palette),
            self.draw_errors(group, 7),
            " ",
            *bars(series, peak(series), trend_width, 1, palette.volume, palette, charts.series(group, "errors")),
        )

    @property
    def _shows_ranges(self) -> bool:
        return bool(self.shown and self.shown.question.edges)

    def _widths(self, width: int) -> tuple[list[int], int, int]:
        """Of the label, the bar and the trend."""
        room = width - _FIGURES_WIDTH - 3
        labels = self.label_widths(room - _LEAST_BAR - _LEAST_TREND)
        trend = min(max((room - sum(labels)) * 3 // 5, _LEAST_TREND), _MOST_TREND)
        return labels, min(max(room - sum(labels) - trend, 1), _MOST_BAR), trend

    def _choose_field(self) -> None:
        self.close()
        self._pick_another()

    def _switch(self) -> None:
        if not self._attribute.unit:
            raise LogscopeError(f"{label_of(self._attribute)} holds no numbers, so it has no ranges.")
        self._in_ranges, self.index = not self._shows_ranges, 0
        self.ask()


def _question(attribute: Attribute, in_ranges: bool | None, offers: list[Offer]) -> Question:
    offer = next((each for each in offers if each.attribute == attribute), Offer(attribute))
    if offer.amounts and (offer.is_spread if in_ranges is None else in_ranges):
        return Question((), attribute, round_edges(offer.amounts), offer.streams)
    return Question((attribute,), streams=offer.streams)
