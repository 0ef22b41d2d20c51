"""Reads and splits the next lines on other threads, while the loader parses the last ones."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from logscope.parsing.lines.lines import Lines
from logscope.sources.base.source import Chunk, Source

READ_BYTES = 2 << 20  # small enough that its scratch memory is reused, not mapped afresh
_SMALL_BYTES = 16 << 10
_GROUP_BYTES = 128 << 10  # each source's lines then share one buffer, which some steps go through whole
_SAMPLE_BYTES = 1 << 14
_BYTES_A_LINE = 100  # about what parsing a line takes in memory, however short it is


class Reader:
    def __init__(self) -> None:
        self._ahead: dict[int, Future[Lines | None]] = {}
        self._reading = ThreadPoolExecutor(1, "logscope-read")
        self._splitting = ThreadPoolExecutor(1, "logscope-split")
        # Once glibc has freed a block this large, it keeps smaller ones instead of returning them to the system.
        # That spares page faults on every read, and the block's pages are never touched.
        bytes(8 << 20)

    def is_ahead(self, source: Source) -> bool:
        """Whether lines have been taken from the source that `read` has yet to give."""
        return id(source) in self._ahead

    def read(self, source: Source, size: int) -> Lines | None:
        """What was read ahead; or else about this many bytes of lines, or as many as have come."""
        return self._ahead.pop(id(source)).result() if self.is_ahead(source) else self._read(source, size)

    def read_ahead(self, sources: Iterable[Source], size: int, most_bytes: int) -> None:
        for source in sources:
            done, known = source.progress
            if not self.is_ahead(source) and done < known and len(self._ahead) * size < most_bytes:
                self._ahead[id(source)] = self._reading.submit(self._read, source, size)

    def read_small_ones(self, sources: Iterable[Source], most_bytes: int) -> None:
        """Reads ahead in sources that have little to give. Splitting a few lines costs as much as some hundreds."""
        group: dict[int, Chunk] = {}
        group_bytes = 0
        for source in sources:
            done, known = source.progress
            if self.is_ahead(source) or known - done > _SMALL_BYTES or most_bytes <= 0:
                continue
            if chunk := source.read(READ_BYTES):
                group[id(source)] = chunk
                group_bytes, most_bytes = group_bytes + len(chunk.data), most_bytes - len(chunk.data)
            else:
                self._put_ahead(id(source), None)
            if group_bytes > _GROUP_BYTES:
                self._split_together(group)
                group, group_bytes = {}, 0
        if group:
            self._split_together(group)

    def _split_together(self, chunks: dict[int, Chunk]) -> None:
        split = Lines.of_each([(chunk.data, chunk.byte_offset) for chunk in chunks.values()])
        for key, lines in zip(chunks, split, strict=True):
            self._put_ahead(key, lines)

    def _put_ahead(self, key: int, lines: Lines | None) -> None:
        self._ahead[key] = Future()
        self._ahead[key].set_result(lines)

    def forget(self, source: Source) -> None:
        self._ahead.pop(id(source), None)

    def close(self) -> None:
        for threads in (self._reading, self._splitting):
            threads.shutdown(wait=False, cancel_futures=True)

    def _read(self, source: Source, size: int) -> Lines | None:
        pieces: list[Future[Lines]] = []
        while size > 0 and (chunk := source.read(min(size, READ_BYTES))):
            if len(chunk.data) < READ_BYTES // 2:
                return Lines.joined([*(piece.result() for piece in pieces), Lines.of(chunk.data, chunk.byte_offset)])
            pieces.append(self._splitting.submit(Lines.of, chunk.data, chunk.byte_offset))
            lines = chunk.data.count(b"\n", 0, _SAMPLE_BYTES) * (len(chunk.data) // _SAMPLE_BYTES)
            size -= max(len(chunk.data), lines * _BYTES_A_LINE)
        return Lines.joined([piece.result() for piece in pieces]) if pieces else None
