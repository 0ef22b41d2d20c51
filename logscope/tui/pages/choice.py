"""A page that asks the user to choose one row."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from rich.text import Text

from logscope.tui.widgets.list_page import ListPage
from logscope.tui.widgets.page import Viewer

T = TypeVar("T")


class ChoicePage(ListPage, Generic[T]):
    def __init__(
        self,
        viewer: Viewer,
        question: str,
        verb: str,
        choices: Sequence[T],
        draw: Callable[[T, int], Text],
        chosen: Callable[[T], None],
    ) -> None:
        """`draw` is given a choice and the width."""
        super().__init__(viewer)
        self._question, self._verb, self._choices, self._draw, self._chosen = question, verb, choices, draw, chosen

    def hints(self) -> tuple[tuple[str, str], ...]:
        return ("enter", self._verb), ("j k", "move"), ("q", "cancel")

    def count(self) -> int:
        return len(self._choices)

    def draw_title(self) -> Text:
        return Text(self._question, self.palette.strong)

    def draw_row(self, index: int, width: int) -> Text:
        return self._draw(self._choices[index], width)

    def choose(self) -> None:
        self.close()
        self._chosen(self._choices[self.index])
