"""Stretches in which a row of counts is far above or below what its past and the other traffic predict."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from logscope_signals.arrays import Floats, Ints

MEMORY = 96
"""The buckets that a stretch is compared with."""
_LEAST_MEMORY = 16
_SCALES = (1, 3, 8, 20)
_EVIDENCE = 14.0  # log-likelihood ratio; chance passes it about once in ten million windows
_FACTOR = 2.5
_LEAST_BURST = 8
_PER_ROW = 6
_ROWS_AT_ONCE = 128  # their scratch arrays stay in the cache

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Shift:
    row: int
    start: int
    stop: int
    seen: int
    expected: float
    evidence: float
    peers: int
    """How many other stretches look much the same."""


def find_shifts(counts: Ints, totals: Ints, follows: Flags, can_drop: Flags, earliest: int) -> Iterator[Shift]:
    """`follows` marks the rows that the rest of the traffic could explain.

    The last bucket may be unfinished, so it shows no drop.
    """
    size = counts.shape[1]
    candidates: dict[tuple[int, bool], list[tuple[float, int, int]]] = {}
    traffic = _running(totals)
    for top in range(0, len(counts), _ROWS_AT_ONCE):
        rows = slice(top, top + _ROWS_AT_ONCE)
        own = _running(counts[rows])
        for scale in _SCALES:
            starts = range(max(earliest, _LEAST_MEMORY, 2 * scale), size - scale + 1, max(1, scale // 3))
            for row, rising, evidence, start in _windows(own, traffic, follows[rows], can_drop[rows], starts, scale):
                candidates.setdefault((top + row, rising), []).append((evidence, start, scale))
    for (row, rising), windows in candidates.items():
        covered, tried = np.zeros(size, bool), 0
        for _, start, scale in sorted(windows, reverse=True):
            if tried < _PER_ROW and not covered[start : start + scale].any():
                tried += 1
                shift = _measure(row, counts[row], (totals - counts[row]) * follows[row], start, start + scale, rising)
                fresh = not covered[shift.start : shift.stop].any()
                covered[min(start, shift.start) : max(start + scale, shift.stop)] = True
                if shift.peers >= 3:  # a periodic job, or just its way
                    break
                if fresh and shift.evidence >= _EVIDENCE and shift.start >= earliest:
                    yield shift


def _running(counts: Ints) -> NDArray[np.int32]:
    """Place `MEMORY + n` holds the sum of the first n buckets. Differences stay right even if the sums wrap."""
    running = np.zeros((*counts.shape[:-1], MEMORY + 1 + counts.shape[-1]), np.int32)
    np.cumsum(counts, axis=-1, dtype=np.int32, out=running[..., MEMORY + 1 :])
    return running


def _windows(
    own: NDArray[np.int32], traffic: NDArray[np.int32], follows: Flags, can_drop: Flags, starts: range, scale: int
) -> Iterator[tuple[int, bool, float, int]]:
    """The row, direction, evidence and start of each window that stands out."""
    if not starts:
        return
    since, start, stop = (slice(starts.start + by, starts.stop + by, starts.step) for by in (0, MEMORY, MEMORY + scale))
    seen, past = own[:, stop] - own[:, start], own[:, start] - own[:, since]
    remembered = np.minimum(np.arange(starts.start, starts.stop, starts.step), MEMORY)
    # Few windows stand out even by the clock alone, and only those are weighed against the traffic.
    rough = np.multiply(past + 1, scale / remembered, dtype=np.float32)
    ratio = np.divide(seen, rough, dtype=np.float32)
    odd = (ratio > 0.99 * _FACTOR) & (seen >= _LEAST_BURST) | (ratio < 1.01 / _FACTOR) & (rough > 0.99 * _EVIDENCE)
    rows, columns = np.divmod(np.flatnonzero(odd), len(starts))
    if not len(rows):
        return
    seen, past, remembered = seen[rows, columns], past[rows, columns], remembered[columns]
    others_now = ((traffic[stop] - traffic[start])[columns] - seen) * follows[rows]
    others_before = ((traffic[start] - traffic[since])[columns] - past) * follows[rows]
    by_time = (past + 1) * (scale / remembered)
    by_traffic = (past + 1) * ((others_now + scale) / (others_before + remembered))
    high, low = np.maximum(by_time, by_traffic), np.minimum(by_time, by_traffic)
    begins = starts.start + columns * starts.step
    bursts = (seen >= _FACTOR * high) & (seen >= _LEAST_BURST) & (own[rows, MEMORY + begins] != 0)
    drops = (seen * _FACTOR <= low) & (low >= _EVIDENCE) & can_drop[rows] & (begins < starts.stop - 1)
    evidence = _evidence(seen.astype(np.float64), np.where(bursts, high, low))
    found = (bursts | drops) & (evidence >= _EVIDENCE)
    yield from zip(*(each[found].tolist() for each in (rows, bursts, evidence, begins)), strict=True)


def _evidence(seen: Floats, expected: Floats) -> Floats:
    return seen * np.log(np.maximum(seen, 1e-9) / expected) - seen + expected


def _summit(gain: Floats) -> int:
    """The highest point before the first deep fall, so that one shift does not reach across a lull to the next."""
    fallen = np.maximum.accumulate(gain) - gain > 3 * _EVIDENCE
    return int(np.argmax(gain[: int(np.argmax(fallen)) if fallen.any() else None]))


def _measure(row: int, counts: Ints, others: Ints, start: int, stop: int, rising: bool) -> Shift:
    """Grows or trims a flagged window to the stretch that fits its rate best, and weighs it against the noise."""
    for _ in range(2):  # the second pass compares with a past that holds none of the shift
        past = slice(max(0, start - MEMORY), start)
        by_time = (counts[past].sum() + 1) / (past.stop - past.start)
        by_traffic = by_time * (others + 1) / (others[past].mean() + 1)
        expected = np.maximum(by_time, by_traffic) if rising else np.minimum(by_time, by_traffic)
        ratio = (counts[start:stop].sum() + 0.5) / expected[start:stop].sum()
        gain = np.concatenate(([0], np.cumsum(counts * np.log(ratio) - (ratio - 1) * expected)))
        middle = start + int(np.argmax(np.diff(gain[start : stop + 1])))
        floor = min(_LEAST_MEMORY // 2, middle)
        start = middle - _summit(-gain[floor : middle + 1][::-1])
        stop = middle + 1 + _summit(gain[middle + 1 : max(middle + 2, len(gain) - (not rising))])
    length, seen, usual = stop - start, int(counts[start:stop].sum()), float(expected[start:stop].sum())

    before = counts[max(0, start - MEMORY) : start]
    step = max(1, min(length, len(before) // 8))
    blocks = before[len(before) % step :].reshape(-1, step).sum(axis=1)
    noise = max(1.0, float(np.mean(np.diff(blocks) ** 2) / 2 / max(blocks.mean(), 1)))
    evidence = float(_evidence(np.array(float(seen)), np.array(usual))) / noise
    if not (seen >= _FACTOR * usual if rising else seen * _FACTOR <= usual):
        evidence = 0.0

    sums = np.convolve(counts[:-1], np.ones(length), "valid")
    alike = sums >= (seen + usual) / 2 if rising else sums <= seen + (usual - seen) / 6
    alike[max(0, start - length) : stop] = False
    peers = int(np.count_nonzero(alike[1:] & ~alike[:-1]) + alike[0])
    if peers:  # runs that nearly touch are one
        peers = 1 + int(np.count_nonzero(np.diff(np.flatnonzero(alike)) > length))
    return Shift(row, start, stop, seen, usual, evidence, peers)
