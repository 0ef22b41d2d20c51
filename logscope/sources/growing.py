"""A file that is still being written."""

import threading
import time
from contextlib import suppress

from logscope.errors import Notice
from logscope.sources.allowance import Allowance, Earning
from logscope.sources.blobs import Descriptors, File, blocks_of
from logscope.sources.compression import codec_of, decompress
from logscope.sources.feeds import BlobFeed, Counted, Feed, StreamFeed
from logscope.sources.listing import rotated_siblings
from logscope.sources.names import COMPRESSED, printable
from logscope.sources.source import CHUNK_BYTES

ANCHOR_BYTES = 1 << 10
PADDING_BYTES = 8
LINGER_SECONDS = 60  # how long a deleted file may be quiet before its writer is taken to have left
STAMP_SECONDS = 2  # the coarsest file times, which are FAT's


class GrowingFeed(BlobFeed):
    """One generation of a followed file: it goes on through a rename, and ends at a truncation.

    A truncation may leave a larger file, so the test for one is that the first bytes, or the last ones taken
    (the anchor), are no longer there.
    """

    def __init__(self, name: str, file: File, descriptors: Descriptors, notices: list[Notice]) -> None:
        super().__init__(file, file.status.st_mtime)
        self.file = file
        self.truncated = False
        self._name = printable(name)
        self._descriptors = descriptors
        self._notices = notices
        self._lock = threading.Lock()  # one thread may read ahead while another polls
        self._anchor = b""
        self._anchor_at = 0
        self._copy: File | None = None
        self._rest: Feed | None = None  # of the copy, after a truncation
        self._last_data = time.monotonic()

    @property
    def has_news(self) -> bool:
        return not self.ended and (self.truncated or self.position < self.size)

    def check(self) -> None:
        """Look for growth and truncation."""
        with self._lock:
            self._check()

    def take(self, size: int) -> bytes:
        with self._lock:
            if self.file.is_open:  # with thousands of files, the quiet ones are left to the watcher's slower round
                self._check()
            data = b"" if self.ended or self.truncated else self._take_live(size)
            return self._take_rest(size) if self.truncated and not self.ended else data

    def stop(self, failure: Exception | None = None) -> None:
        super().stop(failure)
        self.file.close()
        if self._copy:
            self._copy.close()
        self._rest, self._anchor = None, b""

    def _check(self) -> None:
        if self.truncated or self.ended:
            return
        before = self.file.status
        self.file.refresh()
        if self.file.rewritten or (self.file.status is not before and self._lost_anchor()):
            self._note_truncation()
        else:
            self.size, self.modified = self.file.size, self.file.status.st_mtime
            self._rewind_if_filled()

    def _take_live(self, size: int) -> bytes:
        data = self.file.read_at(self.position, self.span(size)) if self.position < self.size else b""
        if self.file.rewritten or (data and self._lost_anchor()):
            self._note_truncation()
            return b""
        if data and self._rewind_if_filled():
            return self._take_live(size)
        if data:
            self._move_anchor(data.rstrip(b"\0"))
            self._last_data = time.monotonic()
            self.advance(data)
        elif self.file.deleted and self.position < self.size:
            return super().take(size)  # it went while it had no descriptor, so this ends it with a notice
        elif self.file.deleted and time.monotonic() - self._last_data > LINGER_SECONDS:
            self.stop()
        return data

    def _take_rest(self, size: int) -> bytes:
        if self._rest is None:
            self.stop()
            return b""
        data = self._rest.take(size)
        self.position = self._rest.position
        if self._rest.ended:
            self.stop(self._rest.failure)
        return data

    def _move_anchor(self, text: bytes) -> None:
        if text:
            gap = self.position - self._anchor_at - len(self._anchor)
            before = self._anchor + bytes(gap) if gap < PADDING_BYTES else b""
            self._anchor = (before + text[-ANCHOR_BYTES:])[-ANCHOR_BYTES:]
            self._anchor_at = self.position + len(text) - len(self._anchor)

    def _rewind_if_filled(self) -> bool:
        """IIS and memory-mapped loggers pad a file with NULs, and later write over them."""
        text_end = self._anchor_at + len(self._anchor)
        gap = self.position - text_end
        padding = self.file.read_at(text_end, min(gap, PADDING_BYTES)) if gap > 0 else b""
        if not any(padding):
            return False
        self.position = text_end + (0 if padding[0] else gap % 2)  # keeps UTF-16 aligned
        return True

    def _lost_anchor(self) -> bool:
        return self.file.read_at(self._anchor_at, len(self._anchor)) != self._anchor

    def _note_truncation(self) -> None:
        self.truncated = True
        self._find_copy()
        if self._rest:
            event, risk = "copied and truncated", "between the copy and the truncation"
        else:
            event, risk = "truncated", "just before"
        self._notices.append(
            Notice(f"{self._name} was {event} at {time.strftime('%X')}. Lines written {risk} may be lost.")
        )

    def _find_copy(self) -> None:
        """copytruncate leaves the lines not yet read in a sibling. A compressed one is whole only once it is alone."""
        head = self.file.head.rstrip(b"\0") or self.file.head
        newest_first = reversed(rotated_siblings(self.file.path) if head else [])
        for path in sorted(newest_first, key=lambda path: COMPRESSED.search(path) is not None):
            with suppress(OSError):
                copy = File(path, self._descriptors)
                recent = copy.status.st_mtime > self.modified - STAMP_SECONDS
                if recent and _take_exactly(_text_from(copy, 0), len(head)) == head:
                    rest = _text_from(copy, self._anchor_at)
                    if _take_exactly(rest, len(self._anchor)) == self._anchor:
                        self._copy, self._rest = copy, rest
                        return
                copy.close()


def _text_from(file: File, position: int) -> Feed:
    codec = codec_of(file.head)
    if codec is None:
        plain = BlobFeed(file, 0)
        plain.position = position
        return plain
    allowance = Allowance()
    packed = Counted(blocks_of(Earning(file, allowance)))
    feed = StreamFeed(allowance.spend(decompress(packed, codec)), packed, 0)
    while feed.position < position and not feed.ended:
        feed.take(min(CHUNK_BYTES, position - feed.position))
    return feed


def _take_exactly(feed: Feed, length: int) -> bytes:
    data = b""
    while len(data) < length and not feed.ended:
        data += feed.take(length - len(data))
    return data
