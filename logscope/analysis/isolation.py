"""Calls a plugin's code so that it cannot crash or hang logscope, or print into its results."""

import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TextIO, TypeVar

from logscope.errors import LogscopeError

T = TypeVar("T")

BUDGET_SECONDS = 10.0
BUDGET_SECONDS_PER_RECORD = 50e-6  # room for a plain Python loop over every record
WAIT_SECONDS = 0.1
_LONGEST_STEP_SECONDS = 1.0  # a longer gap between two looks is Ctrl-Z, and is not charged


class PluginFault(LogscopeError):
    """What a plugin did wrong, worded to follow its name."""


class _PluginThread(threading.Thread):
    pass


class _GuardedStdout:
    """Sends what plugin threads print to stderr. `redirect_stdout` would divert every other thread too."""

    def __init__(self, stdout: TextIO) -> None:
        self.stdout = stdout

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr if isinstance(threading.current_thread(), _PluginThread) else self.stdout, name)


def time_budget(plugin: object, records: int) -> float:
    """How many seconds one call may take."""
    declared = getattr(plugin, "budget_seconds", None)
    return (declared if isinstance(declared, int | float) else BUDGET_SECONDS) + BUDGET_SECONDS_PER_RECORD * records


class Call(Generic[T]):
    """Runs `function` in a daemon thread, and sets `ended` when it returns or raises."""

    def __init__(self, function: Callable[[], T], budget_seconds: float, ended: threading.Event) -> None:
        self.budget_seconds = budget_seconds
        self.seconds = 0.0
        """How long it had run at the last look."""
        self._looked = time.perf_counter()
        self._finished: float | None = None
        self._results: list[T] = []
        self._error: BaseException | None = None
        with _GUARDING:
            _RUNNING.add(self)
            if not isinstance(sys.stdout, _GuardedStdout):
                sys.stdout = _GuardedStdout(sys.stdout)
        _PluginThread(target=self._work, args=(function, ended), daemon=True).start()

    def is_over(self) -> bool:
        """Whether it has ended or used up its budget."""
        finished = self._finished
        now = max(self._looked, time.perf_counter() if finished is None else finished)
        self.seconds += min(now - self._looked, _LONGEST_STEP_SECONDS)
        self._looked = now
        return finished is not None or self.seconds >= self.budget_seconds

    def result(self) -> T:
        """Once it is over. Raises PluginFault if it raised, exited or overran."""
        if self._finished is None:
            raise PluginFault(f"took longer than {self.budget_seconds:.3g} s")
        if self._error is not None:
            raise PluginFault(_describe(self._error)) from self._error
        return self._results[0]

    def _work(self, function: Callable[[], T], ended: threading.Event) -> None:
        try:
            self._results.append(function())
        except BaseException as error:
            self._error = error
        with _GUARDING:  # a call that overruns cannot be stopped and may yet print, so the last to end lifts the guard
            _RUNNING.discard(self)
            if not _RUNNING and isinstance(sys.stdout, _GuardedStdout):
                sys.stdout = sys.stdout.stdout
        self._finished = time.perf_counter()
        ended.set()


_RUNNING: set[Call[Any]] = set()
_GUARDING = threading.Lock()


def call_isolated(function: Callable[[], T], budget_seconds: float) -> T:
    ended = threading.Event()
    call = Call(function, budget_seconds, ended)
    while not call.is_over():
        ended.wait(WAIT_SECONDS)
    return call.result()


def _describe(error: BaseException) -> str:
    if isinstance(error, PluginFault):
        return str(error)
    message = str(error).partition("\n")[0].rstrip(".")
    if isinstance(error, LogscopeError):
        return f"said: {message}"
    frames = traceback.extract_tb(error.__traceback__)
    # The outermost frame that is not the engine's is the plugin's own line.
    engine = (str(Path(__file__).parents[1] / "_")[:-1], str(Path(threading.__file__).parent / "importlib"), "<")
    outside = [frame for frame in frames if not frame.filename.startswith(engine)]
    own = [frame for frame in outside if frame.filename == outside[0].filename]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"raised {type(error).__name__}{': ' if message else ''}{message}{place}"
