"""How long each record says that its work took, in seconds, however its format writes that."""

import re
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.quantities import all_durations
from logscope.store.columns import Ids
from logscope.store.log import Log
from logscope.store.query.routes import Routes
from logscope.store.query.search import IdArray

_HEAD = 2000  # characters of a record in which a duration is sought
_PROBED_RECORDS = 12  # of a stream's requests, to learn the names of their fields
_WHOLE_REQUEST = re.compile(r"(?i)duration|latency|elapsed|(?:response|request|target_processing)_?time|time.taken")


class Timings:
    def __init__(self, log: Log) -> None:
        self._log, self._routes = log, Routes(log)
        self._fields: dict[int, tuple[str, float] | None] = {}
        """By stream: the field that times its requests, and the seconds in its unit."""

    def read(self, ids: Ids) -> pl.Series:
        """Null where a record states none, or where nothing shows the unit."""
        columns = self._log.columns(ids)
        seconds = _in_text(self._log.texts(columns.ids))
        # Some formats, such as HAProxy's, give the time a place in the line and no name or unit.
        untimed = np.isnan(seconds) & self._routes.are_requests(columns.ids).to_numpy()
        for stream in np.unique(columns.stream[untimed]).tolist():
            rows = np.flatnonzero(untimed & (columns.stream == stream))
            if stream not in self._fields:
                self._fields[stream] = self._timing_field(columns.ids[rows[:_PROBED_RECORDS]])
            if field := self._fields[stream]:
                written = self._log.field_texts(columns.ids[rows], [field[0]]).to_series()
                seconds[rows] = written.cast(pl.Float64, strict=False).to_numpy() * field[1]
        seconds[seconds < 0] = np.nan  # a load balancer's -1, for a request that was never answered
        return pl.Series("duration", seconds, nan_to_null=True)

    def _timing_field(self, ids: IdArray) -> tuple[str, float] | None:
        for values in self._log.field_texts(ids, None):
            if _WHOLE_REQUEST.search(values.name) and (scale := seconds_in_unit(values)):
                return values.name, scale
        return None


def seconds_in_unit(values: pl.Series) -> float | None:
    """What 1 stands for in a field of bare numbers, such as `wait_ms`. None unless it is a duration of known unit."""
    return _scale(values.name, bool(values.str.contains(".", literal=True).any()))


@lru_cache(maxsize=4096)
def _scale(name: str, has_decimals: bool) -> float | None:
    """A time with decimals and no unit is in seconds. A whole one may be in anything, unless its name tells."""
    whole, decimal = (
        all_durations(pl.Series([f"{name}={one}"])).filter("main", "in_seconds")["value"].first() for one in (1, 1.0)
    )
    scale = whole or (decimal if has_decimals or decimal != 1 else None)
    return scale if isinstance(scale, float) else None


def _in_text(texts: pl.Series) -> NDArray[np.float64]:
    found = all_durations(texts.str.slice(0, _HEAD)).filter("main")
    value = pl.col("value")
    if len(bare := found.filter(~pl.col("in_seconds"))["name"].unique()):
        scales = {name: _scale(name, False) for name in bare}
        scale = pl.col("name").replace_strict(scales, default=None, return_dtype=pl.Float64)
        value = pl.when(pl.col("in_seconds") | (value == 0)).then(value).otherwise(value * scale)
    seconds = np.full(len(texts), np.nan)
    seconds[found["row"].to_numpy()] = found.select(value).to_series().to_numpy()
    return seconds
