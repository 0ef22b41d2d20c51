"""Marks and notes that outlive the viewer.

Each mark is a file of its own, which names its records by their anchors.

Several viewers may be open on one log. Each change is made under a lock, against what is stored at that moment,
and never drops a note that its author had not seen.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from logscope.atomic_write import locked, write_atomically
from logscope.errors import LogscopeError, Notice
from logscope.store.file_lines import NumberedLines
from logscope.store.log import Log
from logscope.store.marks.anchors import (
    UNREADABLE,
    Anchor,
    anchor_of,
    digest_of,
    find_anchors,
    line_digest,
    places_of,
    read_anchor,
    stored_folder,
)

VERSION = 1
_NOTE_SEPARATOR = " | "


@dataclass(frozen=True)
class Mark:
    """One record, or the range from `first` to `last`, by id."""

    first: int
    last: int
    note: str = ""


def load_marks(log: Log, notices: list[Notice] | None = None, *, partly: bool = False) -> list[Mark]:
    """The marks whose records are in this log, in order. Files that cannot be read are named in `notices`.

    With `partly`, a range that runs off one end of the log is given as far as that end.
    """
    places = places_of(log)
    marks: dict[tuple[int, int], str] = {}  # several that were stored on the lines of one record are now one
    for path in (path for place in {*places, *_file_places(log)} for path in sorted(_folder(place).glob("*.json"))):
        try:
            start, end, note = _read(path)
            first, last = _find(log, places, start), _find(log, places, end)
            if first is not None and last is not None and {start, end} != {anchor_of(log, first), anchor_of(log, last)}:
                with suppress(OSError, LogscopeError):  # it is stored anew, so that editing and removing find it
                    note = save_mark(log, Mark(min(first, last), max(first, last), note), seen="").note
                    path.unlink()
            if partly and first is None and last is not None and (_lines_in(log, places, start) > start.line).all():
                first = log.ids[0]
            if partly and last is None and first is not None and (_lines_in(log, places, end) < end.line).all():
                last = log.ids[-1]
            if first is not None and last is not None:
                ends = min(first, last), max(first, last)
                known = marks.get(ends, "")
                marks[ends] = note if known in note else _merged(known, "", note)
        except (*UNREADABLE, LogscopeError) as error:
            if notices is not None:
                notices.append(Notice(f"Skipped the mark in {path}: {error}."))
    return [Mark(*ends, note) for ends, note in sorted(marks.items())]


def stored_mark(log: Log, mark: Mark) -> Mark | None:
    """The mark that is stored for the same records at this moment."""
    note = _stored_note(_path(*_anchors(log, mark)))
    return None if note is None else replace(mark, note=note)


def save_mark(log: Log, mark: Mark, *, seen: str | None = None) -> Mark:
    """Returns the mark as stored. A mark without a note never erases a note other than `seen`.

    `seen` is the note that the user was editing. If another has been stored since, both are kept.
    """
    first, last = _anchors(log, mark)
    path = _path(first, last)
    with locked(path.parent):
        note = _merged(_stored_note(path) or "", seen, mark.note)
        stored = {"version": VERSION, "first": asdict(first), "last": asdict(last), "note": note}
        write_atomically(path, json.dumps(stored, indent=1).encode())
    return replace(mark, note=note)


def remove_mark(log: Log, mark: Mark) -> Mark | None:
    """Removes the mark, unless it has been given another note: then it stays, and is returned."""
    path = _path(*_anchors(log, mark))
    with locked(path.parent):
        if (note := _stored_note(path)) and note != mark.note:
            return replace(mark, note=note)
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise LogscopeError(f"Cannot remove {path}: {error.strerror}.") from error
    return None


def _merged(stored: str, seen: str | None, written: str) -> str:
    if not stored or stored == seen:
        return written
    if not written or written == seen or written in stored.split(_NOTE_SEPARATOR):
        return stored
    return written if seen is None else stored + _NOTE_SEPARATOR + written


def _read(path: Path) -> tuple[Anchor, Anchor, str]:
    stored = json.loads(path.read_bytes())
    if stored["version"] != VERSION:
        raise ValueError("it was written by a newer logscope")
    return read_anchor(stored["first"]), read_anchor(stored["last"]), stored["note"].encode().decode()


def _stored_note(path: Path) -> str | None:
    """None if there is no such mark. A file that cannot be read is an error, so that it is never overwritten."""
    try:
        return _read(path)[2]
    except (FileNotFoundError, NotADirectoryError):
        return None
    except UNREADABLE as error:
        raise LogscopeError(f"Cannot read the mark in {path}: {error}. Move that file away.") from error


def _anchors(log: Log, mark: Mark) -> tuple[Anchor, Anchor]:
    return anchor_of(log, mark.first), anchor_of(log, mark.last)


def _file_places(log: Log) -> list[str]:
    """By source. The first release named the file where a source is now one pod or service in that file."""
    return [digest_of(Path(info.handle.stream).name) for info in log.sources]


def _folder(place: str) -> Path:
    return stored_folder("notes") / place


def _path(first: Anchor, last: Anchor) -> Path:
    """Editing a mark finds its file by this name, so the spelling that is hashed can never change."""
    ends = (f"_Anchor(place={each.place!r}, line={each.line}, digest={each.digest!r})" for each in (first, last))
    name = digest_of(f"({', '.join(ends)})")
    return _folder(first.place) / f"{first.line}-{name}.json"


def _find(log: Log, places: list[str], anchor: Anchor) -> int | None:
    record = find_anchors(log, [anchor]).get(anchor)
    return _find_around(log, places, anchor) if record is None else record


def _find_around(log: Log, places: list[str], anchor: Anchor) -> int | None:
    """The record that holds a line which the first release read as a record: of a trace, say, or of a JSON document."""
    columns = log.columns()
    in_place = (np.array(places) == anchor.place) | (np.array(_file_places(log)) == anchor.place)
    for source in {log.sources[number].handle for number in np.flatnonzero(in_place)}:
        is_own = np.array([info.handle is source for info in log.sources])[columns.source]
        ids, lines = columns.ids[is_own], columns.line[is_own].astype(np.int64)
        if not len(ids):
            continue
        # The nearest above it, or the first entry for a line that opens a document.
        place = int(np.where(lines <= anchor.line, lines, -lines).argmax())
        record, below = ids[place : place + 1], anchor.line - int(lines[place])
        own = log.columns(record)
        info = log.sources[own.source[0]]
        if info.is_document or info.text.is_rearranged:
            # Where a time range left records out, the line may be one of theirs.
            is_whole = int(columns.lines.sum()) >= log.lines_read
            found = NumberedLines(source).with_offset(anchor.line) if is_whole or not below else None
        elif 0 <= below < own.lines[0]:
            text = info.text.read(int(own.offset[0]), int(own.length[0]))
            rest = text.split(b"\n", below)[-1]
            found = int(own.offset[0]) + len(text) - len(rest), rest.decode(errors="replace")
        else:
            continue
        if found and line_digest(*found) == anchor.digest:
            return int(record[0])
    return None


def _lines_in(log: Log, places: list[str], anchor: Anchor) -> NDArray[np.uint32]:
    """The lines held of the anchor's file."""
    columns = log.columns()
    lines: NDArray[np.uint32] = columns.line[(np.array(places) == anchor.place)[columns.source]]
    return lines
