"""The usual range of each template's numbers, from a sample of its records."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.analysis.durations import durations
from logscope.store.columns import Columns
from logscope.store.log import Log

DURATION = "duration"
_TEMPLATES = 200  # the busiest
_SAMPLE = 300
_LEAST = 5


@dataclass(frozen=True)
class Spread:
    count: float
    low: float
    """The 10th percentile."""
    median: float
    high: float
    """The 90th percentile."""
    most: float


def value_spreads(log: Log, columns: Columns) -> dict[int, dict[str, Spread]]:
    """By template id: the duration that its records report, and each numeric slot as `slot 1`, `slot 2`..."""
    counts = np.bincount(columns.template)
    order = np.argsort(columns.template, kind="stable")
    ends = np.cumsum(counts)
    spreads = {}
    for template in np.argsort(-counts, kind="stable")[:_TEMPLATES].tolist():
        count = int(counts[template])
        if count < _LEAST:
            break
        picks = np.linspace(ends[template] - count, ends[template] - 1, min(count, _SAMPLE)).astype(np.int64)
        ids = columns.ids[order[picks]]
        seconds = durations(log.texts(ids))
        named = {DURATION: seconds}
        for slot in log.slots(template, ids).iter_columns():
            numbers = slot.cast(pl.Float64, strict=False).fill_null(np.nan).to_numpy()
            if not _counts_up(numbers) and not _restates(numbers, seconds):
                named[f"slot {slot.name}"] = numbers
        spreads[template] = {name: spread for name, values in named.items() if (spread := _spread(values))}
    return spreads


def _spread(values: NDArray[np.float64]) -> Spread | None:
    usable = values[(values >= 0) & (values < 1e12)]
    if len(usable) < max(_LEAST, len(values) / 2):
        return None
    return Spread(len(usable), *np.quantile(usable, (0.1, 0.5, 0.9, 1)).tolist())


def _counts_up(numbers: NDArray[np.float64]) -> bool:
    """Serial numbers and offsets always differ between two runs, and that means nothing."""
    return bool((numbers[1:] > numbers[:-1]).mean() > 0.9)


def _restates(numbers: NDArray[np.float64], seconds: NDArray[np.float64]) -> bool:
    return any(np.isclose(numbers * scale, seconds).mean() > 0.9 for scale in (1, 1e-3, 1e-6))
