"""Keeps a live log's records in time order, at a cost that follows what is new."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.store.columns import Columns


@dataclass(frozen=True)
class Ordering:
    """A record's key is the latest time so far in its stream, so that no stream is reordered."""

    covered: range = range(0)
    ids: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    keys: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    reached: dict[int, int] = field(default_factory=dict)

    def extended(self, held: range, new: Columns) -> "Ordering":
        """Covers `held`, given the columns of those of its records that are not covered yet."""
        kept = self.ids >= held.start if held.start > self.covered.start else slice(None)
        ids, keys = self.ids[kept], self.keys[kept]
        if not len(new):
            return Ordering(held, ids, keys, self.reached)
        floor = pl.col("stream").replace_strict(self.reached, default=None, return_dtype=pl.Int64)
        frame = pl.DataFrame({"time": new.time, "stream": new.stream}).select(
            "stream", key=pl.max_horizontal(pl.col("time").cum_max().over("stream"), floor)
        )
        order = np.argsort(frame["key"].to_numpy(), kind="stable")
        new_keys = frame["key"].to_numpy()[order]
        places = np.searchsorted(keys, new_keys, side="right")
        reached = self.reached | dict(frame.group_by("stream").max().rows())
        return Ordering(held, np.insert(ids, places, new.ids[order]), np.insert(keys, places, new_keys), reached)
