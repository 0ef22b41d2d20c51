"""Finds the parts into which a runtime cut a long line. Other streams' lines may come between them."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.formats.multiline import MAX_JOINED_LINES
from logscope.sources.base.source import LINE_BYTES

_row, _first = pl.col("row"), pl.col("first")


def lines_in_parts(
    rows: NDArray[np.int64], texts: pl.Series, streams: NDArray[np.uint64], partial: NDArray[np.bool_], count: int
) -> pl.DataFrame:
    """For each line that has a partial part: its `rows`, its joined `text`, and whether it is `unfinished`.

    `count` is the number of rows read so far. A part that has waited for MAX_JOINED_LINES of them stands alone.
    A line that outgrows LINE_BYTES goes on as another.
    """
    goes_on = (pl.col("stream").diff() == 0) & pl.col("partial").shift() & (_row.diff() < MAX_JOINED_LINES)
    size, joined = pl.col("text").str.len_bytes().cast(pl.Int64), pl.col("joined")
    has_room = (pl.len() < MAX_JOINED_LINES) & (joined.last() // LINE_BYTES == (joined - size).last() // LINE_BYTES)
    return (
        pl.DataFrame({"row": rows, "text": texts, "stream": streams.view(np.int64), "partial": partial})
        .sort("stream", maintain_order=True)
        .with_columns(goes_on=goes_on.fill_null(False))
        .filter(pl.col("partial") | pl.col("goes_on"))
        .with_columns(first=pl.when(~pl.col("goes_on")).then(_row).forward_fill())
        .with_columns(joined=size.cum_sum().over(_first), piece=pl.int_range(pl.len()).over(_first) // MAX_JOINED_LINES)
        .group_by(_first, "piece", stretch=(joined - size) // LINE_BYTES)
        .agg(
            pl.col("text").str.join(""),
            rows=_row,
            unfinished=pl.last("partial") & (count - _row.last() < MAX_JOINED_LINES) & has_room,
        )
    )
