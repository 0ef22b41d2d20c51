"""The base class of the pages that answer a question about a scope."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from rich.text import Text

from logscope.errors import LogscopeError
from logscope.store.log import Log
from logscope.store.query.filters import Filter
from logscope.tui.pages.base import LogCommands
from logscope.tui.questions.answers import Answers
from logscope.tui.questions.scopes import ScopeChoice
from logscope.tui.state.jobs import ReportProgress
from logscope.tui.state.snapshot import Phase
from logscope.tui.widgets.drawing import left_and_right
from logscope.tui.widgets.list_page import ListPage
from logscope.tui.widgets.page import Viewer

T = TypeVar("T")


@dataclass(frozen=True)
class Asking:
    """What the pages of one key share, and what outlives them."""

    viewer: Viewer
    commands: LogCommands
    answers: Answers
    scopes: ScopeChoice


class ScopedPage(ListPage):
    """A list under a line of scopes, which `tab` steps through."""

    def __init__(self, asking: Asking) -> None:
        super().__init__(asking.viewer)
        self.asking, self.scopes = asking, asking.scopes
        self.bind("tab", lambda: self.change_scope(1))
        self.bind("shift+tab", lambda: self.change_scope(-1))

    def ask(self) -> None:
        """Starts to work out what the page shows, for the current scope."""
        raise NotImplementedError

    def change_scope(self, direction: int) -> None:
        self.scopes.step(direction)
        self.index = 0
        self.ask()

    def draw_subtitle(self, width: int) -> list[Text]:
        self.scopes.add_late_incident()
        palette, tabs = self.palette, Text()
        for scope in self.scopes.scopes:
            if scope is self.scopes.current:
                tab = Text.assemble((f" {scope.name} ", palette.key), (scope.when and f"{scope.when} ", palette.soft))
                tab.stylize_before(palette.cursor)
                tabs.append(tab)
            else:
                tabs.append(f" {scope.name} ", palette.muted)
        hint = Text()
        if self.state.snapshot.phase is Phase.LOADING:
            hint.append("loaded so far ", palette.warning)
        elif len(self.scopes.scopes) > 1 and tabs.cell_len + 18 <= width:
            hint.append("shift+tab" if self.prompt else "tab", palette.key).append(" scope ", palette.muted)
        return [left_and_right(tabs, hint, width)]


class QuestionPage(ScopedPage):
    REOPEN: ClassVar[str]
    """The keys that bring the page back."""

    def __init__(self, asking: Asking) -> None:
        super().__init__(asking)
        self.failure = ""
        self._is_open = True
        self.bind("escape", self._cancel_or_close)

    def start(
        self, question: Hashable, work: Callable[[ReportProgress], T], done: Callable[[T], None], label: str
    ) -> None:
        def answered(answer: T) -> None:
            done(answer)
            if not self._is_open:
                self.viewer.say(f"The answer is ready. Press {self.REOPEN} to see it.", self.palette.good)

        def failed(error: LogscopeError) -> None:
            if self._is_open:
                self.show_failure(error)
            else:
                self.viewer.show_error(str(error))

        self.failure = ""
        self.asking.answers.ask((self.scopes.current.key, question), work, answered, failed, label)

    def show_failure(self, error: LogscopeError) -> None:
        self.failure = str(error)

    def close(self) -> None:
        self._is_open = False
        super().close()

    def go_to(self, log: Log, record: int) -> None:
        self._leave_for(log)
        self.asking.commands.go_to(record)

    def add_filter(self, log: Log, chosen: Filter) -> None:
        self._leave_for(log)
        self.asking.commands.add_filter(chosen)

    def hints(self) -> tuple[tuple[str, str], ...]:
        return (("q", "back, and let it run"),) if self.asking.answers.is_running else self.HINTS

    def draw_status(self) -> Text:
        if not self.asking.answers.is_running:
            return super().draw_status()
        progress = self.viewer.jobs.status or ""
        return Text.assemble((progress, self.palette.accent), ("  esc", self.palette.key), " cancels ")

    def _leave_for(self, log: Log) -> None:
        if log.identity is not self.state.log.identity:
            raise LogscopeError("The log has been read again since this answer. Ask again.")
        self.close()

    def _cancel_or_close(self) -> None:
        if self.asking.answers.cancel():
            self.failure = "Cancelled."
        else:
            self.close()
