"""Runs slow work on other threads, so that keys stay responsive."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from textual.app import App

from logscope.errors import LogscopeError

T = TypeVar("T")
ReportProgress = Callable[[float], None]
"""A job calls this with the fraction that is done. It raises if the job has been cancelled."""

_PROGRESS_SECONDS = 0.2
TYPE_AHEAD_SECONDS = 0.25


class _Cancelled(Exception):
    pass


def _reraise(error: Exception) -> None:
    raise error


@dataclass
class _Job:
    label: str | None
    """Shown with the progress. Only jobs that the user asked for and is waiting on have one."""
    holds_keys: bool
    started: float = field(default_factory=time.monotonic)
    progress: float | None = None
    follow_up: Callable[[], None] | None = None


class Jobs:
    """At most one job runs under each name. Results arrive on the UI thread, unless the job was replaced."""

    def __init__(self, app: App[Any], on_change: Callable[[], None], on_error: Callable[[str], None]) -> None:
        self._app = app
        self._on_change = on_change
        self._on_error = on_error
        self._running: dict[str, _Job] = {}

    @property
    def busy(self) -> bool:
        return bool(self._running)

    @property
    def holds_keys(self) -> bool:
        """Whether keys should wait, because the user has just started a job whose result they probably need."""
        now = time.monotonic()
        return any(job.holds_keys and now - job.started < TYPE_AHEAD_SECONDS for job in self._running.values())

    @property
    def status(self) -> str | None:
        """The label and progress of a job that the user is waiting for, once it has run long enough to notice."""
        waited = (job for job in self._running.values() if job.label and job.progress is not None)
        return next((f"{job.label} {job.progress:.0%}" for job in waited), None)

    def start(
        self,
        name: str,
        work: Callable[[ReportProgress], T],
        done: Callable[[T], None],
        *,
        label: str | None = None,
        failed: Callable[[LogscopeError], None] | None = None,
        holds_keys: bool = True,
    ) -> None:
        """A job with a label briefly `holds_keys`, unless the next key is as likely to cancel or replace it."""
        job = self._running[name] = _Job(label, holds_keys and label is not None)
        reported = time.monotonic()

        def report_progress(share: float) -> None:
            nonlocal reported
            if self._running.get(name) is not job:
                raise _Cancelled
            if label and time.monotonic() - reported > _PROGRESS_SECONDS:
                reported, job.progress = time.monotonic(), share
                self._app.call_later(self._on_change)

        def finish(handle: Callable[[Any], None], outcome: object) -> None:
            if self._running.get(name) is job:
                del self._running[name]
                try:
                    handle(outcome)
                except LogscopeError as error:
                    self._on_error(str(error))
                if job.follow_up:
                    job.follow_up()
                self._on_change()

        def run() -> None:
            try:
                self._app.call_later(finish, done, work(report_progress))
            except LogscopeError as error:
                self._app.call_later(finish, failed or _reraise, error)
            except _Cancelled:
                pass
            except Exception as error:
                self._app.call_later(finish, _reraise, error)

        # A Textual worker is part of a reference cycle, and would hold the job's arrays until a garbage collection.
        asyncio.get_running_loop().run_in_executor(None, run)

    def is_running(self, name: str) -> bool:
        return name in self._running

    def when_free(self, name: str, action: Callable[[], None]) -> None:
        """Runs `action` now, or once the named job is over. Only the latest waiting action is kept."""
        if name in self._running:
            self._running[name].follow_up = action
        else:
            action()

    def cancel(self, name: str) -> bool:
        """True if the user had asked for that job and was still waiting."""
        job = self._running.pop(name, None)
        return job is not None and job.label is not None

    def cancel_all(self) -> None:
        self._running.clear()
