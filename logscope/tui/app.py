"""The Textual application. It owns the worker, the view state and the theme, and passes keys to the page in front."""

import asyncio
import math
import os
import sys
import time
import traceback
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import starmap
from typing import Any

from rich.console import Console, RenderableType
from rich.style import Style
from rich.text import Text
from textual import events
from textual.app import App, SuspendNotSupported, SystemCommand
from textual.message import Message
from textual.screen import Screen

from logscope.config import Settings
from logscope.errors import LogscopeError
from logscope.store.query.filters import parse_filter
from logscope.tui.keys import KEYS
from logscope.tui.log_view.actions.resume import SAVE_SECONDS
from logscope.tui.log_view.page import LogPage
from logscope.tui.state.highlights import named_pattern
from logscope.tui.state.jobs import TYPE_AHEAD_SECONDS, Jobs
from logscope.tui.state.snapshot import Phase
from logscope.tui.state.view_state import DisplayOptions, ViewState
from logscope.tui.state.visible_records import VisibleRecords
from logscope.tui.state.worker import LogWorker
from logscope.tui.terminal import ENDING_SIGNALS, resume_only_on_a_terminal, stop_job
from logscope.tui.widgets.page import Page
from logscope.tui.widgets.palette import THEMES, Palette
from logscope.tui.widgets.prompt import Prompt
from logscope.tuning import DRAWING_SWITCH_SECONDS, switch_interval

_EARLY_SECONDS = 0.25  # a key that comes this soon after the viewer is up was typed while it was opening
_LONGEST_HOLD_SECONDS = 3  # after this, such keys act on as much of a big log as has been read
_QUIT_KEYS = ("q", "ctrl+c", "ctrl+q")


class ViewerApp(App[str]):
    """Its return value, if any, is an error to print once the terminal is back."""

    TITLE = "logscope"
    CSS_PATH = "viewer.tcss"

    class Changed(Message):
        def can_replace(self, message: Message) -> bool:
            return isinstance(message, ViewerApp.Changed)

    def __init__(self, worker: LogWorker, settings: Settings, *, tail: bool) -> None:
        super().__init__(ansi_color=True if os.environ.get("NO_COLOR") else None)
        self.error_console = Console(quiet=True)
        self.crash_reports: list[RenderableType] = []
        """To print once the terminal is restored, in place of Textual's own report. See `bell`."""
        self._choose_theme(settings.theme)
        self.palette = Palette(self.current_theme, colourless=self.no_color)
        self._worker = worker
        snapshot = worker.latest
        filters = tuple(map(parse_filter, settings.filter))
        highlights = tuple(starmap(named_pattern, settings.highlights.items()))
        visible = VisibleRecords(snapshot.log, range(0) if filters else snapshot.ids)
        self.state = ViewState(
            snapshot,
            visible,
            DisplayOptions(snapshot.log.timezone, highlights=highlights),
            settings,
            worker.change_decisions,
            filters,
            live=worker.live,
            tail=tail,
            following=worker.live,
        )
        self.jobs = Jobs(self, self._handle_keys, self.show_error)
        self.typed_ahead: deque[events.Key | events.Paste] = deque()
        self._mounted_at, self._hold_keys_until = math.inf, 0.0
        self.log_page = LogPage(self)

    @property
    def page(self) -> Page:
        """The page in front, even with the command palette over it."""
        return next((screen for screen in reversed(self.screen_stack) if isinstance(screen, Page)), self.log_page)

    @property
    def is_asking(self) -> bool:
        return self.page.prompt is not None

    def get_default_screen(self) -> Screen[Any]:
        return self.log_page

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if screen is self.log_page:
            for key in KEYS:
                yield SystemCommand(key.meaning, key.label, partial(self._run_command, key.keys.split()[0]))

    def redraw(self) -> None:
        with switch_interval(DRAWING_SWITCH_SECONDS):
            self.page.redraw()

    def say(self, text: str, style: Style | None = None) -> None:
        self.page.say(text, style)

    def show_error(self, text: str) -> None:
        self.say(text, self.palette.error)

    def ask(self, prompt: Prompt) -> None:
        self.page.prompt = prompt

    def open_page(self, page: Page) -> None:
        self.push_screen(page)

    def close_page(self) -> None:
        self.pop_screen()

    def set_expected(self, template: str, *, expected: bool) -> None:
        self._worker.set_expected(template, expected=expected)

    def toggle_theme(self) -> None:
        self.theme = "light" if self.current_theme.dark else "dark"

    def leave(self) -> None:
        """Quits as soon as any file that is being written is complete."""
        if writing := next(filter(self.jobs.is_running, ("export", "conclusion", "config", "save view")), None):
            self.jobs.when_free(writing, self.leave)
        else:
            self.exit()

    def bell(self) -> None:
        """Textual rings the bell while it handles an uncaught exception, and has no other public hook for one.

        Its own report shows local variables, which would put log text into bug reports.
        """
        if error := sys.exception():
            self.crash_reports.append(Text("".join(traceback.format_exception(error))))
        super().bell()

    def panic(self, *renderables: RenderableType) -> None:
        self.crash_reports += renderables
        super().panic(*renderables)

    def on_load(self) -> None:
        """Runs before Textual starts its input thread, which only an orderly exit stops."""
        if not self.is_headless:
            for number in ENDING_SIGNALS:
                asyncio.get_running_loop().add_signal_handler(number, partial(self.exit, return_code=128 + number))

    def on_mount(self) -> None:
        self.theme_changed_signal.subscribe(self, lambda _: self._restyle())
        self.app_resume_signal.subscribe(self, lambda _: self.screen.refresh())  # the screen is blank after `fg`
        self._mounted_at = time.monotonic()
        self.log_page.groups.filters.refresh()
        self._worker.start(lambda: self.post_message(self.Changed()))
        self.set_interval(SAVE_SECONDS, self.log_page.groups.resume.save_soon)
        if not self.is_headless:
            resume_only_on_a_terminal()

    def on_unmount(self) -> None:
        self.log_page.groups.resume.save_now()
        self.jobs.cancel_all()

    def on_viewer_app_changed(self) -> None:
        snapshot = self._worker.latest
        if isinstance(snapshot.failure, LogscopeError):
            self.exit(str(snapshot.failure), return_code=2)
        elif snapshot.failure is not None:
            raise snapshot.failure
        elif snapshot.nothing_readable:
            self.exit(return_code=2)
        elif snapshot is not self.state.snapshot:
            self.log_page.apply_snapshot(snapshot)
            self.redraw()

    async def on_event(self, event: events.Event) -> None:
        page = self.screen if self.screen_stack else None
        if isinstance(page, Page) and isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            if time.monotonic() - self._mounted_at < _EARLY_SECONDS:
                self._hold_keys_until = time.monotonic() + _LONGEST_HOLD_SECONDS
            self.typed_ahead.append(event)
            self._handle_keys()
        else:
            await super().on_event(event)

    def _handle_keys(self) -> None:
        """Keys wait briefly for a job that an earlier key started, so that a quick `e` `m` marks the error."""
        if not self.typed_ahead:
            self.redraw()
        while self.typed_ahead and not (self.jobs.holds_keys or self._waits_for_log()):
            event, page = self.typed_ahead.popleft(), self.page
            if isinstance(event, events.Paste):
                if page.prompt:
                    page.prompt.insert(event.text.strip("\r\n"))
            elif not page.press(
                event.key, event.character if event.is_printable and "ctrl+" not in event.key else None
            ):
                if event.key in ("ctrl+c", "ctrl+q"):
                    self.exit()
                elif event.key == "ctrl+z":
                    with suppress(SuspendNotSupported), self.suspend():
                        stop_job()
            self.redraw()
        if self.typed_ahead:
            self.set_timer(TYPE_AHEAD_SECONDS / 4, self._handle_keys)

    def _waits_for_log(self) -> bool:
        """A key that was typed while the viewer opened is meant for the whole log, with its incidents."""
        first = self.typed_ahead[0]
        return (
            self.state.snapshot.phase in (Phase.LOADING, Phase.ANALYSING)
            and time.monotonic() < self._hold_keys_until
            and not (isinstance(first, events.Key) and first.key in _QUIT_KEYS)
        )

    def _run_command(self, key: str) -> None:
        self.log_page.perform(self.log_page.actions[key])
        self.redraw()

    def _choose_theme(self, name: str | None) -> None:
        for theme in THEMES.values():
            self.register_theme(theme)
        light_terminal = os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")
        self.theme = name or ("light" if light_terminal else "dark")

    def _restyle(self) -> None:
        self.palette = Palette(self.current_theme, colourless=self.no_color)
        self.redraw()
