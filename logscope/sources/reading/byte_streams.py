"""Where a source's raw bytes come from."""

import threading
import time
from collections import deque
from collections.abc import Iterator

from logscope.errors import LogscopeError
from logscope.sources.base.files import HEAD_BYTES, File, StoredBytes
from logscope.sources.base.source import CHUNK_BYTES


class ByteStream:
    """Raw bytes in order. `failure` is why they ended, if they should not have."""

    __slots__ = ("ended", "failure", "modified", "position")

    stored: StoredBytes | None = None  # set where the bytes can also be read by offset

    def __init__(self, modified: float) -> None:
        self.modified = modified
        self.position = 0
        self.ended = False
        self.failure: Exception | None = None

    @property
    def progress(self) -> tuple[int, int]:
        return self.position, self.position

    def take(self, size: int) -> bytes:
        """About `size` bytes, or none if there are none now."""
        raise NotImplementedError

    def stop(self, failure: Exception | None = None) -> None:
        self.ended = True
        self.failure = failure


class EndedStream(ByteStream):
    """Stands in for a stream that has ended, and keeps only its size and time."""

    __slots__ = ()

    def __init__(self, stream: ByteStream) -> None:
        super().__init__(stream.modified)
        self.position, self.ended = stream.progress[0], True


class StoredStream(ByteStream):
    """A plain file or archive member, as long as it was when opened."""

    stored: StoredBytes

    def __init__(self, stored: StoredBytes, modified: float) -> None:
        super().__init__(modified)
        self.stored = stored
        self.size = stored.size

    @property
    def progress(self) -> tuple[int, int]:
        return self.position, self.position if self.ended else max(self.position, self.size)

    def take(self, size: int) -> bytes:
        data = self.stored.read_at(self.position, self.span(size))
        self.advance(data)
        if self.position >= self.size:
            self.stop()
        elif not data:
            self.stop(LogscopeError("it was truncated or removed while being read"))
        return data

    def span(self, size: int) -> int:
        """How much to read. Stopping at a line end saves copying the block to cut it there."""
        if self.position + size >= self.size:
            return max(0, self.size - self.position)
        start = max(0, size - HEAD_BYTES)
        line_end = self.stored.read_at(self.position + start, size - start).rfind(b"\n")
        return size if line_end < 0 else start + line_end + 1

    def advance(self, data: bytes) -> None:
        self.position += len(data)
        if isinstance(self.stored, File) and data.endswith(b"\0" * 8):
            hole = self.stored.past_hole(self.position) - self.position
            self.position += hole - hole % 4  # keeps wide encodings aligned


class Counted:
    """Blocks, with a count of the bytes that have passed."""

    def __init__(self, blocks: Iterator[bytes], size: int = 0) -> None:
        self._blocks = blocks
        self.size = size
        self.taken = 0

    def __iter__(self) -> "Counted":
        return self

    def __next__(self) -> bytes:
        block = next(self._blocks)
        self.taken += len(block)
        return block


class BlockStream(ByteStream):
    """A decompressor, or a pipe that is read to its end. `packed` is the input as it lies on disk."""

    def __init__(self, blocks: Iterator[bytes], packed: Counted, modified: float) -> None:
        super().__init__(modified)
        self._blocks = blocks
        self._packed = packed
        self._rest = b""

    @property
    def progress(self) -> tuple[int, int]:
        taken = self._packed.taken
        return taken, taken if self.ended else max(taken, self._packed.size)

    def take(self, size: int) -> bytes:
        parts = []
        try:
            while size > 0:
                block = self._rest or next(self._blocks)
                parts.append(block[:size])
                self._rest = block[size:]
                size -= len(block)
        except StopIteration:
            self.stop()
        except (LogscopeError, OSError) as error:
            self.stop(error)
        self.position += sum(map(len, parts))
        return b"".join(parts)


class PushedStream(ByteStream):
    """Bytes that another thread pushes, after any `history`. That thread is held back when it is a chunk ahead."""

    def __init__(self, arrival: threading.Event, history: StoredBytes | None = None) -> None:
        super().__init__(time.time())
        self._arrival, self._history = arrival, history
        self._history_bytes = history.size if history else 0
        self._room = threading.Condition()
        self._queue: deque[bytes] = deque()
        self._queued_bytes = 0
        self._drained = False
        self._error: Exception | None = None

    @property
    def progress(self) -> tuple[int, int]:
        return self.position, self.position if self.ended else max(self.position, self._history_bytes)

    def take(self, size: int) -> bytes:
        if self._history and (data := self._history.read_at(self.position, size)):
            self.position += len(data)
            return data
        parts: list[bytes] = []
        with self._room:
            while self._queue and size > 0:
                parts.append(self._queue.popleft())
                size -= len(parts[-1])
            data = b"".join(parts)
            self._queued_bytes -= len(data)
            self.position += len(data)
            self._room.notify_all()
            if self._drained and not self._queue:
                self.stop(self._error)
        return data

    def stop(self, failure: Exception | None = None) -> None:
        with self._room:
            super().stop(failure)
            self._room.notify_all()

    def push(self, block: bytes) -> None:
        with self._room:
            if not self.ended:
                self._queue.append(block)
                self._queued_bytes += len(block)
                self.modified = time.time()
                self._arrival.set()
                self._room.wait_for(lambda: self.ended or self._queued_bytes < CHUNK_BYTES)

    def drain(self) -> None:
        """No more will be pushed."""
        self._drained = True
        self._arrival.set()


class PipeStream(PushedStream):
    """A live pipe, with a thread for its blocking reads."""

    def __init__(self, blocks: Iterator[bytes], arrival: threading.Event) -> None:
        super().__init__(arrival)
        threading.Thread(target=self._pump, args=(blocks,), name="logscope-pipe", daemon=True).start()

    def _pump(self, blocks: Iterator[bytes]) -> None:
        try:
            for block in blocks:
                self.push(block)
                if self.ended:
                    break
        except (LogscopeError, OSError) as error:
            self._error = error
        finally:
            self.drain()
