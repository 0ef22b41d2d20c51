"""A file that is still being written."""

import time
from contextlib import suppress

from logscope.errors import Notice
from logscope.sources.blobs import Descriptors, File
from logscope.sources.feeds import BlobFeed
from logscope.sources.listing import rotated_siblings
from logscope.sources.names import printable

ANCHOR_BYTES = 1 << 10
LINGER_SECONDS = 60  # how long a deleted file may be quiet before its writer is taken to have left


class GrowingFeed(BlobFeed):
    """One generation of a followed file: it goes on through a rename, and ends at a truncation.

    A truncation may leave a larger file, so the test for one is that the first bytes, and the last ones taken,
    are no longer there.
    """

    def __init__(self, name: str, file: File, descriptors: Descriptors, notices: list[Notice]) -> None:
        super().__init__(file, file.status.st_mtime)
        self.file = file
        self.truncated = False
        self._name = printable(name)
        self._descriptors = descriptors
        self._notices = notices
        self._anchor = b""
        self._anchor_at = 0
        self._last_data = time.monotonic()

    @property
    def has_news(self) -> bool:
        return not self.ended and (self.truncated or self.position < self.size)

    def check(self) -> None:
        """Look for growth and truncation."""
        if self.truncated or self.ended:
            return
        before = self.file.status
        self.file.refresh()
        if self.file.rewritten or (self.file.status is not before and not self._holds_anchor(self.file)):
            self._continue_in_copy()
        else:
            self.size, self.modified = self.file.size, self.file.status.st_mtime

    def take(self, size: int) -> bytes:
        if self.ended:
            return b""
        if self.file.is_open:  # with thousands of files, the quiet ones are left to the watcher's slower round
            self.check()
        if self.truncated:
            return super().take(size)
        data = self.file.read_at(self.position, self.span(size)) if self.position < self.size else b""
        if data and self._holds_anchor(self.file):
            self._anchor = (data if len(data) >= ANCHOR_BYTES else self._anchor_before() + data)[-ANCHOR_BYTES:]
            self._anchor_at = self.position + len(data) - len(self._anchor)
            self._last_data = time.monotonic()
            self.advance(data)
            return data
        if data or self.file.rewritten:
            self._continue_in_copy()
            return super().take(size)
        if self.file.deleted and self.position < self.size:
            return super().take(size)  # it went while it had no descriptor, so this ends it with a notice
        if self.file.deleted and time.monotonic() - self._last_data > LINGER_SECONDS:
            self.stop()
        return b""

    def stop(self, failure: Exception | None = None) -> None:
        super().stop(failure)
        self.file.close()
        if isinstance(self.blob, File):
            self.blob.close()

    def _anchor_before(self) -> bytes:
        return self._anchor if self._anchor_at + len(self._anchor) == self.position else b""

    def _holds_anchor(self, file: File) -> bool:
        return file.read_at(self._anchor_at, len(self._anchor)) == self._anchor

    def _continue_in_copy(self) -> None:
        """copytruncate leaves the lines not yet read in a sibling."""
        self.truncated = True
        copy = self._find_copy()
        self.blob, self.size = (copy, copy.size) if copy else (self.file, self.position)
        if copy:
            text = "was copied and truncated. Lines written between the copy and the truncation may be lost"
        else:
            text = "was truncated. Lines written just before may be lost"
        self._notices.append(Notice(f"{self._name} {text}."))

    def _find_copy(self) -> File | None:
        for path in reversed(rotated_siblings(self.file.path)):
            with suppress(OSError):
                copy = File(path, self._descriptors)
                if self.file.head and copy.head.startswith(self.file.head) and self._holds_anchor(copy):
                    return copy
                copy.close()
        return None
