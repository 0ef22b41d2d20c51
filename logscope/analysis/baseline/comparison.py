"""What differs between some records and a baseline: templates that are new, gone, more or less frequent, and values."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from logscope.analysis.baseline.profile import Baseline, Usual
from logscope.analysis.baseline.value_ranges import DURATION
from logscope.parsing.base.levels import LEVEL_NAMES
from logscope.store.columns import Ids
from logscope.store.log import Log
from logscope.wording import amount, counted, lasting

Kind = Literal["new", "more", "shifted", "less", "gone"]
KINDS: tuple[Kind, ...] = get_args(Kind)

_FACTOR = 2
_EVIDENCE = 8.0  # log-likelihood ratio


@dataclass(frozen=True)
class Difference:
    kind: Kind
    template: str
    template_id: int | None
    """None for a template that the log does not hold."""
    level: str | None
    before: float
    after: float
    """Counts, or for a shifted value its medians."""
    text: str


@dataclass(frozen=True)
class Comparison:
    records_before: int
    records_after: int
    changes: tuple[Difference, ...]
    """By kind, then the most severe and the largest first."""


def compare(log: Log, ids: Ids, other: Baseline) -> Comparison:
    now, other = Baseline.from_log(log, ids), other.restated(log)
    matches = other.match(log.templates)
    by_template, unpooled = other.recount(log.templates)
    # Several templates may match one that is stored.
    alike: dict[int, list[tuple[int, Usual]]] = {index: [] for index in range(len(other.usual))}
    changes: list[Difference] = []
    for template, usual in zip(now.template_ids, now.usual, strict=True):
        if matches[template] < 0 or log.templates.is_free_text(template):
            changes += _counts(now, other, usual.template, template, by_template[template].tolist(), usual.counts)
            if matches[template] >= 0 and other.usual[matches[template]].template == usual.template:
                changes += _values(template, other.usual[matches[template]], usual)
        else:
            alike[int(matches[template])].append((template, usual))
    for index, found in alike.items():
        before = other.usual[index]
        after = tuple(sum(usual.counts[level] for _, usual in found) for level in range(len(before.counts)))
        main = max(found, key=lambda each: sum(each[1].counts), default=None)
        if unpooled[index].any():
            changes += _counts(now, other, before.template, main[0] if main else None, unpooled[index].tolist(), after)
        if main:
            changes += _values(main[0], before, main[1])
    changes.sort(key=lambda each: (KINDS.index(each.kind), -_rank(each.level), -abs(each.after - each.before)))
    return Comparison(other.records, now.records, tuple(changes))


def _rank(level: str | None) -> int:
    return max(LEVEL_NAMES.index(level), LEVEL_NAMES.index("info"))


def _counts(
    now: Baseline, other: Baseline, text: str, template: int | None, before: Sequence[int], after: Sequence[int]
) -> Iterator[Difference]:
    for level, was, count in zip(LEVEL_NAMES, before, after, strict=False):
        if not was:
            if count:
                yield Difference("new", text, template, level, 0, count, f"{counted(count, 'time')}, never before")
            continue
        # A change must show against both the clock and the rest of the traffic, or it is only a busier or longer log.
        scales = [(now.records - count + 1) / (other.records - was + 1)]
        if now.seconds and other.seconds:
            scales.append(now.seconds / other.seconds)
        scale = max(scales) if count > was * max(scales) else min(scales)
        expected = was * scale
        if not count:
            if expected >= 0.5:
                yield Difference("gone", text, template, level, was, 0, f"{counted(was, 'time')} before, none now")
        elif not expected / _FACTOR < count < was * max(scales) * _FACTOR and _evidence(was, count, scale) >= _EVIDENCE:
            kind: Kind = "more" if count > expected else "less"
            by = "the other records" if scale == scales[0] else "time"
            words = f"{count:,} where {amount(expected)} would be usual ({was:,} before, scaled by {by})"
            yield Difference(kind, text, template, level, was, count, words)


def _evidence(before: int, after: int, scale: float) -> float:
    total = before + after
    return before * math.log(before * (1 + scale) / total) + after * math.log(after * (1 + scale) / (total * scale))


def _values(template: int, before: Usual, after: Usual) -> Iterator[Difference]:
    level = LEVEL_NAMES[max(range(len(LEVEL_NAMES)), key=lambda level: after.counts[level])]
    for name, new in after.values.items():
        old = before.values.get(name)
        if old is None:
            continue
        say = lasting if name == DURATION else amount
        if new.median > max(1.5 * old.median, old.high) or new.median < min(old.median / 1.5, old.low):
            words = f"{name}: median {say(new.median)}, was {say(old.median)}"
            yield Difference("shifted", after.template, template, level, old.median, new.median, words)
        elif name == DURATION and new.high > max(3 * old.high, old.most) and min(old.count, new.count) >= 30:
            words = f"{name}: the slowest tenth take over {say(new.high)}, was {say(old.high)}"
            yield Difference("shifted", after.template, template, level, old.high, new.high, words)
