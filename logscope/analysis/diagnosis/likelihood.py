"""Tells "it began" from "it was always so" by likelihood, so that a short log needs no fixed warm-up."""

import numpy as np

from logscope.analysis.diagnosis.window import Flags, Floats

_EDGES = 24  # the stretches that are tried begin and end at this many of the widest gaps
_BY_CHANCE = 2.0  # of log likelihood: some stretch gains about this much in an even spread
_HALF_SURE = 6.0


def densest_stretch(places: Floats, resolution: float) -> tuple[float, slice]:
    """The log likelihood ratio of "more frequent in one stretch" to "spread evenly", for sorted places from 0 to 1."""
    count = len(places)
    gaps = np.sort(np.argsort(np.diff(places), kind="stable")[-_EDGES:])
    first, last = np.append(0, gaps + 1)[:, None], np.append(gaps, count - 1)[None, :]
    inside = np.maximum(last - first + 1, 1)
    # A stretch that is cut at two occurrences looks denser than it is, by about one gap.
    width = (np.abs(places[last] - places[first]) + resolution) * (inside + 1) / np.maximum(inside - 1, 1)
    width = np.minimum(width, 1)
    gain = _log_likelihood(inside, count) - inside * np.log(width) - (count - inside) * np.log(1 - width + 1e-9)
    gain = np.where((inside > 1) & (inside > count * width), gain, 0)
    row, column = np.unravel_index(gain.argmax(), gain.shape)
    return float(gain[row, column]), slice(int(first[row, 0]), int(last[0, column]) + 1)


def excess(seen: Floats, size: Floats, seen_before: Floats, size_before: Floats) -> Floats:
    """The log likelihood ratio of "more frequent than before" to "as frequent", or 0 where it is no more frequent."""
    rate = (seen + seen_before + 1e-9) / (size + size_before + 1e-9)
    gain = sum(
        count * np.log(np.maximum(count, 1e-9) / (rate * np.maximum(among, 1e-3)))
        for count, among in ((seen, size), (seen_before, size_before))
    )
    return np.where(seen * size_before > seen_before * size, gain, 0)


def certainty(gain: float) -> float:
    """From 0 to 1, for a log likelihood ratio. It never quite stops rising, so the clearer of two changes wins."""
    return max(0.0, gain - _BY_CHANCE) / (gain + _HALF_SURE)


def rise(flags: Flags) -> tuple[float, int]:
    """The log likelihood ratio of "became more frequent" to "stayed the same", and the first index after the change."""
    total, count = int(flags.sum()), len(flags)
    if not 0 < total < count:
        return 0.0, 0
    sizes, before = np.arange(1, count), np.cumsum(flags)[:-1]
    gain = _log_likelihood(before, sizes) + _log_likelihood(total - before, count - sizes)
    gain = np.where(before * count < total * sizes, gain - _log_likelihood(np.array(total), count), 0)
    return float(gain.max()), int(gain.argmax()) + 1


def _log_likelihood(hits: np.ndarray, trials: np.ndarray | int) -> Floats:
    misses = trials - hits
    return np.asarray(hits * np.log(np.maximum(hits, 1) / trials) + misses * np.log(np.maximum(misses, 1) / trials))


def softmax(logits: Floats) -> Floats:
    """Probabilities that add up to 1."""
    odds = np.exp(logits - logits.max(initial=-np.inf))
    return np.asarray(odds / max(odds.sum(), 1))
