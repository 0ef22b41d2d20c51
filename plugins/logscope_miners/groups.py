"""What the miners share: grouping messages, and writing a group's template."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import groupby

from logscope.api import LogscopeError

WILDCARD = "<*>"
QUADRATIC_MESSAGES = 2_000

Group = list[int]
"""Indices of messages."""


def split_by(group: Iterable[int], key: Callable[[int], Hashable]) -> list[Group]:
    parts: defaultdict[Hashable, Group] = defaultdict(list)
    for index in group:
        parts[key(index)].append(index)
    return list(parts.values())


def joined(tokens: Iterable[str]) -> str:
    """Template text, with each run of wildcards as one."""
    return " ".join(word for token, run in groupby(tokens) for word in ([token] if token == WILDCARD else run))


def texts_of(groups: Iterable[Group], template: Callable[[Group], str]) -> list[str]:
    """Each message's template, from groups that cover them all."""
    texts: dict[int, str] = {}
    for group in groups:
        texts.update(dict.fromkeys(group, template(group)))
    return [texts[index] for index in range(len(texts))]


def refuse_too_many(name: str, messages: Sequence[str]) -> None:
    if len(messages) > QUADRATIC_MESSAGES:
        raise LogscopeError(
            f"The {name} miner takes up to {QUADRATIC_MESSAGES:,} distinct messages, and this log has "
            f"{len(messages):,}. Narrow it with --since and --until, or choose another miner."
        )
