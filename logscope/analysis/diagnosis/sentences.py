"""Words the evidence against a service. Each sentence says only what the lines show."""

from collections.abc import Sequence

from logscope.analysis.diagnosis.evidence import GroupEvidence
from logscope.analysis.diagnosis.groups import ErrorGroup
from logscope.analysis.diagnosis.lives import Life
from logscope.analysis.diagnosis.requests import RequestChange
from logscope.analysis.diagnosis.window import Window
from logscope.analysis.ranking.parameters import SECOND_US
from logscope.parsing.base.levels import Level
from logscope.parsing.templates.causes import split_cause
from logscope.wording import counted, lasting, quote

_NAMED_CALLERS = 2


def say_death(life: Life) -> str:
    told = sum(death.by_supervisor for death in life.deaths)
    times = max(told, len(life.deaths) - told, *(death.restarts + 1 for death in life.deaths))
    how = "died at start" if any(death.at_start for death in life.deaths) else "died"
    return f"it {how}" + (f", {times:,} times" if times > 1 else "")


def say_blamed(groups: Sequence[tuple[ErrorGroup, int]]) -> str:
    """`groups` are failed calls with their counts, the weightiest first."""
    callers = list(dict.fromkeys(group.service for group, _ in groups))
    more = len(callers) - _NAMED_CALLERS
    named = f"{', '.join(callers[:_NAMED_CALLERS])} and {more:,} more" if more > 0 else " and ".join(callers)
    call = groups[0][0].call
    assert call is not None
    return f"calls from {named} {call.failure.value} ({counted(sum(count for _, count in groups), 'line')})"


def say_errors(group: ErrorGroup, count: int) -> str:
    header, cause = split_cause(group.template)
    noun = "error" if group.level >= Level.ERROR else "warning" if group.level == Level.WARNING else "line"
    return f"it logged {counted(count, noun)}: {quote(cause or header)}"


def say_change(change: RequestChange) -> str:
    what = {
        "added_time": f"lose about {lasting(change.added_seconds)} there",
        "skipped_step": "leave their usual path there",
        "first_error": "log their first error there",
    }[change.kind]
    before = f"{change.earlier_affected:,} of {change.earlier:,} before"
    return f"{len(change.rows):,} of {counted(change.later, 'request')} {what}, against {before}"


def say_course(group: ErrorGroup, seen: GroupEvidence, window: Window) -> str:
    if len(group.rows) == 1:
        return f"{group.service} logged it as the trouble began"
    first, last = window.time[group.rows[[0, -1]]].tolist()
    within = f" in {lasting((last - first) / SECOND_US)}" if window.has_time and not seen.undated else ""
    going = ", and it is still going on" * (seen.still_going == 1 and last - first > SECOND_US)
    return f"{group.service} logged it {len(group.rows):,} times{within}{going}"
