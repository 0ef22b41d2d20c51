"""The plain lists: marks and notes, fields to show as columns, and notices."""

from typing import TYPE_CHECKING

import numpy as np
from rich.text import Text

from logscope.analysis.wording import counted
from logscope.reports.plain import printable
from logscope.store.log import Log
from logscope.tui.drawing import fit, paragraph
from logscope.tui.entries import clipped
from logscope.tui.list_page import ListPage, TextPage

if TYPE_CHECKING:
    from logscope.tui.app import Investigator

_FIELD_SAMPLE = 2000


class MarksPage(ListPage):
    HINTS = (("enter", "go there"), ("a", "edit the note"), ("del", "remove"), ("q", "back"))

    def __init__(self, viewer: "Investigator") -> None:
        super().__init__(viewer)
        marking = viewer.main.marking
        firsts = np.array([mark.first for mark in self.desk.marks], np.int64)
        self._messages = dict(zip(firsts.tolist(), self.desk.log.messages(firsts), strict=True))
        self.bind("M", self.close)
        self.bind_row("a", lambda: marking.ask_note(self.desk.marks[self.index]))
        self.bind_row("delete m", lambda: marking.remove(self.desk.marks[self.index]))

    def count(self) -> int:
        return len(self.desk.marks)

    def choose(self) -> None:
        mark, main = self.desk.marks[self.index], self.viewer.main
        self.close()
        main.moving.go(mark.first)
        if mark.last != mark.first:
            main.marking.select_between(mark.first, mark.last)

    def draw_title(self) -> Text:
        return Text(counted(self.count(), "mark"), self.palette.strong)

    def draw_row(self, index: int, width: int) -> Text:
        mark = self.desk.marks[index]
        note = (printable(f"{mark.note}  ") if mark.note else "", self.palette.mark)
        if mark.first not in self.desk.log.ids:
            return Text.assemble(("aged out  ", self.palette.muted), note)
        when, message = self.desk.between(mark.first, mark.last), clipped(self._messages.get(mark.first) or "")
        return Text.assemble((f"{when}  ", self.palette.muted), note, (message, self.palette.soft))

    def why_empty(self) -> str:
        return "In the log, m marks a record or a selection, and a writes a note on it."

    def draw_more(self, width: int, height: int) -> list[Text]:
        note = self.desk.marks[self.index].note
        return [self.section("Note", width), *paragraph(note, width, self.palette.plain)] if note else []


class ColumnsPage(ListPage):
    HINTS = (("enter", "show or hide as a column"), ("q", "back"))

    def __init__(self, viewer: "Investigator") -> None:
        super().__init__(viewer)
        log = self.desk.log
        self._examples: dict[str, list[str]] | None = None
        self._names: list[str] = []
        viewer.jobs.start("page", lambda _: _field_examples(log), self._take, label="reading")
        self.bind("f", self.close)
        self.bind_row("space", self.choose)

    def count(self) -> int:
        return len(self._names)

    def choose(self) -> None:
        self.viewer.main.showing.toggle_column(self._names[self.index])

    def draw_title(self) -> Text:
        return Text("Fields", self.palette.strong)

    def why_empty(self) -> str:
        return "Reading…" if self._examples is None else "No JSON keys or key=value pairs were found in this log."

    def draw_row(self, index: int, width: int) -> Text:
        name = self._names[index]
        return Text.assemble(
            ("■ " if name in self.desk.look.columns else "□ ", self.palette.key),
            fit(Text(printable(name)), min(max(map(len, self._names)), width // 2) + 2),
            (clipped("  ".join((self._examples or {}).get(name, []))), self.palette.muted),
        )

    def _take(self, examples: dict[str, list[str]]) -> None:
        self._examples, self._names = examples, list(dict.fromkeys([*examples, *self.desk.look.columns]))


class NoticesPage(TextPage):
    def __init__(self, viewer: "Investigator") -> None:
        super().__init__(viewer)
        self.bind("!", self.close)

    def draw_title(self) -> Text:
        return Text(counted(len(self.desk.snapshot.notices), "notice"), self.palette.strong)

    def draw_text(self, width: int) -> list[Text]:
        lines = []
        for notice in reversed(self.desk.snapshot.notices):
            style = self.palette.error if notice.unreadable else self.palette.plain
            lines += [Text(), *paragraph(notice.text, width, style)]
        return lines or [Text(), Text(" There is nothing to report about the input.", self.palette.muted)]


def _field_examples(log: Log) -> dict[str, list[str]]:
    """A few values of each field in an even sample of the log."""
    held = log.ids
    sample = log.field_texts(np.arange(held.start, held.stop, len(held) // _FIELD_SAMPLE + 1), None)
    return {
        column.name: column.drop_nulls().unique(maintain_order=True).head(5).str.slice(0, 60).to_list()
        for column in sample
    }
