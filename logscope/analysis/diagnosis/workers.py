"""Tells the workers of a batch job, which do their part and end, from services, which are meant to stay up."""

from dataclasses import replace

import numpy as np

from logscope.analysis.diagnosis.phrases import Says
from logscope.analysis.diagnosis.window import Window, rows_by
from logscope.analysis.ranking.parameters import LEAST_REPEATS, SECOND_US
from logscope.parsing.base.levels import Level

_FAREWELL_RECORDS = 5
_AT_ONCE_US = 3 * SECOND_US  # services that stop within this were shut down together
_LEAST_SHARE = 0.2  # of the services; a scheduler kills many of its workers, and those log no stop


def with_workers_known(window: Window) -> Window:
    """Where several services end on the same line, one after another, an orderly stop is only the end of some work."""
    is_stop = window.saying(Says.STOP) & (window.level <= Level.INFO)
    is_ending = is_stop | window.saying(Says.DONE)
    if np.count_nonzero(is_ending) < LEAST_REPEATS:
        return window
    endings = np.concatenate([rows[-_FAREWELL_RECORDS:] for rows in rows_by(window.service).values()])
    endings = endings[is_ending[endings]]
    least = max(LEAST_REPEATS, _LEAST_SHARE * len(window.services))
    for rows in rows_by(window.template[endings], endings).values():
        is_once_each = np.count_nonzero(window.template == window.template[rows[0]]) <= 2 * len(rows)
        if is_once_each and len(np.unique(window.service[rows])) >= least and np.ptp(window.time[rows]) > _AT_ONCE_US:
            return replace(window, says=window.says & ~(is_stop * int(Says.STOP)), is_job=True)
    return window
