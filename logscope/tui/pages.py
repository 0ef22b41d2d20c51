"""Opens the other pages."""

from logscope.errors import LogscopeError
from logscope.tui.compare_page import ComparePage
from logscope.tui.detail_page import DetailPage
from logscope.tui.help_page import HelpPage
from logscope.tui.incidents import IncidentsPage
from logscope.tui.part import Part
from logscope.tui.small_pages import ColumnsPage, MarksPage, NoticesPage
from logscope.tui.templates_page import TemplatesPage


class Pages(Part):
    def incidents(self) -> None:
        self.viewer.push_screen(IncidentsPage(self.viewer))

    def detail(self) -> None:
        self.viewer.push_screen(DetailPage(self.viewer, self.record))

    def templates(self) -> None:
        self.need_finished_filter()
        self.viewer.push_screen(TemplatesPage(self.viewer))

    def compare(self) -> None:
        self.need_finished_filter()
        if not self.desk.selection and not self.desk.incident and self.viewer.engine.baseline is None:
            raise LogscopeError("Select a range first: press v and move, or drag on the timeline.")
        self.viewer.push_screen(ComparePage(self.viewer))

    def marks(self) -> None:
        self.viewer.push_screen(MarksPage(self.viewer))

    def columns(self) -> None:
        self.viewer.push_screen(ColumnsPage(self.viewer))

    def notices(self) -> None:
        self.viewer.push_screen(NoticesPage(self.viewer))

    def help(self) -> None:
        self.viewer.push_screen(HelpPage(self.viewer))
