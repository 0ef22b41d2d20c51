"""Finds when each service started, stopped and crashed, over the whole log."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.diagnosis.names import without_replica, writer_in
from logscope.analysis.diagnosis.phrases import Says, exit_of
from logscope.analysis.diagnosis.reading import what_they_say
from logscope.analysis.diagnosis.window import Ints
from logscope.analysis.overview.services import Progress, Services
from logscope.analysis.ranking.parameters import SECOND_US
from logscope.parsing.base.levels import Level

_MAX_OF_A_KIND = 100  # in one batch of a service's records; a line that comes more often is its ordinary work
_MAX_LINES = 5000  # the latest
_TEXT_CHARACTERS = 1200
_LONGEST_START_US = 300 * SECOND_US
_SAME_START_US = 2 * SECOND_US  # a server's workers each announce themselves
_SAME_EXIT_US = 3 * SECOND_US  # a process and its supervisor both tell of it
_BEGINS, _ENDS = int(Says.START | Says.READY), int(Says.STOP | Says.EXIT)

EventKind = Literal["start", "stop", "crash"]


@dataclass(frozen=True)
class LifeEvent:
    kind: EventKind
    record: int
    time: int
    until: int
    """A start takes several lines. This is the time of the last."""


def life_events(services: Services, diagnoses: Sequence[Diagnosis], progress: Progress) -> dict[str, list[LifeEvent]]:
    """By service, in order. A diagnosis also knows of deaths that no line announces."""
    log = services.log
    told = list(_told(services, progress))
    for diagnosis in diagnoses:
        for name, life in diagnosis.lives.of.items():
            told += [(diagnosis.window.ids[death.row], name, "crash") for death in life.deaths]
    told = sorted(set(told))
    columns = log.columns(np.array([record for record, _, _ in told], np.int64))
    events: dict[str, list[LifeEvent]] = {}
    opener: dict[str, int] = {}  # the template of the first line of each service's latest start
    for (record, name, kind), time, template in zip(told, columns.time.tolist(), columns.template, strict=True):
        own = events.setdefault(name, [])
        last = own[-1] if own else None
        if last and kind == last.kind == "start":
            if time - last.time <= (_SAME_START_US if template == opener[name] else _LONGEST_START_US):
                own[-1] = replace(last, until=time)
                continue
        elif last and "start" not in (kind, last.kind):
            is_echo = time - last.time <= (_LONGEST_START_US if kind == "stop" else _SAME_EXIT_US)
            if is_echo:
                own[-1] = replace(last, kind=kind, record=record) if kind == "crash" != last.kind else last
                continue
        own.append(LifeEvent(kind, record, time, time))
        opener[name] = template
    return events


def _told(services: Services, progress: Progress) -> Iterator[tuple[int, str, EventKind]]:
    """Each line that tells of a start or an exit, with the service that it is about."""
    log = services.log
    says_by_template = what_they_say(log.templates.texts()) & (_BEGINS | _ENDS | int(Says.FATAL))
    records = _telling_records(services, says_by_template, progress)
    columns = log.columns(records)
    says, level = says_by_template[columns.template], columns.level
    of_others = records[says & int(Says.EXIT) > 0]
    messages = log.messages(of_others).fill_null("").str.slice(0, _TEXT_CHARACTERS).str.to_lowercase()
    exits = dict(zip(of_others.tolist(), map(exit_of, messages), strict=True))
    for row, (record, number) in enumerate(zip(records.tolist(), services.numbers(columns).tolist(), strict=True)):
        if told := exits.get(record):
            name = told.service if told.service in services.names else without_replica(told.service)
            yield record, name, "stop" if told.is_clean else "crash"
        elif says[row] & int(Says.FATAL) and level[row] not in (Level.INFO, Level.DEBUG):
            yield record, services.names[number], "crash"
        elif says[row] & int(Says.STOP):
            yield record, services.names[number], "stop"
        elif says[row] & _BEGINS and level[row] <= Level.INFO:
            yield record, services.names[number], "start"


def _telling_records(services: Services, says_by_template: Ints, progress: Progress) -> Ints:
    log, found = services.log, [np.zeros(0, np.int64)]
    is_telling = says_by_template > 0
    is_sidecar = np.array([writer_in(log, stream).is_sidecar for stream in log.streams])
    for batch in log.column_batches() if is_telling.any() else ():
        progress((int(batch.ids[0]) - log.ids.start) / len(log))
        own = log.columns(batch.ids[is_telling[batch.template]])
        kinds = own.template.astype(np.int64) * len(services.names) + services.numbers(own)
        _, kind, counts = np.unique(kinds, return_inverse=True, return_counts=True)
        found.append(own.ids[(counts[kind] <= _MAX_OF_A_KIND) & ~is_sidecar[own.stream]])
    return np.concatenate(found)[-_MAX_LINES:]
