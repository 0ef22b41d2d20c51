"""The base class of every full-screen page: a canvas of lines, key bindings, a message and a prompt.

A page gets its keys directly from the application, in order. If Textual routed them by focus, text typed quickly
after `/` would arrive before the prompt had the focus, and be run as commands.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import ClassVar, Protocol

from rich.style import Style
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.color import Color
from textual.filter import NoColor
from textual.geometry import Region, Size
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget

from logscope.errors import LogscopeError
from logscope.tui.state.jobs import Jobs
from logscope.tui.state.view_state import ViewState
from logscope.tui.widgets.drawing import fit, hints, left_and_right, paragraph, segments, shaded
from logscope.tui.widgets.palette import Palette
from logscope.tui.widgets.prompt import Prompt

Action = Callable[[], object]
_MESSAGE_SECONDS = 8
_NO_COLOUR = NoColor()


class Viewer(Protocol):
    """All that pages and actions may use of the application. Messages and prompts go to the page in front."""

    state: ViewState
    jobs: Jobs
    palette: Palette

    @property
    def size(self) -> Size: ...

    @property
    def is_asking(self) -> bool: ...

    def redraw(self) -> None: ...

    def say(self, text: str, style: Style | None = None) -> None: ...

    def show_error(self, text: str) -> None: ...

    def ask(self, prompt: Prompt) -> None: ...

    def open_page(self, page: "Page") -> None: ...

    def close_page(self) -> None: ...

    def copy_to_clipboard(self, text: str) -> None: ...

    def set_expected(self, template: str, *, expected: bool) -> None: ...

    def toggle_theme(self) -> None: ...

    def action_command_palette(self) -> None: ...

    def leave(self) -> None: ...


class _Line(Strip):
    """Avoids a reference cycle: an uncropped `Strip` caches itself, and collecting those delays keys."""

    def crop_extend(self, start: int, end: int, style: Style | None) -> Strip:
        return self if (start, end) == (0, self.cell_length) else super().crop_extend(start, end, style)

    def divide(self, cuts: Iterable[int]) -> Sequence[Strip]:
        cuts = list(cuts)
        return [self] if cuts == [self.cell_length] else super().divide(cuts)


class Canvas(Widget):
    """Shows lines, and repaints only those that changed."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._lines: list[Strip] = []

    def show(self, lines: list[Strip]) -> None:
        before, self._lines = self._lines, lines
        if len(before) != len(lines):
            self.refresh()
        elif changed := [y for y, line in enumerate(lines) if line is not before[y]]:
            self.refresh(*(Region(0, y, lines[y].cell_length, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        """Skips Textual's pass for borders and padding, which copies every line and is not needed here."""
        lines = [self.render_line(y).crop_extend(crop.x, crop.right, None) for y in crop.line_range]
        return [line.apply_filter(_NO_COLOUR, Color(0, 0, 0)) for line in lines] if self.app.no_color else lines

    def render_line(self, y: int) -> Strip:
        return self._lines[y] if y < len(self._lines) else Strip.blank(self.size.width, self.rich_style)


class Page(Screen[None]):
    HINTS: ClassVar[tuple[tuple[str, str], ...]] = ()

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self.viewer = viewer
        self.state = viewer.state
        self.actions: Mapping[str, Action] = {}
        self.prompt: Prompt | None = None
        self._message: tuple[str, Style] | None = None
        self._canvas = Canvas()
        self._strips: dict[object, Strip] = {}

    @property
    def palette(self) -> Palette:
        return self.viewer.palette

    def compose(self) -> ComposeResult:
        yield self._canvas

    def draw(self, width: int, height: int) -> list[Text]:
        """The lines above the footer."""
        raise NotImplementedError

    def hints(self) -> tuple[tuple[str, str], ...]:
        return self.HINTS

    def draw_status(self) -> Text:
        """The right-hand end of the footer."""
        return Text()

    def scroll_by(self, rows: int) -> None:
        raise NotImplementedError

    def redraw(self) -> None:
        width, height = self.viewer.size
        footer = [shaded(line, self.palette.bar, width) for line in self._draw_footer(width)][-max(height // 2, 1) :]
        room = max(height - len(footer), 0)
        body = self.draw(width, room)[:room]
        known, self._strips = self._strips, {}
        strips = []
        for line in [*body, *[Text()] * (room - len(body)), *footer]:
            key = (line.plain, line.style, tuple(line.spans), width, self.palette)
            if key not in self._strips:
                self._strips[key] = known[key] if key in known else self._strip(line, width)
            strips.append(self._strips[key])
        self._canvas.show(strips)

    def press(self, key: str, character: str | None) -> bool:
        """Handles a key. Returns False if this page has no use for it."""
        self._message = None
        if self.prompt is not None:
            self._edit(self.prompt, key, character)
        elif action := self.actions.get(character if character and character != " " else key):
            self.perform(action)
        else:
            return False
        return True

    def perform(self, action: Action) -> None:
        try:
            action()
        except LogscopeError as error:
            self.viewer.show_error(str(error))

    def say(self, text: str, style: Style | None = None) -> None:
        """Shows a message in the footer until the next key, or for a few seconds."""
        message = self._message = (text, style or self.palette.plain)

        def expire() -> None:
            if self._message is message:
                self._message = None
                self.viewer.redraw()

        self.app.set_timer(_MESSAGE_SECONDS, expire)

    def clear_message(self, text: str) -> None:
        if self._message and self._message[0] == text:
            self._message = None

    def _edit(self, prompt: Prompt, key: str, character: str | None) -> None:
        if character:
            prompt.insert(character)
        elif key in ("escape", "ctrl+c", "ctrl+g") or (key == "backspace" and not prompt.text):
            self.prompt = None
        elif key in ("enter", "ctrl+j"):
            self.prompt = None
            try:
                prompt.submit(prompt.text)
            except LogscopeError as error:
                self.prompt = prompt
                prompt.show_error(error)
            else:
                prompt.history[:] = filter(None, [*(old for old in prompt.history if old != prompt.text), prompt.text])
        else:
            prompt.edit(key)

    def _draw_footer(self, width: int) -> list[Text]:
        if self.prompt is not None:
            error = paragraph(self.prompt.error, width, self.palette.error) if self.prompt.error else []
            return [*error, *self.prompt.draw_lines(width, self.palette)]
        if self._message is not None:
            return paragraph(self._message[0], width, self._message[1])[:3]
        status = self.draw_status()
        return [left_and_right(hints(self.hints(), width - status.cell_len - 2, self.palette), status, width)]

    def _strip(self, line: Text, width: int) -> Strip:
        line = line if line.cell_len == width else fit(line, width)
        return _Line(segments(line, self.palette.page), width)

    def on_resize(self) -> None:
        self.viewer.redraw()

    def on_screen_resume(self) -> None:
        self.viewer.redraw()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.scroll_by(3)
        self.viewer.redraw()

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.scroll_by(-3)
        self.viewer.redraw()
