"""Records made ready to draw, read from disk a neighbourhood at a time."""

import json
import re
from dataclasses import dataclass
from functools import cached_property

from logscope.parsing.cleaning import clean_text
from logscope.parsing.levels import Level
from logscope.parsing.records import Flag
from logscope.reports.plain import printable
from logscope.store.log import Log
from logscope.store.search import IdArray

LONGEST_LINE = 10_000  # characters drawn; the rest can still be searched, copied and saved
_PAIR = re.compile(r"""^\d+\.\d+\.\d+\.\d+(?= )|(?<!\S)([\w.]+)=(?:"[^"]*"|[^\s"]+)""")  # or a client's address
_HEADER_KEYS = {"time", "timestamp", "ts", "t", "level", "lvl", "l", "severity", "log.level", "v", "stream"}


@dataclass
class Entry:
    text: str
    message: str
    template: str
    time: int
    level: int
    flags: int
    stream: int
    source: int
    line: int
    length: int
    cells: tuple[str, ...]
    """The values of the fields chosen as columns."""

    @cached_property
    def raw_lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def first(self) -> str:
        return clipped(self.raw_lines[0])

    @cached_property
    def compact(self) -> str:
        return clipped(self.message) + self._extras()

    def _extras(self) -> str:
        """What the first line holds beside its time, level and message."""
        line, message = clean_text(self.raw_lines[0][:LONGEST_LINE]), self.message.strip()
        if not message or message.startswith("{"):
            return ""
        if (document := json_object(line)) is not None and "{" not in message:
            pairs = [
                f"{key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
                for key, value in document.items()
                if not restates(key, value, message)
            ]
        else:
            before, found, after = line.partition(message)
            pairs = [pair[0] for pair in _PAIR.finditer(before) if not restates(pair[1] or "", "", message)]
            pairs = [*pairs, after.removeprefix('"').strip()] if found else []
        return printable("".join(f"  {pair}" for pair in pairs if pair))


def restates(key: str, value: object, message: str) -> bool:
    """Whether a field only says again what the header or the message does."""
    same = isinstance(value, str) and value.strip() == message.strip()
    return same or key.lower().lstrip("@") in _HEADER_KEYS


def json_object(line: str) -> dict[str, object] | None:
    """The object that a line ends with, if it does."""
    try:
        document: dict[str, object] = json.loads(line[line.index("{") :])
    except (ValueError, RecursionError):
        return None
    return document


def clipped(line: str) -> str:
    shown = printable(clean_text(line)[:LONGEST_LINE])
    return shown if len(line) <= LONGEST_LINE else f"{shown} … ({len(line):,} characters in all)"


def read_entries(log: Log, ids: IdArray, field_names: tuple[str, ...]) -> dict[int, Entry]:
    columns = log.columns(ids)
    fields = log.fields(ids, field_names).to_dicts() if field_names else []
    entries = {}
    for row, record in enumerate(log.records(ids)):
        flags, values = int(columns.flags[row]), fields[row] if fields else {}
        entries[record.id] = Entry(
            text=record.text,
            message=record.message,
            template=record.template,
            time=int(columns.time[row]),
            level=max(int(columns.level[row]), Level.ERROR if flags & Flag.SERVER_ERROR else 0),
            flags=flags,
            stream=int(columns.stream[row]),
            source=int(columns.source[row]),
            line=record.line,
            length=int(columns.length[row]),
            cells=tuple("" if values.get(name) is None else clipped(str(values[name])) for name in field_names),
        )
    return entries
