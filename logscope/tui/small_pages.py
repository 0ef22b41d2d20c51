"""The plain lists: marks and notes, fields to show as columns, and notices."""

from typing import TYPE_CHECKING

from rich.text import Text

from logscope.analysis.wording import counted
from logscope.reports.plain import printable
from logscope.store.filters import field_names
from logscope.tui.drawing import paragraph
from logscope.tui.entries import clipped
from logscope.tui.list_page import ListPage, TextPage

if TYPE_CHECKING:
    from logscope.tui.app import Investigator


class MarksPage(ListPage):
    HINTS = (("enter", "go there"), ("a", "edit the note"), ("del", "remove"), ("q", "back"))

    def __init__(self, viewer: "Investigator") -> None:
        super().__init__(viewer)
        marking = viewer.main.marking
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
        until = self.desk.when(mark.last).removeprefix("line ")
        when = self.desk.when(mark.first) + (f"–{until}" if mark.last != mark.first else "")
        message = clipped(self.desk.log.record(mark.first).message)
        return Text.assemble((f"{when}  ", self.palette.muted), note, (message, self.palette.soft))

    def draw_more(self, width: int, height: int) -> list[Text]:
        note = self.desk.marks[self.index].note
        return [self.section("Note", width), *paragraph(note, width, self.palette.plain)] if note else []


class ColumnsPage(ListPage):
    HINTS = (("enter", "show or hide as a column"), ("q", "back"))

    def __init__(self, viewer: "Investigator") -> None:
        super().__init__(viewer)
        self._names = list(dict.fromkeys([*field_names(self.desk.log), *self.desk.look.columns]))
        self.bind("f", self.close)
        self.bind_row("space", self.choose)

    def count(self) -> int:
        return len(self._names)

    def choose(self) -> None:
        self.viewer.main.showing.toggle_column(self._names[self.index])

    def draw_title(self) -> Text:
        return Text("Fields" if self._names else "No fields were found in this log", self.palette.strong)

    def draw_row(self, index: int, width: int) -> Text:
        name = self._names[index]
        return Text.assemble(("■ " if name in self.desk.look.columns else "□ ", self.palette.key), printable(name))


class NoticesPage(TextPage):
    def __init__(self, viewer: "Investigator") -> None:
        super().__init__(viewer)
        self.bind("!", self.close)

    def draw_title(self) -> Text:
        return Text(counted(len(self.desk.snapshot.notices), "notice"), self.palette.strong)

    def draw_text(self, width: int) -> list[Text]:
        lines = []
        for notice in reversed(self.desk.snapshot.notices):
            lines += [
                Text(),
                *paragraph(notice.text, width, self.palette.error if notice.unreadable else self.palette.plain),
            ]
        return lines
