"""What the errors of an incident say: against the service that logs them, and against those that it calls."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from logscope.analysis.attribution.charges import ChargesByService
from logscope.analysis.diagnosis.blame import Link
from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.diagnosis.evidence import GroupEvidence
from logscope.analysis.diagnosis.groups import ErrorGroup
from logscope.analysis.diagnosis.names import IP_ADDRESS
from logscope.analysis.diagnosis.phrases import server_kind
from logscope.analysis.diagnosis.sentences import say_blamed, say_errors
from logscope.analysis.ranking.parameters import CREDIBLE_SCORE, HIGH_SCORE

_MAX_HOPS = 4
_PASSED_ON = 0.8  # the rest stays, since a caller's errors may also be its own doing
_STORE = re.compile(r"(?:db|database|cache)$")
_STEM_LETTERS = 5  # enough to find `invoicer` in "invoice", and `receipts` in "receipt"


class Active(NamedTuple):
    """An error group that has lines in the incident."""

    group: ErrorGroup
    link: Link | None
    seen: GroupEvidence
    trouble: float
    """Lowered if it stops before the incident does, as the errors of a slow start do."""
    lines: int


def add_own_errors(charges: ChargesByService, active: Sequence[Active], diagnosis: Diagnosis) -> None:
    lines = sum(each.lines * each.trouble for each in active if not each.seen.failed_request) + 1
    for group, link, seen, trouble, count in active:
        own, told = charges[group.service], diagnosis.window.exits.get(int(group.rows[0]))
        said = partial(say_errors, group, count)  # quoting is slow, and few of these are kept
        if told:  # a supervisor only brings the news
            own.add("is_supervisor", 1)
        elif link and link.wrong_address:
            own.add("wrong_address", trouble, link.wrong_address)
            own.add("own_errors", trouble)
        elif link:
            own.add("failed_calls", trouble, f"its calls to {' or '.join(link.callees[:2])} fail")
            own.add("calls_unknown", trouble * bool(IP_ADDRESS.fullmatch(link.callees[0])))
            own.add("died_on_a_call", seen.last_words)
        elif seen.credential:
            own.add("turns_away" if diagnosis.lives.of[group.service].server else "wrong_credential", trouble, said)
        elif group.call and not (seen.last_words or diagnosis.lives.of[group.service].server):
            own.add("calls_unknown", trouble, said)
        elif seen.failed_request and not seen.has_trace:
            own.add("failed_requests", trouble, said)
        else:
            own.add("own_errors", trouble, said)
            own.add("own_failure_words", trouble * seen.failure_words)
            own.add("own_trace", trouble * seen.has_trace)
            own.add("share_of_errors", min(own.values["share_of_errors"] + count * trouble / lines, 1))
    for own in charges.values():  # it is a sign of a victim only where the service says no more than that
        own.values["failed_requests"] = max(0, own.values["failed_requests"] - own.values["own_errors"])
    clear = [each for each in active if each.trouble >= CREDIBLE_SCORE and not each.seen.undated]
    if first := min(clear, key=lambda each: diagnosis.window.time[each.group.rows[0]], default=None):
        charges[first.group.service].add("first_in_trouble", first.trouble)


def add_blame(charges: ChargesByService, active: Sequence[Active], diagnosis: Diagnosis) -> None:
    calls: defaultdict[str, dict[str, float]] = defaultdict(dict)  # by caller, then by callee
    blaming: defaultdict[str, list[tuple[float, ErrorGroup, int]]] = defaultdict(list)
    lines = sum(each.lines * each.trouble for each in active if each.link) + 1
    for group, link, seen, trouble, count in active:
        if link is None:
            continue
        for callee in link.callees:
            share = trouble / len(link.callees)
            if link.wrong_address:
                charges[callee].add("answers_badly", share, say_blamed([(group, count)]))
                continue
            calls[group.service][callee] = max(share, calls[group.service].get(callee, 0))
            blaming[callee].append((share, group, count))
            charges[callee].add("unreachable" if seen.unreachable else "answers_badly", share)
            charges[callee].add("most_blamed", charges[callee].values["most_blamed"] + share * count / lines)
    for caller, own in charges.items():
        if own.values["calls_unknown"]:
            _add_gone(charges, caller, own.values["calls_unknown"])
    for callee, blame in _passed_on(calls, charges).items():
        ranked = sorted(blaming[callee], key=lambda each: -each[0])
        told = [(group, count) for share, group, count in ranked if share >= ranked[0][0] / 3]
        absent = "" if callee in diagnosis.window.services else ", and it has no log here"
        charges[callee].add("blamed", blame, say_blamed(told) + absent)


def add_mentions(charges: ChargesByService, active: Sequence[Active], diagnosis: Diagnosis) -> None:
    """An error may point to a service without a failed call: by its client library, or by a word of its name."""
    lives = diagnosis.lives.of
    # A store is named for its data, which errors mention whatever is wrong.
    stems = {name: _stems(name) for name, life in lives.items() if not (life.server or _STORE.search(name))}
    owners = Counter(stem for own in stems.values() for stem in own)
    callers = {each.group.service for each in active if each.link and each.trouble >= HIGH_SCORE}
    errors = (each for each in active if each.group.rows[0] not in diagnosis.window.exits)
    for group, link, _, trouble, _ in (each for each in errors if each.trouble >= CREDIBLE_SCORE):
        text = group.template.lower()
        words, library = {stem for stem in _stems(text) if owners[stem] == 1}, server_kind(text)
        for name in (name for name in lives if name != group.service):
            own = charges[name]
            is_another = link and name not in link.callees and not IP_ADDRESS.fullmatch(link.callees[0])
            if library and library == lives[name].server != lives[group.service].server and not is_another:
                own.add("library_named", trouble, f"errors in {group.service} come from its client library")
            is_told = link or group.service in callers or own.values["blamed"] or own.values["answers_badly"]
            if not is_told and words & stems.get(name, set()):
                own.add("named_in_errors", trouble, f"errors in {group.service} mention its name or work")


def _stems(text: str) -> set[str]:
    return {word[:_STEM_LETTERS] for word in re.findall("[a-z]{4,}", text)}


def _add_gone(charges: ChargesByService, caller: str, trouble: float) -> None:
    """No line says whose address it is, so it may be that of any service that has gone."""
    for name, own in charges.items():
        gone = max(own.values[kind] for kind in ("died", "stopped", "busiest_silent"))
        if name != caller:
            own.add("gone_as_calls_fail", trouble * gone, f"calls from {caller} fail as it goes")


def _passed_on(calls: dict[str, dict[str, float]], charges: ChargesByService) -> dict[str, float]:
    """Blame moves down failed calls, as far as they are in as much trouble as the calls that brought it."""
    direct: defaultdict[str, list[float]] = defaultdict(list)
    for own in calls.values():
        for callee, weight in own.items():
            direct[callee].append(weight)
    held: defaultdict[str, list[float]] = defaultdict(list)
    for name, weights in direct.items():
        blame, visited = _any_of(weights), {name}
        while len(visited) <= _MAX_HOPS and charges[name].values["died"] < 1:
            onward = {callee: weight for callee, weight in calls.get(name, {}).items() if callee not in visited}
            if not onward or not blame:
                break
            callee = max(onward, key=lambda each: onward[each])
            passed = min(blame, onward[callee]) * _PASSED_ON
            held[name].append(blame - passed)
            name, blame = callee, passed
            visited.add(name)
        held[name].append(blame)
    return {name: _any_of(weights) for name, weights in held.items()}


def _any_of(weights: Sequence[float]) -> float:
    return float(1 - np.prod([1 - each for each in weights]))
