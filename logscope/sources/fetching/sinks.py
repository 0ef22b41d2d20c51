"""Where a connector writes one log."""

import errno
import threading
from collections.abc import Callable
from typing import Self

from logscope.sources.fetching.programs import Closed
from logscope.sources.reading.byte_streams import PushedStream
from logscope.sources.reading.opener import Item, Opener
from logscope.sources.reading.spool import SourceText


class Sink:
    """One source's bytes, in pieces of any size. They gather in the spool until the source is opened."""

    def __init__(
        self,
        item: Item,
        opener: Opener,
        grows: bool,
        on_write: Callable[[int], None],
        on_close: "Callable[[Sink], None]",
    ) -> None:
        self.item, self._opener, self._grows = item, opener, grows
        self._on_write, self._on_close = on_write, on_close
        self._history = SourceText(opener.spool)
        self._stream: PushedStream | None = None
        self._lock = threading.Lock()
        self._closed = self._is_discarded = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def write(self, data: bytes) -> None:
        """In a tail, this waits while logscope is several megabytes behind."""
        if not data:
            return
        self._on_write(len(data))
        with self._lock:
            if self._closed:
                raise Closed
            if not (stream := self._stream) and not self._history.append(data):
                raise OSError(errno.ENOSPC, "there is no room to keep it. Give --since, or set TMPDIR")
        if stream:
            stream.push(data)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._stream:
                self._stream.drain()
        self._on_close(self)
        self._opener.arrival.set()

    def discard(self) -> None:
        """Withdraws a `whole` source that broke off, and that will be written again."""
        self._is_discarded = True
        self.close()

    def try_to_open(self) -> bool:
        """Gives the opener its source, unless that has to wait for the rest. Only the loader's thread calls this."""
        with self._lock, self._opener.reporting(self.item.name, named=self.item.named):
            if self._grows:
                self._stream = PushedStream(self._opener.arrival, self._history)
                if self._closed:
                    self._stream.drain()
                self._opener.open_pushed(self.item, self._stream)
            elif not self._closed:
                return False
            elif not self._is_discarded:
                self._opener.open_file(self.item, self._history)
        return True
