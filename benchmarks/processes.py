"""Running a program as a whole process: to its end for a timing, or in the background for a tail."""

import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

LOGSCOPE = (sys.executable, "-c", "import sys; from logscope.cli import main; sys.exit(main())")
MB = 10**6


class Failed(Exception):
    """A measured program ended badly, so there is no figure to report."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_bytes: int
    finished: bool  # if not, it was stopped at its limit and `seconds` is a lower bound

    def __str__(self) -> str:
        return f"{'' if self.finished else 'over '}{self.seconds:.2f} s, {self.peak_bytes / MB:.0f} MB"


def timed(command: list, limit_seconds: float) -> Timing:
    """A child starts with its parent's peak memory, so the caller should stay small."""
    with tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors)
        stopper = threading.Timer(limit_seconds, process.kill)
        stopper.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        stopper.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode and seconds < limit_seconds:
            errors.seek(0)
            raise Failed(f"exit status {process.returncode}: {errors.read().strip().rpartition(os.linesep)[2]}")
    return Timing(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), seconds < limit_seconds)


def generated(cache: Path, kind: str, lines: int) -> Path:
    """An input, made in another process, to keep this one small."""
    command = [sys.executable, Path(__file__).with_name("inputs.py"), cache, str(lines), kind]
    return Path(subprocess.check_output(command, text=True).strip())


@contextmanager
def background(command: list, stdin: int = subprocess.DEVNULL, **options) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(command, stdin=stdin, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


class Tail:
    """What a running `logscope tail --format jsonl` has printed, and when."""

    def __init__(self, process: subprocess.Popen) -> None:
        self.process = process
        self.printed: list[dict] = []
        self._unread: queue.Queue[tuple[float, dict]] = queue.Queue()

    def listen(self) -> None:
        for line in self.process.stdout:
            self.printed.append(json.loads(line))
            self._unread.put((time.monotonic(), self.printed[-1]))

    def wait_for(self, wanted: Callable[[dict], object], seconds: float) -> tuple[float, dict] | None:
        """The next wanted incident and the `time.monotonic()` of its printing, or None if none comes in time."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                printed_at, incident = self._unread.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                if self.process.poll() is not None:
                    raise Failed(f"tail ended with status {self.process.returncode}") from None
                return None
            if wanted(incident):
                return printed_at, incident


@contextmanager
def tailing(*arguments: str | Path, **environment: str) -> Iterator[Tail]:
    command = [*LOGSCOPE, "tail", "--format", "jsonl", *arguments]
    with background(command, stdout=subprocess.PIPE, env=os.environ | environment) as process:
        tail = Tail(process)
        listener = threading.Thread(target=tail.listen, daemon=True)
        listener.start()
        try:
            yield tail
        finally:
            process.terminate()
            listener.join(10)
