"""From a file, pipe or download to its sources, through any compression and archives."""

import errno
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from weakref import WeakSet

from logscope.errors import LogscopeError, Notice
from logscope.sources.base.descriptors import Descriptors
from logscope.sources.base.files import HEAD_BYTES, File, StoredBytes, blocks_of
from logscope.sources.base.names import is_clutter, printable, reading_order
from logscope.sources.base.source import Source
from logscope.sources.reading.byte_streams import (
    BlockStream,
    ByteStream,
    Counted,
    PipeStream,
    PushedStream,
    StoredStream,
)
from logscope.sources.reading.discovery import Entry
from logscope.sources.reading.encoding import NotText, encoding_of
from logscope.sources.reading.line_source import LineSource, failure_notice
from logscope.sources.reading.spool import SourceText, Spool
from logscope.sources.unpacking.archives import (
    TAR_HEADER_BYTES,
    Member,
    Slice,
    is_tar,
    is_zip,
    tar_members,
    zip_members,
)
from logscope.sources.unpacking.compression import codec_of, decompress
from logscope.sources.unpacking.expansion_limit import Earning, ExpansionLimit, TooLarge

MAX_SOURCES = 20_000
MAX_NESTING = 6  # a .gz in a .tar.gz in a .zip is four


class TooMany(LogscopeError):
    def __init__(self) -> None:
        super().__init__(f"there are over {MAX_SOURCES:,} files. Name fewer, or use `logscope fleet`")


@dataclass(frozen=True)
class Item:
    """Something to open. It is `named` if the user gave it, and not merely a folder or archive that holds it."""

    name: str
    path: str
    modified: float
    named: bool
    limit: ExpansionLimit = field(default_factory=ExpansionLimit)
    depth: int = 0
    receiver: "Receiver | None" = None
    """Is given each text that the item holds, in place of its becoming a source."""
    service: str = ""

    def deeper(self) -> "Item":
        if self.depth == MAX_NESTING:
            raise LogscopeError(f"it is packed over {MAX_NESTING} times. Unpack it first")
        return replace(self, depth=self.depth + 1)

    @staticmethod
    def of(entry: Entry, file: File, receiver: "Receiver | None" = None) -> "Item":
        return Item(entry.name, os.path.abspath(entry.path), file.status.st_mtime, entry.named, receiver=receiver)


Receiver = Callable[[Item, ByteStream, bytes], None]


def is_packed(head: bytes) -> bool:
    return codec_of(head) is not None or is_tar(head) or is_zip(head)


class Opener:
    """Opens things, and puts their sources in `ready`. What cannot be opened becomes a notice."""

    def __init__(self, encoding: str | None, spool_bytes: int) -> None:
        self.notices: list[Notice] = []
        self.ready: deque[Source] = deque()
        self.descriptors = Descriptors()
        self.arrival = threading.Event()
        self.spool = Spool(spool_bytes, self.notices)
        self._encoding = encoding
        self._pipes: list[PipeStream] = []
        self._pushed: WeakSet[PushedStream] = WeakSet()
        self._count = 0
        self._full = False

    @property
    def sniffing(self) -> bool:
        """Whether a live pipe might yet turn out to be an archive, and so bring more sources."""
        return any(not pipe.ended and not pipe.position for pipe in self._pipes)

    @contextmanager
    def reporting(self, name: str, *, named: bool = True) -> Iterator[None]:
        """Turn a failure to open `name` into its notice."""
        try:
            yield
        except TooMany as error:
            if not self._full:
                self._full, self._count = True, MAX_SOURCES
                self.notices.append(failure_notice(f"{name} or those after it", error))
        except NotText as error:
            skipped = Notice(f"Skipped {printable(name)}: it is not text.")
            self.notices.append(failure_notice(name, error) if named else skipped)
        except (LogscopeError, OSError) as error:
            self.notices.append(failure_notice(name, error))

    def count_source(self) -> None:
        self.check_room(1)
        self._count += 1

    def recount(self, sources: int) -> None:
        """In a tail, only the files that are there now count towards the limit."""
        self._count = sources

    def check_room(self, sources: int) -> None:
        if self._count + sources > MAX_SOURCES:
            raise TooMany

    def open_file(self, item: Item, file: StoredBytes) -> None:
        self._open_stored(item, Earning(file, item.limit) if is_packed(file.read_at(0, HEAD_BYTES)) else file)

    def open_stream(self, item: Item, packed: Counted) -> None:
        item, head, blocks = self._unpack(item, packed, HEAD_BYTES)
        if is_packed(head):
            self._open_stored(item, self.keep(item.name, blocks))
        else:
            self.add(item, BlockStream(blocks, packed, item.modified), head)

    def open_live_pipe(self, item: Item, packed: Iterator[bytes]) -> None:
        def text() -> Iterator[bytes]:
            inner, head, blocks = self._unpack(item, packed, 0)
            if is_packed(head):
                self._open_stored(inner, self.keep(item.name, blocks))
            else:
                yield from blocks

        self._pipes.append(PipeStream(text(), self.arrival))
        self.add(item, self._pipes[-1], b"", live=True)

    def open_pushed(self, item: Item, stream: PushedStream) -> None:
        self._pushed.add(stream)
        self.add(item, stream, b"", live=True)

    def add(self, item: Item, byte_stream: ByteStream, head: bytes, *, live: bool = False) -> None:
        if item.receiver:
            item.receiver(item, byte_stream, head)
        else:
            source_text = SourceText(self.spool, live=live)
            source = LineSource(item.name, item.path, byte_stream, source_text, self.encoding_for(head), self.notices)
            source.service = printable(item.service)
            self.ready.append(source)

    def encoding_for(self, head: bytes) -> str | None:
        """None if there is too little to judge by. Raises `NotText`."""
        return self._encoding or (encoding_of(head) if b"\n" in head or len(head.strip(b"\0")) > 64 else None)

    def keep(self, name: str, blocks: Iterator[bytes]) -> StoredBytes:
        """Copy blocks to the spool. If they break off, what came before is kept."""
        source_text = SourceText(self.spool)
        try:
            for block in blocks:
                if not source_text.append(block):
                    raise OSError(errno.ENOSPC, "there is no room to unpack it")
        except TooLarge:
            raise
        except LogscopeError as error:
            if not source_text.size:
                raise
            self.notices.append(failure_notice(name, error, partly=True))
        return source_text

    def close(self) -> None:
        for stream in (*self._pipes, *self._pushed):
            stream.stop()
        self.spool.close()
        self.descriptors.close()
        self.arrival.set()

    def _open_stored(self, item: Item, stored: StoredBytes) -> None:
        head = stored.read_at(0, HEAD_BYTES)
        if codec_of(head):
            self.open_stream(item, Counted(blocks_of(stored), stored.size))
        elif is_tar(head):
            self._open_members(item, tar_members(stored))
        elif is_zip(head):
            self._open_members(item, zip_members(stored))
        else:
            self.add(item, StoredStream(stored, item.modified), head)

    def _unpack(self, item: Item, blocks: Iterator[bytes], head_bytes: int) -> tuple[Item, bytes, Iterator[bytes]]:
        head, blocks = look_ahead(blocks, head_bytes)
        while codec := codec_of(head):
            item = item.deeper()
            head, blocks = look_ahead(item.limit.spend(decompress(blocks, codec)), head_bytes)
        return item, head, blocks

    def _open_members(self, bundle: Item, members: Iterator[Member]) -> None:
        bundle = bundle.deeper()
        listed: list[Member] = []
        with self.reporting(bundle.name):  # the members before any damage are still read
            listed.extend(islice((member for member in members if not is_clutter(member.name)), MAX_SOURCES + 1))
        self.check_room(len(listed))
        self._count += len(listed)
        for member in sorted(listed, key=lambda member: reading_order(member.name)):
            inner = "/" + member.name.removeprefix("./").lstrip("/")
            name = bundle.name + inner
            item = replace(
                bundle, name=name, path=bundle.path and bundle.path + inner, modified=member.modified, named=False
            )
            with self.reporting(name, named=False):
                content = member.content
                self._open_stored(
                    item, content if isinstance(content, Slice) else self.keep(name, item.limit.spend(content))
                )
            if bundle.limit.spent:
                break


def look_ahead(blocks: Iterator[bytes], head_bytes: int) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes, and the blocks as they were. With no `head_bytes`, waits only for a line or a tar header."""
    head = b""
    try:
        for block in blocks:
            head += block
            if len(head) >= max(head_bytes, TAR_HEADER_BYTES) or (not head_bytes and b"\n" in head):
                break
    except (LogscopeError, OSError) as error:
        blocks = _failing(error)
    return head[:HEAD_BYTES], chain([head] if head else [], blocks)


def _failing(error: Exception) -> Iterator[bytes]:
    yield from ()
    raise error
