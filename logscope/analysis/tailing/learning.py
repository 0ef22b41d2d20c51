"""Decides whether a tail has seen enough of a log to know which errors are routine."""

from logscope.analysis.attribution.diagnoser import WINDOW_RECORDS
from logscope.analysis.ranking.parameters import SECOND_US
from logscope.store.log import Log

_LEAST_US, _LEAST_RECORDS = 60 * SECOND_US, 200  # by then an error of one request in fifty has come a few times
_MOST_US = 600 * SECOND_US  # a log this quiet has little routine to learn


def is_learning(log: Log, now: int) -> bool:
    if log.ids.stop >= WINDOW_RECORDS or not log.has_time:
        return log.ids.stop < _LEAST_RECORDS
    seen_for = now - int(log.columns(log.ids[:1]).time[0]) if len(log) else 0
    return seen_for < (_LEAST_US if log.ids.stop >= _LEAST_RECORDS else _MOST_US)
