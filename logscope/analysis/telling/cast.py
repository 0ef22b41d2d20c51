"""Gives the error groups of a diagnosis their parts in one incident: its cause, its effects, or routine."""

from dataclasses import dataclass

import numpy as np

from logscope.analysis.diagnosis.blame import Link
from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.diagnosis.groups import ErrorGroup
from logscope.analysis.diagnosis.lives import Death
from logscope.analysis.diagnosis.window import Ints
from logscope.analysis.ranking.parameters import NEAR_US
from logscope.analysis.telling.access import is_access_line
from logscope.analysis.telling.routine import CLOCK_SKEW_US, routine_groups
from logscope.parsing.base.levels import Level
from logscope.store.log import Log

_FAILURE_TROUBLE = 0.5  # a group with this much is part of a failure


@dataclass(frozen=True, eq=False)
class Part:
    """An error group, as far as it lies in one incident."""

    group: ErrorGroup
    link: Link | None
    trouble: float
    records: Ints
    is_request: bool


class Cast:
    def __init__(self, log: Log, diagnosis: Diagnosis, span: tuple[int, int]) -> None:
        self.diagnosis, window = diagnosis, diagnosis.window
        self._span = span
        self.parts: list[Part] = []
        """The most troubled first."""
        self.routine = routine_groups(diagnosis, [span])
        for group, link, trouble in zip(diagnosis.groups, diagnosis.links, diagnosis.troubles, strict=True):
            time = window.time[group.rows]
            rows = group.rows[(time >= span[0] - CLOCK_SKEW_US) & (time <= span[1] + CLOCK_SKEW_US)]
            if len(rows):
                records = rows + window.ids.start
                self.parts.append(Part(group, link, trouble, records, is_access_line(log, int(records[-1]))))
        self.parts.sort(key=lambda part: -part.trouble)

    def part_of(self, record: int) -> Part | None:
        return next((part for part in self.parts if record in part.records), None)

    def service_of(self, record: int) -> str | None:
        """The service that a record is about: the one that wrote it, unless that is a supervisor."""
        window = self.diagnosis.window
        return (
            self.who_died_at(record) or window.service_at(record - window.ids.start) if record in window.ids else None
        )

    def who_died_at(self, record: int) -> str | None:
        row, lives = record - self.diagnosis.window.ids.start, self.diagnosis.lives.of
        return next((name for name, life in lives.items() if any(row == each.row for each in life.deaths)), None)

    def deaths_of(self, service: str) -> list[Death]:
        life = self.diagnosis.lives.of.get(service)
        return [death for death in life.deaths if self._is_near(death.row)] if life else []

    def stop_of(self, service: str) -> int | None:
        life = self.diagnosis.lives.of.get(service)
        return life.stop if life and life.stop is not None and self._is_near(life.stop) else None

    def is_routine(self, record: int) -> bool:
        part = self.part_of(record)
        return part is not None and any(part.group is group for group in self.routine)

    def _is_near(self, row: int) -> bool:
        return bool(self._span[0] - NEAR_US <= self.diagnosis.window.time[row] <= self._span[1] + NEAR_US)

    def failures(self) -> list[Part]:
        """An access log's lines are left to the impact."""
        return [part for part in self.parts if part.trouble >= _FAILURE_TROUBLE and not part.is_request]

    def cause(self, suspect: str, lead: int) -> int | None:
        """The record that says what went wrong in the suspect, if one does. `lead` is the line to read first."""
        part = self.part_of(lead)
        is_symptom = bool(part and (part.is_request or (part.link and suspect in part.link.callees)))
        if self.service_of(lead) == suspect and not is_symptom:
            return lead
        ids = self.diagnosis.window.ids
        if deaths := self.deaths_of(suspect):
            return ids[min(deaths, key=lambda death: death.by_supervisor).row]
        if (stop := self.stop_of(suspect)) is not None:
            return ids[stop]
        fatal = [each for each in self.parts if self.diagnosis.window.level[each.group.rows[0]] == Level.CRITICAL]
        own = [int(each.records[0]) for each in (*self.failures(), *fatal) if each.group.service == suspect]
        own = [record for record in own if not self.is_routine(record)]
        # An earlier line elsewhere may be the true cause, unless it is known to be a symptom or routine.
        return own[0] if own and (is_symptom or self.is_routine(lead) or own[0] < lead) else None

    def effects(self, told: list[int]) -> list[int]:
        """The first records of other failures that went on after those `told`, the weightiest first."""
        after = [
            part for part in self.failures() if part.records[-1] > min(told) and not np.isin(told, part.records).any()
        ]
        after.sort(key=lambda part: -part.trouble * np.log1p(len(part.records)))
        return [int(part.records[0]) for part in after]
