"""The keys that ask a question: a field's values, figures by field, and SQL."""

from logscope.store.query.attributes import Attribute
from logscope.tui.log_view.actions.base import Actions
from logscope.tui.log_view.pane import LogPane
from logscope.tui.pages.base import LogCommands
from logscope.tui.questions.answers import Answers
from logscope.tui.questions.breakdown_page import BreakdownChoices, BreakdownPage
from logscope.tui.questions.picker import PickerPage
from logscope.tui.questions.question_page import Asking
from logscope.tui.questions.scopes import ScopeChoice
from logscope.tui.questions.sql_page import SqlMemory, SqlPage
from logscope.tui.questions.values_page import ValuesPage
from logscope.tui.widgets.page import Viewer


class QuestionActions(Actions):
    def __init__(self, viewer: Viewer, pane: LogPane, commands: LogCommands) -> None:
        super().__init__(viewer, pane)
        answers = Answers(viewer)
        self._values = Asking(viewer, commands, answers, ScopeChoice(self.state))
        self._breakdown = Asking(viewer, commands, answers, ScopeChoice(self.state, prefers_incident=True))
        self._sql = Asking(viewer, commands, answers, ScopeChoice(self.state))
        self._last_field: Attribute | None = None
        self._breakdown_choices, self._sql_memory = BreakdownChoices(), SqlMemory()

    def values(self) -> None:
        asking = self._ready(self._values)
        self.viewer.open_page(PickerPage(asking, "Values of which field?", self._show_values, current=self._last_field))

    def breakdown(self) -> None:
        self.viewer.open_page(BreakdownPage(self._ready(self._breakdown), self._breakdown_choices))

    def ask_sql(self) -> None:
        self.viewer.open_page(SqlPage(self._ready(self._sql), self._sql_memory))

    def _show_values(self, attribute: Attribute | None) -> None:
        if attribute:
            self._last_field = attribute
            self.viewer.open_page(ValuesPage(self._values, attribute, pick_another=self.values))

    def _ready(self, asking: Asking) -> Asking:
        self.require_finished_filter()
        asking.scopes.refresh()
        return asking
