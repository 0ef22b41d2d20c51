"""The files that a path stands for."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from logscope.sources.blobs import neighbours
from logscope.sources.names import is_clutter, reading_order, stream_of


@dataclass(frozen=True)
class Entry:
    """A local file. It is `named` if the user gave it, and not merely its folder."""

    path: str
    name: str
    named: bool


def rotated_siblings(path: str) -> list[str]:
    """The other files of the same stream, oldest first."""
    name = os.path.basename(os.path.realpath(path))
    siblings = [entry for entry in neighbours(path) if entry.name != name and stream_of(entry.name) == stream_of(name)]
    return [entry.path for entry in sorted(siblings, key=lambda entry: reading_order(entry.name))]


def files_in(folder: str, prefix: str, on_error: Callable[[OSError], None]) -> Iterator[Entry]:
    """Every regular file below a folder, in no order. Links to folders are followed, each folder once."""
    seen = set()
    waiting = [(folder, prefix)]
    while waiting:
        folder, prefix = waiting.pop()
        try:
            if (real := os.path.realpath(folder)) in seen:
                continue
            seen.add(real)
            with os.scandir(folder) as entries:
                children = [entry for entry in entries if not is_clutter(entry.name)]
        except OSError as error:
            on_error(error)
            continue
        for child in sorted(children, key=lambda child: not child.is_symlink()):
            if os.path.isdir(child) if child.is_symlink() else child.is_dir():
                waiting.append((child.path, f"{prefix}{child.name}/"))
            elif os.path.isfile(child) if child.is_symlink() else child.is_file():
                yield Entry(child.path, prefix + child.name, named=False)
