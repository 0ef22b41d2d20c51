"""A lane for each service: its lines, errors, starts, exits and silences on one axis, with the suspect first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from logscope.analysis.diagnosis.names import IP_ADDRESS
from logscope.analysis.diagnosis.window import Flags, Ints
from logscope.analysis.findings import Suspect
from logscope.analysis.overview.chains import Blame, Chain, chains_of, names_in
from logscope.analysis.overview.life_events import EventKind, LifeEvent
from logscope.analysis.overview.services import Progress
from logscope.analysis.overview.stretch import Span, columns_of, span_of
from logscope.analysis.overview.survey import Survey, unwatched
from logscope.analysis.ranking.parameters import NEAR_US, SECOND_US
from logscope.parsing.base.batch import Flag
from logscope.parsing.base.levels import Level
from logscope.store.query.histogram import Axis, coordinates, sparkline
from logscope.wording import counted, lasting, percent

_LEAST_SHARE_STAMPED = 0.02
_SILENCE_CHANCE = 0.001  # that a service of this pace would leave so many columns empty
_SILENCE_FACTOR = 3  # times its usual pause, since a timer's pauses are long but regular
_LEAST_SILENCE_US = 10 * SECOND_US
_FAREWELL_US = 3 * SECOND_US  # a process may log for this long after it says that it stops
_LEAST_ACTIVE_COLUMNS = 4  # fewer show no pace
_HEADROOM = 1.34  # a lane's bars stop short of the lane above
_LOUD_SHARE = 0.1  # of a column's lines; fewer errors are drawn faintly, as are those outside a failure

MARKS: dict[EventKind, str] = {"start": "↻", "stop": "□", "crash": "✗"}
Tone = Literal["calm", "warnings", "few errors", "errors", "absent", "silent"] | EventKind


@dataclass(frozen=True)
class Silence:
    columns: range
    span: Span


@dataclass(frozen=True, eq=False)
class Lane:
    name: str
    counts: Ints
    """A row each for errors, warnings and the rest, as in a `Timeline`."""
    in_failure: Flags
    """For each column, whether a failure went on in it. In a log without one, all count."""
    records: int
    errors: int
    """These two are of the whole log, on the axis or not."""
    events: tuple[LifeEvent, ...]
    marks: dict[int, EventKind]
    """By column, the gravest of those events."""
    silences: tuple[Silence, ...]
    landing: int | None
    """The record to read first."""
    has_log: bool
    is_undated: bool
    """Its lines have no stamps, so they are counted but not placed."""
    suspect: Suspect | None
    grounds: str
    """Why it is a suspect."""
    blames: tuple[Blame, ...]

    @property
    def is_culprit(self) -> bool:
        return self.suspect is not None and self.suspect.is_likely

    @cached_property
    def total(self) -> Ints:
        return np.asarray(self.counts.sum(axis=0))

    def cells(self, *, in_colour: bool) -> list[tuple[str, Tone]]:
        """The lane as one character for each column, with what stands out there."""

        def cell(bar: str, errors: int, warnings: int, total: int, in_failure: bool) -> tuple[str, Tone]:
            if in_failure and errors and errors >= _LOUD_SHARE * total:
                return bar if in_colour else "▓", "errors"
            return bar, "few errors" if errors else "warnings" if 2 * warnings > total else "calm"

        bars = sparkline(self.total, _HEADROOM * self.total.max())
        cells = list(map(cell, bars, *self.counts[:2].tolist(), self.total.tolist(), self.in_failure.tolist()))
        if self.absence:
            cells = [(letter, "absent") for letter in self.absence.ljust(len(bars))[: len(bars)]]
        for column in (column for silence in self.silences for column in silence.columns):
            cells[column] = "┄", "silent"
        for column, kind in self.marks.items():
            cells[column] = MARKS[kind], kind
        return cells

    @property
    def absence(self) -> str:
        """Why it has no bars, if it has none."""
        if self.total.any():
            return ""
        if not self.records:
            return "its log is empty" if self.has_log else "no log here"
        return "its lines have no times" if self.is_undated else "no lines in this stretch"

    @property
    def standing(self) -> str:
        """How much it is suspected, as the incident's account says."""
        if self.suspect is None:
            return ""
        word, probability = "suspect" if self.suspect.is_likely else "perhaps", self.suspect.probability
        return word if probability is None else f"{word} {percent(min(max(round(probability, 2), 0.01), 0.99))}"

    @property
    def facts(self) -> list[str]:
        """Its totals, each as a few words."""
        kinds = [event.kind for event in self.events]
        numbers = [(self.errors, "error"), *((kinds.count(kind), kind) for kind in ("start", "stop"))]
        facts = [counted(self.records, "line") if self.records else self.absence]
        facts += [counted(count, noun) for count, noun in numbers if count]
        if crashes := kinds.count("crash"):
            facts.append(f"{crashes:,} crash{'es' * (crashes > 1)}")
        if longest := max((each.span[1] - each.span[0] for each in self.silences), default=0):
            facts.append(f"silent for {lasting(longest / SECOND_US)}")
        return facts


@dataclass(frozen=True, eq=False)
class Lanes:
    survey: Survey
    axis: Axis
    lanes: tuple[Lane, ...]
    """Suspects, then those in a chain of blame, then the others by how troubled they were."""
    chains: tuple[Chain, ...]


def lanes_of(survey: Survey, axis: Axis, progress: Progress = unwatched) -> Lanes:
    tally, blames, failure = _Tally(survey, axis, progress), survey.blames, survey.failure
    suspects = {each.name: each for each in failure.suspects} if failure else {}
    grounds = {name: each.reason for name, each in suspects.items()}
    grounds |= (
        {name: why for name, why in zip(suspects, failure.account.grounds, strict=False) if why}
        if failure and failure.account
        else {}
    )
    chains = chains_of(blames, list(suspects))
    numbers = {name: number for number, name in enumerate(survey.services.names)}
    # A bare address has an empty lane, which would only push the others down.
    chained = (name for chain in chains for name in names_in(chain)[::-1] if not IP_ADDRESS.fullmatch(name))
    leading = list(dict.fromkeys([*suspects, *chained]))
    during, in_failure = tally.columns_during(survey), np.full(axis.width, not survey.failures)
    for each in survey.failures:
        in_failure[columns_of(each, axis)] = True

    def lane(name: str) -> Lane:
        row, events = numbers.get(name, len(numbers)), tuple(survey.events.get(name, ()))
        records, errors = int(tally.counts[row].sum()), int(tally.counts[row, 0].sum())
        is_undated = survey.log.has_time and tally.stamped[row] < _LEAST_SHARE_STAMPED * records
        counts = tally.counts[row, :, 1:-1] * (not is_undated)
        marks = _marks(events, survey, axis) if not is_undated else {}
        silences = tuple(_silences(survey, axis, counts.sum(axis=0), tally.ends[:, row, 1:-1], events))
        own = tuple(each for each in blames if each.caller == name)
        landings = [
            *_told_of(survey, name),
            *(each.record for each in own),
            *(each.record for each in events if each.kind == "crash" and _is_during(survey, each.time)),
            *tally.landings(row, during),
            *(each.record for each in blames if each.callee == name),
        ]
        return Lane(
            name=name,
            counts=counts,
            in_failure=in_failure,
            records=records,
            errors=errors,
            events=events,
            marks=marks,
            silences=silences,
            landing=next(iter(landings), None),
            has_log=name in numbers,
            is_undated=is_undated,
            suspect=suspects.get(name),
            grounds=grounds.get(name, ""),
            blames=own,
        )

    def calmness(each: Lane) -> tuple[int, bool, bool, int, bool, str]:
        place = leading.index(each.name) if each.name in leading else len(leading)
        is_troubled = any(event.kind != "start" and _is_during(survey, event.time) for event in each.events)
        errors = int(tally.counts[numbers.get(each.name, -1), 0, during].sum())
        return place, not is_troubled, not (errors or each.silences), -errors, not each.total.any(), each.name

    lanes = sorted(map(lane, dict.fromkeys([*leading, *survey.names])), key=calmness)
    return Lanes(survey, axis, tuple(lanes), tuple(chains))


class _Tally:
    """By service, with a spare last row for those that have no log. A spare column at each end holds the rest."""

    def __init__(self, survey: Survey, axis: Axis, progress: Progress) -> None:
        log, self._axis = survey.log, axis
        rows, width = len(survey.services.names) + 1, axis.width + 2
        counts, self.stamped = np.zeros(rows * 3 * width, np.int64), np.zeros(rows)
        first, last = np.full(len(counts), log.ids.stop), np.full(len(counts), -1)
        for columns in log.column_batches():
            progress((int(columns.ids[0]) - log.ids.start) / len(log))
            service, level = survey.services.numbers(columns), columns.event_level
            kind = (level < Level.ERROR).astype(np.int64) + (level < Level.WARNING)
            cell = (service * 3 + kind) * width + axis.columns(coordinates(log, columns)).clip(-1, axis.width) + 1
            counts += np.bincount(cell, minlength=len(counts))
            self.stamped += np.bincount(service, columns.flags & int(Flag.NO_STAMP) == 0, rows)
            np.minimum.at(first, cell, columns.ids)
            np.maximum.at(last, cell, columns.ids)
        self.counts, self._first = counts.reshape(rows, 3, width), first.reshape(rows, 3, width)
        self.ends = np.stack([self._first.min(axis=1), last.reshape(rows, 3, width).max(axis=1)])
        """The first and the last record of each service in each column."""

    def columns_during(self, survey: Survey) -> slice:
        if survey.failure is None or survey.failure.start is None:
            return slice(0, None)
        first, last = (self._axis.columns(span_of(survey.failure)).clip(-1, self._axis.width) + 1).tolist()
        return slice(first, last + 1)

    def landings(self, row: int, during: slice) -> Iterator[int]:
        """Its first error in those columns, its first line there, and its last line of all."""
        if self.counts[row, 0, during].any():
            yield int(self._first[row, 0, during].min())
        if self.counts[row, :, during].any():
            yield int(self.ends[0, row, during].min())
        if self.counts[row].any():
            yield int(self.ends[1, row].max())


def _is_during(survey: Survey, time: int) -> bool:
    if survey.failure is None or survey.failure.start is None:
        return True
    first, last = span_of(survey.failure)
    return first - NEAR_US <= time <= last + NEAR_US


def _told_of(survey: Survey, name: str) -> list[int]:
    """The line that the account gives as the cause, if this is its suspect."""
    failure = survey.failure
    cause = failure and failure.account and failure.account.cause
    return [cause.record] if failure and cause and [each.name for each in failure.suspects[:1]] == [name] else []


def _marks(events: Sequence[LifeEvent], survey: Survey, axis: Axis) -> dict[int, EventKind]:
    """A stop and the start after it are one restart, and a crash shows over both."""
    ordered = sorted(events, key=lambda each: each.kind == "crash")
    columns = axis.columns([each.time if survey.log.has_time else each.record for each in ordered]).tolist()
    return {column: each.kind for column, each in zip(columns, ordered, strict=True) if 0 <= column < axis.width}


def _silences(survey: Survey, axis: Axis, total: Ints, ends: Ints, events: Sequence[LifeEvent]) -> Iterator[Silence]:
    """Runs of empty columns that follow an exit, or that its pace until then makes unlikely."""
    log, active = survey.log, np.flatnonzero(total)
    if not (log.has_time and len(active)):
        return
    is_working = total > 0
    for event in (each for each in events if each.kind == "start"):  # a start is a burst of lines, and no pace
        first, last = axis.columns([event.time, event.until]).clip(-1, axis.width).tolist()
        is_working[max(first, 0) : last + 1] = False
    log_end = min(survey.whole.start + survey.whole.span, axis.start + axis.span) - 1
    stops = np.append(active[1:], axis.columns(log_end) + 1)
    for place in np.flatnonzero(stops - active > 2).tolist():
        column, stop, is_last = int(active[place]), int(stops[place]), place + 1 == len(active)
        start, end = log.columns(np.array([ends[1, column], ends[0, column if is_last else stop]])).time.tolist()
        end = log_end if is_last else end
        exits = (each for each in events if each.kind != "start" and start - _FAREWELL_US <= each.time < end)
        is_odd = any(exits) or _breaks_pace(np.flatnonzero(is_working[: column + 1]), column, stop)
        if is_odd and end - start >= _LEAST_SILENCE_US:
            yield Silence(range(column + 1, stop), (start, end))


def _breaks_pace(working: Ints, last: int, next_: int) -> bool:
    """Whether a pause between two columns is too long for a service that had lines in the `working` ones."""
    if len(working) < _LEAST_ACTIVE_COLUMNS:
        return False
    pause = next_ - last - 1
    chance = (1 - len(working) / (last - working[0] + 3)) ** pause
    return bool(chance < _SILENCE_CHANCE and pause >= _SILENCE_FACTOR * np.quantile(np.diff(working), 0.9))
