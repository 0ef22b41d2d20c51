"""Names a record so that a later run finds it again, without storing any of its text.

An anchor holds the file's name, the line, and a digest of the record's offset and text. It survives growth, rotation
and a move to another folder, and never lands on a different line.
"""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import platformdirs
from numpy.typing import NDArray

from logscope.errors import LogscopeError
from logscope.store.log import Log

UNREADABLE = (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError)
"""What reading a damaged file may raise."""


@dataclass(frozen=True)
class Anchor:
    place: str
    line: int
    digest: str


def stored_folder(kind: str) -> Path:
    return platformdirs.user_data_path("logscope") / kind


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def places_of(log: Log) -> list[str]:
    """By source. Rotated siblings have the same place."""
    return [_place(info.stream) for info in log.sources]


def anchor_of(log: Log, record: int) -> Anchor:
    ids = np.array([record])
    columns = log.columns(ids)
    text = log.texts(ids)[0] if record in log.ids else None
    if text is None:
        raise LogscopeError("That record has aged out of the log.")
    digest = line_digest(_offsets_in_file(log, ids)[0], text)
    return Anchor(_place(log.sources[columns.source[0]].stream), int(columns.line[0]), digest)


def find_anchors(log: Log, anchors: Collection[Anchor]) -> dict[Anchor, int]:
    """The record of each anchor that is in this log. One pass over the columns serves them all."""
    places, wanted, found = places_of(log), set(anchors), dict[Anchor, int]()
    lines = np.array([each.line for each in wanted], np.int64)
    is_wanted = np.isin(places, [each.place for each in wanted])
    for columns in log.column_batches() if is_wanted.any() else ():
        rows = np.flatnonzero(np.isin(columns.line, lines))  # many, in a JSON document on one line
        for ids, texts in log.text_batches(columns.ids[rows[is_wanted[columns.source[rows]]]]) if len(rows) else ():
            own = log.columns(ids)
            records = zip(ids.tolist(), own.source, own.line.tolist(), _offsets_in_file(log, ids), texts, strict=True)
            for record, source, line, offset, text in records:
                if (anchor := Anchor(places[source], line, line_digest(offset, text))) in wanted:
                    found.setdefault(anchor, record)
    return found


def read_anchor(stored: dict[str, object]) -> Anchor:
    place, line, digest = stored["place"], stored["line"], stored["digest"]
    if not (isinstance(place, str) and isinstance(digest, str) and isinstance(line, int) and 0 <= line < 1 << 32):
        raise ValueError("it names no line")
    return Anchor(place, line, digest)


def line_digest(offset: int, text: str) -> str:
    first_line = text.partition("\n")[0]  # the rest may still be growing
    return digest_of(f"{offset} {first_line.rstrip()}")


def _place(stream: str) -> str:
    return digest_of(Path(stream).name)


def _offsets_in_file(log: Log, ids: NDArray[np.int64]) -> list[int]:
    columns = log.columns(ids)
    offsets = columns.offset.copy()
    for source in np.unique(columns.source).tolist():
        own = columns.source == source
        offsets[own] = log.sources[source].text.source_offsets(offsets[own])
    return list(offsets.tolist())
