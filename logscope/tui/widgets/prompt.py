"""The line editor in a page's footer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from logscope.errors import FilterError, LogscopeError
from logscope.reports.printable import printable
from logscope.tui.widgets.drawing import left_and_right, wrapped
from logscope.tui.widgets.palette import Palette

_MOST_ROWS = 5  # of a prompt that wraps


class Completion(NamedTuple):
    typed: str
    """The end of the text before the caret, which a choice replaces."""
    choices: list[str]


@dataclass
class Prompt:
    label: str
    submit: Callable[[str], object]
    """May raise `LogscopeError`, which keeps the prompt open and shows the error above it."""
    text: str = ""
    hint: str = ""
    history: list[str] = field(default_factory=list)
    takes_pattern: bool = False
    error: str = ""
    complete: Callable[[str], Completion] | None = None
    """Takes the text before the caret. Such a prompt is for long texts, so it wraps, under a line of choices."""

    def __post_init__(self) -> None:
        self._caret = len(self.text)
        self._recalled = len(self.history)
        self._cycling: tuple[list[str], int] | None = None
        """While tab is pressed again and again: the choices, and which one is in the text."""

    def insert(self, typed: str) -> None:
        self._set(self.text[: self._caret] + printable(typed), self.text[self._caret :])

    def show_error(self, error: LogscopeError) -> None:
        """Shows the error until the next edit. For a filter, the caret moves to the place that is wrong."""
        self.error = str(error)
        if isinstance(error, FilterError) and error.filter == self.text:
            self._caret = min(error.position, len(self.text))

    def edit(self, key: str) -> None:
        before, after = self.text[: self._caret], self.text[self._caret :]
        match key:
            case "backspace" | "ctrl+h":
                self._set(before[:-1], after)
            case "delete" | "ctrl+d":
                self._set(before, after[1:])
            case "left" | "ctrl+b":
                self._set(before[:-1], before[-1:] + after)
            case "right" | "ctrl+f":
                self._set(before + after[:1], after[1:])
            case "home" | "ctrl+a":
                self._set("", self.text)
            case "end" | "ctrl+e":
                self._set(self.text, "")
            case "ctrl+u":
                self._set("", after)
            case "ctrl+k":
                self._set(before, "")
            case "ctrl+w":
                self._set(before[: before.rstrip().rfind(" ") + 1], after)
            case "up" | "down":
                self._recalled = min(max(self._recalled + (1 if key == "down" else -1), 0), len(self.history))
                self._set([*self.history, ""][self._recalled], "")
            case "tab" if self.complete:
                self._take_next_choice(self.complete(before), before, after)
            case "ctrl+r" if self.takes_pattern:
                if len(self.text) > 1 and self.text[0] == self.text[-1] == '"':
                    self._set(self.text[1:-1], "")
                else:
                    self._set('"' + self.text, '"')

    def draw_lines(self, width: int, palette: Palette) -> list[Text]:
        if self.complete is None:
            return [self.draw(width, palette)]
        choices, taken = self._cycling or (self.complete(self.text[: self._caret]).choices, -1)
        offered = Text()
        for place, choice in list(enumerate(choices[: max(taken, 0) + width]))[max(taken - 2, 0) :]:
            if offered.cell_len < width:
                offered.append(" ").append(choice, palette.key if place == max(taken, 0) else palette.muted).append(" ")
        room = width - cell_len(self.label) - 2
        if cell_len(self.text) < room or room < 1:
            return [offered, self.draw(width, palette)]
        start = max(self._caret // room - _MOST_ROWS + 2, 0) * room
        typed = Text(self.text[start : start + _MOST_ROWS * room] + " ")
        typed.stylize(Style(reverse=True), self._caret - start, self._caret - start + 1)
        first, *rest = wrapped(typed, room)
        indent = " " * (cell_len(self.label) + 1)
        return [offered, Text.assemble((f" {self.label}", palette.key), first), *(Text(indent) + row for row in rest)]

    def draw(self, width: int, palette: Palette) -> Text:
        label = Text.assemble((f" {self.label}", palette.key))
        start = 0
        while start < self._caret and cell_len(self.text[start : self._caret]) > width - label.cell_len - 3:
            start += 1
        typed = Text(self.text[start:] + " ")
        typed.stylize(Style(reverse=True), self._caret - start, self._caret - start + 1)
        line = label + typed
        if line.cell_len + len(self.hint) + 2 < width:
            line = left_and_right(line, Text(self.hint + " ", palette.muted), width)
        return line

    def _take_next_choice(self, fresh: Completion, before: str, after: str) -> None:
        choices, taken = self._cycling or (fresh.choices, -1)
        if choices:
            replaced, taken = choices[taken] if self._cycling else fresh.typed, (taken + 1) % len(choices)
            self._set(before.removesuffix(replaced) + choices[taken], after)
            self._cycling = choices, taken

    def _set(self, before: str, after: str) -> None:
        self._cycling = None
        self.text, self._caret, self.error = before + after, len(before), ""
