"""Gives each incident its account. In a tail, it tells again only what has changed."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from logscope.analysis.account import Account, Routine
from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.findings import Incident
from logscope.analysis.ranking.parameters import NEAR_US
from logscope.analysis.telling.access import AccessLogs
from logscope.analysis.telling.author import Author
from logscope.analysis.telling.cast import Cast
from logscope.analysis.telling.impact import Harm, harm_of
from logscope.analysis.telling.quotes import Quotes
from logscope.analysis.telling.routine import routine_groups, routine_of
from logscope.store.log import Log

_MAX_KEPT = 100  # accounts


@dataclass(frozen=True)
class _Told:
    incident: Incident
    span: tuple[int, int]
    window: range | None
    harm: Harm
    account: Account


class Teller:
    def __init__(self, log: Log, signals: Collection[str]) -> None:
        """`signals` names the built-in statistical detectors. What any other says is passed on in its own words."""
        self._log, self._quotes, self._access = log, Quotes(log), AccessLogs(log)
        self._author = Author(log, self._quotes, signals)
        self._told: dict[int, _Told] = {}
        self._routine: tuple[Diagnosis | None, Routine | None] = None, None

    def account(self, incident: Incident, span: tuple[int, int], diagnosis: Diagnosis | None) -> Account:
        window = diagnosis.window.ids if diagnosis else None
        told = self._told.pop(incident.id, None)
        is_over = diagnosis is None or diagnosis.window.end - span[1] > 2 * NEAR_US
        is_same = told and (_facts(told.incident), told.span) == (_facts(incident), span)
        is_current = told and is_same and (is_over or told.window == window)
        if told is None or not (is_current or incident.record not in self._log.ids):
            harm = self._harm(incident, span, window, told)
            account = self._author.account(incident, Cast(self._log, diagnosis, span) if diagnosis else None, harm)
            told = _Told(incident, span, window, harm, account)
        self._told[incident.id] = told
        if len(self._told) > _MAX_KEPT:
            del self._told[next(iter(self._told))]
        return told.account

    def routine(self, diagnosis: Diagnosis | None) -> Routine | None:
        """The routine errors of the whole window, apart from those that some incident is about."""
        if diagnosis and diagnosis is not self._routine[0]:
            told = self._told.values()
            leads = np.array([each.incident.record for each in told], np.int64) - diagnosis.window.ids.start
            groups = routine_groups(diagnosis, (each.span for each in told if each.incident.severity != "low"))
            groups = [group for group in groups if not (leads[:, None] == group.rows).any()]
            self._routine = diagnosis, routine_of(groups, diagnosis, self._quotes, len(self._log))
        return self._routine[1]

    def _harm(self, incident: Incident, span: tuple[int, int], window: range | None, told: _Told | None) -> Harm:
        """As an incident grows, requests are read again only with a new diagnosis, for which a busy tail waits."""
        if incident.severity == "low":
            return Harm()
        if (
            told
            and window
            and (told.incident.severity, told.span[0], told.window) == (incident.severity, span[0], window)
        ):
            return told.harm
        return harm_of(self._log, self._access, incident, span)


def _facts(incident: Incident) -> object:
    """What an account depends on. Comparing all the findings would cost too much."""
    return incident.record, incident.severity, incident.title, incident.reasons, incident.suspects
