"""The shape cache: what a line's shape decides is worked out once, from its first example."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.errors import Notice
from logscope.parsing.folding import Role, trace_kinds
from logscope.parsing.formats import Format
from logscope.parsing.joining import OPENS_LONG_LINE
from logscope.parsing.levels import OUTCOME_IN_DIGITS, implied_level, stated_level
from logscope.parsing.lines import Lines, shapes_of
from logscope.parsing.masking import LONGEST_MESSAGE, mask
from logscope.parsing.numbering import MISSING, Numbering
from logscope.parsing.patterns import ascii_only
from logscope.parsing.splitting import INFERRED, Splitter
from logscope.parsing.stamps import COUNTED, FIRST_CALENDAR, FIRST_COUNTED
from logscope.parsing.templates import Templates
from logscope.parsing.wrappers import MAY_BE_WRAPPED

_MOST_SHAPES = 400_000
_MOST_MESSAGES = 100_000
_UNMINED = -1


class Reading(IntEnum):
    """How to get a value that lives in digits, and so differs between lines of one shape."""

    NONE = 0
    FIRST_CALENDAR = 1
    FIRST_COUNTED = 2
    PATTERN = 3
    BY_FORMAT = 4
    BY_SPLITTING = 5
    AFTER_REQUEST = 6


_SHAPE = np.dtype(
    [
        ("message", np.int32),
        ("format", np.int16),
        ("stamp_place", np.int32),
        *((name, np.int8) for name in ("role", "trace", "level", "implied", "time", "numeric_level", "outcome")),
        *((name, np.bool_) for name in ("indented", "may_be_wrapped", "opens")),
    ],
    align=True,
)


def _place_of(stamp: pl.Expr, line: pl.Expr) -> pl.Expr:
    """The stamp's start, length and count of other bytes than digits, 7 bits each; or 0 if digits come before it."""
    lead = line.str.extract("^[^0-9]*", 0).str.strip_suffix(stamp.str.extract("^[^0-9]*", 0))
    start, length = lead.str.len_bytes(), stamp.str.len_bytes()
    marks = length - stamp.str.count_matches("[0-9]")
    steady = line.str.strip_prefix(lead).str.starts_with(stamp) & (start < 128) & (length < 64)
    return pl.when(steady).then((start * 128 + length) * 128 + marks).otherwise(0)


@cache
def _description() -> dict[str, pl.Expr]:
    """The columns of `_SHAPE` that follow from a line and its parts."""
    line, time, level, body = pl.col("line"), pl.col("time"), pl.col("level"), pl.col("body")
    declared, whole = pl.col("format") != INFERRED, pl.col("whole")
    parsed = declared | (pl.col("inner") != INFERRED)
    by_parsing = pl.when(pl.col("inner") == INFERRED, declared).then(Reading.BY_FORMAT).otherwise(Reading.BY_SPLITTING)
    # In JSON another key may hold the same stamp in this example, and a different one in the next line.
    has_twin = pl.when(whole).then(line).str.splitn(time, 3).struct.field("field_2").is_not_null()
    counted = time.str.contains(ascii_only(f"^{COUNTED}$"))
    request = line.str.contains('HTTP/[0-9.]+" [0-9]')

    def is_first(pattern: str, among: pl.Expr) -> pl.Expr:
        first = pl.when(parsed & among).then(line).str.extract(pattern, 0)
        return among & (~parsed | (~has_twin & first.str.ends_with(time)))

    return dict(  # noqa: C408
        format=pl.col("format"),
        role=pl.when(line.str.contains("^[ \t,;]*$")).then(Role.BLANK)
        .when(whole).then(Role.WHOLE)
        .when(declared | time.is_not_null()).then(Role.HEADED)
        .when(level.is_not_null()).then(Role.LEVELLED)
        .otherwise(Role.BARE),
        trace=trace_kinds(body),
        indented=body.str.contains("^(?:[ \t]|#011)"),
        level=stated_level(level),
        time=pl.when(time.is_null()).then(Reading.NONE)
        .when(is_first(FIRST_CALENDAR, ~counted)).then(Reading.FIRST_CALENDAR)
        .when(is_first(FIRST_COUNTED, counted)).then(Reading.FIRST_COUNTED)
        .otherwise(by_parsing),
        stamp_place=_place_of(time, line),
        numeric_level=pl.when(level.str.contains("^<?[0-9]")).then(by_parsing).otherwise(Reading.NONE),
        outcome=pl.when(request).then(Reading.AFTER_REQUEST)
        .when(pl.col("status").str.contains("^[0-9]+$")).then(by_parsing)
        .when(pl.when(~request).then(line).str.contains(OUTCOME_IN_DIGITS)).then(Reading.PATTERN)
        .otherwise(Reading.NONE),
        may_be_wrapped=line.str.contains(MAY_BE_WRAPPED),
        opens=line.str.contains(OPENS_LONG_LINE),
    )  # fmt: skip


@cache
def _masked_and_implied() -> tuple[pl.Expr, pl.Expr]:
    return mask(pl.col("message")), implied_level(pl.col("message")).alias("level")


class Shapes:
    """Describes the lines of every source that shares one list of formats."""

    def __init__(self, formats: Sequence[Format], templates: Templates, notices: list[Notice]) -> None:
        self.splitter = Splitter(formats, notices)
        self._templates = templates
        self.varied = False
        """Whether many of the latest lines had new shapes."""
        self._forget()

    def _forget(self) -> None:
        self._numbering = Numbering()
        self._known = np.zeros(1, _SHAPE)
        self._message_numbers: dict[str, int] = {}
        self._messages: list[str] = []
        self._template_of = np.empty(0, np.int32)

    def make_room(self) -> None:
        """Bounds the cache. Descriptions given earlier are void afterwards."""
        if len(self._numbering) > _MOST_SHAPES or len(self._messages) > _MOST_MESSAGES:
            self._forget()

    def describe(self, lines: Lines) -> NDArray[np.void]:
        """A row of `_SHAPE` for each line."""
        numbers = self._numbering.find(lines.shapes)
        if len(unseen := np.flatnonzero(numbers == MISSING)):
            examples = np.sort(unseen[np.unique(lines.shapes[unseen], return_index=True)[1]])
            self.varied = len(examples) * 10 > len(lines)
            self._known = np.concatenate((self._known, self._work_out(lines.take(examples))))
            self._numbering.add(lines.shapes[examples])
            numbers[unseen] = self._numbering.find(lines.shapes[unseen])
        return self._known.take(numbers)

    def template_ids(self, messages: NDArray[np.int32]) -> NDArray[np.int32]:
        """Mines the messages that have not begun a record before, in the order that they come."""
        ids = self._template_of[messages]
        if (unmined := ids == _UNMINED).any():
            for number in pl.Series(messages[unmined]).unique(maintain_order=True).to_list():
                self._template_of[number] = self._templates.add(self._messages[number])
            ids = self._template_of[messages]
        return ids

    def _number(self, messages: pl.Series) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
        """Each message's number among the distinct masked ones, and the level that its words imply."""
        messages = messages.str.head(LONGEST_MESSAGE)
        _, first, index = np.unique(shapes_of(messages), return_index=True, return_inverse=True)
        examples = messages.gather(first).to_frame("message").lazy()
        masked, implied = examples.select(_masked_and_implied()).collect(engine="in-memory")
        numbers = self._message_numbers
        fresh = [text for text in masked.unique(maintain_order=True).to_list() if text not in numbers]
        numbers.update(zip(fresh, range(len(self._messages), len(self._messages) + len(fresh)), strict=True))
        self._messages += fresh
        self._template_of = np.concatenate((self._template_of, np.full(len(fresh), _UNMINED, np.int32)))
        return np.array([numbers[text] for text in masked.to_list()], np.int32)[index], implied.to_numpy()[index]

    def _work_out(self, lines: pl.Series) -> NDArray[np.void]:
        parts = self.splitter.split(lines, new=True)
        parts = parts.with_columns(line=lines, whole=self.splitter.is_structured(parts["format"].to_numpy()))
        described = parts.lazy().select(**_description()).collect(engine="in-memory")
        known = np.empty(len(lines), _SHAPE)
        for column in described:
            known[column.name] = column.to_numpy()
        known["message"], known["implied"] = self._number(parts["message"])
        return known
