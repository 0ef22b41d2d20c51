"""Decides which errors a tail should hold low for now, since the next lines may well show them to be harmless."""

import math
from collections.abc import Collection

import numpy as np

from logscope.analysis.attribution.bounds import can_dismiss
from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.diagnosis.phrases import Says
from logscope.analysis.ranking.parameters import HIGH_SCORE, LEAST_REPEATS, SECOND_US
from logscope.parsing.base.batch import Flag
from logscope.store.log import Log

_SPEAK_AGAIN_US = 10 * SECOND_US  # a process that has survived an error logs again within this
_GO_ON_STARTING_US = 3 * SECOND_US  # the same for one that is starting
_RESTART_US = 30 * SECOND_US  # an orderly restart is over within this
_OVER_US = 20 * SECOND_US  # less than that, so that it is known before a restart's hold runs out
_FLOOD_RECORDS = 10  # fewer lines within a second or two may be one event


def held_until(log: Log, diagnosis: Diagnosis, indexes: Collection[int], *, learning: bool) -> float:
    """When an incident of these groups may alert, on the log's clock. One of a restart that ended well never may."""
    if not indexes or any(_is_beyond_doubt(log, diagnosis, index) for index in indexes):
        return -math.inf
    evidence, time = diagnosis.evidence, diagnosis.window.time
    began = {index: int(time[diagnosis.groups[index].rows[0]]) for index in indexes}
    first = min(began.values())
    if alarming := [evidence[index] for index in indexes if not _may_be_harmless(diagnosis, index)]:
        if not learning or not all(seen.last_words and seen.while_starting for seen in alarming):
            return -math.inf
        return first + (_SPEAK_AGAIN_US if all(seen.lines_after for seen in alarming) else _GO_ON_STARTING_US)
    if in_restart := [index for index in indexes if evidence[index].during_a_restart]:
        if all(evidence[index].ended_with_a_start for index in in_restart) and not _is_anyone_out(diagnosis):
            return math.inf
        return min(began[index] for index in in_restart) + _RESTART_US
    has_given_up = any(evidence[index].last_words and evidence[index].critical for index in indexes)
    return first + (_GO_ON_STARTING_US if has_given_up else _SPEAK_AGAIN_US) if learning else -math.inf


def has_blown_over(diagnosis: Diagnosis, index: int) -> bool:
    """Whether the group has stopped, and every service is running. One that was held low then needs no late alert."""
    window = diagnosis.window
    return window.end - int(window.time[diagnosis.groups[index].rows[-1]]) > _OVER_US and not _is_anyone_out(diagnosis)


def _is_anyone_out(diagnosis: Diagnosis) -> bool:
    return any(life.is_down or life.stop is not None for life in diagnosis.lives.of.values())


def _may_be_harmless(diagnosis: Diagnosis, index: int) -> bool:
    seen = diagnosis.evidence[index]
    return bool(seen.failed_request or seen.refused_request) or can_dismiss(diagnosis, index)


def _is_beyond_doubt(log: Log, diagnosis: Diagnosis, index: int) -> bool:
    """Whether the group repeats, or is a sure death."""
    window, rows, seen = diagnosis.window, diagnosis.groups[index].rows, diagnosis.evidence[index]
    occasions = len(rows) if seen.failed_request else len(np.unique(window.time[rows] // SECOND_US))
    if len(rows) >= _FLOOD_RECORDS or occasions >= LEAST_REPEATS:
        return True
    life = diagnosis.lives.of[diagnosis.groups[index].service]
    if seen.critical and life.stop is not None and diagnosis.troubles[index] >= HIGH_SCORE:
        return diagnosis.links[index] is None  # it gave up, and was not merely asked to stop
    if not seen.last_words:
        return False
    record = window.ids[rows[-1]]
    # A handled exception goes through the logger, which stamps it. A crash is written by the runtime.
    is_logged = record in log.ids and not log.columns(range(record, record + 1)).flags[0] & Flag.NO_STAMP.value
    return bool(not is_logged or seen.deaths or seen.unclean_exit or window.saying(Says.FATAL)[rows].any())
