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
_MESSAGE_CHARACTERS = 20_000  # far more than is shown, so that no secret is cut before it is masked


class PluginFault(LogscopeError):
    """What a plugin did wrong, worded to follow its name."""


class PluginThread(threading.Thread):
    """What it prints goes to stderr between `guard_stdout` and `release_stdout`."""


class _GuardedStdout:
    """Sends what plugin threads print to stderr. `redirect_stdout` would divert every other thread too."""

    def __init__(self, stdout: TextIO) -> None:
        self.stdout = stdout

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr if isinstance(threading.current_thread(), PluginThread) else self.stdout, name)


def time_budget(plugin: object, records: int) -> float:
    """How many seconds one call may take."""
    declared = getattr(plugin, "budget_seconds", None)
    fixed = declared if isinstance(declared, int | float) and declared >= 0 else BUDGET_SECONDS
    return fixed + BUDGET_SECONDS_PER_RECORD * records


class Call(Generic[T]):
    """Runs `function` in a daemon thread, and sets `ended` when it returns, raises or uses up its budget.

    Built-in code gets None for a budget, so that a busy machine cannot change a result.
    """

    def __init__(self, function: Callable[[], T], budget_seconds: float | None, ended: threading.Event) -> None:
        self._budget_seconds = budget_seconds
        self._started = time.perf_counter()
        self._finished: float | None = None
        self._over = threading.Event()
        self._results: list[T] = []
        self._error: BaseException | None = None
        guard_stdout(self)
        PluginThread(target=self._work, args=(function, ended), daemon=True).start()
        if budget_seconds is not None:
            threading.Thread(target=self._watch, args=(budget_seconds, ended), daemon=True).start()

    @property
    def seconds(self) -> float:
        """How long it ran, or has run so far."""
        return (self._finished or time.perf_counter()) - self._started

    def is_over(self) -> bool:
        """Whether it has ended or used up its budget."""
        return self._over.is_set()

    def result(self) -> T:
        """Call this once it is over. Raises PluginFault if it raised, exited or overran."""
        if self._finished is None:
            raise PluginFault(f"took longer than {self._budget_seconds:.3g} s")
        if self._error is not None:
            raise PluginFault(describe_fault(self._error)) from self._error
        return self._results[0]

    def _watch(self, seconds_left: float, ended: threading.Event) -> None:
        """Counts down the budget. A wait that ran long with no CPU used means that the process was suspended."""
        while seconds_left > 0:
            wall, cpu = time.perf_counter(), time.process_time()
            if self._over.wait(WAIT_SECONDS):
                return
            seconds_left -= min(time.perf_counter() - wall, max(WAIT_SECONDS, time.process_time() - cpu))
        self._over.set()
        ended.set()

    def _work(self, function: Callable[[], T], ended: threading.Event) -> None:
        try:
            self._results.append(function())
        except BaseException as error:
            self._error = error
        release_stdout(self)
        self._finished = time.perf_counter()
        self._over.set()
        ended.set()


_RUNNING: set[object] = set()
_GUARDING = threading.Lock()


def guard_stdout(caller: object) -> None:
    with _GUARDING:
        _RUNNING.add(caller)
        if not isinstance(sys.stdout, _GuardedStdout):
            sys.stdout = _GuardedStdout(sys.stdout)


def release_stdout(caller: object) -> None:
    """A call that overruns may still print, so the last one to end restores stdout."""
    with _GUARDING:
        _RUNNING.discard(caller)
        if not _RUNNING and isinstance(sys.stdout, _GuardedStdout):
            sys.stdout = sys.stdout.stdout


def call_isolated(function: Callable[[], T], budget_seconds: float | None) -> T:
    ended = threading.Event()
    call = Call(function, budget_seconds, ended)
    while not call.is_over():
        ended.wait(WAIT_SECONDS)
    return call.result()


def describe_fault(error: BaseException) -> str:
    if isinstance(error, PluginFault):
        return str(error)
    try:
        message = str(error)[:_MESSAGE_CHARACTERS].partition("\n")[0].rstrip(".")
    except Exception:  # the plugin's own `__str__`
        message = ""
    if isinstance(error, LogscopeError):
        return f"said: {message}"
    frames = traceback.extract_tb(error.__traceback__)
    # The outermost frame outside logscope is the plugin's own line.
    engine = (str(Path(__file__).parent / "_")[:-1], str(Path(threading.__file__).parent / "importlib"), "<")
    outside = [frame for frame in frames if not frame.filename.startswith(engine)]
    own = [frame for frame in outside if frame.filename == outside[0].filename]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"raised {type(error).__name__}{': ' if message else ''}{message}{place}"
