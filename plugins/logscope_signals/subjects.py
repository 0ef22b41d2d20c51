"""What a rate is a rate of: one event, a whole stream, or the warnings and errors of a stream."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from logscope.api import Columns, Level, Log, quote
from logscope_signals.common import LEVELS, Ints, stream_name


class Kind(IntEnum):
    EVENT = 0
    STREAM = 1
    TROUBLE = 2


KINDS = len(Kind)


def subject_numbers(columns: Columns) -> tuple[Ints, Ints, Ints]:
    """For each kind, the subject that each record counts under, as `index * KINDS + kind`, or -1."""
    streams = columns.stream.astype(np.int64) * KINDS
    trouble = np.where(columns.event % LEVELS >= Level.WARNING, streams + Kind.TROUBLE, -1)
    return columns.event.astype(np.int64) * KINDS, streams + Kind.STREAM, trouble


@dataclass(frozen=True)
class Subject:
    log: Log
    number: int

    @property
    def kind(self) -> Kind:
        return Kind(self.number % KINDS)

    @property
    def level(self) -> int:
        return (self.number // KINDS % LEVELS, Level.NONE, Level.WARNING)[self.kind]

    @property
    def name(self) -> str:
        index = self.number // KINDS
        if self.kind is Kind.EVENT:
            return quote(self.log.templates.text(index // LEVELS))
        return ("" if self.kind is Kind.STREAM else "warnings and errors in ") + stream_name(self.log, index)

    def records(self, start: int, stop: int) -> Ints:
        columns = self.log.columns(range(start, stop))
        return np.compress(subject_numbers(columns)[self.kind] == self.number, columns.ids)
