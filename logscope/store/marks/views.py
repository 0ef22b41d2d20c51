"""Where the viewer was left: the place, filters and columns, kept for each set of logs.

A view is one file, replaced whole, so of two viewers the last to change its view wins.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from logscope.atomic_write import write_atomically
from logscope.errors import LogscopeError
from logscope.store.log import Log
from logscope.store.marks.anchors import UNREADABLE, Anchor, digest_of, read_anchor, stored_folder

VERSION = 1
_MAX_KEPT = 200  # views; the oldest are deleted
_LEAST_SHARED = 0.5  # of the files in either set, since a folder gains and loses some


@dataclass(frozen=True)
class StoredFilter:
    text: str
    form: str
    """Says how the text is read."""
    examples: tuple[tuple[int, Anchor], ...] = ()
    """A record of each template that it names, since template ids belong to one run."""


@dataclass(frozen=True)
class View:
    place: Anchor | None
    line: int
    """Of the cursor, within its record."""
    time: int | None
    """Leads near the place if that record is gone."""
    filters: tuple[StoredFilter, ...]
    left_out: int
    """Filters that could not be stored."""
    filters_on: bool
    context: int
    columns: tuple[str, ...]
    zone: str
    raw: bool
    wrap: bool


def save_view(log: Log, view: View) -> None:
    """A pipe has no view, since it cannot be opened again."""
    if not (files := _files(log)):
        return
    path = _path(files)
    with suppress(*UNREADABLE):
        if json.loads(path.read_bytes())["version"] > VERSION:
            return
    is_new = not path.exists()
    write_atomically(path, json.dumps({"version": VERSION, "files": sorted(files)} | asdict(view)).encode())
    for old in _newest_first()[_MAX_KEPT:] if is_new else ():
        with suppress(OSError):
            old.unlink()


def load_view(log: Log) -> View | None:
    """That of the same files, or else the latest of mostly the same."""
    if not (files := _files(log)):
        return None
    try:
        return _parsed(json.loads(_path(files).read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return _nearly_same(files)
    except UNREADABLE as error:
        raise LogscopeError(f"Cannot read where you left from {_path(files)}: {error}.") from error


def _nearly_same(files: set[str]) -> View | None:
    for path in _newest_first():
        with suppress(*UNREADABLE):
            stored = json.loads(path.read_bytes())
            if len(files.intersection(stored["files"])) > _LEAST_SHARED * len(files.union(stored["files"])):
                return _parsed(stored)
    return None


def _files(log: Log) -> set[str]:
    return {digest_of(info.handle.path) for info in log.sources if info.handle.path}


def _path(files: set[str]) -> Path:
    return stored_folder("views") / f"{digest_of(' '.join(sorted(files)))}.json"


def _newest_first() -> list[Path]:
    times = {}
    for path in stored_folder("views").glob("*.json"):
        with suppress(OSError):  # another viewer may have deleted it
            times[path] = path.stat().st_mtime
    return sorted(times, key=lambda path: -times[path])


def _parsed(stored: dict[str, Any]) -> View:
    if stored["version"] != VERSION:
        raise ValueError("it was written by a newer logscope")
    return View(
        place=read_anchor(stored["place"]) if stored["place"] else None,
        line=max(int(stored["line"]), 0),
        time=None if stored["time"] is None else int(stored["time"]),
        filters=tuple(
            StoredFilter(
                _text(each["text"]),
                _text(each["form"]),
                tuple((int(template), read_anchor(anchor)) for template, anchor in each["examples"]),
            )
            for each in stored["filters"]
        ),
        left_out=int(stored["left_out"]),
        filters_on=bool(stored["filters_on"]),
        context=max(int(stored["context"]), 0),
        columns=tuple(map(_text, stored["columns"])),
        zone=_text(stored["zone"]),
        raw=bool(stored["raw"]),
        wrap=bool(stored["wrap"]),
    )


def _text(value: str) -> str:
    return value.encode().decode()
