"""Keeps frames for a second pass, compressed and mostly on disk."""

import io
import tempfile
from contextlib import suppress

import polars as pl

from logscope.errors import LogscopeError

_IN_MEMORY_BYTES = 8 << 20


class FrameSpool:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, prefix="logscope-")  # noqa: SIM115
        self._places: list[tuple[int, int]] = []
        """Where each frame lies in the file, and its size."""

    def __len__(self) -> int:
        return len(self._places)

    def add(self, frame: pl.DataFrame) -> None:
        packed = io.BytesIO()
        frame.write_ipc(packed, compression="lz4", compat_level=pl.CompatLevel.oldest())
        try:
            self._places.append((self._file.tell(), self._file.write(packed.getbuffer())))
            self._file.flush()
        except OSError as error:
            raise LogscopeError(
                f"Cannot keep the query's fields in {tempfile.gettempdir()}: {error.strerror}. "
                "Free some space, or set TMPDIR to another folder."
            ) from error

    def read(self, number: int, columns: list[int] | None = None) -> pl.DataFrame:
        """No frame may be added after this."""
        position, size = self._places[number]
        self._file.seek(position)
        return pl.read_ipc(self._file.read(size), columns=columns)

    def close(self) -> None:
        with suppress(OSError):  # on a full disk, it tries to flush again
            self._file.close()
