"""Runs one question at a time in the background, and keeps the latest answers."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from logscope.errors import LogscopeError
from logscope.tui.state.jobs import ReportProgress
from logscope.tui.widgets.page import Viewer

T = TypeVar("T")

_JOB = "question"
_KEPT = 6


class Answers:
    """A question goes on if its page is left. Asking it again then waits for the same answer, or shows it at once."""

    def __init__(self, viewer: Viewer) -> None:
        self._jobs = viewer.jobs
        self._kept: dict[Hashable, Any] = {}
        self._question: Hashable = None
        self._done: Callable[[Any], None] = lambda answer: None
        self._failed: Callable[[LogscopeError], None] = lambda error: None

    @property
    def is_running(self) -> bool:
        return self._jobs.is_running(_JOB)

    def is_working_on(self, question: Hashable) -> bool:
        return self.is_running and question == self._question

    def cancel(self) -> bool:
        return self._jobs.cancel(_JOB)

    def ask(
        self,
        question: Hashable,
        work: Callable[[ReportProgress], T],
        done: Callable[[T], None],
        failed: Callable[[LogscopeError], None],
        label: str,
    ) -> None:
        """`question` must tell apart all that have different answers."""
        self._done, self._failed = done, failed
        if question in self._kept:
            self.cancel()
            done(self._kept[question])
        elif not self.is_working_on(question):
            self._question = question
            self._jobs.start(_JOB, work, self._keep, label=label, failed=self._fail, holds_keys=False)

    def _keep(self, answer: object) -> None:
        self._kept = dict([*self._kept.items(), (self._question, answer)][-_KEPT:])
        self._done(answer)

    def _fail(self, error: LogscopeError) -> None:
        self._failed(error)
