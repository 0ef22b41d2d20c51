"""The page that counts the templates of the visible records, and shows the values in the chosen one's slots."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rich.text import Text

from logscope.parsing.base.levels import Level
from logscope.reports.printable import printable
from logscope.store.events import event_level, event_template, split_event
from logscope.store.fields import typed
from logscope.store.log import BATCH_RECORDS, Log
from logscope.store.query.filters import event_filter
from logscope.store.query.histogram import Axis, coordinates, sparkline
from logscope.store.query.search import IdArray
from logscope.store.slot_names import slot_names
from logscope.tui.pages.base import LogCommands
from logscope.tui.state.jobs import ReportProgress
from logscope.tui.state.visible_records import records_of
from logscope.tui.widgets.drawing import LEVEL_LABELS, fit, paragraph, template_text, truncate_start
from logscope.tui.widgets.list_page import ListPage
from logscope.tui.widgets.page import Viewer
from logscope.tui.widgets.prompt import Prompt
from logscope.wording import amount, counted

_SPARK_WIDTH = 12
_SLOT_SAMPLE = 2000
_ORDERS = ("commonest", "rarest", "newest", "most changed")
_SLOT_WIDTH = 16
_WIDE_SCREEN = 110  # from this width, rows say when a template was first and last seen


@dataclass(frozen=True)
class EventCounts:
    """Parallel arrays with one row for each event, which is a template at one level."""

    event: IdArray
    count: IdArray
    first: IdArray
    last: IdArray
    spark: NDArray[np.int64]
    change: NDArray[np.float64]
    """How much the event's share of the records changed at the pivot, as a log-likelihood ratio."""


@dataclass(frozen=True)
class SlotValues:
    slot: str
    top: list[tuple[str, float]]
    """The commonest values with their shares."""
    distinct: int
    numbers: NDArray[Any] | None


class TemplatesPage(ListPage):
    HINTS = (
        *(("enter", "only"), ("X", "hide"), ("s", "sort"), ("/", "find"), ("o", "go to first")),
        *(("x", "expected"), ("q", "back")),
    )

    def __init__(self, viewer: Viewer, commands: LogCommands) -> None:
        super().__init__(viewer)
        self._commands = commands
        self._log, self._ids = self.state.log, self.state.chosen_ids()
        self._scope = "selected " if self.state.selection else "filtered " if self.state.active_filters else ""
        self._counts: EventCounts | None = None
        self._rows: list[int] = []
        self._order = 0
        self._search_text = ""
        self._hidden: set[int] = set()
        self._slots: dict[int, list[SlotValues]] = {}
        self._slots_asked: int | None = None
        self.bind("t", self.close)
        self.bind("s", self._next_order)
        self.bind("/", self._ask)
        self.bind_row("=", self.choose)
        self.bind_row("X", self._hide)
        self.bind_row("o", self._go_to_first)
        self.bind_row(
            "x", lambda: self._commands.toggle_expected_template(self._log.templates.text(event_template(self._event)))
        )
        self._pivot = self._find_pivot()
        viewer.jobs.start(
            "page",
            lambda report_progress: count_events(self._log, self._ids, self._pivot, report_progress),
            self._take,
            label="counting",
        )

    def count(self) -> int:
        return len(self._rows)

    def choose(self) -> None:
        self.close()
        self._commands.add_filter(event_filter(self._event))

    def draw_title(self) -> Text:
        if self._counts is None:
            return Text("Counting templates…", self.palette.muted)
        order = _ORDERS[self._order] + (
            f" at {self.state.time_label(self._pivot)}" if self._order == 3 and self._rows else ""
        )
        records = counted(int(self._counts.count[self._rows].sum()), f"{self._scope}record")
        facts = f" in {records}, {order} first" + (f", holding “{self._search_text}”" if self._search_text else "")
        return Text.assemble((counted(self.count(), "template"), self.palette.strong), (facts, self.palette.muted))

    def draw_headings(self, width: int) -> list[Text]:
        seen = f"{'first':<15}{'last':<15}" if self._is_wide else ""
        return [Text(f" {'count':>10} {'when':<{_SPARK_WIDTH}} {seen}level template", self.palette.muted)]

    def draw_row(self, index: int, width: int) -> Text:
        assert self._counts
        counts, row, palette = self._counts, self._rows[index], self.palette
        template, level = split_event(int(counts.event[row]))
        text = self._log.templates.text(template)
        seen = "".join(
            f"{self.state.time_label(ends[row]):<15}" for ends in (counts.first, counts.last) if self._is_wide
        )
        is_trouble = level > Level.INFO
        return Text.assemble(
            f"{counts.count[row]:>10,} ",
            (sparkline(counts.spark[row]) + " ", palette.level(level) if is_trouble else palette.volume),
            (seen, palette.muted),
            (f"{LEVEL_LABELS[level]:<6}", palette.level(level) if is_trouble else palette.muted),
            ("expected " if text in self.state.snapshot.expected else "", palette.good),
            template_text(text, level, palette),
        )

    def draw_details(self, width: int, height: int) -> list[Text]:
        assert self._counts
        event, row, room = self._event, self._rows[self.index], min(height // 3, 12)
        if event not in self._slots and event != self._slots_asked:
            self._slots_asked, count = event, int(self._counts.count[row])
            self.viewer.jobs.when_free("slots", lambda: self._count_slots(event, count))
        text = self._log.templates.text(event_template(event))
        first, last = (self.state.time_label(ends[row]) for ends in (self._counts.first, self._counts.last))
        lines = [self.section(f"Template {event_template(event)}, first seen {first}, last {last}", width)]
        lines += paragraph(text, width, self.palette.plain)[:2]
        names = slot_names(self._log.templates.text(self._log.templates.header_of(event_template(event))))
        slots = (each for each in self._slots.get(event, []) if int(each.slot) <= len(names))
        lines += [self._draw_slot(each, names[int(each.slot) - 1]) for each in slots]
        return [*lines, *[Text()] * room][:room]

    def on_unmount(self) -> None:
        """Frees the list of ids, since a closed page stays in memory until a full garbage collection."""
        self._ids = range(0)

    @property
    def _is_wide(self) -> bool:
        return self.viewer.size.width >= _WIDE_SCREEN

    @property
    def _event(self) -> int:
        assert self._counts
        return int(self._counts.event[self._rows[self.index]])

    def _find_pivot(self) -> int:
        """The record at which change is measured: the start of the chosen incident, or else the middle one."""
        incident, ids = self.state.incident, self._ids
        if incident and len(ids) and ids[0] < incident.first_record <= ids[-1]:
            return incident.first_record
        return int(ids[len(ids) // 2]) if len(ids) else 0

    def _take(self, counts: EventCounts) -> None:
        self._counts = counts
        self._arrange()

    def _arrange(self) -> None:
        if (counts := self._counts) is not None:
            keys = (-counts.count, counts.count, -counts.first, -counts.change)[self._order]
            texts = self._log.templates.texts()
            self._rows = [
                row
                for row in np.lexsort((-event_level(counts.event), keys)).tolist()
                if counts.event[row] not in self._hidden
                and self._search_text.lower() in texts[event_template(counts.event[row])].lower()
            ]

    def _next_order(self) -> None:
        self._order, self.index = (self._order + 1) % len(_ORDERS), 0
        self._arrange()

    def _ask(self) -> None:
        def narrow(text: str) -> None:
            self._search_text, self.index = text, 0
            self._arrange()

        self.prompt = Prompt("/", narrow, hint="words in the template")

    def _hide(self) -> None:
        self._commands.add_filter(event_filter(self._event, hide=True))
        self._hidden.add(self._event)
        self._arrange()

    def _go_to_first(self) -> None:
        assert self._counts
        self.close()
        self._commands.go_to(int(self._counts.first[self._rows[self.index]]))

    def _count_slots(self, event: int, count: int) -> None:
        def work(_: ReportProgress) -> dict[int, list[SlotValues]]:
            return {event: slot_values(self._log, self._ids, event, count)}

        self.viewer.jobs.start("slots", work, self._slots.update)

    def _draw_slot(self, values: SlotValues, name: str) -> Text:
        palette, label = self.palette, printable(name)
        line = fit(Text(truncate_start(label, _SLOT_WIDTH).rjust(_SLOT_WIDTH + 1), palette.muted), _SLOT_WIDTH + 1)
        line = Text.assemble(line, " ")
        if values.numbers is not None:
            low, median, high, most = np.percentile(values.numbers, [0, 50, 95, 100])
            line.append(sparkline(np.histogram(values.numbers.astype(float), _SPARK_WIDTH)[0]), palette.volume)
            for name, number in (("min", low), ("median", median), ("p95", high), ("max", most)):
                line.append(f"  {name} ", palette.muted).append(amount(number, digits=3), palette.accent)
            return line
        if values.distinct > len(values.top):
            line.append(f"{values.distinct:,} values: ", palette.muted)
        for value, share in values.top:
            line.append(printable(value[:60]), palette.accent)
            line.append(f" {share:.0%}  " if share >= 0.005 else "  ", palette.muted)
        return line


def count_events(log: Log, ids: range | IdArray, pivot: int, report_progress: ReportProgress) -> EventCounts:
    size = 8 * len(log.templates)
    axis = Axis.over(log, ids, _SPARK_WIDTH)
    spark, after = np.zeros(size * _SPARK_WIDTH, np.int64), np.zeros(size, np.int64)
    first, last = np.full(size, np.iinfo(np.int64).max), np.zeros(size, np.int64)
    for batch, columns in enumerate(log.column_batches(ids)):
        report_progress(batch * BATCH_RECORDS / len(ids))
        event = columns.event.astype(np.int64)
        column = axis.columns(coordinates(log, columns)).clip(0, _SPARK_WIDTH - 1)
        np.add.at(spark, event * _SPARK_WIDTH + column, 1)
        np.add.at(after, event[columns.ids >= pivot], 1)
        np.minimum.at(first, event, columns.ids)
        np.maximum.at(last, event, columns.ids)
    sparks = spark.reshape(size, _SPARK_WIDTH)
    present = np.flatnonzero(sparks.any(axis=1))
    count = sparks[present].sum(axis=1)
    seen = np.stack([count - after[present], after[present]])
    expected = count * seen.sum(axis=1, keepdims=True) / max(len(ids), 1)
    change = (seen * np.log(np.maximum(seen, 1e-9) / np.maximum(expected, 1e-9))).sum(axis=0)
    return EventCounts(present, count, first[present], last[present], sparks[present], change)


def slot_values(log: Log, ids: range | IdArray, event: int, count: int) -> list[SlotValues]:
    """Summarises the values in each slot, from an even sample of the event's `count` records."""
    step, seen, sample = count // _SLOT_SAMPLE + 1, 0, [np.zeros(0, np.int64)]
    for records in records_of(log, ids, event):
        sample.append(records[-seen % step :: step].copy())
        seen += len(records)
    slots = log.slots(event_template(event), np.concatenate(sample))
    return [_summary(values) for column in slots if len(values := column.drop_nulls())]


def _summary(values: pl.Series) -> SlotValues:
    counts = values.rename("value").value_counts(normalize=True).sort(["proportion", "value"], descending=[True, False])
    numbers = typed(values).drop_nulls()
    is_spread = numbers.dtype.is_numeric() and len(counts) > 5
    return SlotValues(values.name, counts.head(5).rows(), len(counts), numbers.to_numpy() if is_spread else None)
