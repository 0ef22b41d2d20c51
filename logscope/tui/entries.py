"""Records made ready to draw, read from disk a neighbourhood at a time."""

import json
from dataclasses import dataclass
from functools import cached_property

from logscope.parsing.cleaning import clean_text
from logscope.parsing.levels import Level
from logscope.parsing.records import Flag
from logscope.reports.plain import printable
from logscope.store.log import Log
from logscope.store.search import IdArray

LONGEST_LINE = 10_000  # characters drawn; the rest can still be searched, copied and saved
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
    def extras(self) -> str:
        """What a JSON record holds beside its header and message."""
        document = json_object(self.raw_lines[0]) if len(self.raw_lines[0]) < LONGEST_LINE else None
        if document is None or self.message.lstrip().startswith("{"):
            return ""
        pairs = (
            f"  {key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for key, value in document.items()
            if key.lower().lstrip("@") not in _HEADER_KEYS and not _repeats(value, self.message)
        )
        return printable("".join(pairs))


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


def _repeats(value: object, message: str) -> bool:
    return isinstance(value, str) and bool(message.strip()) and message.strip() in value and "\n" not in value.strip()
