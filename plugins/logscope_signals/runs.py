"""Runs in which far more values are bad than chance would give."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from logscope_signals.arrays import Floats, Ints

_EVIDENCE = 15.0  # log-likelihood ratio
_HITS_KEPT = 200


class Hit(NamedTuple):
    position: int
    record: int
    time: int
    value: float


@dataclass
class Run:
    position: int
    """Of its first value, counting through the series."""
    chance: float
    usual: float
    earlier: int
    """How many significant runs came before it."""
    last: int = 0
    end: int = 0
    length: int = 0
    hits: int = 0
    significant: bool = False
    early: list[Hit] = field(default_factory=list)
    unsampled: dict[int, list[Hit]] = field(default_factory=dict)
    """By the record taken for its onset: the bad values just before, which the sample had left out."""

    def evidence(self) -> float:
        share = min(self.hits / self.length, 0.999)
        if share < 2 * self.chance:
            return 0.0
        misses = self.length - self.hits
        return self.hits * math.log(share / self.chance) + misses * math.log((1 - share) / (1 - self.chance))

    def onset(self, typical: Callable[[float], bool]) -> list[Hit]:
        """Its early bad values, from where the typical ones start to come thick and fast."""
        hits = [hit for hit in self.early if typical(hit.value)]
        usual_gap = (hits[-1].position - hits[0].position) / max(1, len(hits) - 1)
        gaps = (after.position - before.position for before, after in pairwise(hits))
        return hits[next((index for index, gap in enumerate(gaps) if gap <= 2 * usual_gap), 0) :]


class Runs:
    def __init__(self, max_gap: int) -> None:
        self._max_gap = max_gap
        self._current: Run | None = None
        self._significant = 0
        self.after_hit = np.zeros(0, bool)
        """For each value of the latest call: whether it is bad and so was the one before."""

    @property
    def current_length(self) -> int:
        return self._current.length if self._current else 0

    def ongoing(self, position: int) -> bool:
        return bool(self._current and self._current.significant and self._reaches(self._current, position))

    def _reaches(self, run: Run, position: int) -> bool:
        return position - run.position - run.length <= self._max_gap * (2 if run.significant else 1)

    def add(
        self, position: int, bad: NDArray[np.bool_], ids: Ints, at: Ints, values: Floats, chance: float, usual: float
    ) -> Iterator[Run]:
        """Yields each significant run that these values start or extend."""
        self.after_hit = np.zeros(len(bad), bool)
        changed: dict[int, Run] = {}
        for index in np.flatnonzero(bad).tolist():
            run = self._current
            if run is None or not self._reaches(run, position + index):
                run = Run(position + index, chance, usual, self._significant)
                self._current = run
            else:
                self.after_hit[index] = run.position + run.length == position + index
            run.last, run.end = int(ids[index]), int(at[index])
            run.length, run.hits = position + index - run.position + 1, run.hits + 1
            if len(run.early) < _HITS_KEPT:
                run.early.append(Hit(position + index, run.last, run.end, float(values[index])))
            if not run.significant and run.hits > 3 and run.evidence() >= _EVIDENCE:
                run.significant = True
                self._significant += 1
            if run.significant:
                changed[run.position] = run
        yield from changed.values()
