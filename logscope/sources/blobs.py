"""Bytes that can be read by offset, and files that share a bounded pool of descriptors."""

import io
import os
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

BLOCK_BYTES = 64 << 10
HEAD_BYTES = 4 << 10
OPEN_FILES = 128  # half of the lowest common default limit, which is macOS's

Identity = tuple[int, int]


class Blob(Protocol):
    @property
    def size(self) -> int: ...

    def read_at(self, position: int, length: int) -> bytes:
        """Up to `length` bytes, or none if they are gone."""


def blocks_of(blob: Blob) -> Iterator[bytes]:
    position = 0
    while block := blob.read_at(position, BLOCK_BYTES):
        position += len(block)
        yield block


def identity_of(status: os.stat_result) -> Identity:
    return status.st_dev, status.st_ino


def neighbours(path: str) -> list[os.DirEntry[str]]:
    """The files in the same folder, where rotation leaves its products."""
    try:
        with os.scandir(os.path.dirname(os.path.realpath(path))) as entries:
            return [entry for entry in entries if entry.is_file()]
    except OSError:
        return []


class Descriptors:
    """The files now open. The one unused for longest is closed to make room."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.open: OrderedDict[File, io.FileIO] = OrderedDict()
        self.closed = False

    def add(self, file: "File", handle: io.FileIO) -> None:
        with self.lock:
            self.open[file] = handle
            if len(self.open) > OPEN_FILES:
                self.open.popitem(last=False)[1].close()

    def close(self) -> None:
        with self.lock:
            self.closed = True
            while self.open:
                self.open.popitem()[1].close()


class File:
    """One file on disk, under whatever name it later has. Once it is rewritten in place, it reads as empty."""

    def __init__(self, path: str, descriptors: Descriptors) -> None:
        self.path = path = os.path.abspath(path)
        self._descriptors = descriptors
        handle = io.FileIO(path)
        descriptors.add(self, handle)
        self.status = os.fstat(handle.fileno())
        self.identity = identity_of(self.status)
        self.head = handle.read(HEAD_BYTES)
        self.rewritten = False
        self.deleted = False

    @property
    def size(self) -> int:
        return self.status.st_size

    @property
    def is_open(self) -> bool:
        return self in self._descriptors.open

    def read_at(self, position: int, length: int) -> bytes:
        with self._handle() as handle:
            if handle is None:
                return b""
            handle.seek(position)
            data = handle.read(length)
            self._check(handle)  # after the read, so that a truncation during it is seen
            return b"" if self.rewritten else data

    def refresh(self) -> None:
        """Bring `status`, `head`, `rewritten` and `deleted` up to date."""
        if not self.is_open:
            with suppress(OSError):
                status = os.stat(self.path)
                if identity_of(status) == self.identity and not self._differs(status):
                    return
        with self._handle() as handle:
            if handle is not None:
                self._check(handle)

    def past_hole(self, position: int) -> int:
        """Where data next starts in a sparse file."""
        with self._handle() as handle, suppress(OSError):
            if handle is not None and hasattr(os, "SEEK_DATA"):
                return os.lseek(handle.fileno(), position, os.SEEK_DATA)
        return position

    def close(self) -> None:
        with self._descriptors.lock:
            if handle := self._descriptors.open.pop(self, None):
                handle.close()

    def _differs(self, status: os.stat_result) -> bool:
        return (status.st_size, status.st_mtime_ns) != (self.status.st_size, self.status.st_mtime_ns)

    def _check(self, handle: io.FileIO) -> None:
        status = os.fstat(handle.fileno())
        self.deleted = status.st_nlink == 0
        if self.rewritten or not self._differs(status):
            return
        handle.seek(0)
        head = handle.read(HEAD_BYTES)
        if status.st_size < self.status.st_size or not head.startswith(self.head.rstrip(b"\0")):
            self.rewritten = True
        else:
            self.head, self.status = head, status

    @contextmanager
    def _handle(self) -> Iterator[io.FileIO | None]:
        with self._descriptors.lock:
            handle = self._descriptors.open.get(self)
            if handle is not None:
                self._descriptors.open.move_to_end(self)
            elif not self.deleted and not self._descriptors.closed:
                handle = self._reopen()
            yield handle

    def _reopen(self) -> io.FileIO | None:
        for path in self._possible_paths():
            with suppress(OSError):
                if identity_of(os.stat(path)) == self.identity:
                    handle = io.FileIO(path)
                    self.path = path
                    self._descriptors.add(self, handle)
                    return handle
        self.deleted = True
        return None

    def _possible_paths(self) -> Iterator[str]:
        yield self.path
        yield from (entry.path for entry in neighbours(self.path))


class BlobReader(io.RawIOBase):
    """A blob as a seekable file, for libraries that want one."""

    def __init__(self, blob: Blob) -> None:
        self._blob = blob
        self._position = 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._blob.size)[whence])
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = max(0, self._blob.size - self._position)
        data = self._blob.read_at(self._position, left if size < 0 else min(size, left))
        self._position += len(data)
        return data
