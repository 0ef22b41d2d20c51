"""A generated run: its logs, the truth about its fault, and how both are written out."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from logscope.demo.layouts import Entry, Layout


@dataclass(frozen=True)
class Truth:
    """What was injected. `start` and `end` are seconds since the epoch."""

    kind: str
    source: str
    start: float
    end: float


@dataclass
class GeneratedLog:
    layout: Layout
    entries: list[Entry]

    def __post_init__(self) -> None:
        self.entries.sort(key=attrgetter("time"))

    def text(self) -> str:
        return "".join(f"{self.layout(entry)}\n" for entry in self.entries)

    def numbered(self) -> Iterator[tuple[range, Entry]]:
        """Each entry with the lines that it occupies, counted from 1."""
        line = 1
        for entry in self.entries:
            count = self.layout(entry).count("\n") + 1 if entry.trace else 1
            yield range(line, line + count), entry
            line += count

    def faulty_lines(self) -> list[int]:
        """Lines that the fault wrote or changed. Where it only removed lines, those on either side of the gap."""
        return [line for lines, entry in self.numbered() if entry.faulty for line in lines]

    def faulty_ranges(self) -> list[tuple[int, int]]:
        ranges: list[tuple[int, int]] = []
        for line in self.faulty_lines():
            first = ranges.pop()[0] if ranges and ranges[-1][1] == line - 1 else line
            ranges.append((first, line))
        return ranges

    def write(self, path: Path, *, label_column: bool = False) -> Path:
        """Write the log. With `label_column`, each line starts with `-` if it is normal and `FAULT` if not."""
        text = self.text()
        if label_column:
            faulty = set(self.faulty_lines())
            lines = enumerate(text.splitlines(keepends=True), 1)
            text = "".join(f"{'FAULT' if number in faulty else '-'} {line}" for number, line in lines)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        if self.entries:  # readers take a missing year from the file's own time
            os.utime(path, (self.entries[-1].time,) * 2)
        return path

    def write_session_labels(self, path: Path) -> Path:
        """Write the table `session,label`, where the label is `Normal` or `Anomaly`."""
        faulty = {entry.session for entry in self.entries if entry.faulty}
        sessions = dict.fromkeys(entry.session for entry in self.entries if entry.session)
        rows = (f"{session},{'Anomaly' if session in faulty else 'Normal'}\n" for session in sessions)
        path.write_bytes(("session,label\n" + "".join(rows)).encode())
        return path


@dataclass
class Run:
    """Logs by file name, and the fault in them if there is one."""

    logs: dict[str, GeneratedLog]
    truth: Truth | None = None

    def write(self, folder: Path) -> list[Path]:
        return [log.write(folder / name) for name, log in self.logs.items()]

    def write_labels(self, path: Path) -> Path:
        """Write the table `source,first_line,last_line` of faulty lines, both ends included."""
        rows = (f"{name},{first},{last}\n" for name, log in self.logs.items() for first, last in log.faulty_ranges())
        path.write_bytes(("source,first_line,last_line\n" + "".join(rows)).encode())
        return path
