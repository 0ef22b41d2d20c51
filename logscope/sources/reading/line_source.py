"""The one kind of `Source`: it turns any byte stream into whole lines of UTF-8, and remembers where they are."""

import codecs
import re

from logscope.errors import Notice
from logscope.sources.base.files import HEAD_BYTES, StoredBytes
from logscope.sources.base.names import printable, stream_of
from logscope.sources.base.source import CHUNK_BYTES, LINE_BYTES, Chunk, Rewriter
from logscope.sources.reading.byte_streams import ByteStream, EndedStream
from logscope.sources.reading.encoding import UTF8, NotText, encoding_of
from logscope.sources.reading.spool import SourceText
from logscope.sources.unpacking.compression import TrailingJunk

# In journald's export, a binary value stands below its key, after a length that is text once its NULs are gone.
_JOURNAL_LENGTH = re.compile(rb"(?s)(\n[A-Z_][A-Z0-9_]*\n).{3}\x00{5}")


def failure_notice(name: str, error: Exception, *, partly: bool = False) -> Notice:
    name = printable(name)
    if isinstance(error, TrailingJunk):
        return Notice(f"{name}: {error}.")
    cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return Notice(f"Cannot read {'all of ' if partly else ''}{name}: {printable(cause)}.", unreadable=True)


class LineEnd:
    """The LF that an unterminated file is given, as stored bytes: adding it needs no spool."""

    size = 1

    def read_at(self, position: int, length: int) -> bytes:
        return b"\n"


class LineSource:
    # A long tail keeps one of these for every file that it has ever read.
    __slots__ = (
        "_altered", "_as_written", "_at_start", "_byte_stream", "_clipped_bytes", "_cr_ends_lines", "_decoder",
        "_encoding", "_head", "_notices", "_partial", "_source_text", "finished", "lines_before", "name", "path",
        "rewriter", "service", "stream",
    )  # fmt: skip

    def __init__(
        self,
        name: str,
        path: str,
        byte_stream: ByteStream,
        source_text: SourceText,
        encoding: str | None,
        notices: list[Notice],
    ) -> None:
        """With no `encoding`, it is judged once the first line has arrived."""
        self.name = printable(name)
        self.stream = stream_of(self.name)
        self.path = stream_of(path)
        self.service = ""
        self.finished = False
        self.lines_before = 0
        self.rewriter: Rewriter | None = None
        self._byte_stream = byte_stream
        self._source_text = source_text
        self._as_written: SourceText | None = None  # a rewritten document, if no plain file holds it
        self._notices = notices
        self._encoding = encoding
        self._decoder: codecs.IncrementalDecoder | None = None
        self._head = b""  # raw bytes that wait for the encoding to be judged
        self._partial = bytearray()
        self._at_start = True
        self._cr_ends_lines = False
        self._altered = False  # whether what is held differs from the stream's bytes
        self._clipped_bytes = 0

    @property
    def modified(self) -> float:
        return self._byte_stream.modified

    @property
    def progress(self) -> tuple[int, int]:
        return self._byte_stream.progress

    @property
    def aged_out(self) -> int:
        return self._source_text.aged_out

    @property
    def pending(self) -> bytes:
        held = self.rewriter.held.rpartition(b"\n")[2] if self.rewriter else b""
        return bytes(self._partial) + held or self._head.replace(b"\0", b"")

    def read(self, size: int = CHUNK_BYTES) -> Chunk | None:
        while not self.finished:
            try:
                raw = self._take(min(size, LINE_BYTES))
                text = self._decode(raw)
            except (NotText, OSError, UnicodeError) as error:
                self._byte_stream.stop(error)
                self._head = raw = text = b""
            if lines := self._whole_lines(self._with_line_feeds(self._rewritten(text))):
                return self._deliver(lines)
            if self._byte_stream.ended:
                self._finish()
            elif not raw:
                break
        return None

    def text(self, byte_offset: int, length: int) -> bytes:
        try:
            return self._source_text.read_at(byte_offset, length)
        except OSError:
            return b""

    def peek(self, byte_offset: int, size: int) -> Chunk | None:
        if (stored := self._as_written or self._plain_file()) is None:
            return None
        start = max(0, byte_offset - 1)
        data = stored.read_at(start, max(0, byte_offset + size - start))
        if data and start + len(data) >= stored.size and not self._source_text.live and not data.endswith(b"\n"):
            data += b"\n"
        first = data.find(b"\n") + 1 if byte_offset > 0 else 0
        lines = data[first : data.rfind(b"\n") + 1].replace(b"\0", b"")
        return Chunk(lines.removeprefix(codecs.BOM_UTF8), start + first if lines else max(0, byte_offset))

    def _plain_file(self) -> StoredBytes | None:
        return self._byte_stream.stored if self._encoding == UTF8 else None

    def _take(self, size: int) -> bytes:
        return self._byte_stream.take(size)

    def _decode(self, raw: bytes) -> bytes:
        if self._encoding is None:
            raw = self._head + raw
            hole = len(raw) - len(raw.lstrip(b"\0"))
            self._head = raw = raw[hole - hole % 2 :]
            if b"\n" not in raw and len(raw) < HEAD_BYTES and not self._byte_stream.ended:
                return b""
            self._encoding = encoding_of(raw[:HEAD_BYTES])
            self._head = b""
        if self._encoding != UTF8:
            self._decoder = self._decoder or codecs.getincrementaldecoder(self._encoding)("replace")
            raw = self._decoder.decode(raw, self._byte_stream.ended).encode(errors="replace")
            self._altered = True
        if b"\0" in raw:
            raw = _JOURNAL_LENGTH.sub(rb"\1", raw).translate(None, b"\0")
            self._altered = True
        return raw

    def _rewritten(self, text: bytes) -> bytes:
        if not self.rewriter:
            return text
        held, rewritten = self.rewriter.held, self.rewriter.rewrite(text, self._byte_stream.ended)
        self._altered |= self.rewriter.is_rewriting
        # What the first release stored about a document names its lines as they were written.
        if self.rewriter.is_rewriting and self._plain_file() is None and not self._source_text.live:
            self._as_written = self._as_written or SourceText(self._source_text.spool)
            self._as_written.append(held + text)
        return rewritten

    def _with_line_feeds(self, text: bytes) -> bytes:
        """CR ends lines only in a source with no LF where one must have come. Elsewhere it redraws a progress bar."""
        overdue = self._byte_stream.ended or len(self._partial) + len(text) > LINE_BYTES
        if self._at_start and overdue and b"\n" not in text and (b"\r" in text or b"\r" in self._partial):
            self._cr_ends_lines = True
            text, self._partial = bytes(self._partial) + text, bytearray()
        if not self._cr_ends_lines:
            return text
        self._altered = True
        return text.replace(b"\r", b"\n")

    def _whole_lines(self, text: bytes) -> bytes:
        """The lines that `text` completes, with the unterminated last one if the stream has ended."""
        first_end = text.find(b"\n")
        length = len(self._partial) + (len(text) if first_end < 0 else first_end)
        if length > LINE_BYTES:
            self._clipped_bytes += length - LINE_BYTES
            self._altered = True
            text = text[: LINE_BYTES - len(self._partial)] + (b"" if first_end < 0 else text[first_end:])
        cut = len(text) if self._byte_stream.ended else text.rfind(b"\n") + 1
        if not cut and not self._byte_stream.ended:
            self._partial += text
            return b""
        lines = b"".join((self._partial, memoryview(text)[:cut])) if self._partial else text[:cut]
        self._partial = bytearray(text[cut:])
        if self._at_start:
            self._at_start = False
            return lines.removeprefix(codecs.BOM_UTF8)
        return lines

    def _deliver(self, lines: bytes) -> Chunk:
        chunk = Chunk(lines if lines.endswith(b"\n") else lines + b"\n", self._source_text.size)
        if self._byte_stream.stored is None or self._source_text.live or self._altered:
            self._source_text.append(chunk.data)
        else:
            self._source_text.refer(
                self._byte_stream.stored, self._byte_stream.position - len(self._partial) - len(lines), len(lines)
            )
            if chunk.data is not lines:
                self._source_text.refer(LineEnd(), 0, 1)
        self._altered = self._altered and bool(self._partial)
        if self._clipped_bytes:
            text = f"{self.name}: a line is longer than {LINE_BYTES >> 20} MB. Its last {self._clipped_bytes:,} bytes"
            self._notices.append(Notice(f"{text} were left out.", unreadable=True))
            self._clipped_bytes = 0
        if self._byte_stream.ended:
            self._finish()
        return chunk

    def _finish(self) -> None:
        self.finished, self.rewriter = True, None
        if self._byte_stream.failure:
            self._notices.append(
                failure_notice(self.name, self._byte_stream.failure, partly=self._source_text.size > 0)
            )
        if (
            self._source_text.live or self._byte_stream.stored is None
        ):  # its text is in the spool, so the file and buffers can go
            self._byte_stream, self._decoder = EndedStream(self._byte_stream), None
