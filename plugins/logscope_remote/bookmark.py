"""The place reached in a container's log, whose runtime stamps every line."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from io import BytesIO

from logscope_remote.lines import last_line, whole_lines

_DISORDER = timedelta(seconds=1)  # stdout and stderr are stamped apart, so a later line may have an earlier stamp


def stamp_of(line: bytes) -> datetime | None:
    try:
        stamp = datetime.fromisoformat(line[:40].partition(b" ")[0].rstrip().decode())
    except ValueError:
        return None
    return stamp if stamp.tzinfo else None


class Bookmark:
    """A runtime resumes only from a time, and many lines may share it. So the last seconds are asked for again,
    and the lines that were read already are dropped, each as often as it was read.
    """

    def __init__(self, since: datetime | None) -> None:
        self._since = since
        self._recent: deque[tuple[datetime, bytes]] = deque()
        self.latest: datetime | None = None
        self.remark = b""
        """A last line with no stamp, which is the runtime's own word on why there is no more."""
        self.unfinished = b""
        """A stamped last line with no end. It is the container's last, or else it will come again, whole."""

    @property
    def resume_from(self) -> datetime | None:
        return (self.latest - _DISORDER).replace(microsecond=0) if self.latest else self._since

    def unread(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """The lines not given before, of a reply that starts at `resume_from` or earlier."""
        start, end = self.resume_from, self.latest
        known = Counter(line for _, lines in self._recent for line in BytesIO(lines))
        self.remark = b""
        for block in whole_lines(blocks):
            last, lines = last_line(block), self.remark + block
            stamp = stamp_of(last)
            is_whole = bool(stamp) and last.endswith(b"\n")
            lines, self.remark = lines if is_whole else lines[: -len(last)], b"" if stamp else last
            if start and end:
                lines = b"".join(line for line in BytesIO(lines) if _is_new(line, start, known))
            if lines:
                if self.unfinished and self.unfinished not in lines:  # the container died in the middle of it
                    yield self.finish()
                self.unfinished = b""
                self._remember(lines)
                yield lines
            if stamp and not is_whole and not (start and end and not _is_new(last + b"\n", start, known)):
                self.unfinished = last
            if stamp and end and stamp > end + _DISORDER:
                end = None  # all that follows is new

    def finish(self) -> bytes:
        """Gives the unfinished line an end, since no more of it will come."""
        line, self.unfinished = self.unfinished and self.unfinished + b"\n", b""
        if line:
            self._remember(line)
        return line

    def _remember(self, lines: bytes) -> None:
        stamp = stamp_of(last_line(lines)) or self.latest
        if stamp:
            self.latest = max(stamp, self.latest or stamp)
            self._recent.append((self.latest, lines))
            while self._recent[0][0] < self.latest - 3 * _DISORDER:  # past `resume_from`, however it is rounded
                self._recent.popleft()


def _is_new(line: bytes, start: datetime, known: Counter[bytes]) -> bool:
    if known[line] > 0:
        known[line] -= 1
        return False
    return (stamp_of(line) or start) >= start
