"""Builds the log page's actions, and connects each subject to those that it needs."""

from collections.abc import Callable

from rich.style import Style

from logscope.tui.log_view.actions.conclusion import ConclusionActions
from logscope.tui.log_view.actions.display import DisplayActions
from logscope.tui.log_view.actions.export import ExportActions
from logscope.tui.log_view.actions.filters import FilterActions
from logscope.tui.log_view.actions.incidents import IncidentActions
from logscope.tui.log_view.actions.marks import MarkActions
from logscope.tui.log_view.actions.named import NamedActions
from logscope.tui.log_view.actions.navigation import NavigationActions
from logscope.tui.log_view.actions.pages import PageActions
from logscope.tui.log_view.actions.questions import QuestionActions
from logscope.tui.log_view.actions.resume import ResumeActions
from logscope.tui.log_view.actions.search import SearchActions
from logscope.tui.log_view.actions.timeline import TimelineActions
from logscope.tui.log_view.pane import LogPane
from logscope.tui.pages.base import LogCommands
from logscope.tui.pages.conclusion import Leaving
from logscope.tui.widgets.page import Viewer


class ActionGroups:
    """The actions in `logscope.tui.keys` are attribute paths from here, such as `search.next`."""

    def __init__(self, viewer: Viewer, pane: LogPane, announce: Callable[[str, Style], None]) -> None:
        """`announce` shows a message on the log page only, whichever page is in front."""
        self.viewer = viewer
        self.display = DisplayActions(viewer, pane)
        self.filters = FilterActions(viewer, pane, self.display, on_shown=self.refresh)
        self.navigation = NavigationActions(viewer, pane, self.display, self.filters)
        self.search = SearchActions(viewer, pane, self.navigation)
        self.marks = MarkActions(viewer, pane, self.display, self.navigation)
        self.incidents = IncidentActions(viewer, pane, self.display, self.navigation, announce)
        self.timeline = TimelineActions(viewer, pane, self.navigation, self.search)
        self.export = ExportActions(viewer, pane)
        commands = LogCommands(
            go_to=self.navigation.go,
            add_filter=self.filters.add,
            follow_value=self.filters.follow,
            visit_incident=self.incidents.visit,
            toggle_expected_record=self.incidents.toggle_expected,
            toggle_expected_template=self.incidents.toggle_expected_template,
            toggle_column=self.display.toggle_column,
            edit_note=self.marks.ask_note,
            remove_mark=self.marks.remove,
            copy=self.export.copy_text,
        )
        self.pages = PageActions(viewer, pane, commands)
        self.questions = QuestionActions(viewer, pane, commands)
        leaving = Leaving(self.incidents.visit, self.navigation.go, self.export.ask_report, self.export.ask_cases)
        self.conclusion = ConclusionActions(viewer, pane, leaving)
        self.resume = ResumeActions(viewer, pane, self.filters, self.navigation)
        self.named = NamedActions(viewer, pane, self.filters)

    def refresh(self) -> None:
        """Updates marks, incidents and the match count, once the visible records are from the latest snapshot's log."""
        state = self.viewer.state
        if state.log is state.snapshot.log:
            self.marks.refresh()
            self.incidents.refresh()
            self.search.refresh()
            self.resume.refresh()

    def hints(self) -> tuple[tuple[str, str], ...]:
        """Those that matter only now, which come before the usual ones."""
        return *self.resume.hints(), *self.conclusion.hints()

    def cancel(self) -> None:
        """Stops the jobs that the user is waiting for, or else clears the selection, or else the search."""
        jobs, state = self.viewer.jobs, self.viewer.state
        if stopped_search := jobs.cancel("seek"):
            self.search.clear()
        if stopped_search | self.filters.cancel() | jobs.cancel("export") | jobs.cancel("question"):
            self.viewer.say("Cancelled.")
        elif state.selection:
            state.clear_selection()
        else:
            self.search.clear()
