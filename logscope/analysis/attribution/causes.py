"""Finds which of a failure's error groups says what is wrong, and which only report its effects."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from logscope.analysis.attribution.suspects import charges_during
from logscope.analysis.diagnosis.diagnosis import Cause, Diagnosis
from logscope.analysis.diagnosis.evidence import CauseEvidence, scaled
from logscope.analysis.diagnosis.likelihood import softmax
from logscope.analysis.diagnosis.phrases import Says
from logscope.analysis.diagnosis.window import Floats, Ints
from logscope.analysis.ranking.lead import is_clearest
from logscope.analysis.ranking.parameters import CAUSE_WITHIN_US, CREDIBLE_SCORE, MEDIUM_SCORE, NEAR_US, SECOND_US
from logscope.parsing.templates.causes import split_cause

_MAX_FAILURES = 6  # in one window, the clearest
# A line that says why may look harmless alone, above all an orderly stop. But a routine one looks more so.
_LEAST_TROUBLE, _LEAST_ERROR_TROUBLE = 0.02, 0.15
_WORD = re.compile(r"(?<![\w</])[a-z]{2,}\b")
_PHRASE_WORDS = 3  # so many words in a row are seldom shared by chance


class Candidates(NamedTuple):
    """The groups that begin about when one failure does."""

    indexes: Ints
    evidence: list[tuple[float, ...]]


def find_causes(diagnosis: Diagnosis) -> dict[int, Cause]:
    """By the index of the group."""
    causes: dict[int, Cause] = {}
    for indexes, evidence in candidates_of(diagnosis):
        logits = diagnosis.ranker.logits("cause", evidence)
        for index, probability in zip(indexes.tolist(), softmax(logits).tolist(), strict=True):
            causes.setdefault(index, Cause(probability, is_likeliest=index == indexes[logits.argmax()]))
    return causes


def candidates_of(diagnosis: Diagnosis) -> Iterator[Candidates]:
    window, troubles = diagnosis.window, diagnosis.troubles * ~diagnosis.is_reminder
    starts, ends = (window.time[[group.rows[end] for group in diagnosis.groups]] for end in (0, -1))
    failures: list[list[int]] = []
    for index in sorted(np.flatnonzero(troubles >= CREDIBLE_SCORE).tolist(), key=lambda index: starts[index]):
        if not failures or starts[index] > ends[failures[-1]].max() + NEAR_US:
            failures.append([])
        failures[-1].append(index)
    for members in sorted(failures, key=lambda each: -troubles[each].max())[:_MAX_FAILURES]:
        if clear := [index for index in members if troubles[index] >= MEDIUM_SCORE]:
            dated = [index for index in clear if not diagnosis.evidence[index].undated]
            clearest = [
                index for index in dated or clear if is_clearest(troubles[index], troubles[dated or clear].max())
            ]
            onset, end = int(starts[clearest].min()), int(ends[members].max())
            is_near = (starts >= onset - NEAR_US) & (starts <= onset + CAUSE_WITHIN_US)
            near = np.union1d(np.flatnonzero(is_near), np.setdiff1d(clear, dated)).astype(np.int64).tolist()
            indexes = np.array(_may_say_why(diagnosis, near))
            yield Candidates(
                indexes, list(_evidence(diagnosis, indexes, (starts[indexes] - onset) / SECOND_US, (onset, end)))
            )


def _may_say_why(diagnosis: Diagnosis, near: list[int]) -> list[int]:
    """Leaves out routine lines. Once a process has said why it died, also its supervisor's news and its remarks."""
    groups, evidence = diagnosis.groups, diagnosis.evidence
    # The last words of a service that stayed down count, however calm they sound.
    troubles = np.maximum(
        diagnosis.troubles, [seen.is_down and seen.last_words and not seen.error for seen in evidence]
    )
    told = {index: diagnosis.window.exits.get(int(groups[index].rows[0])) for index in near}
    explained = {
        groups[index].service
        for index in near
        if troubles[index] >= _LEAST_ERROR_TROUBLE and evidence[index].last_words and not told[index]
    }
    return [
        index
        for index, exit_ in told.items()
        if (_begins_a_stop(diagnosis, index) if evidence[index].says_stop else troubles[index] >= _LEAST_ERROR_TROUBLE)
        and not (exit_ and exit_.service in explained)
        and not (groups[index].service in explained and _is_remark_of_a_start(diagnosis, index))
    ]


def _begins_a_stop(diagnosis: Diagnosis, index: int) -> bool:
    """A service that stayed stopped says so in many lines, of which the first says why."""
    group, seen = diagnosis.groups[index], diagnosis.evidence[index]
    stop = diagnosis.lives.of[group.service].stop
    if stop is None or seen.error or group.rows[0] in diagnosis.window.exits:
        return bool(diagnosis.troubles[index] >= _LEAST_TROUBLE)
    return stop in group.rows


def _is_remark_of_a_start(diagnosis: Diagnosis, index: int) -> bool:
    seen, window, row = diagnosis.evidence[index], diagnosis.window, diagnosis.groups[index].rows[0]
    own = window.rows_of_writer[int(window.writer[row])]
    starts = window.time[own[window.saying(Says.START | Says.READY)[own]]]
    is_at_start = diagnosis.lives.before_ready[row] or (np.abs(starts - window.time[row]) <= SECOND_US).any()
    return bool(is_at_start) and not (seen.error or seen.last_words or window.says[row] & int(Says.FATAL))


def _evidence(
    diagnosis: Diagnosis, indexes: Ints, delays: Floats, span: tuple[int, int]
) -> Iterator[tuple[float, ...]]:
    window, troubles = diagnosis.window, diagnosis.troubles[indexes]
    groups, links = [diagnosis.groups[index] for index in indexes], [diagnosis.links[index] for index in indexes]
    charges = charges_during(diagnosis, span, ())
    suspicions = softmax(diagnosis.ranker.logits("suspect", [each.evidence for each in charges.values()]))
    suspicion = dict(zip(charges, suspicions.tolist(), strict=True))
    firsts, levels = np.array([group.rows[0] for group in groups]), np.array([group.level for group in groups])
    service = np.array([group.service for group in groups])
    is_own = np.array([link is None for link in links]) & ~window.is_request[firsts]
    deaths = {death.row for life in diagnosis.lives.of.values() for death in life.deaths}
    words = [_WORD.findall(group.template.lower()) for group in groups]
    phrases = [set(zip(*(each[skip:] for skip in range(_PHRASE_WORDS)), strict=False)) for each in words]
    for place, (group, link) in enumerate(zip(groups, links, strict=True)):
        told, same = window.exits.get(int(firsts[place])), service == group.service
        subject = told.service if told else group.service
        life, callees = diagnosis.lives.of.get(subject), link.callees if link else (subject,) if told else ()
        others = np.flatnonzero(~same & (troubles >= MEDIUM_SCORE)).tolist()
        is_death = int(firsts[place]) in deaths
        tells_of_the_stop = bool(life and life.stop is not None and diagnosis.evidence[indexes[place]].says_stop)
        yield diagnosis.evidence[indexes[place]] + CauseEvidence(
            trouble=scaled(troubles[place] / _LEAST_TROUBLE - 1, 1 / _LEAST_TROUBLE),
            delay=scaled(delays[place], 60),
            too_early=scaled(-delays[place], 30),
            follows_in_service=scaled(troubles[same & (firsts < firsts[place])].sum(), 6),
            milder_in_service=scaled((troubles * (levels - group.level))[same].max(), 2),
            is_death=is_death,
            by_supervisor=told is not None,
            tells_of_the_stop=tells_of_the_stop,
            names_a_cause=bool(split_cause(group.template)[1]),
            bare_request=bool(window.is_request[firsts[place]]) and not (group.call or split_cause(group.template)[1]),
            bare_status=bool(group.call and group.call.is_bare_status),
            service_is_blamed=charges[subject].values["blamed"] if subject in suspicion else 0,
            words=scaled(len(words[place]), 12),
            blames_another=link is not None,
            callee_has_trouble=float(troubles[np.isin(service, callees) & is_own].max(initial=0)),
            of_the_suspect=suspicion.get(subject, 0),
            suspects_last_words=suspicion.get(subject, 0) * (is_death or tells_of_the_stop),
            blames_the_suspect=max((suspicion.get(name, 0) for name in callees), default=0),
            of_a_server=bool(life and life.server),
            echoed=any(not phrases[place].isdisjoint(phrases[other]) for other in others),
        )
