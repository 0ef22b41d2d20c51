"""Passes bytes and bits between numpy and polars without copying them."""

import nanoarrow as arrow
import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.bits import Bits

_BINARY, _TEXT, _BOOLEAN = map(arrow.c_schema, (arrow.large_binary(), arrow.large_string(), arrow.bool_()))
pl.Series(np.empty(0))  # polars finds numpy on first use, which fails if two threads do it at once


def bits_of(mask: pl.Series) -> Bits:
    """For the result of a comparison, which has no nulls and starts at its buffer's first bit."""
    bits = np.zeros(len(mask) // 64 + 2, np.uint64)
    if len(mask):
        packed = next(iter(arrow.c_array_stream(mask))).view().buffer(1)
        bits.data.cast("B")[: (len(mask) + 7) // 8] = memoryview(packed).cast("B")
        bits[-2] &= np.uint64((1 << len(mask) % 64) - 1)
    return bits


def mask_of(bits: Bits, count: int) -> pl.Series:
    return pl.Series(arrow.c_array_from_buffers(_BOOLEAN, count, [None, bits]))


def slices(
    data: bytes | NDArray[np.uint8], starts: NDArray[np.int64], stops: NDArray[np.int64], *, utf8: bool = False
) -> pl.Series:
    """A column of stretches that ascend and do not overlap. It keeps all of `data` alive.

    It is Binary, unless the caller vouches that each stretch is `utf8`: to check would be to read all of `data`.
    """
    edges = np.zeros(2 * len(starts) + 1, np.int64)
    edges[1::2], edges[2::2] = starts, stops
    if (edges[1:] < edges[:-1]).any():  # polars would read outside the buffer
        raise ValueError("The stretches overlap.")
    with_gaps = arrow.c_array_from_buffers(_TEXT if utf8 else _BINARY, len(edges) - 1, [None, edges, data])
    return pl.Series(with_gaps).gather_every(2, offset=1)


def before_return(
    data: bytes | NDArray[np.uint8], starts: NDArray[np.int64], stops: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Where lines stop, not counting the CR of a CRLF."""
    cut: NDArray[np.int64] = stops - ((np.frombuffer(data, np.uint8).take(stops - 1) == ord("\r")) & (stops > starts))
    return cut


def decoded_lines(data: bytes, starts: NDArray[np.int64], stops: NDArray[np.int64]) -> pl.Series:
    """Bytes that are not UTF-8 are replaced."""
    stretches = slices(data, starts, before_return(data, starts, stops))
    try:
        return stretches.cast(pl.String)
    except pl.exceptions.ComputeError:
        return pl.Series([stretch.decode(errors="replace") for stretch in stretches.to_list()], dtype=pl.String)


def joined_bytes(texts: pl.Series) -> bytes:
    """Single-line texts as LF-ended lines."""
    data: bytes = pl.concat([texts, pl.Series([""])]).str.join("\n").cast(pl.Binary).item()
    return data
