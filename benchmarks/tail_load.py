"""A log that grows at a set rate under `logscope tail`."""

import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path

import psutil
from processes import Tail

TICKS_PER_SECOND = 50
STAMP = b"0000-00-00 00:00:00,000"
SAMPLE_LINES = 100_000


class Writer:
    """Appends the lines of a plain input to a log, over and over, stamped with the present time.

    Errors are left out. Otherwise a planted failure could join an incident that is already open, and not be timed.
    """

    def __init__(self, sample: Path, path: Path, lines_per_second: int) -> None:
        with sample.open("rb") as file:
            rests = (line[len(STAMP) :] for line in islice(file, SAMPLE_LINES))
            lines = (STAMP + rest for rest in rests if not rest.startswith((b" ERROR", b" FATAL")))
            batches = list(iter(lambda: b"".join(islice(lines, lines_per_second // TICKS_PER_SECOND)), b""))
        self._batches = cycle(batches)
        self.path = path
        path.touch()

    def append(self, lines: bytes) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S,%f")[:-3]
        with self.path.open("ab") as file:
            file.write(lines.replace(STAMP, now.encode()))

    def ticks(self, seconds: float) -> Iterator[int]:
        """Write for so many seconds, yielding after each batch."""
        started = time.monotonic()
        for tick in range(int(seconds * TICKS_PER_SECOND)):
            time.sleep(max(0, started + tick / TICKS_PER_SECOND - time.monotonic()))
            self.append(next(self._batches))
            yield tick


def finding_delay(tail: Tail, writer: Writer, seconds: float) -> tuple[float, float | None]:
    """Write for `seconds`, then a failure, and keep writing. Gives the share of the rate achieved and the delay.

    A tail that has fallen behind cannot report the failure until it has caught up, so this measures both.
    """
    started = time.monotonic()
    for _ in writer.ticks(seconds):
        pass
    written_at = time.monotonic()
    writer.append((STAMP + b" FATAL [main] com.example.Disk: flywheel array failed, all writes are lost\n") * 5)
    for _ in writer.ticks(10):
        if found := tail.wait_for(lambda incident: re.search("flywheel", str(incident)), 0):
            break
    return min(1, seconds / (written_at - started)), found and found[0] - written_at


def memory_over_time(tail: Tail, writer: Writer, seconds: float) -> list[int]:
    """The tail's resident bytes, ten times a second."""
    process = psutil.Process(tail.process.pid)
    return [process.memory_info().rss for tick in writer.ticks(seconds) if tick % (TICKS_PER_SECOND // 10) == 0]


def idle_share(tail: Tail, seconds: float) -> float:
    """The share of one core that the tail uses while nothing is written."""
    return psutil.Process(tail.process.pid).cpu_percent(seconds) / 100
