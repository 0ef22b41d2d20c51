"""Cuts a case in the ways that logs also come, so that the model does not count on what one recording has."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from logscope.analysis.diagnosis.lives import lives_in
from logscope.analysis.diagnosis.phrases import CallFailure, FailedCall, Says
from logscope.analysis.diagnosis.window import Flags, Ints
from logscope.analysis.ranking.parameters import SECOND_US
from logscope.models.outages.cases import OutageCase
from logscope.parsing.base.levels import Level

_WHOLE_WEIGHT, _SHORT_WEIGHT = 3, 8  # a short case, such as a start, has few variants
_LEAST_ALONE = 30  # ordinary lines, for one service's log to be judged alone
_LEFT_IN_CALM = 0.04  # of the routine kinds: even a tidy program logs a harmless error now and then
_HEALTHY_CUTS = 6
_ALTERED_SHARE = _BUSIER_SHARE = 0.3
_LEAST_ROUTINE_KINDS = 2  # in a log with no other error, a grave one deserves a look
_GRUMBLING_LEVELS = Level.INFO, Level.INFO, Level.WARNING
_SHORT_CASE_US = 60 * SECOND_US


def variants(case: OutageCase, complaints: Sequence[str], rng: random.Random) -> Iterator[tuple[OutageCase, float]]:
    """The case itself and its variants, each with its weight. `complaints` are templates to borrow."""
    is_short = case.window.time.max() - case.window.time.min() < _SHORT_CASE_US
    yield case, _SHORT_WEIGHT if is_short else _WHOLE_WEIGHT
    if case.culprits and case.onset is None:
        return
    cutter = _Cutter(case, rng, is_short=is_short)
    for kept, options in cutter.outage() if case.culprits else cutter.healthy():
        if case.window.is_complaint[kept].any():
            cut = _only(case, kept, **options)
            for alter in (_with_graver_routine, _with_grumbler):
                cut = alter(cut, complaints, rng) if complaints and rng.random() < _ALTERED_SHARE else cut
            yield _busier(cut, rng) if rng.random() < _BUSIER_SHARE else cut, 1


def _busier(case: OutageCase, rng: random.Random) -> OutageCase:
    """On a busy site, a failure may be a small part of the log."""
    is_ordinary = ~case.window.is_complaint & (case.window.says == 0)
    rows = np.repeat(np.arange(len(is_ordinary)), np.where(is_ordinary, rng.randint(3, 12), 1))
    return _of_rows(replace(case, window=replace(case.window, trail=None)), rows)


def _with_graver_routine(case: OutageCase, complaints: Sequence[str], rng: random.Random) -> OutageCase:
    """Some programs word their routine errors gravely, so that only behaviour tells them from a failure."""
    window = case.window
    is_routine = (window.level >= Level.ERROR) & ~window.is_refused & ~window.is_request
    kinds = np.setdiff1d(window.template[is_routine], window.template[case.is_trouble]).tolist()
    if len(kinds) < _LEAST_ROUTINE_KINDS:
        return case
    template = rng.choice(kinds)
    rows = window.template == template
    call = rng.choice(
        (None, FailedCall(CallFailure.BAD_REPLY, (), None, ""), FailedCall(CallFailure.TIMEOUT, (), None, ""))
    )
    window = replace(
        window,
        level=np.where(rows, rng.choice((Level.ERROR, Level.CRITICAL)), window.level),
        has_trace=window.has_trace | rows,
        templates=window.templates | {template: rng.choice(complaints)},
        calls=window.calls | dict.fromkeys(np.flatnonzero(rows).tolist(), call),
    )
    return replace(case, window=window)


def _with_grumbler(case: OutageCase, complaints: Sequence[str], rng: random.Random) -> OutageCase:
    """Some programs complain all day and do their work. One steady, ordinary message is made such a complaint."""
    window = case.window
    is_ordinary = ~window.is_complaint & ~window.undated & (window.says == 0)
    late, early = (is_ordinary & (side * window.time > side * np.median(window.time)) for side in (1, -1))
    steady = np.intersect1d(window.template[early], window.template[late])
    if not len(steady):
        return case
    template = int(rng.choice(steady.tolist()))
    rows = window.template == template
    level = np.where(rows, rng.choice(_GRUMBLING_LEVELS), window.level)
    says = np.where(rows, int(Says.COMPLAINT), window.says)
    templates = window.templates | {template: rng.choice(complaints)}
    return replace(case, window=replace(window, level=level, says=says, templates=templates))


_Cut = tuple[Flags, dict[str, bool]]
_FILE: dict[str, bool] = {}
_TAIL = {"following": True}
_RECOVERED = {"recovered": True}
_BASELINE = {"with_baseline": True}


class _Cutter:
    def __init__(self, case: OutageCase, rng: random.Random, *, is_short: bool) -> None:
        self._case, self._rng, self._time = case, rng, case.window.time
        self._is_short = is_short

    def outage(self) -> Iterator[_Cut]:
        case, window = self._case, self._case.window
        if not case.is_trouble.any() or case.onset is None:
            return
        dated = case.is_trouble & ~window.undated
        sign = int(self._time[dated].min()) if dated.any() else case.onset
        yield self._until(sign, 0, 6), _TAIL
        if self._is_short:
            yield self._time >= self._time.min(), _TAIL
            return
        without_culprit = ~np.isin(np.array(window.services), list(case.culprits))[window.service]
        yield self._until(sign, 6, 15), _TAIL
        yield self._until(sign, 15, 40) & self._since(sign, -150, -10), _TAIL
        yield self._since(sign, -60, -10), _FILE
        yield self._since(sign, 0, 15), _FILE
        yield self._since(sign, 0, 15) & without_culprit & self._calm(), _FILE
        yield without_culprit, _FILE
        yield without_culprit & self._milder(), _FILE
        yield self._milder(), _FILE
        yield self._milder() & self._since(sign, 0, 10) & self._calm(), _FILE
        yield self._since(sign, -90, -10), _BASELINE
        yield self._calm(), _FILE
        yield self._until(sign, 25, 70), _RECOVERED
        yield self._calm() & self._until(sign, 5, 70), _RECOVERED
        yield self._calm() & self._few_signs(), _RECOVERED
        yield self._calm() & self._until(sign, 0, 10), _TAIL
        yield self._calm() & self._until(sign, 0, 10) & self._since(sign, -60, -3), _FILE
        yield self._one_service(), _FILE
        yield self._one_service() & self._calm() & self._since(sign, -180, -5), _FILE
        for options in (_FILE, _TAIL):
            yield self._calm() & self._few_signs() & self._since(sign, -180, -10), options
        for _ in range(2):
            yield self._after_a_complaint(self._time < case.onset - 10 * SECOND_US), _TAIL

    def healthy(self) -> Iterator[_Cut]:
        everything, start = np.ones(len(self._time), np.bool_), int(self._time.min())
        for _ in range(1 if self._is_short else _HEALTHY_CUTS):
            yield self._after_a_complaint(everything), _TAIL
        if not self._is_short:
            yield self._since(start, 30, 180), _FILE
            yield self._until(start, 40, 180), _FILE
            yield self._since(start, 90, 180), _BASELINE
            yield self._calm(), _FILE
            yield self._one_service(), _FILE
            yield self._one_service(), _FILE

    def _until(self, time: int, least: float, most: float) -> Flags:
        return np.asarray(self._time <= time + self._rng.uniform(least, most) * SECOND_US)

    def _since(self, time: int, least: float, most: float) -> Flags:
        return np.asarray(self._time >= time + self._rng.uniform(least, most) * SECOND_US)

    def _after_a_complaint(self, among: Flags) -> Flags:
        """The moments at which a tail is most tempted."""
        window = self._case.window
        times = self._time[among & window.is_complaint & ~window.is_refused].tolist()
        return (
            among & self._until(self._rng.choice(times), 0, self._rng.choice((0.5, 3, 10))) if times else ~among & among
        )

    def _calm(self) -> Flags:
        """As if the programs had next to no routine errors. What they say as they start and stop stays."""
        window = self._case.window
        is_life = lives_in(window).starting | window.saying(Says.STOP | Says.EXIT)
        routine = window.is_complaint & ~self._case.is_trouble & ~is_life
        left = [each for each in np.unique(window.template[routine]).tolist() if self._rng.random() < _LEFT_IN_CALM]
        return ~routine | np.isin(window.template, left)

    def _milder(self) -> Flags:
        """As if the fault had struck only some of the work."""
        share = self._rng.uniform(0.15, 0.5)
        return np.logical_or(~self._case.is_trouble, [self._rng.random() < share for _ in self._time])

    def _few_signs(self) -> Flags:
        """As if the fault had struck only once or twice, and the rest had gone on."""
        case = self._case
        signs = np.flatnonzero(case.states_cause & case.window.is_complaint)[: self._rng.randint(1, 3)]
        kept = ~case.is_trouble
        kept[signs] = True
        return kept

    def _one_service(self) -> Flags:
        window = self._case.window
        ordinary = np.bincount(window.service[~window.is_complaint], minlength=len(window.services))
        busy = np.flatnonzero(ordinary >= _LEAST_ALONE).tolist()
        return np.asarray(window.service == (self._rng.choice(busy) if busy else -1))


def _only(
    case: OutageCase, kept: Flags, *, following: bool = False, with_baseline: bool = False, recovered: bool = False
) -> OutageCase:
    """With a baseline, that is all that was cut off. If it recovered, the first half of its history comes last."""
    window, rows = case.window, np.flatnonzero(kept)
    if with_baseline:
        window = replace(window, in_baseline=np.isin(window.template, window.template[~kept]))
    if recovered and case.onset:
        start, is_early = window.time.min(), window.time < (window.time.min() + case.onset) // 2
        time = window.time + is_early * (window.time[rows].max() - start)
        window = replace(window, time=time, trail=window.trail and replace(window.trail, time=time))
        rows = rows[np.argsort(is_early[rows], kind="stable")]
    return _of_rows(replace(case, window=replace(window, following=following)), rows)


def _of_rows(case: OutageCase, rows: Ints) -> OutageCase:
    place = dict(zip(rows.tolist(), range(len(rows)), strict=True))
    findings = [replace(each, record=place[each.record]) for each in case.findings if each.record in place]
    window, states_cause, is_trouble = case.window.only(rows), case.states_cause[rows], case.is_trouble[rows]
    return replace(case, window=window, findings=findings, states_cause=states_cause, is_trouble=is_trouble)
