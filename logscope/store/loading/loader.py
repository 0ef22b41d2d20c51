"""Reads sources into a Log, merged by time. One path serves a file and a growing file."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from logscope.errors import LogscopeError, Notice
from logscope.parsing.base.batch import Flag
from logscope.parsing.documents.splitter import DocumentSplitter
from logscope.parsing.layouts import Layouts
from logscope.parsing.lines.lines import Lines
from logscope.parsing.options import ReadOptions
from logscope.parsing.templates.table import MAX_TEMPLATES, Templates
from logscope.parsing.time.zones import local_zone_name, zone_named
from logscope.sources.base.source import Source
from logscope.store.loading.memory_source import Excerpt, Excerpts, SourceFinder
from logscope.store.loading.merge_queue import MergeQueue
from logscope.store.loading.read_ahead import READ_BYTES, Reader
from logscope.store.loading.time_range import TimeRange
from logscope.store.loading.writer import Writer
from logscope.store.log import Log
from logscope.tuning import return_free_memory

_BATCH_BYTES = 24 << 20  # large enough to spread the fixed cost of describing new shapes
_RECORDS_FOR_DOUBLE_BATCHES = 4_000_000
_PREVIEW_ABOVE_BYTES = 4 << 20
_PREVIEW_BYTES = 64 << 10
_PREVIEW_SOURCES = 16
_MANY_SOURCES = 8
_FETCH_WAIT_SECONDS = 0.1
_MAX_OPENED_NAMES = 500  # a long tail sees files come and go without end


class Loader:
    def __init__(self, inputs: SourceFinder, options: ReadOptions, *, batch_bytes: int = _BATCH_BYTES) -> None:
        if options.miner and inputs.follow:
            raise LogscopeError(f"The miner {options.miner.name!r} needs the whole log, so it cannot follow one.")
        zone_named(options.timezone)
        self.log = Log(Templates(verbatim=options.miner is not None), options.timezone or local_zone_name())
        self._inputs, self._options, self._least_batch_bytes = inputs, options, batch_bytes
        self._layouts = Layouts(options, self.log.templates)
        self._writer = Writer(self.log)
        self._queues: list[MergeQueue] = []
        self._found: list[Source] = []
        self._reader = Reader()
        self._time_range = TimeRange(options, inputs.follow) if options.since or options.until else None
        self._told: set[Notice] = set()
        self._input_notices = 0
        self._retired_bytes = 0
        self._is_rearranged = False
        self._miner = options.miner

    @property
    def finished(self) -> bool:
        return self._inputs.finished and not self._queues and not self._found

    @property
    def progress(self) -> tuple[int, int]:
        """Bytes taken and bytes known."""
        sizes = [(self._retired_bytes, self._retired_bytes), *(queue.source.progress for queue in self._queues)]
        return sum(taken for taken, _ in sizes), sum(known for _, known in sizes)

    @property
    def fetching(self) -> str:
        """The progress of connectors, in words. While there is any, a `step` that takes in nothing is not the last."""
        return self._inputs.fetching

    @property
    def pending(self) -> list[str]:
        """Half-written last lines."""
        return [queue.source.pending.decode(errors="replace") for queue in self._queues if queue.source.pending]

    @property
    def _batch_bytes(self) -> int:
        """Up to twice the least, as the log's columns come to outweigh it. A tail's memory must stay flat."""
        if self._inputs.follow:
            return self._least_batch_bytes
        return int(self._least_batch_bytes * min(2, 1 + len(self.log) / _RECORDS_FOR_DOUBLE_BATCHES))

    def wait(self, timeout: float) -> None:
        self._inputs.wait(timeout)

    def close(self) -> None:
        self._reader.close()
        self._inputs.close()

    def load(self, on_fetching: Callable[[str], None] = lambda _: None) -> Log:
        """Takes in all that is there now."""
        self.await_fetches(on_fetching)
        while self.step():
            pass
        return self.log

    def await_fetches(self, on_fetching: Callable[[str], None]) -> None:
        """Waits for the histories that connectors fetch. Reports their progress now and then, and last with no text."""
        self._found += self._inputs.poll()
        while self.fetching:
            on_fetching(self.fetching)
            self.wait(_FETCH_WAIT_SECONDS)
            self._found += self._inputs.poll()
        on_fetching("")

    def step(self) -> bool:
        """Takes in one batch. False when nothing is there now."""
        self._open_found()
        if self.fetching:
            self._tell()
            return False
        before = self.log.ids.stop
        taken = self._take([queue for queue in self._queues if len(queue.waiting) < 2])
        if self._time_range and self._time_range.span is None:
            if taken:
                return True
            self._time_range.resolve()
            for queue in self._queues:
                queue.flush()
        self._merge()
        self._retire()
        if self._inputs.ageing and (taken or self.log.ids.stop > before):  # it goes through every source ever read
            self._writer.age_out()
        self._tell()
        if self.finished:
            self._reader.close()
            if len(self.log) > _RECORDS_FOR_DOUBLE_BATCHES // 2:
                return_free_memory()
            if miner := self._miner:
                self._miner = None
                self._writer.mine_again(miner)
        return taken or self.log.ids.stop > before

    def preview(self, at_end: bool) -> Log | None:
        """The first or last screens of big plain files, as a separate Log. At the end, line numbers are 0."""
        self._found += self._inputs.poll()
        sources = [*(queue.source for queue in self._queues), *self._found]
        if self._time_range or sum(source.progress[1] for source in sources) <= _PREVIEW_ABOVE_BYTES:
            return None
        sources = sources[-_PREVIEW_SOURCES:] if at_end else sources[:_PREVIEW_SOURCES]
        loader = self._excerpts_of(sources, at_end)
        log = loader.load()
        if loader._is_rearranged or (at_end and any(map(_is_document, sources))):
            return None  # the loaded log will not begin, or end, as the file does
        if at_end:
            log.held.arrays["line"][:] = 0
            log.held.arrays["flags"] &= ~np.uint8(Flag.WILD_STAMP)
        return log if len(log) else None

    def _excerpts_of(self, sources: Sequence[Source], at_end: bool) -> "Loader":
        excerpts = []
        for source in sources:
            if chunk := source.peek(max(0, source.progress[1] - _PREVIEW_BYTES) if at_end else 0, _PREVIEW_BYTES):
                excerpts.append(Excerpt(source.name, chunk.data, source.modified))
        return Loader(Excerpts(excerpts), replace(self._options, miner=None))

    def _open_found(self) -> None:
        sources, self._found = self._found + self._inputs.poll(), []
        for source in sources:
            if len(self.log.opened) < _MAX_OPENED_NAMES:
                self.log.opened[source.stream] = None
            if source.service:
                self.log.stated_services[source.stream] = source.service
            self._queues.append(MergeQueue(source, self._layouts, self._writer, self._time_range, self._inputs.follow))

    def _take(self, hungry: list[MergeQueue]) -> bool:
        """Reads and parses the next lines of each queue, a batch's worth of small ones at a time."""
        # New shapes take memory, and where there are many the fixed cost of a batch no longer matters.
        shares = max(len(self._queues), 3 if self._layouts.of(None).shapes.varied else 1)
        size = min(self._batch_bytes, max(READ_BYTES, self._batch_bytes // shares))
        group: list[tuple[MergeQueue, Lines]] = []
        group_bytes, taken = 0, False
        if len(hungry) >= _MANY_SOURCES:
            self._reader.read_small_ones((queue.source for queue in hungry), self._batch_bytes)
        upcoming = deque(queue.source for queue in hungry * 2)
        for queue in hungry:
            upcoming.popleft()
            # A source's first read is small, so that the second can start while it is parsed.
            first_size = size if queue.parser.assembler.lines_read else min(size, 2 * READ_BYTES)
            lines = self._reader.read(queue.source, first_size)
            if lines is None:
                self._parse_one(queue, None)
                continue
            group.append((queue, lines))
            group_bytes, taken = group_bytes + lines.size, True
            if group_bytes >= self._batch_bytes or queue is hungry[-1]:
                self._reader.read_ahead(islice(upcoming, self._batch_bytes // size), size, self._batch_bytes)
                self._parse(group)
                group, group_bytes = [], 0
        self._parse(group)
        return taken

    def _parse(self, group: Sequence[tuple[MergeQueue, Lines]]) -> None:
        if len(group) > 1 and not self._options.first_column_labels:
            self._layouts.learn_shapes(Lines.joined([lines for _, lines in group]))
        for queue, lines in group:
            self._parse_one(queue, lines)

    def _parse_one(self, queue: MergeQueue, lines: Lines | None) -> None:
        before = queue.parser.assembler.lines_read
        if lines is not None:
            queue.take(lines)
        if lines is None or (queue.source.finished and not self._reader.is_ahead(queue.source)):
            queue.flush()
        self.log.lines_read += queue.parser.assembler.lines_read - before

    def _has_more(self, queue: MergeQueue) -> bool:
        done, known = queue.source.progress
        unread = done < known if self._inputs.follow else not queue.source.finished
        return unread or self._reader.is_ahead(queue.source)

    def _merge(self) -> None:
        """Stores the waiting records that no unread record can come before."""
        unread = [queue.reached for queue in self._queues if self._has_more(queue)]
        up_to = min(unread, default=np.iinfo(np.int64).max)
        released = [(queue, *piece) for queue in self._queues for piece in queue.release(up_to)]
        if released:
            queues, batches, keys = zip(*released, strict=True)
            taken, known = self.progress
            for queue, last_id in zip(queues, self._writer.append(batches, keys, taken / max(known, 1)), strict=True):
                queue.last_id = last_id

    def _retire(self) -> None:
        active = []
        for queue in self._queues:
            ended = queue.source.finished and not self._reader.is_ahead(queue.source) and not queue.holding
            done = ended and not queue.waiting
            if done or (self._inputs.follow and not self._has_more(queue)):
                self._say(queue.notices())
            if done:
                self._reader.forget(queue.source)
                self._is_rearranged |= queue.is_rearranged
                self._retired_bytes += queue.source.progress[1]
            else:
                active.append(queue)
        self._queues = active

    def _tell(self) -> None:
        self.log.notices += self._inputs.notices[self._input_notices :]
        self._input_notices = len(self._inputs.notices)
        overflow = self.log.templates.overflow_id
        if overflow is not None and (self.finished or self._inputs.follow):
            count = f"{np.count_nonzero(self.log.columns().template == overflow):,}" if self.finished else "Further"
            self._say(
                [Notice(f"The log has over {MAX_TEMPLATES:,} templates. {count} records of new kinds share one.")]
            )

    def _say(self, notices: Iterable[Notice]) -> None:
        self.log.notices += [notice for notice in notices if notice not in self._told]
        self._told.update(notices)


def _is_document(source: Source) -> bool:
    splitter = DocumentSplitter()
    if head := source.peek(0, _PREVIEW_BYTES):
        splitter.rewrite(head.data, ended=True)
    return splitter.is_rewriting


def log_from_lines(lines: Iterable[str], name: str = "test.log", options: ReadOptions | None = None) -> Log:
    data = "".join(f"{line}\n" for line in lines).encode(errors="replace")
    return Loader(Excerpts([Excerpt(name, data, time.time())]), options or ReadOptions()).load()
