"""Sources that are already in memory: a preview of a big file, or lines that a test made up."""

from collections.abc import Sequence
from typing import Protocol

from logscope.errors import Notice
from logscope.sources.base.source import CHUNK_BYTES, Chunk, Rewriter, Source


class SourceFinder(Protocol):
    """What the loader needs of `sources.inputs.Inputs`."""

    @property
    def follow(self) -> bool: ...
    @property
    def finished(self) -> bool: ...
    @property
    def ageing(self) -> bool: ...
    @property
    def notices(self) -> list[Notice]: ...
    @property
    def fetching(self) -> str: ...
    def poll(self) -> list[Source]: ...
    def wait(self, timeout: float) -> None: ...
    def close(self) -> None: ...


class Excerpt:
    aged_out = lines_before = 0
    pending = b""
    path = service = ""

    def __init__(self, name: str, data: bytes, modified: float) -> None:
        self.name = self.stream = name
        self.modified = modified
        self._data, self._taken = data, 0
        self.rewriter: Rewriter | None = None

    @property
    def finished(self) -> bool:
        return self._taken == len(self._data)

    @property
    def progress(self) -> tuple[int, int]:
        return self._taken, len(self._data)

    def read(self, size: int = CHUNK_BYTES) -> Chunk | None:
        if self.rewriter:
            self._data, self.rewriter = self.rewriter.rewrite(self._data, ended=True), None
        start, self._taken = self._taken, self._data.find(b"\n", self._taken + size - 1) + 1 or len(self._data)
        return Chunk(self._data[start : self._taken], start) if start < self._taken else None

    def text(self, byte_offset: int, length: int) -> bytes:
        return self._data[byte_offset : byte_offset + length]

    def peek(self, byte_offset: int, size: int) -> Chunk | None:
        return None


class Excerpts:
    follow = ageing = False
    fetching = ""

    def __init__(self, excerpts: Sequence[Excerpt]) -> None:
        self.notices: list[Notice] = []
        self._unopened: list[Source] = list(excerpts)

    @property
    def finished(self) -> bool:
        return not self._unopened

    def poll(self) -> list[Source]:
        found, self._unopened = self._unopened, []
        return found

    def wait(self, timeout: float) -> None:
        """Nothing more can come."""

    def close(self) -> None:
        """Nothing is open."""
