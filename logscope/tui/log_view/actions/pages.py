"""The keys that open the other pages."""

from logscope.errors import LogscopeError
from logscope.tui.log_view.actions.base import Actions
from logscope.tui.log_view.pane import LogPane
from logscope.tui.pages.base import LogCommands
from logscope.tui.pages.columns import ColumnsPage
from logscope.tui.pages.compare import ComparePage
from logscope.tui.pages.detail import DetailPage
from logscope.tui.pages.errors import ErrorsPage
from logscope.tui.pages.help import HelpPage
from logscope.tui.pages.incidents import IncidentsPage
from logscope.tui.pages.marks import MarksPage
from logscope.tui.pages.notices import NoticesPage
from logscope.tui.pages.services import ServicesPage
from logscope.tui.pages.surveying import Surveys
from logscope.tui.pages.templates import TemplatesPage
from logscope.tui.widgets.page import Viewer


class PageActions(Actions):
    def __init__(self, viewer: Viewer, pane: LogPane, commands: LogCommands) -> None:
        super().__init__(viewer, pane)
        self._commands = commands
        self._surveys = Surveys()

    def services(self) -> None:
        self.require_loaded_log()
        self.viewer.open_page(ServicesPage(self.viewer, self._commands, self._surveys))

    def errors(self) -> None:
        self.require_loaded_log()
        self.viewer.open_page(ErrorsPage(self.viewer, self._commands, self._surveys))

    def incidents(self) -> None:
        self.viewer.open_page(IncidentsPage(self.viewer, self._commands))

    def detail(self) -> None:
        self.viewer.open_page(DetailPage(self.viewer, self._commands, self.record))

    def templates(self) -> None:
        self.require_finished_filter()
        self.viewer.open_page(TemplatesPage(self.viewer, self._commands))

    def compare(self) -> None:
        self.require_finished_filter()
        if not self.state.selection and not self.state.incident and self.state.snapshot.baseline is None:
            raise LogscopeError("Select a range first: press v and move, or drag on the timeline.")
        self.viewer.open_page(ComparePage(self.viewer, self._commands))

    def marks(self) -> None:
        self.viewer.open_page(MarksPage(self.viewer, self._commands))

    def columns(self) -> None:
        self.viewer.open_page(ColumnsPage(self.viewer, self._commands))

    def notices(self) -> None:
        self.viewer.open_page(NoticesPage(self.viewer))

    def help(self) -> None:
        self.viewer.open_page(HelpPage(self.viewer))
