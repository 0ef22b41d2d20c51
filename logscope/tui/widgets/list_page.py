"""Base classes for pages that show a list with details of the chosen row, or a scrolling text."""

from rich.text import Text
from textual import events

from logscope.tui.widgets.drawing import paragraph, rule, shaded
from logscope.tui.widgets.page import Action, Page, Viewer


class ListPage(Page):
    def __init__(self, viewer: Viewer) -> None:
        super().__init__(viewer)
        self.index = 0
        self._top = 0
        self._room = 1
        self._first_y = 1
        moves: dict[str, Action] = {
            "j down": lambda: self.scroll_by(1),
            "k up": lambda: self.scroll_by(-1),
            "space pagedown": lambda: self.scroll_by(self._room),
            "b pageup": lambda: self.scroll_by(-self._room),
            "d ctrl+d": lambda: self.scroll_by(self._room // 2),
            "u ctrl+u": lambda: self.scroll_by(-(self._room // 2)),
            "g home": lambda: self.scroll_by(-self.count()),
            "G end": lambda: self.scroll_by(self.count()),
            "q escape": self.close,
        }
        self.actions = {key: action for keys, action in moves.items() for key in keys.split()}
        self.bind_row("enter", self.choose)

    def count(self) -> int:
        raise NotImplementedError

    def draw_title(self) -> Text:
        raise NotImplementedError

    def draw_row(self, index: int, width: int) -> Text:
        raise NotImplementedError

    def draw_subtitle(self, width: int) -> list[Text]:
        """Lines under the title, which show even if the list is empty."""
        return []

    def draw_headings(self, width: int) -> list[Text]:
        return []

    def draw_details(self, width: int, height: int) -> list[Text]:
        """The lines about the chosen row, given the height of the page."""
        return []

    def empty_message(self) -> str:
        return ""

    def choose(self) -> None:
        raise NotImplementedError

    def bind(self, keys: str, action: Action) -> None:
        self.actions = {**self.actions, **dict.fromkeys(keys.split(), action)}

    def bind_row(self, keys: str, action: Action) -> None:
        """Binds an action that needs a row to act on."""
        self.bind(keys, lambda: self.count() and action())

    def close(self) -> None:
        self.viewer.jobs.cancel("page")
        self.viewer.close_page()

    def scroll_by(self, rows: int) -> None:
        self.index = max(min(self.index + rows, self.count() - 1), 0)

    def draw(self, width: int, height: int) -> list[Text]:
        self.scroll_by(0)
        head = [self._title_bar(width), *self.draw_subtitle(width)]
        if not self.count():
            return [*head, Text(), *paragraph(self.empty_message(), width, self.palette.muted)]
        head += self.draw_headings(width)
        more = self.draw_details(width, height)
        self._first_y, self._room = len(head), max(height - len(head) - len(more), 1)
        self._top = max(min(self._top, self.index, self.count() - self._room), self.index - self._room + 1, 0)
        rows = []
        for index in range(self._top, min(self._top + self._room, self.count())):
            chosen = index == self.index
            row = Text.assemble(("›" if chosen else " ", self.palette.key), self.draw_row(index, width - 1))
            rows.append(shaded(row, self.palette.cursor, width) if chosen else row)
        return [*head, *rows, *[Text()] * (self._room - len(rows)), *more]

    def draw_status(self) -> Text:
        return Text(f"{self.index + 1:,}/{self.count():,} " if self.count() > self._room else "", self.palette.muted)

    def section(self, title: str, width: int) -> Text:
        return rule(Text(title, self.palette.muted), width, self.palette)

    def _title_bar(self, width: int) -> Text:
        return shaded(Text.assemble(" ", self.draw_title()), self.palette.bar, width)

    def on_click(self, event: events.Click) -> None:
        row = event.screen_y - self._first_y
        if not isinstance(self, TextPage) and 0 <= row < min(self._room, self.count() - self._top):
            self.index = self._top + row
            if event.chain > 1:
                self.perform(self.choose)
            self.viewer.redraw()


class TextPage(ListPage):
    """A page of text, which scrolls and has no cursor."""

    HINTS = (("j k", "scroll"), ("q", "back"))

    def __init__(self, viewer: Viewer) -> None:
        super().__init__(viewer)
        self._text: list[Text] = []
        self.bind("enter", self.close)

    def draw_text(self, width: int) -> list[Text]:
        raise NotImplementedError

    def count(self) -> int:
        """The number of scroll positions."""
        return max(len(self._text) - self._room, 0) + 1

    def draw(self, width: int, height: int) -> list[Text]:
        self._text, self._room = self.draw_text(width), height - 1
        self.scroll_by(0)
        return [self._title_bar(width), *self._text[self.index :]]

    def draw_status(self) -> Text:
        return Text("more below ↓ " if self.index + 1 < self.count() else "", self.palette.accent)
