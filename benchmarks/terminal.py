"""Running a program on a real terminal, and watching what it draws."""

import os
import re
import select
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from processes import Failed, background

ROWS, COLUMNS = 40, 160
PATIENCE_SECONDS = 300
ANALYSED = "Incident|Nothing looks wrong"
ESCAPE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07]*\x07|\(B)")


class Terminal:
    """A program's terminal. What it draws is searched as text, with escape sequences removed."""

    def __init__(self, descriptor: int, pid: int, started: float) -> None:
        self._descriptor, self.pid, self.started = descriptor, pid, started
        self._drawn = b""

    def type(self, keys: str) -> float:
        self.pause(0)
        self._drawn = b""
        os.write(self._descriptor, keys.encode())
        return time.monotonic()

    def shows(self, pattern: str) -> re.Match | None:
        """Looks in what has been drawn since the last key."""
        return re.search(pattern.encode(), ESCAPE.sub(b"", self._drawn))

    def wait_for(self, pattern: str) -> float:
        deadline, read_at = time.monotonic() + PATIENCE_SECONDS, time.monotonic()
        while not self.shows(pattern):
            self._drawn = self._drawn[-20_000:]
            if not self._read(deadline - time.monotonic()):
                raise Failed(f"{pattern!r} was never drawn")
            read_at = time.monotonic()
        return read_at

    def peak_bytes(self) -> int:
        return int(re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{self.pid}/status").read_text())[1]) * 1024

    def pause(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._read(deadline - time.monotonic()):
            pass

    def _read(self, seconds: float) -> bool:
        if ready := bool(select.select([self._descriptor], [], [], max(seconds, 0))[0]):
            self._drawn += (data := os.read(self._descriptor, 1 << 20))
            if b"\x1b[c" in data:  # lnav waits to be told what kind of terminal this is
                os.write(self._descriptor, b"\x1b[?62;22c")
            if b"\x1b[6n" in data:
                os.write(self._descriptor, b"\x1b[1;1R")
        return ready


@contextmanager
def on_terminal(*command: str | Path) -> Iterator[Terminal]:
    near, far = os.openpty()
    termios.tcsetwinsize(far, (ROWS, COLUMNS))
    with tempfile.TemporaryDirectory() as home:
        environment = {"PATH": os.environ["PATH"], "HOME": home, "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        started = time.monotonic()
        with background(list(command), far, env=environment, preexec_fn=lambda: os.login_tty(0)) as process:
            try:
                yield Terminal(near, process.pid, started)
            finally:
                process.kill()
    os.close(near)
    os.close(far)
