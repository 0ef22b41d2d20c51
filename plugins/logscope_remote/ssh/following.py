"""Follows a server's files through rotation. A file is known by its content: how it begins, and what was read last."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from logscope.api import LogscopeError, ProgramFailed, Sink, codec_of, decompress, reading_order
from logscope_remote.ssh.selection import Selection, is_missing, is_rotated_from
from logscope_remote.ssh.shell import FileError, RemoteFile, Shell

_PRINT_BYTES = 1024
_SETTLING_SECONDS = 1.1  # times are listed in seconds, within which a file can be replaced by one that looks the same
_LOOKS_FOR_A_COPY = 300  # a log that has gone may turn up compressed, which for a big one takes minutes


@dataclass(eq=False)
class _Log:
    path: str
    """Where it was first seen."""
    sink: Sink | None
    """None if it is only known so that it is not read again: it is compressed, or was rotated before the tail."""
    head: bytes = b""
    last: bytes = b""
    size: int = 0
    looks_missing: int = 0

    def take(self, blocks: Iterable[bytes]) -> None:
        assert self.sink
        for block in blocks:
            self.sink.write(block)
            self.head += block[: _PRINT_BYTES - len(self.head)]
            self.last, self.size = (self.last + block[-_PRINT_BYTES:])[-_PRINT_BYTES:], self.size + len(block)

    def go_on(self, blocks: Iterator[bytes]) -> bool:
        """Takes what follows `last`, if the blocks begin with that."""
        start, blocks = _split(blocks, len(self.last))
        if goes_on := start == self.last:
            self.take(blocks)
        return goes_on


class Followed:
    def __init__(
        self,
        selection: Selection,
        open_sink: Callable[[RemoteFile, bool], Sink],
        fail: Callable[[RemoteFile, Exception], None],
    ) -> None:
        """`open_sink` is also told whether the file is compressed."""
        self._selection, self._open_sink, self._fail = selection, open_sink, fail
        self._listed_at: dict[RemoteFile, float] = {}  # when it was first listed with this size and time
        self._done: set[RemoteFile] = set()
        self._held: dict[str, _Log] = {}
        self._missing: list[_Log] = []
        self._copies: set[str] = set()
        self._is_first, self._now = True, 0.0

    def look(self, shell: Shell, files: list[RemoteFile]) -> None:
        """Reads what is new in these files. If the connection breaks, the next look goes on from there."""
        self._now = time.monotonic()
        self._listed_at = {file: self._listed_at.get(file, self._now) for file in files}
        self._done &= self._listed_at.keys()
        for path in {*self._held, *self._copies} - {file.path for file in files}:
            self._let_go(path)
        for file in files:
            if file.path in self._held and file not in self._done:
                with suppress(FileError):  # it has gone since the listing
                    if self._goes_on(shell, self._held[file.path], file):
                        self._mark_done(file)
                    else:
                        self._let_go(file.path)
        strangers = [file for file in files if file.path not in self._held and file not in self._done]
        named = [file.path for file in files if self._selection.names(file.path)] if strangers else []
        for file in sorted(strangers, key=lambda file: reading_order(file.path)):
            try:
                if file.size and self._is_concerned(file.path, named) and not self._place(shell, file):
                    continue
            except FileError as error:
                if self._selection.names(file.path) and not is_missing(str(error)):
                    self._fail(file, error)
            self._mark_done(file)
        self._is_first = False
        self._give_up_on_missing()

    def _is_settled(self, file: RemoteFile) -> bool:
        return self._now - self._listed_at[file] > _SETTLING_SECONDS

    def _mark_done(self, file: RemoteFile) -> None:
        if self._is_settled(file):
            self._done.add(file)

    def _let_go(self, path: str) -> None:
        self._copies.discard(path)
        if log := self._held.pop(path, None):
            log.looks_missing = 0
            self._missing.append(log)
            self._done = {file for file in self._done if file.path not in self._copies}  # one may hold the rest of it
            self._copies.clear()

    def _is_concerned(self, path: str, named: list[str]) -> bool:
        """Whether the URL names it, or names a file that it may be a generation of."""
        gone = filter(self._selection.names, (log.path for log in self._missing))
        return self._selection.names(path) or any(is_rotated_from(path, each) for each in chain(named, gone))

    def _goes_on(self, shell: Shell, log: _Log, file: RemoteFile) -> bool:
        if not log.sink:
            return shell.head(file.path, _PRINT_BYTES).startswith(log.head)
        blocks = shell.read(file.path, log.size - len(log.last))
        goes_on = log.go_on(blocks)
        _drain(blocks)
        return goes_on

    def _place(self, shell: Shell, file: RemoteFile) -> bool:
        """Reads a file as the rest of a known log, or as a new one. False if it must be looked at again."""
        self._copies.discard(file.path)
        head = shell.head(file.path, _PRINT_BYTES)
        if not head:
            return False
        if codec_of(head):
            return self._place_packed(shell, file, head)
        for log in self._missing_that_begin(head):
            # A copy that was made just before a truncation lacks the last lines that were read.
            is_short_copy = file.size < log.size and is_rotated_from(file.path, log.path)
            if is_short_copy or self._goes_on(shell, log, file):
                self._missing.remove(log)
                self._held[file.path] = _Log(log.path, None, head) if is_short_copy else log
                if is_short_copy and log.sink:
                    log.sink.close()
                return True
        if self._is_copy(file, head):
            self._copies.add(file.path)
        elif self._is_unwanted(file):
            self._held[file.path] = _Log(file.path, None, head)
        else:
            log = self._held[file.path] = _Log(file.path, self._open_sink(file, False))
            log.take(shell.read(file.path))
        return True

    def _place_packed(self, shell: Shell, file: RemoteFile, head: bytes) -> bool:
        if renamed := next(iter(self._missing_that_begin(head)), None):
            self._missing.remove(renamed)
        elif self._is_first:
            if not self._is_unwanted(file):
                self._read_whole(shell, file)
        elif not self._is_settled(file):
            return False  # it may still be being written
        elif not self._is_known_inside(shell, file, head):
            self._read_whole(shell, file)
        if file.path not in self._copies:
            self._held[file.path] = _Log(file.path, None, head)
        return True

    def _is_known_inside(self, shell: Shell, file: RemoteFile, head: bytes) -> bool:
        """Whether it is a known log, compressed. Any lines of that log that were still unread are taken."""
        codec, packed = codec_of(head), shell.read(file.path)
        assert codec
        try:
            inner_head, rest = _split(decompress(packed, codec), _PRINT_BYTES)
            if log := next(iter(self._missing_that_begin(inner_head)), None):
                if log.sink:
                    log.go_on(_skip(chain([inner_head], rest), log.size - len(log.last)))
                    log.sink.close()
                self._missing.remove(log)
            elif self._is_copy(file, inner_head):
                self._copies.add(file.path)
            return bool(log) or file.path in self._copies
        except (FileError, ProgramFailed):
            raise
        except LogscopeError:  # it is damaged, which reading it whole will report
            return False
        finally:
            _drain(packed)

    def _read_whole(self, shell: Shell, file: RemoteFile) -> None:
        with self._open_sink(file, True) as sink:
            try:
                for block in shell.read(file.path):
                    sink.write(block)
            except ProgramFailed:
                sink.discard()
                raise

    def _missing_that_begin(self, head: bytes) -> list[_Log]:
        return [log for log in self._missing if _begin_alike(log.head, head)]

    def _is_copy(self, file: RemoteFile, head: bytes) -> bool:
        """Files that are there at the start are all read, as a scan reads them."""
        kin = (log for log in self._held.values() if is_rotated_from(file.path, log.path))
        return not self._is_first and any(_begin_alike(log.head, head) for log in kin)

    def _is_unwanted(self, file: RemoteFile) -> bool:
        """A generation that was rotated before the tail began, and that the URL does not name."""
        return self._is_first and not self._selection.names(file.path)

    def _give_up_on_missing(self) -> None:
        for log in list(self._missing):
            log.looks_missing += 1
            if log.looks_missing > _LOOKS_FOR_A_COPY:
                self._missing.remove(log)
                if log.sink:
                    log.sink.close()


def _begin_alike(one: bytes, other: bytes) -> bool:
    return bool(one and other) and (one.startswith(other) or other.startswith(one))


def _split(blocks: Iterator[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    """The first `size` bytes, and the rest."""
    start = b""
    while len(start) < size and (block := next(blocks, None)) is not None:
        start += block
    return start[:size], chain([start[size:]], blocks)


def _skip(blocks: Iterator[bytes], size: int) -> Iterator[bytes]:
    for block in blocks:
        yield block[size:]
        size = max(0, size - len(block))


def _drain(blocks: Iterator[bytes]) -> None:
    for _ in blocks:
        pass
