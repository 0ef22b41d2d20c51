"""Finds the errors that are routine, counts them, and quotes the commonest."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from logscope.analysis.account import Routine
from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.diagnosis.groups import ErrorGroup
from logscope.analysis.ranking.parameters import NEAR_US, SECOND_US
from logscope.analysis.telling.quotes import Quotes, repeated
from logscope.parsing.base.http import is_request
from logscope.parsing.base.levels import Level

CLOCK_SKEW_US = 2 * SECOND_US  # some logs stamp whole seconds
_ROUTINE_TROUBLE = 0.3  # a group with less is routine or start-up noise
_LEAST_SHARE_OUTSIDE = 0.2  # a group with less of its records outside a failure may belong to it
_MAX_EXAMPLES = 3


def routine_groups(diagnosis: Diagnosis, failures: Iterable[tuple[int, int]]) -> list[ErrorGroup]:
    """`failures` are spans of time. What follows close on one may be its effect, however mild it looks."""
    time = diagnosis.window.time
    is_outside = np.ones(len(time), np.bool_)
    for start, end in failures:
        is_outside &= (time < start - CLOCK_SKEW_US) | (time > end + NEAR_US)
    return [
        group
        for group, trouble in zip(diagnosis.groups, diagnosis.troubles, strict=True)
        if trouble < _ROUTINE_TROUBLE
        and (len(group.rows) > 1 or diagnosis.lives.starting[group.rows[0]])
        and is_outside[group.rows].mean() >= _LEAST_SHARE_OUTSIDE
    ]


def examples_of(groups: Sequence[ErrorGroup], diagnosis: Diagnosis) -> dict[int, ErrorGroup]:
    """By first record. An error is what a reader would stop at, so it is a better example than a warning or a 404."""
    window = diagnosis.window

    def dullness(group: ErrorGroup) -> tuple[bool, bool, int]:
        return is_request(group.template), window.level[group.rows[0]] < Level.ERROR, -len(group.rows)

    distinct = {group.template: group for group in sorted(groups, key=dullness, reverse=True)}
    return {window.ids[group.rows[0]]: group for group in sorted(distinct.values(), key=dullness)[:_MAX_EXAMPLES]}


def routine_of(groups: Sequence[ErrorGroup], diagnosis: Diagnosis, quotes: Quotes, log_records: int) -> Routine | None:
    if not groups:
        return None
    window, chosen = diagnosis.window, examples_of(groups, diagnosis)
    said, examples = quotes.of(chosen), []
    for record in filter(said.__contains__, chosen):
        rows = chosen[record].rows
        example = repeated(said[record], len(rows))
        if diagnosis.lives.starting[rows].all():
            example = replace(example, note=f"{example.note} at start-up".lstrip())
        examples.append(example)
    among = len(window.ids) if len(window.ids) < log_records else None
    return Routine(len(groups), sum(len(group.rows) for group in groups), tuple(examples), among)
