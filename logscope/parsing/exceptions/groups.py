"""Error groups: records with one header and different causes get different templates.

A trace is read once for each distinct sequence of line shapes, and an error field once for each shape.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.lazy_regex import lazy_regex
from logscope.parsing.base.arrays import ragged_range
from logscope.parsing.exceptions.records import Failure, read_failures
from logscope.parsing.formats.trace_lines import Trace
from logscope.parsing.lines.lines import Block, Lines
from logscope.parsing.shapes.cache import Shapes
from logscope.parsing.shapes.hash_index import HashIndex
from logscope.parsing.templates.miner import TemplateTable
from logscope.parsing.templates.table import Templates
from logscope.parsing.templates.value_slots import LONGEST_MESSAGE, WILDCARD, masked_and_implied
from logscope.redaction import mask_after

NO_CAUSE = 0
_MOST_GROUPS = 20_000  # past this, causes are told apart by their exception and not by its message
_MOST_EXCEPTIONS = 40_000  # each under one header and from one function; further ones keep their header's template
_MOST_WORDINGS = 500  # of one exception under one header; further ones are free text, and share a group
_MOST_REMEMBERED = 100_000
_READ_AT_ONCE = 2000  # records, whose text is held in memory meanwhile
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_DIGITS = lazy_regex(r"[\da-f-]{8,}|\d+")  # what a shape ignores


@dataclass(frozen=True)
class RecordLines:
    """The records of one batch, as rows of its lines."""

    lines: Lines
    described: NDArray[np.void]
    filled: NDArray[np.int64]
    """The rows that are not blank."""
    firsts: NDArray[np.int64]
    shapes: Shapes
    escaped: pl.Series | None
    """For each row, the further lines that its envelope held in the same field."""

    def escaped_lines(self, records: NDArray[np.intp]) -> list[list[str]]:
        texts = [None] * len(records) if self.escaped is None else self.escaped.gather(self.firsts[records])
        return [[text] if text else [] for text in texts]

    def with_error_note(self) -> NDArray[np.int64]:
        if len(self.firsts) == len(self.filled):
            return self.firsts[:0]
        rows = np.flatnonzero(self.described["trace"] == Trace.ERROR_NOTE)
        holders: NDArray[np.int64] = np.searchsorted(self.firsts, rows[rows > self.firsts[0]]) - 1
        return holders

    def below(self, records: NDArray[np.intp]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The rows below these records' first lines, and how many each record has."""
        following = np.where(
            records + 1 < len(self.firsts), self.firsts.take(records + 1, mode="clip"), len(self.lines)
        )
        starts = np.searchsorted(self.filled, self.firsts[records]) + 1
        stops = np.searchsorted(self.filled, following)
        return self.filled[ragged_range(starts, stops)], stops - starts


class _Cause(NamedTuple):
    type: str
    function: str
    message: str
    """Masked."""


@dataclass
class _Wordings:
    """The messages of one exception from one function under one header, mined so that a name splits no group."""

    table: TemplateTable = field(default_factory=TemplateTable)
    groups: dict[int, int] = field(default_factory=dict)


class ErrorGroups:
    """One log's causes, each with a number, and the templates that they make with their headers."""

    def __init__(self, templates: Templates) -> None:
        self._templates = templates
        self._wordings: dict[tuple[int, str, str], _Wordings] = {}
        self._by_text: dict[tuple[int, str], int] = {}
        self._headers: set[int] = set()
        self._forget()

    def _forget(self) -> None:
        self._keys, self._cause_of_key = HashIndex(), np.zeros(1, np.int32)
        self._causes = [_Cause("", "", "")]
        self._numbers: dict[_Cause, int] = {}
        self._by_failure: dict[tuple[str, str, str], int] = {}
        self._by_pair: dict[tuple[int, int], int] = {}

    def causes(self, records: RecordLines, traced: NDArray[np.int64], count: int) -> NDArray[np.int32]:
        """The number of the cause of each of the first `count` records. Numbers given earlier are void afterwards."""
        causes, firsts = np.zeros(len(records.firsts), np.int32), records.firsts[:count]
        has_field, says_nothing = (records.described[name][firsts] for name in ("has_error_field", "says_nothing"))
        wanted = has_field | says_nothing
        for holders in (traced, records.with_error_note()):
            wanted[holders[holders < count]] = True
        if not len(chosen := np.flatnonzero(wanted)):
            return causes
        if max(len(self._keys), len(self._by_failure)) > _MOST_REMEMBERED:
            self._forget()
        shapes, (rows, counts) = records.lines.shapes, records.below(chosen)
        keys = _sequence_hashes(shapes[rows], counts) + says_nothing[chosen]
        is_in_head = has_field[chosen] | (records.described["trace"][firsts[chosen]] > 0)
        keys += shapes[firsts[chosen]] * is_in_head
        if records.escaped is not None:
            escaped = records.escaped.gather(firsts[chosen]).fill_null("").str.replace_all("\n", "\x1f", literal=True)
            keys += Block.of(escaped).outline.shapes * (escaped != "").to_numpy()
        _, new = self._keys.find_new(keys)
        if len(new := np.sort(new)):
            parts = (chosen[new[at : at + _READ_AT_ONCE]] for at in range(0, len(new), _READ_AT_ONCE))
            numbers = [number for part in parts for number in self._read(records, part)]
            self._cause_of_key = np.concatenate((self._cause_of_key, np.array(numbers, np.int32)))
            self._keys.add(keys[new])
        causes[chosen] = self._cause_of_key[self._keys.find(keys)]
        return causes

    def cause(self, head: pl.Series, below: str, shapes: Shapes) -> int:
        """`causes` for one record."""
        return self._numbered(head, [below], shapes)[0]

    def has_groups(self, header: int) -> bool:
        return header in self._headers

    def is_known(self, header: int, cause: int) -> bool:
        return (header, cause) in self._by_pair

    def template(self, header: int, cause: int) -> int:
        """The id of the group, which is created or widened as needed."""
        if cause != NO_CAUSE and (header, cause) not in self._by_pair:
            self._by_pair[header, cause] = self._place(header, self._causes[cause])
        return self._by_pair.get((header, cause), header)

    def _read(self, records: RecordLines, chosen: NDArray[np.intp]) -> list[int]:
        rows, counts = records.below(chosen)
        lines, stops = records.lines.take(rows).to_list(), np.cumsum(counts).tolist()
        below = [
            "\n".join(escaped + lines[stop - count : stop])
            for escaped, stop, count in zip(records.escaped_lines(chosen), stops, counts.tolist(), strict=True)
        ]
        return self._numbered(records.lines.take(records.firsts[chosen]), below, records.shapes)

    def _numbered(self, heads: pl.Series, below: Sequence[str], shapes: Shapes) -> list[int]:
        messages = shapes.messages(heads).fill_null("")
        failures = read_failures(heads, below, messages, shapes.splitter)
        keys = [_identity(failure) for failure in failures]
        new = {
            key: _without_secrets(failure, key[0], message)
            for key, failure, message in reversed(list(zip(keys, failures, messages, strict=True)))
            if failure.cause and key not in self._by_failure
        }
        masked = masked_and_implied(pl.Series(list(new.values())))[0] if new else []
        for key, message in zip(new, masked, strict=True):
            cause = _Cause(key[0], key[1], message)
            if cause not in self._numbers:
                self._numbers[cause] = len(self._causes)
                self._causes.append(cause)
            self._by_failure[key] = self._numbers[cause]
        return [self._by_failure.get(key, NO_CAUSE) for key in keys]

    def _place(self, header: int, cause: _Cause) -> int:
        def text_of(message: str) -> str:
            return ": ".join(filter(None, (cause.type, message)))

        if (known := self._by_text.get((header, text_of(cause.message)))) is not None:
            return known
        key = header, cause.type, cause.function
        is_full = len(self._by_text) >= _MOST_GROUPS
        if len(self._wordings) >= _MOST_EXCEPTIONS and key not in self._wordings:
            return header
        wordings = self._wordings.setdefault(key, _Wordings())
        if is_full or len(wordings.table) > _MOST_WORDINGS:
            number = wordings.table.named(WILDCARD)
        else:
            number = wordings.table.add(cause.message)
        text = text_of(wordings.table.text(number))
        # Stored templates are found by their text, so no two groups may have the same.
        if (header, text) not in self._by_text:
            if number in wordings.groups:
                self._templates.widen_cause(wordings.groups[number], text)
            else:
                wordings.groups[number] = self._templates.group(header, text)
            self._by_text[header, text] = wordings.groups[number]
            self._headers.add(header)
        return self._by_text[header, text]


def _sequence_hashes(shapes: NDArray[np.uint64], counts: NDArray[np.int64]) -> NDArray[np.uint64]:
    """One hash for each run of so many shapes, which depends on their order."""
    stops = np.cumsum(counts)
    places = (np.arange(len(shapes)) - np.repeat(stops - counts, counts)).astype(np.uint64)
    sums = np.concatenate((np.zeros(1, np.uint64), np.cumsum(shapes * ((2 * places + 1) * _MIXER))))
    hashes: NDArray[np.uint64] = sums[stops] - sums[stops - counts]
    return hashes


def _identity(failure: Failure) -> tuple[str, str, str]:
    """The root's type, the function that raised it, and the cause without its numbers."""
    if not (chain := failure.chain) or not failure.cause:
        return "", "", _DIGITS.sub("0", failure.cause)
    function = _DIGITS.sub("", chain.frame.function or chain.frame.place) if chain.frame else ""
    return chain.root.type, function, _DIGITS.sub("0", failure.cause)


def _without_secrets(failure: Failure, type_name: str, header: str) -> str:
    """The cause's message. Templating would cut a secret into pieces that no mask could find, so it goes first."""
    context = f"{header[-200:]}\n{type_name}: " if type_name else f"{header[-200:]}\n"
    message = failure.chain.root.message if failure.chain else failure.cause
    return mask_after(context, message)[:LONGEST_MESSAGE]
