"""Says which service wrote each record of a whole log, under the names that a diagnosis gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from logscope.analysis.diagnosis.names import writer_in
from logscope.analysis.diagnosis.reading import writers_of
from logscope.analysis.diagnosis.window import Ints, rows_by
from logscope.store.columns import Columns
from logscope.store.log import Log
from logscope.store.query.filters import Filter, source_filter

Progress = Callable[[float], None]
"""Is told the share that is done. It may raise, to cancel the work."""

_PROBED_RECORDS = 2000


@dataclass(frozen=True, eq=False)
class Services:
    log: Log
    names: tuple[str, ...]
    """Those whose file is empty come last."""
    by_stream: Ints
    by_record: NDArray[np.int32] | None = None
    """Only if a field tells the services of a stream apart. It starts at the first record held."""

    @classmethod
    def of(cls, log: Log, progress: Progress, earlier: Self | None = None) -> Self:
        """A merged stream's text must be read, so what `earlier` knows of the same log is kept."""
        named = [writer_in(log, stream).service for stream in log.streams]
        by_record, numbers = None, dict[str, int]()
        if earlier and earlier.by_record is not None and earlier.log.identity is log.identity:
            by_record = earlier.by_record[log.ids.start - earlier.log.ids.start :][: len(log)]
            numbers = {name: number for number, name in enumerate(earlier.names)}
        elif len(log):
            probed = log.columns(np.array(log.ids[:: len(log) // _PROBED_RECORDS + 1]))
            found = np.array(services_of(log, probed.ids))
            for stream, rows in rows_by(probed.stream.astype(np.int64)).items():
                named[stream] = str(found[rows[0]])
                if len(set(found[rows])) > 1:
                    by_record = np.zeros(0, np.int32)
        if by_record is not None:
            parts = [by_record]
            for columns in log.column_batches(log.ids[len(by_record) :]):
                progress((int(columns.ids[0]) - log.ids.start) / len(log))
                writers, writer = writers_of(log, columns)
                known = [numbers.setdefault(each.service, len(numbers)) for each in writers]
                parts.append(np.array(known, np.int32)[writer])
            by_record, named = np.concatenate(parts), []
        by_stream = np.array([numbers.setdefault(name, len(numbers)) for name in named], np.int64)
        empty = [writer_in(log, stream).service for stream in list(log.opened) if stream not in log.streams]
        return cls(log, tuple(dict.fromkeys([*numbers, *empty])), by_stream, by_record)

    def numbers(self, columns: Columns) -> Ints:
        """For each record, an index into `names`."""
        if self.by_record is None:
            return self.by_stream.take(columns.stream)
        return np.asarray(self.by_record[columns.ids - self.log.ids.start], np.int64)

    def filter_for(self, name: str) -> Filter:
        """Keeps one service's records, including those that are yet to come."""
        if self.by_record is None:
            own = zip(self.log.streams, self.by_stream, strict=True)
            return source_filter(",".join(stream for stream, number in own if self.names[number] == name))
        return Filter(f"service={name}", lambda log, ids: np.array(services_of(log, ids)) == name, reads_text=True)


def services_of(log: Log, ids: Ints) -> list[str]:
    """The service of each of some records."""
    if not len(ids):
        return []
    writers, writer = writers_of(log, log.columns(ids))
    return list(np.array([each.service for each in writers], object)[writer])
