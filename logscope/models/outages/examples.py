"""The evidence of each case, with the right answers, for each network of the ranking model."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from logscope.analysis.attribution.causes import candidates_of
from logscope.analysis.attribution.suspects import charges_during
from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.diagnosis.ranker import Ranker
from logscope.analysis.diagnosis.window import Flags
from logscope.analysis.ranking.parameters import CREDIBLE_SCORE
from logscope.models.outages.cases import OutageCase
from logscope.models.outages.variants import variants
from logscope.parsing.base.failure_words import is_never_routine


@dataclass(frozen=True)
class RankingExample:
    """The error groups or the services of one log."""

    evidence: NDArray[np.float32]
    is_right: Flags
    weight: float


class RankingExamples:
    def __init__(self, cases: Sequence[OutageCase], ranker: Ranker, seed: int) -> None:
        rng = random.Random(seed)
        said = {case.window.templates[each] for case in cases for each in case.window.template[case.is_trouble]}
        complaints = sorted(text for text in said if not is_never_routine(text))
        cuts = (each for case in cases for each in variants(case, complaints, rng))
        self.logs = [(case, Diagnosis.of(case.window, ranker), weight) for case, weight in cuts]

    def of(self, network: str, ranker: Ranker) -> Iterator[RankingExample]:
        """Each network reads what those before it gave, so `ranker` must have those: trouble, suspect, then cause."""
        make = {"trouble": _trouble, "cause": _cause, "suspect": _suspect}[network]
        for case, diagnosis, weight in self.logs:
            evidence, is_right = make(case, replace(diagnosis, ranker=ranker))
            # The other two choose among several, so they learn nothing where all or none is right.
            if is_right and (network == "trouble" or 0 < sum(is_right) < len(is_right)):
                yield RankingExample(np.array(evidence, np.float32), np.array(is_right), weight)


_Answers = tuple[Sequence[Sequence[float]], list[bool]]


def _trouble(case: OutageCase, diagnosis: Diagnosis) -> _Answers:
    if case.culprits and case.onset is None:
        return [], []
    return diagnosis.evidence, [bool(case.is_trouble[group.rows].mean() > 0.5) for group in diagnosis.groups]


def _cause(case: OutageCase, diagnosis: Diagnosis) -> _Answers:
    for indexes, evidence in candidates_of(diagnosis) if case.states_cause.any() else ():
        return evidence, [bool(case.states_cause[diagnosis.groups[index].rows[0]]) for index in indexes]
    return [], []


def _suspect(case: OutageCase, diagnosis: Diagnosis) -> _Answers:
    window = case.window
    if not case.culprits:
        return [], []
    start, end = int(window.time.min()), window.end
    if case.onset is not None:
        found = (group for group, p in zip(diagnosis.groups, diagnosis.troubles, strict=True) if p >= CREDIBLE_SCORE)
        signs = window.time[[row for each in found if case.is_trouble[each.rows[0]] for row in each.rows[[0, -1]]]]
        start, end = (int(signs.min()), int(signs.max())) if len(signs) else (max(case.onset, start), end)
    findings = [each for each in case.findings if window.time[each.record] >= min(start, case.onset or start)]
    charges = charges_during(diagnosis, (start, end), findings)
    return [each.evidence for each in charges.values()], [name in case.culprits for name in charges]
