"""What the user has concluded about incidents, kept from one run to the next.

Each decision is a file of its own that never changes, so two viewers cannot overwrite each other's. It holds anchors,
digests and what the user typed, and no text of the log.
"""

import json
import time
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, get_args

from logscope.atomic_write import write_atomically
from logscope.errors import LogscopeError, Notice
from logscope.store.log import Log
from logscope.store.marks.anchors import (
    UNREADABLE,
    Anchor,
    anchor_of,
    digest_of,
    find_anchors,
    places_of,
    read_anchor,
    stored_folder,
)

VERSION = 1
Kind = Literal["cause", "suspect", "title", "split", "merge", "dismissal"]
_RECORDS = ("record", "target", "first", "last")


@dataclass(frozen=True)
class Seen:
    """An incident as it was when the user dismissed it."""

    severity: str
    seconds: float
    places: tuple[str, ...]
    """Those of the sources in which it showed."""
    lines: tuple[int, int] = (0, 0)
    digest: str = ""
    """Of those lines around it, where no timestamp tells this run of a job from the next."""


@dataclass(frozen=True)
class Decision:
    kind: Kind
    record: int
    """With `finding`, it tells which incident this is about."""
    finding: str = ""
    text: str = ""
    """A title, a suspect's name, or the reason for a dismissal."""
    target: int | None = None
    """The cause, the record at which a split begins the second incident, or a record of the incident to take in."""
    line: int | None = None
    """The line of a cause that lies inside its record."""
    first: int | None = None
    """The first and last record of what was dismissed."""
    last: int | None = None
    seen: Seen | None = None
    made: float = field(default_factory=time.time)


class Decisions:
    """Those whose records are in one log."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._by_path: dict[Path, Decision] = {}
        self._unsaved: list[Decision] = []
        self._tried: set[Path] = set()
        self.notices: list[Notice] = []
        """Name the files that could not be read."""

    @property
    def all(self) -> tuple[Decision, ...]:
        """Oldest first."""
        return tuple(sorted([*self._by_path.values(), *self._unsaved], key=lambda each: each.made))

    def load(self, *, again: bool = False) -> None:
        """Takes up what other viewers have changed. `again` also looks again for the records that were missing."""
        paths = {path for place in set(places_of(self._log)) for path in _folder(place).glob("*.json")}
        self._by_path = {path: each for path, each in self._by_path.items() if path in paths}
        new = paths.difference(self._by_path, () if again else self._tried)
        self._tried |= new
        stored = {path: read for path in sorted(new) if (read := self._read(path))}
        found = find_anchors(self._log, [each for _, anchors in stored.values() for each in anchors.values()])
        for path, (decision, anchors) in stored.items():
            records: dict[str, Any] = {name: found.get(anchor) for name, anchor in anchors.items()}
            if None not in (record for name, record in records.items() if name != "first"):  # it may be rotated away
                self._by_path[path] = replace(decision, **records)

    def add(self, decision: Decision) -> None:
        """If it cannot be stored, it still holds for this run, and the error says so."""
        stored = asdict(decision)
        anchors = {name: anchor_of(self._log, stored[name]) for name in _RECORDS if stored[name] is not None}
        text = json.dumps({"version": VERSION} | stored | {name: asdict(each) for name, each in anchors.items()})
        path = _folder(anchors["record"].place) / f"{digest_of(text)}.json"
        try:
            write_atomically(path, text.encode())
        except LogscopeError as error:
            self._unsaved.append(decision)
            raise LogscopeError(f"This will last only until you quit. {error}") from error
        self._by_path[path] = decision

    def remove(self, decision: Decision) -> None:
        self._unsaved = [each for each in self._unsaved if not _is_same(each, decision)]
        for path in [path for path, each in self._by_path.items() if _is_same(each, decision)]:
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise LogscopeError(f"Cannot remove {path}: {error.strerror}.") from error
            del self._by_path[path]

    def _read(self, path: Path) -> tuple[Decision, dict[str, Anchor]] | None:
        try:
            return _parsed(json.loads(path.read_bytes()))
        except FileNotFoundError:  # another viewer has just undone it
            return None
        except UNREADABLE as error:
            if (notice := Notice(f"Skipped the conclusion in {path}: {error}.")) not in self.notices:
                self.notices.append(notice)
            return None


def _is_same(one: Decision, other: Decision) -> bool:
    """Not by text, which is masked in the copy that a report holds."""
    return replace(one, text="") == replace(other, text="")


def _folder(place: str) -> Path:
    return stored_folder("conclusions") / place


def _parsed(stored: dict[str, Any]) -> tuple[Decision, dict[str, Anchor]]:
    """The decision, and the anchors of the records that it still lacks."""
    if stored["version"] != VERSION or stored["kind"] not in get_args(Kind):
        raise ValueError("it was written by a newer logscope")
    kind, seen = stored["kind"], None
    needed = {"dismissal": ("first", "last"), "title": (), "suspect": ()}.get(kind, ("target",))
    anchors = {name: read_anchor(stored[name]) for name in ("record", *needed)}
    if kind == "dismissal":
        own, (top, bottom) = stored["seen"], map(int, stored["seen"]["lines"])
        seen = Seen(str(own["severity"]), float(own["seconds"]), tuple(own["places"]), (top, bottom), own["digest"])
    line = None if stored["line"] is None else int(stored["line"])
    text = stored["text"].encode().decode()
    return Decision(kind, 0, str(stored["finding"]), text, line=line, seen=seen, made=float(stored["made"])), anchors
