"""A source's last record, whose trace may come in a later read."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from logscope.parsing.base.batch import Batch, Flag, Growth
from logscope.parsing.exceptions.groups import NO_CAUSE, ErrorGroups, RecordLines
from logscope.parsing.exceptions.records import noted_error

_KEPT_READ_BYTES = 128 << 10  # each followed file may keep its last read in memory, up to this size


class OpenRecord:
    """If it is likely to join an error group, it is held back, so that detectors never count it as another event."""

    def __init__(self, batch: Batch, records: RecordLines, groups: ErrorGroups) -> None:
        self._groups, self._shapes = groups, records.shapes
        self._record = replace(batch.rows(np.array([len(batch) - 1])), is_sequel=True)
        self._header = self._template = int(self._record.template[0])
        self._read: RecordLines | None = records
        self._copied: list[str] = []
        if records.lines.size > _KEPT_READ_BYTES:
            self._lines()
        described = records.described[records.firsts[-1]]
        self._says_nothing, self._has_field = bool(described["says_nothing"]), bool(described["has_error_field"])
        self._is_settled = False
        self.is_held = self._may_have_cause or groups.has_groups(self._header)

    def _lines(self) -> list[str]:
        """Copies the record's lines out of their read, and lets go of that. Most records never need them."""
        if read := self._read:
            rows, _ = read.below(np.array([len(read.firsts) - 1]))
            self._copied, self._read = read.lines.take(np.append(read.firsts[-1], rows)).to_list(), None
            self._copied[1:1] = read.escaped_lines(np.array([len(read.firsts) - 1]))[0]
        return self._copied

    @property
    def _may_have_cause(self) -> bool:
        if self._record.flags[0] & Flag.TRACE.value or self._has_field:
            return True
        below = self._lines()[1:] if self._says_nothing or self._record.lines[0] > 1 else []
        return bool(below) and (self._says_nothing or any(map(noted_error, below)))

    def grow(self, growth: Growth, lines: pl.Series) -> Iterator[Batch]:
        self._lines().extend(lines)
        self._is_settled = False
        self._record = self._record.rows(np.array([0]))  # a copy, as the first may have been handed over
        growth.apply(vars(self._record), 0)
        if not self.is_held:
            yield replace(self._record.rows(slice(0)), growth=growth)

    def seems_unfinished(self) -> bool:
        """Whether it is held back and, as it stands, is no event that has been seen before."""
        return self.is_held and not self._groups.is_known(self._header, self._cause())

    def settle(self) -> Iterator[Batch]:
        """Gives the record the template that its lines so far call for, and hands it over."""
        if self._is_settled:
            return
        record, template = self._record, self._groups.template(self._header, self._cause())
        last_line = int(record.line[0]) + int(record.lines[0]) - 1
        growth = Growth(int(record.offset[0]) + int(record.length[0]), last_line, False, template)
        is_held, has_changed = self.is_held, template != self._template
        self._is_settled, self.is_held, self._template = True, False, template
        if is_held:
            if has_changed:
                growth.apply(vars(record), 0)
            yield record
        elif has_changed:
            yield replace(record.rows(slice(0)), growth=growth)

    def _cause(self) -> int:
        if not self._may_have_cause:
            return NO_CAUSE
        head, *below = self._lines()
        return self._groups.cause(pl.Series([head]), "\n".join(below), self._shapes)
