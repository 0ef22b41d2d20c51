"""Trying again after a break in a tail."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from logscope.api import Fetch, Notice

_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 5.0
_STEADY_SECONDS = 2.0
_UNTOLD_SECONDS = 3.0  # servers cut long requests as a matter of routine


class Retry:
    """Pauses for longer after each failure. A break that lasts is one notice, and its end another."""

    def __init__(self, fetch: Fetch, name: str) -> None:
        self._fetch, self._name = fetch, name
        self._pause = _FIRST_PAUSE_SECONDS
        self._broke_at: float | None = None
        self._notice: Notice | None = None

    def failed(self, error: Exception, *, is_told_elsewhere: bool = False) -> None:
        now = time.monotonic()
        self._broke_at = now if is_told_elsewhere else self._broke_at or now
        if not self._notice and now - self._broke_at >= _UNTOLD_SECONDS:
            cause = getattr(error, "strerror", None) or error
            self._notice = self._fetch.notify(f"Lost {self._name} at {_clock()}: {cause}. Still trying.")
        self.pause()

    @contextmanager
    def streaming(self) -> Iterator[None]:
        """A stream that stays open has worked, even if its container says nothing."""
        timer = threading.Timer(_STEADY_SECONDS, self.worked)
        timer.daemon = True
        if self._broke_at:
            timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def pause(self) -> None:
        self._fetch.pause(self._pause)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)

    def worked(self) -> None:
        notice, self._notice, self._pause, self._broke_at = self._notice, None, _FIRST_PAUSE_SECONDS, None
        if notice:
            self._fetch.notify(f"Reading {self._name} again since {_clock()}.", withdraws=notice)


def _clock() -> str:
    return time.strftime("%H:%M:%S")
