"""The base of the pages that show the whole log: they count in the background, and again as the log grows."""

import time
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from rich.text import Text

from logscope.analysis.overview.survey import Survey, survey
from logscope.errors import LogscopeError
from logscope.tui.pages.base import LogCommands
from logscope.tui.state.jobs import ReportProgress
from logscope.tui.state.snapshot import Phase
from logscope.tui.state.view_state import ViewState
from logscope.tui.widgets.drawing import fit, wrapped
from logscope.tui.widgets.list_page import ListPage
from logscope.tui.widgets.page import Viewer
from logscope.tui.widgets.prompt import Prompt

T = TypeVar("T")
_REST_FACTOR = 5  # a growing log is counted again after this many times as long as the last count took
_LEAST_REST_SECONDS = 0.5


class Surveys:
    """Keeps the latest survey, so that the next page need not repeat it."""

    def __init__(self) -> None:
        self._latest: Survey | None = None

    def of(self, state: ViewState) -> Callable[[ReportProgress], Survey]:
        """Reads the state now, and returns the work for a background job."""
        log, incidents, chosen, snapshot = state.log, state.incidents, state.incident, state.snapshot

        def work(report_progress: ReportProgress) -> Survey:
            known = self._latest
            if known is None or known.log is not log or known.chosen is not chosen or known.incidents != incidents:
                known = self._latest = survey(
                    log,
                    incidents,
                    chosen,
                    baseline=snapshot.baseline,
                    following=snapshot.phase is Phase.FOLLOWING,
                    earlier=known,
                    progress=report_progress,
                )
            return known

        return work


class SurveyPage(ListPage, Generic[T]):
    def __init__(self, viewer: Viewer, commands: LogCommands, surveys: Surveys) -> None:
        super().__init__(viewer)
        self.commands, self.surveys = commands, surveys
        self.result: T | None = None
        self.search_text = ""
        self._job = f"survey {id(self)}"
        self._counted_for: tuple[object, object] = None, None
        self._rests_until = 0.0
        self._is_resting = self._is_awaited = False
        self.bind("]", lambda: self._step_incident(1))
        self.bind("[", lambda: self._step_incident(-1))
        self.bind("/", self._ask)

    def options(self) -> Hashable:
        """What the user has chosen that calls for a new count."""
        raise NotImplementedError

    def work(self) -> Callable[[Survey, ReportProgress], T]:
        """Reads the options now, and returns the work for a background job."""
        raise NotImplementedError

    def list_rows(self) -> None:
        """Lists the rows of `result` that hold `search_text`, and keeps the cursor on its row."""
        raise NotImplementedError

    def close(self) -> None:
        self.viewer.jobs.cancel(self._job)
        self.viewer.close_page()

    def draw_status(self) -> Text:
        jobs = self.viewer.jobs
        waiting = jobs.status or ("counting…" if self._is_awaited and jobs.is_running(self._job) else "")
        return Text(f"{waiting} ", self.palette.accent) if waiting else super().draw_status()

    def keep_current(self) -> None:
        """Call before drawing. What the user asks for is counted at once, and new records after a rest."""
        state, jobs = self.state, self.viewer.jobs
        asked, seen = (self.options(), state.incident_id), (state.log, state.snapshot.report, state.snapshot.expected)
        if not len(state.log) or (asked, seen) == self._counted_for:
            return
        is_asked, rest = asked != self._counted_for[0], self._rests_until - time.monotonic()
        if not is_asked and (jobs.is_running(self._job) or self._is_resting):
            return
        if not is_asked and rest > 0:
            self._is_resting = True
            self.app.set_timer(rest, self._end_rest)
            return
        self._counted_for, started = (asked, seen), time.monotonic()
        surveyed, work = self.surveys.of(state), self.work()

        def done(result: T) -> None:
            now, self.result = time.monotonic(), result
            self._rests_until = now + max(_REST_FACTOR * (now - started), _LEAST_REST_SECONDS)
            self.list_rows()

        # Keys wait a moment for a job with a label, which is of use only while there is nothing to act on.
        label, self._is_awaited = "counting" if self.result is None else None, is_asked
        jobs.start(
            self._job, lambda report_progress: work(surveyed(report_progress), report_progress), done, label=label
        )

    def _end_rest(self) -> None:
        self._is_resting = False
        self.viewer.redraw()

    def _step_incident(self, direction: int) -> None:
        incidents, chosen = self.state.incidents, self.state.incident
        if chosen is None:
            raise LogscopeError("There are no incidents.")
        self.commands.visit_incident(incidents[(incidents.index(chosen) + direction) % len(incidents)])
        self.index = 0

    def _ask(self) -> None:
        def narrow(text: str) -> None:
            self.search_text, self.index = text.strip(), 0
            self.list_rows()

        self.prompt = Prompt("/", narrow, hint="words to find; nothing for all")


def within_rows(text: Text, width: int, rows: int) -> list[Text]:
    """Wrapped and indented. The last row ends in an ellipsis if there is more."""
    lines = wrapped(text, max(width - 2, 8))
    if len(lines) > rows:
        lines[rows - 1 :] = [fit(lines[rows - 1] + lines[rows], max(width - 2, 8))]
    return [Text.assemble(" ", line) for line in lines]
