"""Gives each incident its account."""

from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.findings import Account, Incident, Routine
from logscope.store.log import Log

_ROUTINE_TROUBLE = 0.3


class Teller:
    def __init__(self, log: Log) -> None:
        self._log = log

    def account(self, incident: Incident, span: tuple[int, int], diagnosis: Diagnosis | None) -> Account:
        return Account(incident.title, self.routine(diagnosis))

    def routine(self, diagnosis: Diagnosis | None) -> tuple[Routine, ...]:
        """The kinds of error that are no part of a failure."""
        pairs = zip(diagnosis.groups, diagnosis.troubles, strict=True) if diagnosis else ()
        return tuple(Routine(group.service, len(group.rows)) for group, trouble in pairs if trouble < _ROUTINE_TROUBLE)
