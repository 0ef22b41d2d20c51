"""Groups the errors and warnings of a whole log, and says whether each group is new, routine or start-up noise."""

import math
import re
from collections import defaultdict
from collections.abc import Container, Hashable
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np
import polars as pl

from logscope.analysis.account import Statement
from logscope.analysis.diagnosis.window import Flags, Ints, rows_by
from logscope.analysis.overview.services import Progress
from logscope.analysis.overview.stretch import span_of
from logscope.analysis.overview.survey import Survey, unwatched
from logscope.analysis.ranking.parameters import MEDIUM_SCORE, NEAR_US, SECOND_US, UNTIMED_STEP_US
from logscope.analysis.telling.access import is_access_line
from logscope.analysis.telling.quotes import Quotes
from logscope.parsing.base.batch import Flag
from logscope.parsing.base.http import is_request
from logscope.parsing.base.levels import Level
from logscope.parsing.templates.causes import split_cause
from logscope.store.columns import Columns
from logscope.store.events import event_id
from logscope.store.query.histogram import Axis, coordinates

MAX_KINDS = 300
"""Templates whose text is read: those of a failure, and then the gravest and commonest."""
_OPENING_US = 2 * SECOND_US  # what comes this close to the lines of a start is part of it
_PACKAGE = re.compile(r"^(?:\w+\.)+(?=[A-Z])")
_MOST = 0.9  # of a group's records
_SHARE_BEFORE = 0.05  # of its records; fewer before a failure are its first signs
_LATE_GAIN = 5.0  # of log likelihood: so many repeats would hardly all miss the earlier part of the log by chance


class Verdict(Enum):
    NEW = "new"
    RISING = "rising"
    RARE = "rare"
    STARTUP = "start-up"
    ROUTINE = "routine"


@dataclass(frozen=True, eq=False)
class ErrorKind:
    """The error groups that share an exception and a frame, or else one group."""

    templates: tuple[int, ...]
    level: int
    count: int
    services: tuple[str, ...]
    """With the most records first."""
    first: int
    last: int
    """Record ids."""
    trend: Ints
    """Its records in each column of the axis."""
    is_dated: bool
    verdict: Verdict
    why: str
    incident: int | None
    """The rank of the failure that it is part of."""
    example: Statement
    exception: str = ""
    """The root exception's type and message."""
    frame: str = ""
    is_request: bool = False
    """It is a bare line of an access log."""
    noted: str = ""
    """The error that is noted below such a line."""

    @property
    def is_news(self) -> bool:
        return self.verdict in (Verdict.NEW, Verdict.RISING)

    @property
    def short_frame(self) -> str:
        """The file's own name and the line, or else the function."""
        place = self.frame.rpartition(" (")[2].removesuffix(")")
        return re.split(r"[/\\]", place)[-1]

    @property
    def text(self) -> str:
        """What to call it: its exception without the package, or else its example."""
        if self.is_request and len(self.templates) > 1:
            return f"Failed requests on {len(self.templates):,} routes, such as: {self.example.text}"
        return _PACKAGE.sub("", self.exception) or self.noted or self.example.text


@dataclass(frozen=True, eq=False)
class Errors:
    survey: Survey
    axis: Axis
    kinds: tuple[ErrorKind, ...]
    """Those of a failure first, with its cause at the top."""
    omitted: int
    """Templates past `MAX_KINDS`."""


def errors_of(survey: Survey, axis: Axis, expected: Container[str] = (), progress: Progress = unwatched) -> Errors:
    """`expected` holds the templates that the user has marked so."""
    log, judge = survey.log, _Judge(survey, expected)
    cells = _tally(survey, axis, progress)
    totals = cells.group_by("template").agg(
        pl.col("count", "starting", "stamped", "before", "during").sum(),
        pl.col("level", "last").max(),
        pl.col("first", "first_during").min(),
    )
    in_failure = pl.col("template").is_in(list(judge.failure_of))
    rows = totals.sort(in_failure, "level", "count", "template", descending=True).head(MAX_KINDS).to_dicts()
    examples = [judge.example(row) for row in rows]
    progress(1)
    said, thrown = Quotes(log).in_full(examples), log.exceptions(np.array(examples, np.int64)).to_dicts()
    by_template = cells.filter(pl.col("template").is_in([row["template"] for row in rows])).partition_by(
        "template", as_dict=True
    )
    alike: defaultdict[Hashable, list[tuple[ErrorKind, pl.DataFrame]]] = defaultdict(list)
    for row, record, exception in zip(rows, examples, thrown, strict=True):
        progress(1)
        cause = split_cause(said[record].text)[1]
        is_access = not exception["type"] and is_access_line(log, record)
        if (
            is_access and survey.failure and row["during"] == row["count"]
        ):  # a quiet route fails too seldom to stand out
            judge.failure_of.setdefault(row["template"], survey.failure.rank)
        verdict, why = judge.verdict(row)
        kind = ErrorKind(
            templates=(row["template"],),
            level=row["level"],
            count=row["count"],
            services=(),
            first=row["first"],
            last=row["last"],
            trend=np.zeros(0, np.int64),
            is_dated=log.has_time and row["stamped"] > 0,
            verdict=verdict,
            why=why,
            incident=judge.failure_of.get(row["template"]),
            example=said[record],
            exception=": ".join(filter(None, [exception["type"], exception["message"]])) if exception["type"] else "",
            frame=exception["frame"] or "",
            is_request=is_access and not cause,
            noted=cause if is_access else "",
        )
        own = by_template[row["template"],]
        alike[_likeness(kind, log.templates.text(row["template"]), own)].append((kind, own))
    kinds = sorted((_joined(each, survey, axis, judge) for each in alike.values()), key=judge.importance)
    return Errors(survey, axis, tuple(kinds), len(totals) - len(rows))


def _tally(survey: Survey, axis: Axis, progress: Progress) -> pl.DataFrame:
    """A row for each template, service and column. An access log's 4xx lines are the visitors' errors."""
    log, frames = survey.log, []
    is_access = np.array([is_request(text) for text in log.templates.texts()])
    start, end = span_of(survey.failure) if survey.failure else (0, -1)
    for batch in log.column_batches():
        progress((int(batch.ids[0]) - log.ids.start) / len(log))
        level = batch.event_level
        is_wanted = (level >= Level.ERROR) | ((level == Level.WARNING) & ~is_access[batch.template])
        own = log.columns(batch.ids[is_wanted | (batch.flags & int(Flag.TRACE) > 0)])
        service, time = survey.services.numbers(own), own.time if log.has_time else own.ids * UNTIMED_STEP_US
        records = {
            "id": own.ids,
            "template": own.template,
            "service": service,
            "column": axis.columns(coordinates(log, own)).clip(-1, axis.width),
            "level": own.event_level,
            "starting": _starting(survey, own, service),
            "stamped": own.flags & int(Flag.NO_STAMP) == 0,
            "before": time < start - NEAR_US,
            "during": (time >= start - SECOND_US) & (time <= end + SECOND_US),
        }
        frames.append(
            pl.DataFrame(records)
            .group_by("template", "service", "column")
            .agg(
                pl.col("starting", "stamped", "before", "during").sum(),
                pl.col("level").max(),
                count=pl.len(),
                first=pl.col("id").min(),
                last=pl.col("id").max(),
                first_during=pl.when("during").then("id").min(),
            )
        )
    return pl.concat(frames)


def _starting(survey: Survey, columns: Columns, service: Ints) -> Flags:
    """Whether each record's service was starting, by a diagnosis where there is one and else by its start lines."""
    starting = np.zeros(len(columns), np.bool_)
    for number, rows in rows_by(service).items() if survey.log.has_time else ():
        if starts := [each for each in survey.events.get(survey.services.names[number], ()) if each.kind == "start"]:
            begins, ends = np.array(sorted((each.time, each.until) for each in starts)).T
            latest = np.searchsorted(begins, columns.time[rows], side="right") - 1
            starting[rows] = (latest >= 0) & (columns.time[rows] <= ends[latest] + _OPENING_US)
    for diagnosis in survey.diagnoses:
        ids = diagnosis.window.ids
        inside = (columns.ids >= ids.start) & (columns.ids < ids.stop)
        starting[inside] |= diagnosis.lives.starting[columns.ids[inside] - ids.start]
    return starting


class _Judge:
    def __init__(self, survey: Survey, expected: Container[str]) -> None:
        self._survey, self._expected, log = survey, expected, survey.log
        self.failure_of: dict[int, int] = {}
        """By template, the rank of the failure that it is part of. The chosen one has the first claim."""
        self._told: dict[int, int] = {}  # by template, the record that the chosen failure's account quotes
        self._in_restarts: defaultdict[int, set[int]] = defaultdict(set)  # by template, its records
        for incident in filter(None, [survey.failure, *survey.failures]):
            account, (start, end) = incident.account, span_of(incident)
            quoted = (account.cause, account.sign, *account.effects) if account else ()
            told = [each for each in (*(each.record for each in quoted if each), incident.record) if each in log.ids]
            records = told + [each.record for each in incident.findings if each.score >= MEDIUM_SCORE]
            for diagnosis in survey.diagnoses:
                for group, trouble in zip(diagnosis.groups, diagnosis.troubles, strict=True):
                    first, last = diagnosis.window.time[group.rows[[0, -1]]]
                    if trouble >= MEDIUM_SCORE and first <= end + NEAR_US and last >= start - NEAR_US:
                        records.append(diagnosis.window.ids[group.rows[0]])
            held = np.array([each for each in records if each in log.ids], np.int64)
            templates = log.columns(held).template.tolist()
            self.failure_of = dict.fromkeys(templates, incident.rank) | self.failure_of
            if incident is survey.failure:
                for template, record in zip(templates, told, strict=False):
                    self._told.setdefault(template, record)
        for diagnosis in survey.diagnoses:
            for group, seen in zip(diagnosis.groups, diagnosis.evidence, strict=True):
                if max(seen.during_a_restart, seen.ended_with_a_start) > MEDIUM_SCORE:
                    template = int(diagnosis.window.template[group.rows[0]])
                    self._in_restarts[template].update((group.rows + diagnosis.window.ids.start).tolist())

    def example(self, row: dict[str, Any]) -> int:
        first = row["first"] if row["first_during"] is None else row["first_during"]
        return self._told.get(row["template"], int(first))

    def verdict(self, row: dict[str, Any]) -> tuple[Verdict, str]:
        survey, template, count = self._survey, row["template"], row["count"]
        log, rank = survey.log, self.failure_of.get(template)
        if log.templates.text(template) in self._expected:
            return Verdict.ROUTINE, "you marked it as expected"
        events = np.array([event_id(template, row["level"])])
        is_usual = bool(survey.baseline and survey.baseline.counts(log.templates, events)[0])
        if rank is not None:
            is_chosen = survey.failure is not None and rank == survey.failure.rank
            if is_usual or (is_chosen and row["before"] > _SHARE_BEFORE * count):
                before = "the baseline has it too" if is_usual else f"{row['before']:,} came before it"
                return Verdict.RISING, f"part of incident {rank}, though {before}"
            return Verdict.NEW, f"part of incident {rank}"
        if row["starting"] >= _MOST * count:
            return Verdict.STARTUP, "it comes while its service is starting"
        if len(self._in_restarts[template]) >= _MOST * count:
            return Verdict.STARTUP, "it came during a restart, and ended with it"
        if is_usual:
            return Verdict.ROUTINE, "the baseline has it too"
        if survey.baseline:
            return Verdict.NEW, "the baseline does not have it"
        earlier = (row["first"] - log.ids.start) / len(log)
        if count > 1 and -count * math.log1p(-min(earlier, _MOST)) >= _LATE_GAIN:
            return Verdict.NEW, f"the first {min(earlier, 0.99):.0%} of the log does not have it"
        if row["during"] == count:
            return Verdict.RARE, "seen only during the incident, but too seldom to tell"
        if count == 1:
            return Verdict.RARE, "seen once, outside any failure" if survey.failure else "seen once"
        return Verdict.ROUTINE, "it recurs, and is no part of a failure"

    def importance(self, kind: ErrorKind) -> tuple[int, ...]:
        told = list(self._told)
        place = min((told.index(each) for each in kind.templates if each in self._told), default=len(told))
        is_chosen = self._survey.failure is not None and kind.incident == self._survey.failure.rank
        order = list(Verdict).index(kind.verdict)
        if kind.is_news:
            return 0, not is_chosen, kind.incident is None, kind.is_request, place, order, -kind.level, -kind.count
        return 1, kind.level < Level.ERROR, -kind.count, kind.first


def _likeness(kind: ErrorKind, template: str, cells: pl.DataFrame) -> Hashable:
    """One exception may come under many headers, and a proxy has a template for each route that fails."""
    if kind.is_request:
        return kind.is_news, kind.level, *cells["service"].unique().sort()
    if kind.noted or (kind.exception and kind.frame):
        return kind.is_news, split_cause(template)[1] or template, kind.frame
    return kind.templates


def _joined(parts: list[tuple[ErrorKind, pl.DataFrame]], survey: Survey, axis: Axis, judge: _Judge) -> ErrorKind:
    kinds, cells = sorted((kind for kind, _ in parts), key=judge.importance), pl.concat(own for _, own in parts)
    counts = cells["count"].to_numpy()
    by_service = np.bincount(cells["service"].to_numpy(), counts)
    trend = np.bincount(cells["column"].to_numpy() + 1, counts, axis.width + 2)[1:-1].astype(np.int64)
    return replace(
        kinds[0],
        templates=tuple(each.templates[0] for each in kinds),
        level=max(each.level for each in kinds),
        count=sum(each.count for each in kinds),
        services=tuple(survey.services.names[n] for n in np.argsort(-by_service, kind="stable") if by_service[n]),
        first=min(each.first for each in kinds),
        last=max(each.last for each in kinds),
        trend=trend * (kinds[0].is_dated or not survey.log.has_time),
    )
