"""SLCT (Vaarandi, 2003)."""

from collections import Counter
from collections.abc import Sequence

from logscope_miners.groups import WILDCARD

SUPPORT_LINES = 10


class Slct:
    """Keeps the words that are frequent at their position."""

    name = "slct"

    def mine(self, messages: Sequence[str], counts: Sequence[int]) -> list[str]:
        words: Counter[tuple[int, str]] = Counter()
        for message, count in zip(messages, counts, strict=True):
            for pair in enumerate(message.split()):
                words[pair] += count
        candidates = [
            " ".join(pair[1] if words[pair] >= SUPPORT_LINES else WILDCARD for pair in enumerate(message.split()))
            for message in messages
        ]
        lines: Counter[str] = Counter()
        for candidate, count in zip(candidates, counts, strict=True):
            if set(candidate.split()) != {WILDCARD}:
                lines[candidate] += count
        return [
            candidate if lines[candidate] >= SUPPORT_LINES else message
            for candidate, message in zip(candidates, messages, strict=True)
        ]
