"""LKE (Fu et al., 2009)."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from logscope_miners.groups import WILDCARD, Group, joined, refuse_too_many, split_by, texts_of

SPLIT_THRESHOLD = 4  # a segment with fewer distinct values than this holds constants
COMPARED_TOKENS = 32  # weights fall off so fast past the mean length that later tokens hardly count
ALIGNED_TOKENS = 100

Tokens = list[str]


class Lke:
    """Links messages by a weighted edit distance, then splits each cluster where it varies little."""

    name = "lke"

    def mine(self, messages: Sequence[str], counts: Sequence[int]) -> list[str]:
        refuse_too_many(self.name, messages)
        if not messages:
            return []
        tokens = [message.split(maxsplit=ALIGNED_TOKENS) for message in messages]
        distances = _distances(tokens)
        threshold = _upper_minimum(distances.ravel(), np.outer(counts, counts).ravel().astype(float))
        groups = [part for cluster in _components(distances < threshold) for part in _split(cluster, tokens)]
        return texts_of(groups, lambda group: _template([tokens[index] for index in group]))


def _distances(tokens: list[Tokens]) -> NDArray[np.float64]:
    """Each message against all later ones at once, a row of the edit table at a time."""
    lengths = np.array([min(len(each), COMPARED_TOKENS) for each in tokens])
    vocabulary: dict[str, int] = {}
    codes = np.full((lengths.max(), len(tokens)), -1)
    for index, each in enumerate(tokens):
        codes[: lengths[index], index] = [vocabulary.setdefault(word, len(vocabulary)) for word in each[: len(codes)]]
    mean_length = sum(map(len, tokens)) // len(tokens)
    weights = 1 / (1 + np.exp(np.arange(len(codes)) - mean_length))
    inserted = np.concatenate([[0], weights.cumsum()])[:, None]
    distances = np.zeros((len(tokens), len(tokens)))
    for index in range(len(tokens) - 1):
        others = codes[:, index + 1 :]
        costs = np.repeat(inserted, others.shape[1], axis=1)
        for position in range(lengths[index]):
            substituted = costs[:-1] + (others != codes[position, index]) * (2 * weights[position])
            costs += weights[position]
            np.minimum(costs[1:], substituted, out=costs[1:])
            costs = np.minimum.accumulate(costs - inserted) + inserted
        distances[index, index + 1 :] = costs[lengths[index + 1 :], np.arange(others.shape[1])]
    return distances + distances.T


def _upper_minimum(values: NDArray[np.float64], pairs: NDArray[np.float64]) -> float:
    """The least value in the upper of two k-means clusters. Each value stands for some pairs of lines."""
    if values.min() == values.max():
        return 0.0
    boundary, before = values[values > 0].min() / 2, -1.0
    while boundary != before:
        means = [np.average(values[side], weights=pairs[side]) for side in (values > boundary, values <= boundary)]
        boundary, before = sum(means) / 2, boundary
    return float(values[values > boundary].min())


def _components(linked: NDArray[np.bool_]) -> Iterator[Group]:
    free = np.ones(len(linked), dtype=bool)
    for start in range(len(linked)):
        if free[start]:
            free[start] = False
            group = [start]
            for member in group:
                reached = np.flatnonzero(linked[member] & free)
                free[reached] = False
                group += reached.tolist()
            yield group


def _split(cluster: Group, tokens: list[Tokens]) -> Iterator[Group]:
    waiting = [cluster]
    while waiting:
        group = waiting.pop()
        _, segments = _align([tokens[index] for index in group])
        choices = [values for values in segments if 2 <= len(set(values)) < SPLIT_THRESHOLD]
        if choices:
            best = min(choices, key=lambda values: (len(set(values)), _entropy(values)))
            waiting += split_by(group, dict(zip(group, best, strict=True)).get)
        else:
            yield group


def _template(lines: list[Tokens]) -> str:
    common, segments = _align(lines)
    slots = [WILDCARD if any(values) else "" for values in segments]
    return joined(word for pair in zip(slots, [*common, ""], strict=True) for word in pair if word)


def _align(lines: list[Tokens]) -> tuple[Tokens, list[tuple[str, ...]]]:
    """The tokens that all lines share in order, and each line's text in the segments around them."""
    common = lines[0]
    for line in lines[1:]:
        common = _common_subsequence(common, line)
    rows = []
    for line in lines:
        row, start = [], 0
        for word in common:
            end = line.index(word, start)
            row.append(" ".join(line[start:end]))
            start = end + 1
        rows.append([*row, " ".join(line[start:])])
    return common, list(zip(*rows, strict=True))


def _common_subsequence(first: Tokens, second: Tokens) -> Tokens:
    best: list[Tokens] = [[]] * (len(second) + 1)
    for word in first:
        above = best[:]
        for position, other in enumerate(second):
            skipped = max(best[position], above[position + 1], key=len)
            best[position + 1] = [*above[position], word] if word == other else skipped
    return best[-1]


def _entropy(values: Sequence[str]) -> float:
    return -sum(count * math.log(count / len(values)) for count in Counter(values).values())
