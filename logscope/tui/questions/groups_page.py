"""The base class of the pages whose rows are groups of records, with a chart of the chosen one."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial

from rich.cells import cell_len
from rich.text import Text

from logscope.reports.printable import printable
from logscope.store.log import Log
from logscope.store.query.attributes import DURATION, LEVEL, SOURCE, TEMPLATE, Attribute, Offer, offers_in
from logscope.store.query.breakdown import Group, Question, break_down
from logscope.store.query.filters import Filter, passing
from logscope.tui.questions.charts import Charts
from logscope.tui.questions.picker import label_of
from logscope.tui.questions.question_page import Asking, QuestionPage
from logscope.tui.questions.scopes import Scope
from logscope.tui.questions.units import as_typed, share_text, with_unit
from logscope.tui.state.jobs import ReportProgress
from logscope.tui.widgets.drawing import LastResult, fit, short_names, template_text
from logscope.wording import counted

_WIDEST_SOURCE = 12  # beside another value
_NARROWEST_FIGURE = 5
_LEAST_FOR_CHART = 18  # rows of the page


@dataclass(frozen=True, eq=False)
class Grouped:
    """An answer, with all that is slow to work out for showing it."""

    log: Log
    charts: Charts
    labels: dict[Group, tuple[str, ...]]
    widths: list[int]
    """Of each part of the labels."""
    figure_width: int
    """That of the longest percentile, with its unit."""
    without_durations: list[str]
    """The sources in whose sample there were none, if durations were looked for."""

    @property
    def question(self) -> Question:
        return self.charts.answer.question


class GroupsPage(QuestionPage):
    def __init__(self, asking: Asking) -> None:
        super().__init__(asking)
        self.shown: Grouped | None = None
        self.groups: list[Group] = []
        self._chart = LastResult[list[Text]]()
        self.bind_row("= &", self.choose)
        self.bind_row("X", partial(self._filter, hide=True))
        self.bind_row("o", self._go_to_record)

    def group_by(self, name: Hashable, about: set[Attribute], question_for: Callable[[list[Offer]], Question]) -> None:
        """Asks what `question_for` makes of a sample of these attributes. `name` stands for that function."""
        self.shown, self.groups = None, []
        self.start(name, partial(_grouped, self.scopes.current, about, question_for), self._take, "counting")

    def arranged(self, groups: list[Group]) -> list[Group]:
        return groups

    def chart_heights(self, group: Group) -> dict[str, int]:
        raise NotImplementedError

    def count(self) -> int:
        return len(self.groups)

    def choose(self) -> None:
        self._filter(hide=False)

    def empty_message(self) -> str:
        if self.shown is None:
            return self.failure or "Counting…"
        question = self.shown.question
        missing = label_of(question.by[-1] if question.by else question.measure or SOURCE)
        return f"No record here has a value for {missing}. Press f for another field, or tab for another scope."

    def facts(self) -> Text:
        """For the title."""
        if self.shown is None:
            return Text()
        answer = self.shown.charts.answer
        values = "" if answer.question.edges else f"{counted(answer.distinct or 0, 'value')} in "
        if answer.distinct != len(answer.groups):
            values = f"the commonest {len(answer.groups):,} of {values if answer.distinct else 'very many in '}"
        return Text(f"  {values}{counted(answer.records, 'record')}", self.palette.muted)

    def label_widths(self, room: int) -> list[int]:
        """Each includes the gap after it. The last part gives way."""
        assert self.shown
        *firsts, last = (width + 2 for width in self.shown.widths)
        return [*firsts, max(min(last, room - sum(firsts)), 8)]

    def draw_label_heading(self, widths: list[int]) -> Text:
        assert self.shown
        names = map(label_of, self.shown.question.by or [self.shown.question.measure or SOURCE])
        return Text.assemble(*(_cell(Text(name), width) for name, width in zip(names, widths, strict=True)))

    def draw_label(self, group: Group, widths: list[int]) -> Text:
        assert self.shown
        palette, by, parts = self.palette, self.shown.question.by, []
        for place, label in enumerate(self.shown.labels[group]):
            text = Text(label)
            if by[place : place + 1] == (SOURCE,):
                text.stylize(palette.source(self.shown.log.streams.index(group.values[place])))
            elif by == (TEMPLATE,):
                text = template_text(label, 0, palette)
            elif by == (LEVEL,):
                text.stylize({"warning": palette.warning, "error": palette.error}.get(label, palette.plain))
            parts.append(_cell(text, widths[place]))
        return Text.assemble(*parts)

    def draw_errors(self, group: Group, width: int) -> Text:
        share = group.figures["errors"] / group.figures["count"]
        return Text.assemble(
            (f"{share_text(share) if share else '·':>{width}}", self.palette.error if share else self.palette.faint)
        )

    def draw_details(self, width: int, height: int) -> list[Text]:
        assert self.shown
        shown, group = self.shown, self.groups[self.index]
        if height < _LEAST_FOR_CHART or not (heights := self.chart_heights(group)):
            return []
        chart = self._chart.get(
            (group, heights, width, self.palette),
            lambda: shown.charts.draw(group, heights, width, self.state, self.palette),
        )
        return [self.section("  ".join(shown.labels[group]), width), *chart]

    def _take(self, shown: Grouped) -> None:
        self.shown = shown
        self.groups = self.arranged(shown.charts.answer.groups)

    def _filter(self, *, hide: bool) -> None:
        assert self.shown
        chosen = _filter_for(self.shown.log, self.shown.question, self.groups[self.index])
        if hide:
            text = f"!({chosen.text})" if " and " in chosen.text else f"!{chosen.text}"
            chosen = replace(chosen, text=text, negated=True)
        self.add_filter(self.shown.log, chosen)

    def _go_to_record(self) -> None:
        assert self.shown
        group = self.groups[self.index]
        self.go_to(self.shown.log, group.first if group.largest is None else group.largest)


def _cell(text: Text, width: int) -> Text:
    return Text.assemble(fit(text, width - 1), " ")


def _grouped(
    scope: Scope, about: set[Attribute], question_for: Callable[[list[Offer]], Question], progress: ReportProgress
) -> Grouped:
    log, ids = scope.log, scope.ids()
    offers = offers_in(log, ids, about)
    question = question_for(offers)
    answer = break_down(log, ids, question, progress)
    sources = dict(zip(log.streams, short_names(log.streams, _WIDEST_SOURCE), strict=True)) if log.streams else {}

    def label(group: Group) -> tuple[str, ...]:
        if not question.by:
            return (_range_text(question, group),)
        pairs = zip(question.by, group.values, strict=True)
        return tuple(sources[value] if by == SOURCE else printable(value) or '""' for by, value in pairs)

    labels = {group: label(group) for group in answer.groups}
    headings = tuple(map(label_of, question.by or [question.measure or SOURCE]))
    widths = [max(map(cell_len, column)) for column in zip(headings, *labels.values(), strict=True)]
    widths[:-1] = (min(width, _WIDEST_SOURCE) for width in widths[:-1])
    unit = question.measure.unit if question.measure else None
    figures = (value for group in answer.groups for name, value in group.figures.items() if name in answer.overall)
    figure_width = max([_NARROWEST_FIGURE, *(len(with_unit(value, unit)) for value in figures)])
    timed = next((offer.streams for offer in offers if offer.attribute == DURATION), frozenset[int]())
    wants_durations = DURATION in about and question.measure in (None, DURATION)
    untimed = [sources[log.streams[each]] for each in sorted(question.streams or ()) if each not in timed]
    charts = Charts.of(answer, log.has_time)
    return Grouped(log, charts, labels, widths, figure_width, untimed if wants_durations else [])


def _bounds(question: Question, group: Group) -> tuple[float, float]:
    edges, place = (float("-inf"), *question.edges, float("inf")), int(group.values[0])
    return edges[place], edges[place + 1]


def _range_text(question: Question, group: Group) -> str:
    assert question.measure
    place, unit = int(group.values[0]), question.measure.unit
    low, high = (with_unit(each, unit, digits=6) for each in _bounds(question, group))
    return f"under {high}" if not place else f"{low} or more" if place == len(question.edges) else f"{low} to {high}"


def _filter_for(log: Log, question: Question, group: Group) -> Filter:
    if not question.by:
        assert question.measure
        measure, bounds = question.measure, _bounds(question, group)
        signs = ((sign, bound) for sign, bound in zip((">=", "<"), bounds, strict=True) if bound in question.edges)
        text = " and ".join(f"{measure.name}{sign}{as_typed(bound, measure.unit)}" for sign, bound in signs)
        return measure.filter_between(*bounds, text)
    first, *rest = parts = [by.filter_on(log, value) for by, value in zip(question.by, group.values, strict=True)]
    return (
        Filter(" and ".join(each.text for each in parts), partial(passing, parts), reads_text=True) if rest else first
    )
