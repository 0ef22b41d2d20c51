"""What the layers above know of a file, pipe or stream."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

CHUNK_BYTES = 8 << 20
LINE_BYTES = 16 << 20


@dataclass(frozen=True)
class Chunk:
    """Whole lines, each ending in LF, and where they start in the source's text.

    The bytes are UTF-8 without a byte order mark, but may hold invalid sequences, CR and escapes.
    """

    data: bytes
    byte_offset: int


class Source(Protocol):
    """One run of numbered lines. A rotated or truncated file goes on as a new source of the same name."""

    @property
    def name(self) -> str:
        """As the user would say it: `app.log`, `stdin`, `run.zip/build.txt`."""

    @property
    def stream(self) -> str:
        """The name that rotated siblings share: `app.log` for `app.log.2.gz`."""

    @property
    def service(self) -> str:
        """The service that writes it, where a connector knows. Otherwise empty, and its name or fields must tell."""

    @property
    def path(self) -> str:
        """Where its stream lies: an absolute path or a URL, then the name within any archive. Empty for a pipe."""

    @property
    def modified(self) -> float:
        """When it was last written, in epoch seconds. This dates stamps that have no year."""

    @property
    def finished(self) -> bool:
        """True once `read` has returned all that it ever will."""

    @property
    def lines_before(self) -> int:
        """The lines at its start that it leaves out, because an earlier source gave them."""

    @property
    def progress(self) -> tuple[int, int]:
        """Bytes taken and bytes known, as they lie on disk."""

    @property
    def aged_out(self) -> int:
        """The byte offset before which text has left the spool."""

    @property
    def pending(self) -> bytes:
        """A half-written last line, held back until its end arrives."""

    def read(self, size: int = CHUNK_BYTES) -> Chunk | None:
        """About `size` bytes of the next lines, or None if there are none now. Blocks only when not following."""

    def text(self, byte_offset: int, length: int) -> bytes:
        """Bytes that `read` gave earlier, or none if they are gone. Safe to call from any thread."""

    def peek(self, byte_offset: int, size: int) -> Chunk | None:
        """The whole lines in a range of a plain file, without consuming them. Other sources may give None."""


class Rewriter(Protocol):
    """Gives a source's text other lines before it is cut into lines, and so before any line is clipped."""

    @property
    def is_rewriting(self) -> bool:
        """False while the text that it has given is the text that it took."""

    @property
    def held(self) -> bytes:
        """Text that it may yet give back unchanged."""

    def rewrite(self, text: bytes, ended: bool) -> bytes:
        """Takes the next piece of UTF-8, or none at a pause, and gives what is ready."""


@runtime_checkable
class Rewritable(Protocol):
    rewriter: Rewriter | None
    """Set before the first read."""
