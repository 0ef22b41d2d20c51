"""The paths that a user gave, as sources."""

import os
import select
import stat
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from logscope.errors import Notice
from logscope.sources.base.files import File, Identity, StoredBytes, blocks_of
from logscope.sources.base.names import (
    is_pipe,
    is_url,
    printable,
    reading_order,
    scheme_of,
    short_names,
    without_secrets,
)
from logscope.sources.base.source import Source
from logscope.sources.following.watcher import Watcher
from logscope.sources.reading.byte_streams import Counted
from logscope.sources.reading.discovery import Entry, files_in
from logscope.sources.reading.encoding import known_encoding
from logscope.sources.reading.line_source import failure_notice
from logscope.sources.reading.opener import Item, Opener
from logscope.sources.remote import remote_files
from logscope.sources.unpacking.archives import Slice

if TYPE_CHECKING:  # most runs have no connector, and need not import what runs them
    from logscope.sources.fetching.fetch import Connector
    from logscope.sources.fetching.fetches import Fetches

SPOOL_BYTES = 2 << 30
PIPE_BYTES = 1 << 20
TICK_SECONDS = 0.05
SLOWEST_TICK_SECONDS = 3.0
IDLE_SHARE = 0.005  # of a core, spent looking at files while waiting


class Inputs:
    """Call `poll` for sources, `read` each until it gives nothing, and `wait` before the next round.

    Nothing is opened before the first `poll`. Without `follow`, that one returns every source,
    unless a connector is `fetching`. `connectors` are by scheme, and are told to leave out what is older than `since`.
    """

    def __init__(
        self,
        paths: Sequence[str | Path],
        *,
        follow: bool = False,
        encoding: str | None = None,
        spool_bytes: int = SPOOL_BYTES,
        stdin_fd: int = 0,
        connectors: "Mapping[str, Connector] | None" = None,
        since: datetime | None = None,
    ) -> None:
        given = list(dict.fromkeys(map(str, paths)))
        self._given = list(zip(given, short_names(given), strict=True))
        known = connectors or {}
        self._connectors = {path: known[scheme_of(path)] for path in given if scheme_of(path) in known}
        self._fetches: Fetches | None = None
        self.follow, self._since = follow, since
        self._stdin_fd = stdin_fd
        self._opener = Opener(known_encoding(encoding) if encoding else None, spool_bytes)
        self.notices: list[Notice] = self._opener.notices
        self._watcher = Watcher(self._opener)
        self._watched: list[tuple[str, str]] = []
        self._opened: set[Identity | str] = set()
        self._room_for_copies = spool_bytes
        self._unlisted: set[str] = set()
        self._scan_seconds = 0.0
        self._next_scan = 0.0
        self._started = False

    @property
    def finished(self) -> bool:
        """True once no more sources can appear."""
        is_fetching = self._fetches and not self._fetches.finished
        return self._started and not (self._watched or is_fetching or self._opener.sniffing or self._opener.ready)

    @property
    def fetching(self) -> str:
        """The connectors' progress in words, for as long as every source waits for their histories."""
        return self._fetches.status if self._fetches else ""

    @property
    def ageing(self) -> bool:
        """Whether any text has left the spool."""
        return self._opener.spool.ageing

    def poll(self) -> list[Source]:
        """The sources that have not been returned before."""
        if not self._started:
            self._started = True
            self._start_fetches()
            self._open_each([path for path, _ in self._given if path not in self._connectors])
        if self._fetches and (declined := self._fetches.collect()):
            self._open_each(declined)
        # Few files are looked at on every call. Thousands are looked at as often as their cost allows.
        if self._scan_seconds < 0.005 or time.monotonic() >= self._next_scan:
            self._scan()
        ready = self._opener.ready
        return [] if self.fetching else [ready.popleft() for _ in range(len(ready))]

    def wait(self, timeout: float) -> None:
        """Sleep until there may be something to poll or read, or for `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while (left := deadline - time.monotonic()) > 0:
            pause = min(left, max(0.0, self._next_scan - time.monotonic())) if self._watched else left
            if self._opener.arrival.wait(pause):
                self._opener.arrival.clear()
                return
            if time.monotonic() >= self._next_scan and (self._scan() or self._opener.ready) and not self.fetching:
                return

    def close(self) -> None:
        """Release every file and the spool. Sources give no more text."""
        self._started, self._watched = True, []
        if fetches := self._fetches:
            self._fetches = None
            fetches.close()
        self._opener.close()

    def _start_fetches(self) -> None:
        if self._connectors:
            from logscope.sources.fetching.fetches import Fetches

            self._fetches = Fetches(self._connectors, self._opener, follow=self.follow, since=self._since)

    def _open_each(self, paths: Sequence[str]) -> None:
        names = dict(self._given)
        for path in paths:
            with self._opener.reporting("stdin" if path == "-" else without_secrets(path)):
                self._open(path, names[path])

    def _open(self, path: str, name: str) -> None:
        if path == "-":
            self._open_pipe("stdin", self._stdin_fd)
        elif is_url(path):
            self._open_url(path, name)
        elif is_pipe(path):
            self._open_pipe("stdin" if path == "/dev/stdin" else path if name.isdigit() else name, path)
        elif self.follow:
            self._watched.append((path, name))
        else:
            entries = self._entries(path, name, ordered=True)
            self._opener.check_room(len(entries))  # reading as many as fit would take minutes, to no purpose
            if not entries:
                self.notices.append(Notice(f"{printable(path)} holds no files.", unreadable=True))
            for entry in entries:
                with self._opener.reporting(entry.path, named=entry.named):
                    self._open_file(entry)

    def _open_file(self, entry: Entry) -> None:
        self._opener.count_source()
        file = File(entry.path, self._opener.descriptors)
        if file.identity in self._opened:  # a link such as current.log, or a file named along with its folder
            file.close()
            return
        self._opened.add(file.identity)
        item = Item.of(entry, file)
        if file.head and not file.size:  # files in /proc state no size
            self._opener.open_stream(item, Counted(_pipe_blocks(entry.path)))
        else:
            self._opener.open_file(item, self._secured(item, file))

    def _secured(self, item: Item, file: File) -> StoredBytes:
        """A file that cannot keep its descriptor is copied to the spool, so that deleting it loses nothing."""
        if not self._opener.descriptors.full or file.size > self._room_for_copies:
            return file
        try:
            copy = self._opener.keep(item.name, blocks_of(Slice(file, 0, file.size)))
        except OSError:
            self._room_for_copies = 0
            return file
        self._room_for_copies -= copy.size
        file.close()
        return copy

    def _open_pipe(self, name: str, pipe: str | int) -> None:
        status = os.stat(pipe)
        modified = status.st_mtime if stat.S_ISREG(status.st_mode) else time.time()
        item = Item(name, "", modified, True)
        blocks = map(item.limit.earn, _pipe_blocks(pipe))
        if self.follow:
            self._opener.open_live_pipe(item, blocks)
        else:
            self._opener.open_stream(item, Counted(blocks, status.st_size))

    def _open_url(self, url: str, name: str) -> None:
        for file in remote_files(url):
            label = self._prefix(name) + file.name if file.name else name
            if file.location in self._opened:  # a file named along with its folder
                continue
            self._opened.add(file.location)
            with self._opener.reporting(label if file.name else without_secrets(url), named=not file.name):
                self._opener.count_source()
                copy = self._opener.keep(label, file.blocks())
                item = Item(label, file.url, file.modified(), not file.name)
                self._opener.open_file(item, copy)
        if self.follow:
            self.notices.append(Notice(f"{printable(name)} was read once. URLs of its kind cannot be followed."))

    def _prefix(self, name: str) -> str:
        return f"{name}/" if len(self._given) > 1 and "*" not in name else ""

    def _entries(self, path: str, name: str, *, ordered: bool) -> list[Entry]:
        if not os.path.isdir(path):
            return [Entry(path, name, named=True)]
        entries = list(files_in(path, self._prefix(name), self._note_unlisted))
        return sorted(entries, key=lambda entry: reading_order(entry.name)) if ordered else entries

    def _note_unlisted(self, error: OSError) -> None:
        if error.filename not in self._unlisted and not isinstance(error, FileNotFoundError):
            self._unlisted.add(error.filename)
            self.notices.append(failure_notice(error.filename, error))

    def _all_refused(self) -> bool:
        """A missing or empty file is worth waiting for. Files that are all there and unreadable are not."""
        refused = sum(notice.unreadable for notice in self.notices)
        return refused == len(self._given) and not self._opener.ready and all(os.path.isfile(p) for p, _ in self._given)

    def _scan(self) -> bool:
        if not self._watched:
            return False
        started, first = time.thread_time(), not self._next_scan
        news = self._watcher.scan(
            entry for path, name in self._watched for entry in self._entries(path, name, ordered=first)
        )
        if first and self._all_refused():
            self._watched = []
        self._scan_seconds = 0.0 if self._opener.ready or self._watcher.busy else time.thread_time() - started
        self._next_scan = time.monotonic() + min(
            max(TICK_SECONDS, self._scan_seconds / IDLE_SHARE), SLOWEST_TICK_SECONDS
        )
        return news


def _pipe_blocks(pipe: str | int) -> Iterator[bytes]:
    # Opened on first use, since opening a FIFO waits for its writer.
    with open(pipe, "rb", buffering=0, closefd=isinstance(pipe, str)) as file:
        while (block := file.read(PIPE_BYTES)) != b"":
            if block is None:  # the parent process left the pipe non-blocking
                select.select([file], [], [])
            else:
                yield block
