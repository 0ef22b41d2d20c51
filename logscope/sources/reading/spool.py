"""A private copy of text that cannot be read again from where it came."""

import tempfile
import threading
from array import array
from bisect import bisect_right
from collections import deque
from itertools import takewhile

from logscope.errors import Notice
from logscope.sources.base.files import StoredBytes

SEGMENTS = 16  # live text ages out a sixteenth of the cap at a time


class Segment:
    """A temporary file with no name, so that nothing is left behind however the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0, prefix="logscope-")  # noqa: SIM115
        self._lock = threading.Lock()
        self.size = 0
        self.source_texts: set[SourceText] = set()

    def write(self, data: memoryview) -> int:
        with self._lock:
            self._file.seek(self.size)
            written = self._file.write(data)
            self.size += written
            return written

    def read_at(self, position: int, length: int) -> bytes:
        with self._lock:
            if self._file.closed:
                return b""
            self._file.seek(position)
            return self._file.read(length)

    def close(self) -> None:
        with self._lock:
            self._file.close()


class SourceText:
    """One source's text, pieced together from the spool and from files that hold it as it is.

    A slow tail adds a piece for every line, so pieces are kept in columns: 24 bytes each.
    """

    __slots__ = ("_holders", "_positions", "_starts", "aged_out", "live", "size", "spool")

    def __init__(self, spool: "Spool", *, live: bool = False) -> None:
        self.spool = spool
        self._starts = array("q")
        self._positions = array("q")
        self._holders: list[StoredBytes | None] = []
        self.live = live
        self.size = 0
        self.aged_out = 0

    def append(self, data: bytes) -> bool:
        """Copy bytes to the spool. False if there was no room for them all."""
        with self.spool.lock:
            rest = memoryview(data)
            while rest and (written := self.spool.write(self, rest)):
                rest = rest[written:]
            self.skip(len(rest))
            return not rest

    def skip(self, length: int) -> None:
        """Append bytes that cannot be read back."""
        self.refer(None, self.size, length)

    def refer(self, stored: StoredBytes | None, position: int, length: int) -> None:
        """Append bytes without copying them."""
        with self.spool.lock:
            continues = self._holders and self._holders[-1] is stored
            if length and not (continues and self._positions[-1] + self.size - self._starts[-1] == position):
                self._starts.append(self.size)
                self._positions.append(position)
                self._holders.append(stored)
            self.size += length

    def read_at(self, position: int, length: int) -> bytes:
        end = min(position + length, self.size)
        parts = []
        while position < end:
            with self.spool.lock:
                piece = bisect_right(self._starts, position) - 1
                if piece < 0 or (stored := self._holders[piece]) is None:
                    return b""
                wanted = min(end, self._end_of(piece)) - position
                place = self._positions[piece] + position - self._starts[piece]
            if not (part := stored.read_at(place, wanted)):
                return b""
            parts.append(part)
            position += len(part)
        return b"".join(parts)

    def forget(self, segment: Segment) -> None:
        """Drop the pieces in the oldest segment."""
        count = sum(1 for _ in takewhile(lambda stored: stored is segment or stored is None, self._holders))
        self.aged_out = self._end_of(count - 1)
        del self._starts[:count], self._positions[:count], self._holders[:count]

    def _end_of(self, piece: int) -> int:
        return self._starts[piece + 1] if piece + 1 < len(self._starts) else self.size


class Spool:
    """Shared by all sources. Live text is capped, and the oldest goes first; other text stays."""

    def __init__(self, live_bytes: int, notices: list[Notice]) -> None:
        self.lock = threading.RLock()
        self._segment_bytes = max(1, live_bytes // SEGMENTS)
        self._notices = notices
        self._live: deque[Segment] = deque()
        self._kept: Segment | None = None
        self._closed = False
        self.ageing = False

    def write(self, source_text: SourceText, data: memoryview) -> int:
        """Add as much of `data` to `source_text` as one segment takes. Returns 0 if the disk takes none."""
        while not self._closed:
            try:
                segment = self._live_segment() if source_text.live else self._kept_segment()
                position = segment.size
                written = segment.write(data[: self._segment_bytes - position] if source_text.live else data)
            except OSError as error:
                made_room = self._make_room()
                self._report(error, made_room)
                if not made_room:
                    break
            else:
                segment.source_texts.add(source_text)
                source_text.refer(segment, position, written)
                return written
        return 0

    def close(self) -> None:
        with self.lock:
            self._closed = True
            for segment in filter(None, [*self._live, self._kept]):
                segment.close()

    def _kept_segment(self) -> Segment:
        self._kept = self._kept or Segment()
        return self._kept

    def _live_segment(self) -> Segment:
        if not self._live or self._live[-1].size >= self._segment_bytes:
            if len(self._live) == SEGMENTS:
                self._make_room()
            self._live.append(Segment())
        return self._live[-1]

    def _make_room(self) -> bool:
        if not self._live or not self._live[0].size:
            return False
        segment, self.ageing = self._live.popleft(), True
        for source_text in segment.source_texts:
            source_text.forget(segment)
        segment.close()
        return True

    def _report(self, error: OSError, made_room: bool) -> None:
        effect = "Old records age out early" if made_room else "Some lines cannot be shown"
        text = (
            f"Cannot keep log text in {tempfile.tempdir or 'a temporary folder'}: {error.strerror}. {effect}. "
            "Free some space, or set TMPDIR to another folder."
        )
        notice = Notice(text, unreadable=not made_room)
        if notice not in self._notices:
            self._notices.append(notice)
