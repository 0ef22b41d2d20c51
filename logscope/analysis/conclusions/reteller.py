"""Reads from the log what an incident needs once the user has changed it."""

from dataclasses import replace
from datetime import datetime

import numpy as np

from logscope.analysis.account import Account, Statement
from logscope.analysis.diagnosis.lives import lives_in
from logscope.analysis.diagnosis.phrases import failed_call
from logscope.analysis.diagnosis.reading import read_window
from logscope.analysis.findings import Incident
from logscope.analysis.ranking.parameters import UNTIMED_STEP_US
from logscope.analysis.telling.access import AccessLogs
from logscope.analysis.telling.author import Author
from logscope.analysis.telling.impact import Harm, harm_of
from logscope.analysis.telling.quotes import Quotes, one_line
from logscope.parsing.time.zones import to_datetime
from logscope.store.log import Log

_RECORDS_AROUND = 1000  # enough to see that a line is a supervisor's
_MAX_KEPT = 100


class Reteller:
    """It remembers its answers, since a tail asks again with each report."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self._quotes, self._access = Quotes(log), AccessLogs(log)
        self._harms: dict[tuple[int, int], Harm] = {}
        self._services: dict[int, tuple[str, bool]] = {}

    def quote(self, record: int, line: int | None = None) -> Statement:
        said = self._quotes.in_full([record])[record]
        if line is None or line <= said.line:
            return said
        inner = self.written(record).split("\n")[line - said.line :]
        return replace(said, line=line, text=one_line(inner[0])) if inner else said

    def written(self, record: int) -> str:
        return str(self.log.texts(range(record, record + 1))[0])

    def time_of(self, record: int) -> datetime | None:
        return to_datetime(int(self.log.columns(np.array([record])).time[0])) if self.log.has_time else None

    def service_of(self, record: int) -> str:
        """The one whose death the line reports, or else the one that wrote it."""
        return self._subject_of(record)[0]

    def blamed_by(self, record: int) -> str | None:
        """The same, but None for a failed call or request, whose writer may only have seen another service fail."""
        service, is_witness = self._subject_of(record)
        return None if is_witness else service

    def _subject_of(self, record: int) -> tuple[str, bool]:
        if record not in self._services:
            held = self.log.ids
            ids = range(max(record - _RECORDS_AROUND, held.start), min(record + _RECORDS_AROUND, held.stop))
            window = read_window(self.log, ids, None, None, np.bincount(self.log.columns(ids).template))
            lives, row = lives_in(window).of, record - ids.start
            dead = (name for name, life in lives.items() if any(death.row == row for death in life.deaths))
            is_call = failed_call(self.quote(record).text.lower()) is not None
            is_witness = is_call or bool(window.is_request[row] or window.is_refused[row])
            self._services[record] = next(((name, False) for name in dead), (window.service_at(row), is_witness))
        return self._services[record]

    def harm(self, incident: Incident) -> Harm:
        records = incident.first_record, incident.last_record
        if records not in self._harms:
            if len(self._harms) > _MAX_KEPT:
                self._harms.clear()
            span = records[0] * UNTIMED_STEP_US, records[1] * UNTIMED_STEP_US
            if incident.start and incident.end:
                span = round(incident.start.timestamp() * 1e6), round(incident.end.timestamp() * 1e6)
            self._harms[records] = harm_of(self.log, self._access, incident, span)
        return self._harms[records]

    def account(self, incident: Incident) -> Account:
        """From its findings alone."""
        author = Author(self.log, self._quotes, {each.detector for each in incident.findings})
        return author.account(incident, None, self.harm(incident))

    def led_by(self, incident: Incident, record: int, line: int | None = None) -> Incident:
        """With another line to read first."""
        said = self.quote(record, line)
        columns = self.log.columns(
            np.array([record, *(each.record for each in incident.findings)]).clip(self.log.ids[0])
        )
        lines = [said.line, *columns.line[columns.source == columns.source[0]].tolist()]
        written = self.written(record).split("\n")[said.line - int(columns.line[0])]
        return replace(
            incident,
            record=record,
            source=said.source,
            line=said.line,
            first_line=min(lines),
            last_line=max(lines),
            evidence=tuple(dict.fromkeys([written, *incident.evidence])),
        )
