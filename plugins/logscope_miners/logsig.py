"""LogSig (Tang et al., 2011)."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from logscope_miners.groups import WILDCARD, joined, refuse_too_many, split_by, texts_of

MAX_SWEEPS = 100
MAX_GROUPS = 200
PAIRED_TOKENS = 20  # pairs grow with the square of a message's length


class LogSig:
    """Moves messages between groups until each group shares as many ordered word pairs as it can."""

    name = "logsig"

    def mine(self, messages: Sequence[str], counts: Sequence[int]) -> list[str]:
        refuse_too_many(self.name, messages)
        tokens = [message.split() for message in messages]
        # The method must be told how many groups to make. Distinct openings and lengths are a fair guess.
        group_count = min(MAX_GROUPS, len({(len(each), *each[:1]) for each in tokens}))
        homes = _settle(tokens, group_count) if tokens else []
        groups = split_by(range(len(tokens)), homes.__getitem__)
        return texts_of(groups, lambda group: _signature([tokens[index] for index in group]))


def _settle(tokens: list[list[str]], group_count: int) -> list[int]:
    codes: dict[tuple[str, str], int] = {}
    pairs = [
        np.array(
            list({codes.setdefault(pair, len(codes)) for pair in combinations(["", *each[:PAIRED_TOKENS]], 2)}), int
        )
        for each in tokens
    ]  # the empty token gives a message of one word a pair
    homes: list[int] = np.random.default_rng(0).integers(group_count, size=len(tokens)).tolist()
    sizes = np.bincount(homes, minlength=group_count)
    tally = np.zeros((len(codes), group_count), dtype=np.int16)
    for own, home in zip(pairs, homes, strict=True):
        tally[own, home] += 1
    for _ in range(MAX_SWEEPS):
        before = homes[:]
        for index, own in enumerate(pairs):
            tally[own, homes[index]] -= 1
            sizes[homes[index]] -= 1
            potential = np.square(tally[own] + 1, dtype=np.float32).sum(axis=0) / np.square(sizes + 1)
            if potential.max() > potential[homes[index]]:
                homes[index] = int(potential.argmax())
            tally[own, homes[index]] += 1
            sizes[homes[index]] += 1
        if homes == before:
            break
    return homes


def _signature(lines: list[list[str]]) -> str:
    holders = Counter(word for line in lines for word in set(line))
    reduced = Counter(joined(word if 2 * holders[word] >= len(lines) else WILDCARD for word in line) for line in lines)
    return reduced.most_common(1)[0][0]
