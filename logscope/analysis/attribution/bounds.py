"""Where the ranking model's word is not final. It learnt from minutes of history, of systems with routine errors."""

import numpy as np

from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.diagnosis.groups import LONG_HISTORY_US
from logscope.analysis.diagnosis.phrases import Says
from logscope.analysis.ranking.parameters import CREDIBLE_SCORE, HIGH_SCORE, LEAST_REPEATS, LONE_SCORE, MEDIUM_SCORE

_DOWN_SCORE = 0.95  # a process that died and stayed down needs no second sign
_HARM_SCORE = 0.65  # a fault, though the system may have coped
_SYMPTOM_SCORE = 0.85  # failed requests are a failure, but an incident that says why should come first
_SEVERAL_SERVICES = 3  # among so many, routine errors are to be expected before any has been seen
_FLOOD_RECORDS = 30  # in one clear burst; the lab has few outages that end, so the model doubts those that do
_TAUGHT_HARMLESS = 0.1  # only a model that was trained on such floods gives one less
_DIGITS = 3  # a tail regroups only when a score changes by this much


def group_score(diagnosis: Diagnosis, index: int) -> float:
    """The cause of a failure may look harmless alone, so it is always credible."""
    seen = diagnosis.evidence[index]
    least = max(
        _DOWN_SCORE * bool(seen.is_down),
        _HARM_SCORE * tells_of_harm(diagnosis, index),
        LONE_SCORE * diagnosis.is_likeliest_cause(index),
    )
    trouble, group, most = float(diagnosis.troubles[index]), diagnosis.groups[index], 1.0
    if seen.failed_request and not (seen.has_trace or group.call):  # every site fails a request now and then
        most = LONE_SCORE if trouble < HIGH_SCORE and group.is_spread(1) else _SYMPTOM_SCORE
    return round(max(min(trouble, most), least), _DIGITS)


def tells_of_harm(diagnosis: Diagnosis, index: int) -> bool:
    """Whether work was lost, even if the system made up for it: to a fatal exception, or with a machine."""
    group, seen = diagnosis.groups[index], diagnosis.evidence[index]
    is_fatal = seen.critical and seen.has_trace
    is_lost = diagnosis.window.says[group.rows[0]] & int(Says.LOST_MEMBER)
    is_planned = max(seen.while_starting, seen.during_a_restart) > MEDIUM_SCORE
    return bool(is_fatal or is_lost) and not (is_planned or diagnosis.is_chronic(index))


def has_long_history(diagnosis: Diagnosis, row: int) -> bool:
    """In its own process's log, since logs that were fetched together may reach back very differently."""
    window = diagnosis.window
    first = window.rows_of_writer[int(window.writer[row])][0]
    return bool(window.ids.start or window.time[row] - window.time[first] >= LONG_HISTORY_US)


def can_dismiss(diagnosis: Diagnosis, index: int) -> bool:
    """Whether the log gives any ground to call a group harmless. If not, its detector's score stands."""
    group, seen, window = diagnosis.groups[index], diagnosis.evidence[index], diagnosis.window
    is_restart = max(seen.while_starting, seen.during_a_restart, seen.ended_with_a_start) > MEDIUM_SCORE
    if is_restart and not seen.last_words:
        return len(window.ids) > len(group.rows)
    is_flood = seen.error and seen.began == 1 and len(group.rows) >= _FLOOD_RECORDS and not seen.refused_request
    is_flood = is_flood and diagnosis.troubles[index] >= _TAUGHT_HARMLESS
    is_news = not group.elsewhere and has_long_history(diagnosis, int(group.rows[0]))
    is_news |= bool(seen.new_to_baseline and seen.error and len(group.rows) >= LEAST_REPEATS)
    is_grave = seen.grave_words or (seen.never_routine and diagnosis.is_chronic(index))
    if is_flood or is_news or (seen.warning and is_grave):
        return False
    if len(window.services) >= _SEVERAL_SERVICES or _is_habitual(diagnosis, index, LEAST_REPEATS):
        return True
    harmless = np.flatnonzero(diagnosis.troubles < CREDIBLE_SCORE).tolist()
    return not seen.critical and any(_is_routine_error(diagnosis, other) for other in harmless if other != index)


def _is_routine_error(diagnosis: Diagnosis, index: int) -> bool:
    seen = diagnosis.evidence[index]
    is_error = seen.error and not (seen.refused_request or seen.failed_request)
    return bool(is_error) and _is_habitual(diagnosis, index, 2)


def _is_habitual(diagnosis: Diagnosis, index: int, least: int) -> bool:
    """A few stack traces are no habit, however they are spread: the bug may be as old as the log."""
    is_traced = diagnosis.evidence[index].has_trace
    return diagnosis.is_chronic(index) if is_traced else diagnosis.groups[index].is_spread(least)
