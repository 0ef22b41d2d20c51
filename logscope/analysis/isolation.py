"""Calls a plugin's code so that it cannot crash or hang logscope, or print into its results."""

import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO, TypeVar

from logscope.errors import LogscopeError

T = TypeVar("T")

BUDGET_SECONDS = 10.0
BUDGET_SECONDS_PER_RECORD = 50e-6  # room for a plain Python loop over every record
_WAIT_SECONDS = 0.1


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


def call_isolated(function: Callable[[], T], budget_seconds: float) -> T:
    """Runs `function` in a daemon thread. Raises PluginFault if it raises, exits or overruns."""
    results: list[T] = []
    errors: list[BaseException] = []

    def work() -> None:
        try:
            results.append(function())
        except BaseException as error:
            errors.append(error)

    guard = _GuardedStdout(sys.stdout)
    if not isinstance(sys.stdout, _GuardedStdout):
        sys.stdout = guard
    thread = _PluginThread(target=work, daemon=True)
    thread.start()
    waited = 0.0
    while waited < budget_seconds and thread.is_alive():
        thread.join(_WAIT_SECONDS)  # counted in slices, so that time spent stopped by Ctrl-Z is not charged
        waited += _WAIT_SECONDS
    if thread.is_alive():  # it cannot be stopped and may yet print, so the guard stays
        raise PluginFault(f"took longer than {budget_seconds:.3g} s")
    if sys.stdout is guard:
        sys.stdout = guard.stdout
    if errors:
        raise PluginFault(_describe(errors[0])) from errors[0]
    return results[0]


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
