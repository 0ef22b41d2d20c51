"""What every report says, gathered once. Each text in it is printable and, by default, masked."""

import json
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from logscope.analysis.findings import Incident, Report
from logscope.parsing.time.zones import to_datetime, zone_named
from logscope.redaction import mask_secrets
from logscope.reports.context_secrets import NEARBY_RECORDS
from logscope.reports.incidents.rows import (
    Row,
    account_rows,
    conclusion_rows,
    detail_rows,
    dismissed_rows,
    routine_rows,
)
from logscope.reports.sanitize import CONTEXT_LINES, shareable, shareable_incident, shareable_lines, shareable_report
from logscope.store.log import Log, Record
from logscope.store.query.histogram import Timeline
from logscope.wording import counted

if TYPE_CHECKING:
    from logscope.store.marks import Mark

LINES_BEFORE, LINES_AFTER = 2, 5
_NOTE_END_LINES = 10
_LONGEST_FLATTENED = 200_000  # characters; a longer record is shown as it was written
_SHOWN_ELSEWHERE = {"time", "ts", "timestamp", "@timestamp", "level", "severity"}


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    landing: bool


@dataclass(frozen=True)
class PlacedRow:
    """A `Row` with its line's place, time and note as text."""

    label: str
    text: str
    is_quote: bool
    place: str = ""
    when: str = ""
    note: str = ""

    @property
    def facts(self) -> list[str]:
        return [fact for fact in (self.when, self.note) if fact]


@dataclass(frozen=True)
class Entry:
    """An incident with the lines around the one to read first."""

    incident: Incident
    when: str
    excerpt: list[Line]
    landing: str
    """The line to read first, in its most readable form."""
    rows: list[PlacedRow]

    @property
    def place(self) -> str:
        return f"{self.incident.source}:{self.incident.line}"

    @property
    def facts(self) -> list[str]:
        outcome = {True: "recovered", False: "not recovered", None: ""}[self.incident.recovered]
        return [fact for fact in (self.when, "still going" if self.incident.open else outcome) if fact]

    @property
    def details(self) -> list[PlacedRow]:
        return [PlacedRow(row.label, row.text, row.is_quote) for row in detail_rows(self.incident)]

    @property
    def further_evidence(self) -> list[str]:
        shown = {line.text for line in self.excerpt}
        lines = dict.fromkeys(text.partition("\n")[0] for text in self.incident.evidence)
        return [line for line in lines if line not in shown]


@dataclass(frozen=True)
class Note:
    record: int
    place: str
    when: str
    text: str
    lines: list[str]
    """What was marked. The middle of a long range is one line that counts it."""


class ReportContent:
    def __init__(
        self,
        log: Log,
        report: Report,
        marks: Sequence["Mark"] = (),
        mask: bool = True,
        top: int | None = None,
        width: int = 80,
        colour: bool = False,
        verbose: bool = False,
    ) -> None:
        self.width, self.colour, self.verbose = width, colour, verbose
        self.log = log
        self.mask = mask
        self.report = shareable_report(replace(report, incidents=report.incidents[:top]), mask, log)
        self.omitted = len(report.incidents) - len(self.report.incidents)
        self.severities = [incident.severity for incident in report.incidents]
        self.sources = [shareable(name, mask) for name in dict.fromkeys(source.name for source in log.sources)]
        self._marks = marks

    @cached_property
    def entries(self) -> list[Entry]:
        return [_entry(self.log, shared, self.mask) for shared in self.report.incidents]

    @property
    def is_calm(self) -> bool:
        return set(self.severities) <= {"low"}

    @cached_property
    def routine(self) -> list[PlacedRow]:
        """The rows under the verdict, in a report whose incidents come further down."""
        return [*_placed(self.log, conclusion_rows(self.report.incidents)), *self.dismissed, *self.ignored]

    @cached_property
    def dismissed(self) -> list[PlacedRow]:
        return _placed(self.log, dismissed_rows(self.report.dismissed))

    @cached_property
    def ignored(self) -> list[PlacedRow]:
        """Only for a log without a failure. Otherwise each incident says what it ignored."""
        return _placed(self.log, routine_rows(self.report.routine if self.is_calm else None))

    @cached_property
    def notes(self) -> list[Note]:
        held = (mark for mark in self._marks if mark.first in self.log.ids and mark.last in self.log.ids)
        return [_note(self.log, mark, self.mask) for mark in sorted(held, key=lambda mark: mark.first)]

    @property
    def subject(self) -> str:
        names = self.sources
        listed = [", ".join(names), *(f"{', '.join(names[:n])} and {len(names) - n:,} more" for n in (3, 2, 1))]
        return next((text for text in listed if len(text) <= 72 or len(names) == 1), "") or counted(
            len(names), "source"
        )

    @property
    def facts(self) -> list[str]:
        facts = [counted(self.report.records, "record")]
        if self.log.has_time and len(self.log):
            start, end = (_local_time(self.log, time) for time in _time_range(self.log))
            last = f"–{end:%H:%M}" if start.date() == end.date() else f" to {end:%Y-%m-%d %H:%M}"
            last = last.removesuffix(f"–{start:%H:%M}")
            facts.append(f"{start:%Y-%m-%d %H:%M}{last} {self.log.timezone}")
        return facts

    @property
    def verdict(self) -> str:
        dismissed = len(self.report.dismissed)
        if dismissed and not self.severities:
            return f"No incidents, apart from {dismissed:,} that you dismissed."
        is_concluded = any(each.is_concluded for each in self.report.incidents)
        yours = ["Your conclusion comes first."] * is_concluded + [f"You dismissed {dismissed:,}."] * bool(dismissed)
        return " ".join([self._tally, *yours])

    @property
    def _tally(self) -> str:
        if not self.report.records:
            return "There are no records to look at."
        if not self.severities:
            return "No incidents: nothing went wrong, as far as this log shows."
        if self.is_calm:
            return f"No sign of a failure. {counted(len(self.severities), 'minor event')} may be worth a look."
        tally = [f"{self.severities.count(name):,} {name}" for name in dict.fromkeys(self.severities)]
        return f"{counted(len(self.severities), 'incident')}: {', '.join(tally)}."

    def axis_label(self, timeline: Timeline, share: float) -> str:
        span = timeline.end - timeline.start
        place = timeline.start + round(share * span)
        if not self.log.has_time:
            return f"{'line' if len(self.sources) == 1 else 'record'} {self._position(place):,}"
        layout = "%H:%M:%S" if span < 3600e6 else "%H:%M" if span < 86_400e6 else "%b %d %H:%M"
        return _local_time(self.log, place).strftime(layout)

    def _position(self, record: int) -> int:
        return int(self.log.columns(range(record, record + 1)).line[0]) if len(self.sources) == 1 else record + 1


def _note(log: Log, mark: "Mark", mask: bool) -> Note:
    first, last = log.record(mark.first), log.record(mark.last)
    place = f"{first.source}:{first.line}"
    if mark.last != mark.first:
        place += f"–{last.line}" if last.source == first.source else f" to {last.source}:{last.line}"
    ids = range(mark.first, mark.last + 1)
    total = int(log.columns(ids).lines.sum())

    if total <= 2 * _NOTE_END_LINES + 1:
        lines = _lines_at(log, ids, slice(None), mask)
    else:
        lines = [
            *_lines_at(log, ids[:_NOTE_END_LINES], slice(_NOTE_END_LINES), mask),
            f"… {counted(total - 2 * _NOTE_END_LINES, 'more line')} …",
            *_lines_at(log, ids[-_NOTE_END_LINES:], slice(-_NOTE_END_LINES, None), mask),
        ]
    return Note(
        mark.first, shareable(place, mask), period(log, first.time, last.time), shareable(mark.note, mask), lines
    )


def _lines_at(log: Log, records: range, part: slice, mask: bool) -> list[str]:
    """A part of some records' lines, masked together with the lines around it."""

    def lines_of(start: int, stop: int) -> list[str]:
        texts = log.texts(range(max(start, log.ids.start), min(stop, log.ids.stop)))
        return [line for text in texts for line in text.split("\n")]

    before = lines_of(records.start - CONTEXT_LINES, records.start)
    own = lines_of(records.start, records.stop)
    after = lines_of(records.stop, records.stop + CONTEXT_LINES)
    start, stop = (len(before) + place for place in part.indices(len(own))[:2])
    top = max(0, start - CONTEXT_LINES)
    return shareable_lines([*before, *own, *after][top : stop + CONTEXT_LINES], mask)[start - top : stop - top]


def describe(log: Log, incident: Incident, mask: bool) -> Entry:
    return _entry(log, shareable_incident(incident, mask, log), mask)


def _entry(log: Log, incident: Incident, mask: bool) -> Entry:
    """For an incident whose texts are already shareable."""
    when = period(log, incident.start, incident.end)
    if not when and incident.last_line > incident.first_line:
        when = f"lines {incident.first_line}–{incident.last_line}"
    rows = _placed(log, account_rows(incident))
    if incident.record not in log.ids:
        kept = "".join(incident.evidence[:1]).partition("\n")[0]
        return Entry(incident, when, [Line(incident.line, kept, True)], kept, rows)
    excerpt = _excerpt(log, incident, mask)
    landing = next((line.text for line in excerpt if line.landing), "")
    if landing.startswith('{"') and (flattened := _flattened(log.record(incident.record), mask)):
        landing = shareable(flattened, mask)
    return Entry(incident, when, excerpt, landing, rows)


def _placed(log: Log, rows: Sequence[Row]) -> list[PlacedRow]:
    def placed(row: Row) -> PlacedRow:
        at = (f"{row.at.source}:{row.at.line}", period(log, row.at.time, None), row.at.note) if row.at else ()
        return PlacedRow(row.label, row.text, row.is_quote, *at)

    return [placed(row) for row in rows]


def _flattened(record: Record, mask: bool) -> str | None:
    """A JSON record with its message first, since wrapping would bury or cut it."""
    try:
        fields = json.loads(record.text)
        # Rearranging the fields may separate a secret from its name.
        shown = json.loads(mask_secrets(record.text[:_LONGEST_FLATTENED])) if mask else fields
    except (ValueError, RecursionError):
        return None
    message = next((shown.get(key) for key, value in fields.items() if value == record.message), None)
    if message is None:
        return None
    rest = [  # journald's cursor and clocks begin with __
        f"{key}={json.dumps(value, ensure_ascii=False)}"
        for key, value in shown.items()
        if value != message and key.lower() not in _SHOWN_ELSEWHERE and not key.startswith("__")
    ]
    return f"{(record.level or '').upper()} {message}  {' '.join(rest)}".strip()


def _excerpt(log: Log, incident: Incident, mask: bool) -> list[Line]:
    held, record = log.ids, incident.record
    near = log.columns(range(max(held.start, record - NEARBY_RECORDS), min(held.stop, record + NEARBY_RECORDS)))
    first, last = incident.line - LINES_BEFORE, incident.line + LINES_AFTER
    top, bottom = first - CONTEXT_LINES, last + CONTEXT_LINES
    same_source = near.source == near.source[near.ids == record][0]
    chosen = same_source & (near.line <= bottom) & (near.line + near.lines > top)
    # The entries of a JSON document may share a line, so a row is known by its line and its record.
    rows = sorted(
        (number, each, line)
        for each, start, text in zip(
            near.ids[chosen].tolist(), near.line[chosen].tolist(), log.texts(near.ids[chosen]), strict=True
        )
        for number, line in enumerate(text.split("\n"), start)
        if top <= number <= bottom
    )
    lead = bisect_left(rows, (incident.line, record))
    start = max(0, lead - (incident.line - top))
    rows, lead = rows[start : lead + bottom - incident.line + 1], lead - start
    texts = shareable_lines([line for _, _, line in rows], mask)
    return [
        Line(number, text, (number, each) == (incident.line, record))
        for place, ((number, each, _), text) in enumerate(zip(rows, texts, strict=True))
        if first <= number <= last and -LINES_BEFORE <= place - lead <= LINES_AFTER
    ]


def period(log: Log, start: datetime | None, end: datetime | None) -> str:
    """Start, end and length in the log's zone, with the day if the log covers several."""
    if start is None:
        return ""
    start, end = (moment.astimezone(zone_named(log.timezone)) for moment in (start, end or start))
    days = {_local_time(log, int(time)).date() for time in log.columns(log.ids).time[[0, -1]]} | {start.date()}
    first = start.strftime("%b %d %H:%M:%S" if len(days) > 1 else "%H:%M:%S")
    if (seconds := round((end - start).total_seconds())) < 1:
        return first
    last = end.strftime("–%H:%M:%S" if start.date() == end.date() else " to %b %d %H:%M:%S")
    return f"{first}{last} ({_duration(seconds)})"


def _duration(seconds: int) -> str:
    parts = [(seconds // 86_400, "d"), (seconds // 3600 % 24, "h"), (seconds // 60 % 60, "min"), (seconds % 60, "s")]
    largest = next(index for index, (count, _) in enumerate(parts) if count)
    return " ".join(f"{count} {unit}" for count, unit in parts[largest : largest + 2] if count)


def _time_range(log: Log) -> tuple[int, int]:
    times = log.columns(log.ids).time
    return int(times.min()), int(times.max())


def _local_time(log: Log, microseconds: int) -> datetime:
    return to_datetime(microseconds).astimezone(zone_named(log.timezone))
