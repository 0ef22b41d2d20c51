"""Marks and notes that outlive the viewer.

Each mark is a file of its own, so two viewers never overwrite each other's work. It names its records by
file name, line, and a digest of their offset and text, so it survives growth, rotation and a move to another
folder, and never lands on a different line.
"""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import platformdirs
from numpy.typing import NDArray

from logscope.errors import LogscopeError, Notice
from logscope.storage import write_atomically
from logscope.store.log import Log

VERSION = 1


@dataclass(frozen=True)
class Mark:
    """One record, or the range from `first` to `last`, by id."""

    first: int
    last: int
    note: str = ""


@dataclass(frozen=True)
class _Anchor:
    place: str
    line: int
    digest: str


def load_marks(log: Log, notices: list[Notice] | None = None, *, partly: bool = False) -> list[Mark]:
    """The marks whose records are in this log, in order. Files that cannot be read are named in `notices`.

    With `partly`, a range that runs off one end of the log is given as far as that end.
    """
    places = [_place(log, source) for source in range(len(log.sources))]
    marks = []
    for path in (path for place in set(places) for path in sorted(_folder(place).glob("*.json"))):
        try:
            stored = json.loads(path.read_bytes())
            if stored["version"] != VERSION:
                raise ValueError("it was written by a newer logscope")
            start, end = _Anchor(**stored["first"]), _Anchor(**stored["last"])
            first, last = _find(log, places, start), _find(log, places, end)
            if partly and first is None and last is not None and (_lines_in(log, places, start) > start.line).all():
                first = log.ids[0]
            if partly and last is None and first is not None and (_lines_in(log, places, end) < end.line).all():
                last = log.ids[-1]
            if first is not None and last is not None:
                marks.append(Mark(min(first, last), max(first, last), stored["note"].encode().decode()))
        except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError, LogscopeError) as error:
            if notices is not None:
                notices.append(Notice(f"Skipped the mark in {path}: {error}."))
    return sorted(marks, key=lambda mark: (mark.first, mark.last))


def save_mark(log: Log, mark: Mark) -> None:
    first, last = _anchor(log, mark.first), _anchor(log, mark.last)
    stored = {"version": VERSION, "first": asdict(first), "last": asdict(last), "note": mark.note}
    write_atomically(_path(first, last), json.dumps(stored, indent=1).encode())


def remove_mark(log: Log, mark: Mark) -> None:
    path = _path(_anchor(log, mark.first), _anchor(log, mark.last))
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise LogscopeError(f"Cannot remove {path}: {error.strerror}.") from error


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def _place(log: Log, source: int) -> str:
    return _digest(Path(log.sources[source].stream).name)


def _folder(place: str) -> Path:
    return platformdirs.user_data_path("logscope") / "notes" / place


def _path(first: _Anchor, last: _Anchor) -> Path:
    return _folder(first.place) / f"{first.line}-{_digest(repr((first, last)))}.json"


def _anchor(log: Log, record: int) -> _Anchor:
    ids = np.array([record])
    columns = log.columns(ids)
    first_line = log.texts(ids)[0].partition("\n")[0]  # the rest may still be growing
    if record not in log.ids:
        raise LogscopeError("That record has aged out of the log.")
    digest = _digest(f"{columns.offset[0]} {first_line.rstrip()}")
    return _Anchor(_place(log, int(columns.source[0])), int(columns.line[0]), digest)


def _find(log: Log, places: list[str], anchor: _Anchor) -> int | None:
    held = log.ids
    columns = log.columns(held)
    for row in np.flatnonzero(columns.line == anchor.line).tolist():
        if places[columns.source[row]] == anchor.place and _anchor(log, held.start + row) == anchor:
            return held[row]
    return None


def _lines_in(log: Log, places: list[str], anchor: _Anchor) -> NDArray[np.uint32]:
    """The lines held of the anchor's file."""
    columns = log.columns()
    lines: NDArray[np.uint32] = columns.line[(np.array(places) == anchor.place)[columns.source]]
    return lines
