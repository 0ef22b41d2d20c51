"""The viewer's timeline: the counts of records, and the extra tracks under them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logscope.store.log import Log
from logscope.store.query.histogram import Axis, Timeline, coordinates
from logscope.tui.state.snapshot import ModelScores


@dataclass(frozen=True)
class Track:
    """An extra row under the timeline's bars: the filtered records, the matches, or a model's scores."""

    name: str
    values: NDArray[Any]
    is_score: bool = False


@dataclass(frozen=True, eq=False)
class Volume(Timeline):
    tracks: tuple[Track, ...] = ()
    whole: Axis | None = None
    """The axis of the whole log, if this one shows only the stretch that matters."""


def outgrows(log: Log, new: range, axis: Axis) -> bool:
    """Whether any of the new records lies past the end of the axis."""
    return any(coordinates(log, columns).max() >= axis.start + axis.span for columns in log.column_batches(new))


def score_track(scores: ModelScores, log: Log, axis: Axis) -> Track:
    """A model's highest score in each column."""
    peaks = np.zeros(axis.width + 2)
    if scores.failed:
        return Track(f"✗ {scores.name}", peaks[1:-1])
    held = scores.ids >= log.ids.start
    columns = axis.columns(coordinates(log, log.columns(scores.ids[held]))).clip(-1, axis.width) + 1
    np.maximum.at(peaks, columns, scores.values[held])
    return Track(scores.name, peaks[1:-1], is_score=True)
