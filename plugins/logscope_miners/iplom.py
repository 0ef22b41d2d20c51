"""IPLoM (Makanju et al., 2009)."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from logscope_miners.groups import WILDCARD, Group, split_by, texts_of

TOKEN = re.compile(r"[^\s=:,]+")
CLUSTER_GOODNESS = 0.35  # the share of constant positions at which a group is left alone
LOWER_BOUND = 0.25  # distinct tokens a line, up to which a position is taken to hold constants


class Iplom:
    """Partitions by length, then by the steadiest position, then by how two positions pair up."""

    name = "iplom"

    def mine(self, messages: Sequence[str], counts: Sequence[int]) -> list[str]:
        table = _Table(messages, counts)
        groups = []
        for same_length in split_by(range(len(messages)), lambda index: len(table.tokens[index])):
            parts = table.split_by_position(same_length)
            for part in parts:
                groups += table.split_by_relation(part, was_split=len(parts) > 1)
        return texts_of(groups, table.template)


class _Table:
    def __init__(self, messages: Sequence[str], counts: Sequence[int]) -> None:
        self._messages = messages
        self._counts = counts
        self.tokens: list[list[str]] = [TOKEN.findall(message) for message in messages]

    def split_by_position(self, group: Group) -> list[Group]:
        sizes = self._distinct_tokens(group)
        if not sizes:
            return [group]
        position = sizes.index(min(sizes))
        return split_by(group, lambda index: self.tokens[index][position])

    def split_by_relation(self, group: Group, *, was_split: bool) -> list[Group]:
        positions = _two_positions(self._distinct_tokens(group), was_split)
        if len(positions) < 2:
            return [group]
        pairs = {index: [self.tokens[index][position] for position in positions] for index in group}
        partners: list[defaultdict[str, set[str]]] = [defaultdict(set), defaultdict(set)]
        lines: Counter[tuple[int, str]] = Counter()
        for index, pair in pairs.items():
            for side in (0, 1):
                partners[side][pair[side]].add(pair[1 - side])
                lines[side, pair[side]] += self._counts[index]
        # A token is the "one" of a relation if none of its partners has another.
        ones = {
            (side, token)
            for side in (0, 1)
            for token, others in partners[side].items()
            if all(len(partners[1 - side][other]) == 1 for other in others)
        }

        def key(index: int) -> tuple[int, str] | None:
            pair = pairs[index]
            for side, token in enumerate(pair):
                if (side, token) in ones:
                    many_are_constants = len(partners[side][token]) / lines[side, token] <= LOWER_BOUND
                    return (1 - side, pair[1 - side]) if many_are_constants else (side, token)
            fewer = int(len(partners[1]) < len(partners[0]))
            return None if was_split else (fewer, pair[fewer])

        return split_by(group, key)

    def template(self, group: Group) -> str:
        sizes = iter(self._distinct_tokens(group))
        return TOKEN.sub(lambda token: token[0] if next(sizes) == 1 else WILDCARD, self._messages[group[0]])

    def _distinct_tokens(self, group: Group) -> list[int]:
        return [len(set(column)) for column in zip(*(self.tokens[index] for index in group), strict=True)]


def _two_positions(sizes: list[int], was_split: bool) -> list[int]:
    """The positions to relate: those with the commonest count of distinct tokens, or the rarest in an unsplit group."""
    if sizes.count(1) >= CLUSTER_GOODNESS * len(sizes):
        return []
    frequency = Counter(size for size in sizes if size > 1)
    varying = [position for position, size in enumerate(sizes) if size > 1]
    sign = -1 if was_split else 1
    return sorted(varying, key=lambda position: (sign * frequency[sizes[position]], sizes[position]))[:2]
