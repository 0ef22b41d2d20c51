"""Measures each error group: what it says, its course, and what its process and the rest of the log did meanwhile."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from logscope.analysis.diagnosis.blame import Link
from logscope.analysis.diagnosis.evidence import GroupEvidence, scaled
from logscope.analysis.diagnosis.groups import ErrorGroup
from logscope.analysis.diagnosis.likelihood import excess
from logscope.analysis.diagnosis.lives import Lives
from logscope.analysis.diagnosis.phrases import CallFailure, Says
from logscope.analysis.diagnosis.window import Flags, Floats, Ints, Window, rows_by
from logscope.analysis.ranking.parameters import LEAST_REPEATS, SECOND_US
from logscope.analysis.word_model import alarm, is_never_routine, word_scores
from logscope.parsing.base.failure_words import Alarm
from logscope.parsing.base.levels import Level

_LEAST_PAUSE_US = 10 * SECOND_US  # a shorter pause does not show that an error has stopped
_TOGETHER_US = 10 * SECOND_US  # troubles that begin this close may be one
_AFTERMATH_US = 30 * SECOND_US  # the harm of a single line may take this long to show
_FAREWELL_US, _FAREWELL_RECORDS = 3 * SECOND_US, 40  # what a process may log as it cleans up
_RESTART_US = 20 * SECOND_US
_SURE_GAIN = 60  # of log likelihood


def group_evidence(
    window: Window, lives: Lives, groups: Sequence[ErrorGroup], links: Sequence[Link | None]
) -> list[GroupEvidence]:
    if not groups:
        return []
    surroundings = _surroundings(window, lives, groups)
    ordinary = {number: own[~window.is_complaint[own]] for number, own in window.rows_of_writer.items()}
    readies = np.flatnonzero(window.saying(Says.READY) & (window.level <= Level.INFO))
    last_ready = {number: own[-1] for number, own in rows_by(window.writer[readies], readies).items()}
    calm = np.flatnonzero(~window.is_complaint)
    last_heard = {
        window.services[number]: own[-1] for number, own in rows_by(window.service[calm], window.time[calm]).items()
    }
    logged_by = Counter(template for template, _ in {(group.template, group.service) for group in groups})
    dying = {death.row: life for life in lives.of.values() for death in life.deaths}
    is_death = np.zeros(len(window.ids), np.bool_)
    is_death[list(dying)] = True
    words = word_scores([group.template for group in groups]).tolist()
    evidence = []
    for place, (group, link) in enumerate(zip(groups, links, strict=True)):
        rows, times, failure = group.rows, window.time[group.rows], group.call and group.call.failure
        first, last, writer = int(rows[0]), int(rows[-1]), int(window.writer[group.rows[0]])
        before, until = np.searchsorted(ordinary[writer], (rows.min(), rows.max())).tolist()
        deaths, exit_ = rows[is_death[rows]].tolist(), window.exits.get(last)
        life = lives.of.get(exit_.service) if exit_ else lives.of[group.service]
        stop = life.stop if life else None
        has_stopped = stop is not None and abs(window.time[stop] - times[-1]) <= _TOGETHER_US
        says_stop = bool(window.says[first] & int(Says.STOP)) or bool(exit_ and exit_.is_clean)
        known = None if window.in_baseline is None else bool(window.in_baseline[first])
        pause, going = window.end - int(times[-1]), still_going(times, window.end)
        is_heard = link is not None and any(last_heard.get(name, 0) > times[-1] + SECOND_US for name in link.callees)
        is_replaced = window.writers[writer].is_previous and not lives.of[group.service].is_down
        came_back, after = is_replaced or last_ready.get(writer, -1) > last, len(ordinary[writer]) - until
        is_last = (
            not (window.following or came_back)
            and pause <= _FAREWELL_US
            and len(window.ids) - last <= _FAREWELL_RECORDS
        )
        evidence.append(
            GroupEvidence(
                warning=group.level >= Level.WARNING,
                error=group.level >= Level.ERROR,
                critical=group.level >= Level.CRITICAL,
                has_trace=bool(window.has_trace[rows].any()),
                wrong_words=words[place][0],
                failure_words=words[place][1],
                grave_words=alarm(group.template) == Alarm.GRAVE,
                never_routine=is_never_routine(group.template),
                unreachable=failure in (CallFailure.UNREACHABLE, CallFailure.UNKNOWN_HOST),
                credential=failure is CallFailure.CREDENTIAL,
                timeout=failure is CallFailure.TIMEOUT,
                bad_reply=failure is CallFailure.BAD_REPLY,
                failed_request=bool(window.is_request[first]),
                refused_request=bool(window.is_refused[first]),
                lines=scaled(len(rows) - 1, 100),
                errors=scaled(len(rows) - 1, 100) * (group.level >= Level.ERROR),
                failed_calls=scaled(len(rows) - 1, 100) * (link is not None and group.level >= Level.WARNING),
                seconds=scaled(int(np.count_nonzero(np.diff(times // SECOND_US))), 40),
                began=scaled(group.began, _SURE_GAIN),
                late=scaled(group.late, _SURE_GAIN),
                share_of_lines=(len(rows) - 1) / (len(rows) + abs(until - before) + 1),
                elsewhere=scaled(group.elsewhere / len(rows) * 10, 100),
                still_going=going,
                over_for=scaled(pause / max(times[-1] - times[0], _LEAST_PAUSE_US), 10),
                lines_after=scaled(after, 200),
                in_baseline=known is True,
                new_to_baseline=known is False,
                while_starting=float(lives.starting[rows].mean()),
                came_back=came_back,
                callee_came_back=is_heard * (1 - going),
                never_ready=bool(lives.before_ready[last]) and not came_back,
                ends_the_file=is_last * (1 - scaled(after, 100)),
                last_words=bool(deaths) and not is_replaced,
                deaths=scaled(len(deaths) - 1, 4),
                is_down=bool(deaths) and dying[deaths[-1]].is_down,
                says_stop=says_stop,
                stayed_stopped=scaled(pause / SECOND_US, 45) if has_stopped and says_stop else 0,
                unclean_exit=bool(exit_ and not exit_.is_clean),
                services=scaled(logged_by[group.template] - 1, 5),
                undated=bool(window.undated[first]),
                following=window.following,
                log_lines=scaled(len(window.ids), 500),
                **{name: float(values[place]) for name, values in surroundings.items()},
            )
        )
    return evidence


def still_going(times: Ints, end: int) -> float:
    """It counts as stopped once the pause is long against the time for which it went on."""
    return math.exp(
        -max(0, end - int(times[-1]) - _LEAST_PAUSE_US) / max(_LEAST_PAUSE_US, int(times[-1] - times[0]) / 2)
    )


def _surroundings(window: Window, lives: Lives, groups: Sequence[ErrorGroup]) -> dict[str, Floats]:
    """What the rest of the log did before and during each group."""
    firsts, sizes = np.array([group.rows[0] for group in groups]), np.array([len(group.rows) for group in groups])
    starts, ends = window.time[firsts], window.time[[group.rows[-1] for group in groups]]
    since, until = starts - SECOND_US, np.minimum(np.maximum(ends, starts + _AFTERMATH_US), window.end)

    def counts(flags: Flags) -> tuple[Floats, Floats]:
        times = np.sort(window.time[flags])
        before = np.searchsorted(times, since)
        return np.maximum(np.searchsorted(times, until, side="right") - before, 0) * 1.0, before * 1.0

    is_error = (window.level >= Level.ERROR) & ~window.is_refused
    lines, lines_before = counts(np.ones(len(window.ids), np.bool_))
    ordinary, ordinary_before = counts(~window.is_complaint & ~lives.starting)
    errors, errors_before = counts(is_error)
    others = np.maximum(errors - sizes * is_error[firsts], 0)
    failed, failed_before = counts(window.is_request)
    seconds, seconds_before = (until - since) / SECOND_US, np.maximum(since - window.time.min(), 0) / SECOND_US
    pace, pace_before = (ordinary + 3) / np.maximum(seconds, 1), ordinary_before / np.maximum(seconds_before, 1)

    apart = starts[None, :] - starts[:, None]
    is_other = ~np.eye(len(groups), dtype=np.bool_)
    together = (np.abs(apart) <= _TOGETHER_US) & is_other
    is_kind = (window.level[firsts] >= Level.WARNING) & ~window.is_refused[firsts]
    is_news = is_kind & (sizes >= LEAST_REPEATS) & np.array([group.began > LEAST_REPEATS for group in groups])
    in_service = np.eye(len(window.services))[window.service[firsts]]
    is_slight = is_kind & ~is_news & ~lives.starting[firsts]
    kinds_before = ((apart < -_TOGETHER_US) & is_kind).sum(1)
    down = [death.row for life in lives.of.values() if life.is_down for death in life.deaths]
    deaths = [death.row for life in lives.of.values() for death in life.deaths]
    stops = [*np.flatnonzero(window.saying(Says.STOP)), *(row for row, told in window.exits.items() if told.is_clean)]
    readies = np.flatnonzero(window.saying(Says.READY) & (window.level <= Level.WARNING))

    def is_between(rows: Sequence[int] | Ints, first: Ints, last: Ints) -> Flags:
        times = np.sort(window.time[rows])
        return np.searchsorted(times, last, side="right") > np.searchsorted(times, first)

    none_died = ~is_between(deaths, starts - _AFTERMATH_US, ends + _AFTERMATH_US)
    brief = np.exp(-np.abs(ends - starts) / _RESTART_US) * none_died
    is_young = np.exp(-np.maximum(window.end - starts, 0) / _RESTART_US) if window.following else 0
    is_over = 1 - np.exp(-np.maximum(window.end - ends, 0) / _RESTART_US)
    is_back = is_between(readies, ends - _TOGETHER_US, ends + _AFTERMATH_US)

    def each_scaled(amounts: Floats | Ints, full: float) -> Floats:
        return np.array([scaled(amount, full) for amount in amounts.tolist()])

    return {
        "lines_before": each_scaled(lines_before, 500),
        "calm_before": each_scaled(ordinary_before / (kinds_before + 0.5), 1000),
        "other_kinds": each_scaled((is_slight & ~together & is_other).sum(1), 10),
        "other_errors_rise": each_scaled(excess(others, lines, errors_before, lines_before), _SURE_GAIN),
        "requests_fail": each_scaled(excess(failed, lines, failed_before, lines_before), _SURE_GAIN),
        "traffic_drops": np.clip(1 - pace / np.maximum(pace_before, 1e-9), 0, 1),
        "kinds_with_it": each_scaled((together & is_news).sum(1), 8),
        "services_with_it": each_scaled(((together & is_news) @ in_service > 0).sum(1), 4),
        "down_with_it": is_between(down, starts - _AFTERMATH_US, starts + _AFTERMATH_US) * 1.0,
        "during_a_restart": is_between(stops, starts - _RESTART_US, starts + SECOND_US)
        * brief
        * np.maximum(is_young, is_back * is_over),
        "ended_with_a_start": is_back * brief * is_over,
    }
