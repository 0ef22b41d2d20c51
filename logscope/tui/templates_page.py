"""The templates of what is on show, with the values in the chosen one's slots."""

import re
from typing import TYPE_CHECKING

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from logscope.analysis.wording import counted
from logscope.parsing.levels import Level
from logscope.parsing.templates import SLOT
from logscope.reports.plain import printable
from logscope.store.filters import event_filter
from logscope.tui.drawing import LEVEL_LABELS, ending, figure, fit, paragraph, sparkline, template_text
from logscope.tui.jobs import Tick
from logscope.tui.list_page import ListPage
from logscope.tui.prompt import Prompt
from logscope.tui.template_counts import SPARK_WIDTH, EventCounts, SlotValues, count_events, slot_values

if TYPE_CHECKING:
    from logscope.tui.app import Investigator

_ORDERS = ("commonest", "rarest", "newest", "most changed")
_SLOT_WIDTH = 16
_ROOMY_WIDTH = 110  # from here, rows say when a template was first and last seen


class TemplatesPage(ListPage):
    HINTS = (
        *(("enter", "only"), ("X", "hide"), ("s", "sort"), ("/", "find"), ("o", "go to first")),
        *(("x", "expected"), ("q", "back")),
    )

    def __init__(self, viewer: "Investigator") -> None:
        super().__init__(viewer)
        self._log, self._ids = self.desk.log, self.desk.chosen_ids()
        self._scope = "selected " if self.desk.selection else "filtered " if self.desk.active_filters else ""
        self._counts: EventCounts | None = None
        self._rows: list[int] = []
        self._order = 0
        self._needle = ""
        self._hidden: set[int] = set()
        self._slots: dict[int, list[SlotValues]] = {}
        self._slots_asked: int | None = None
        self.bind("t", self.close)
        self.bind("s", self._next_order)
        self.bind("/", self._ask)
        self.bind_row("=", self.choose)
        self.bind_row("X", self._hide)
        self.bind_row("o", self._go_to_first)
        self.bind_row("x", lambda: viewer.main.triage.expect(self._log.templates.text(self._event // 8)))
        self._pivot = self._find_pivot()
        viewer.jobs.start(
            "page", lambda tick: count_events(self._log, self._ids, self._pivot, tick), self._take, label="counting"
        )

    def count(self) -> int:
        return len(self._rows)

    def choose(self) -> None:
        self.close()
        self.viewer.main.filtering.add(event_filter(self._event))

    def draw_title(self) -> Text:
        if self._counts is None:
            return Text("Counting templates…", self.palette.muted)
        order = _ORDERS[self._order] + (f" at {self.desk.when(self._pivot)}" if self._order == 3 and self._rows else "")
        records = counted(int(self._counts.count[self._rows].sum()), f"{self._scope}record")
        facts = f" in {records}, {order} first" + (f", holding “{self._needle}”" if self._needle else "")
        return Text.assemble((counted(self.count(), "template"), self.palette.strong), (facts, self.palette.muted))

    def draw_headings(self, width: int) -> list[Text]:
        seen = f"{'first':<15}{'last':<15}" if self._is_roomy else ""
        return [Text(f" {'count':>10} {'when':<{SPARK_WIDTH}} {seen}level template", self.palette.muted)]

    def draw_row(self, index: int, width: int) -> Text:
        assert self._counts
        counts, row, palette = self._counts, self._rows[index], self.palette
        template, level = divmod(int(counts.event[row]), 8)
        text = self._log.templates.text(template)
        seen = "".join(f"{self.desk.when(ends[row]):<15}" for ends in (counts.first, counts.last) if self._is_roomy)
        is_trouble = level > Level.INFO
        return Text.assemble(
            f"{counts.count[row]:>10,} ",
            (sparkline(counts.spark[row]) + " ", palette.level(level) if is_trouble else palette.volume),
            (seen, palette.muted),
            (f"{LEVEL_LABELS[level]:<6}", palette.level(level) if is_trouble else palette.muted),
            ("expected " if self.viewer.main.triage.is_expected(text) else "", palette.good),
            template_text(text, level, palette),
        )

    def draw_more(self, width: int, height: int) -> list[Text]:
        assert self._counts
        event, row, room = self._event, self._rows[self.index], min(height // 3, 12)
        if event not in self._slots and event != self._slots_asked:
            self._slots_asked, count = event, int(self._counts.count[row])
            self.viewer.jobs.when_free("slots", lambda: self._count_slots(event, count))
        text = self._log.templates.text(event // 8)
        first, last = (self.desk.when(ends[row]) for ends in (self._counts.first, self._counts.last))
        lines = [self.section(f"Template {event // 8}, first seen {first}, last {last}", width)]
        lines += paragraph(text, width, self.palette.plain)[:2]
        leads = [text[: slot.end()] for slot in re.finditer(rf"""(?:{SLOT})[)\]"']*""", text)]
        lines += [self._draw_slot(each, leads[int(each.slot) - 1]) for each in self._slots.get(event, [])[: len(leads)]]
        return [*lines, *[Text()] * room][:room]

    def on_unmount(self) -> None:
        """A closed page lingers until a full collection, and must not keep a long list of ids."""
        self._ids = range(0)

    @property
    def _is_roomy(self) -> bool:
        return self.viewer.size.width >= _ROOMY_WIDTH

    @property
    def _event(self) -> int:
        assert self._counts
        return int(self._counts.event[self._rows[self.index]])

    def _find_pivot(self) -> int:
        """Change is measured at the chosen incident's onset, or else at the middle."""
        incident, ids = self.desk.incident, self._ids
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
                for row in np.lexsort((-(counts.event % 8), keys)).tolist()
                if counts.event[row] not in self._hidden
                and self._needle.lower() in texts[counts.event[row] // 8].lower()
            ]

    def _next_order(self) -> None:
        self._order, self.index = (self._order + 1) % len(_ORDERS), 0
        self._arrange()

    def _ask(self) -> None:
        def narrow(text: str) -> None:
            self._needle, self.index = text, 0
            self._arrange()

        self.prompt = Prompt("/", narrow, hint="words in the template")

    def _hide(self) -> None:
        self.viewer.main.filtering.add(event_filter(self._event, hide=True))
        self._hidden.add(self._event)
        self._arrange()

    def _go_to_first(self) -> None:
        assert self._counts
        self.close()
        self.viewer.main.moving.go(int(self._counts.first[self._rows[self.index]]))

    def _count_slots(self, event: int, count: int) -> None:
        def work(_: Tick) -> dict[int, list[SlotValues]]:
            return {event: slot_values(self._log, self._ids, event, count)}

        self.viewer.jobs.start("slots", work, self._slots.update)

    def _draw_slot(self, values: SlotValues, lead: str) -> Text:
        """`lead` is the template as far as this slot's end."""
        palette, words = self.palette, printable(lead).split()
        label = " ".join(words[-2:]) if cell_len(" ".join(words[-2:])) <= _SLOT_WIDTH else words[-1]
        line = fit(Text(ending(label, _SLOT_WIDTH).rjust(_SLOT_WIDTH + 1), palette.muted), _SLOT_WIDTH + 1)
        line = Text.assemble(line, " ")
        if values.numbers is not None:
            low, median, high, most = np.percentile(values.numbers, [0, 50, 95, 100])
            line.append(sparkline(np.histogram(values.numbers.astype(float), SPARK_WIDTH)[0]), palette.volume)
            for name, number in (("min", low), ("median", median), ("p95", high), ("max", most)):
                line.append(f"  {name} ", palette.muted).append(figure(number), palette.accent)
            return line
        if values.distinct > len(values.top):
            line.append(f"{values.distinct:,} values: ", palette.muted)
        for value, share in values.top:
            line.append(printable(value[:60]), palette.accent)
            line.append(f" {share:.0%}  " if share >= 0.005 else "  ", palette.muted)
        return line
