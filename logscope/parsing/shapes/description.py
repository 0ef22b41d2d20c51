"""What a line's shape decides about it, worked out from one example."""

from enum import IntEnum
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.failure_words import COUNT_IN_DIGITS, RECOVERED_PANIC, RELAYED_BY_PHP
from logscope.parsing.base.frames import before
from logscope.parsing.base.http import STATUS_IN_DIGITS
from logscope.parsing.base.levels import Level, is_detail, stated_level
from logscope.parsing.base.regex import ascii_only, keeping_regexes
from logscope.parsing.formats.error_fields import HAS_ERROR_FIELD, SAYS_NOTHING
from logscope.parsing.formats.folding import Role
from logscope.parsing.formats.json_logfmt import too_deep
from logscope.parsing.formats.splitter import INFERRED
from logscope.parsing.formats.trace_lines import trace_kinds
from logscope.parsing.lines.lines import Block
from logscope.parsing.lines.outline import UNFIXED
from logscope.parsing.time.stamp_patterns import COUNTED, FIRST_CALENDAR, FIRST_COUNTED
from logscope.parsing.time.stamp_reading import WIDEST_STAMP


class Extraction(IntEnum):
    """How to get a value that lives in digits, and so differs between lines of one shape."""

    NONE = 0
    FIRST_CALENDAR = 1
    FIRST_COUNTED = 2
    PATTERN = 3
    BY_FORMAT = 4
    BY_SPLITTING = 5
    IN_PLACE = 6


DESCRIPTION = np.dtype(
    [
        ("message", np.int32),
        ("stamp_place", np.int32),
        ("status_place", np.int32),
        ("stamp_form", np.int16),  # length * WIDEST_STAMP + bytes that are not digits; or 0 if it has no fixed place
        ("format", np.int16),
        ("default_level", np.int8),  # set line by line, from an envelope
        *((name, np.int8) for name in ("role", "trace", "level", "implied", "time", "numeric_level", "outcome")),
        *((name, np.bool_) for name in ("stamp_moves", "indented", "too_deep")),
        *((name, np.bool_) for name in ("has_error_field", "says_nothing")),
    ],
    align=True,
)


@cache
def _stages() -> list[dict[str, pl.Expr]]:
    """The costly steps, in turn, and last the description. polars would repeat a step in each `when` that uses it."""
    stages: list[dict[str, pl.Expr]] = []

    def once(expression: pl.Expr) -> pl.Expr:
        stages.append({(name := f"step_{len(stages)}"): expression})
        return pl.col(name)

    line, time, level, body, message = map(pl.col, ("line", "time", "level", "body", "message"))
    declared, whole = pl.col("format") != INFERRED, pl.col("whole")
    parsed = declared | (pl.col("inner") != INFERRED)
    keyed = whole | (pl.col("inner") != INFERRED)
    by_parsing = (
        pl.when(pl.col("inner") == INFERRED, declared).then(Extraction.BY_FORMAT).otherwise(Extraction.BY_SPLITTING)
    )
    counted = once(time.str.contains(ascii_only(f"^{COUNTED}$")))
    has_status_field = pl.col("status").str.contains("^[0-9]+$")
    # Where the status has a column before the request, as in HAProxy's log, an id may follow the request.
    is_elsewhere = has_status_field & (line.str.extract('HTTP/[0-9.]+" ([0-9A-Za-z]+)', 1) != pl.col("status"))
    request = once(pl.when(~is_elsewhere.fill_null(False)).then(line.str.extract('HTTP/[0-9.]+" [0-9]', 0)))
    unrequested = pl.when(request.is_null()).then(line)
    statuses = once(unrequested.str.extract_all(STATUS_IN_DIGITS)).list
    has_count = once(unrequested.str.contains(COUNT_IN_DIGITS))
    sole_status = pl.coalesce(request, pl.when(statuses.len() == 1, ~has_count).then(statuses.first()))
    # Another field may hold the same text in this example, and something else in the next line.
    has_twin = parsed & (line.str.count_matches(time, literal=True) > 1) & (whole | ~line.str.starts_with(time))
    stamp_is_sure = once(line.str.contains(time, literal=True) & ~has_twin)
    # Whether a number in free text is a stamp depends on its length, which the shape does not fix.
    guessed, lead = (counted & ~whole).fill_null(False), once(before(line, time))
    is_placed = stamp_is_sure & (time.str.len_bytes() < WIDEST_STAMP) & ~(guessed & lead.str.contains("[0-9]"))
    before_stamp, trimmed = once(pl.when(is_placed).then(lead)), line.str.strip_chars_end()
    # With an escape in the line, the one copy of the message may be another field's.
    is_sole = (line.str.count_matches(message, literal=True) == 1) & ~(keyed & line.str.contains("\\", literal=True))
    message_start = once(
        pl.when(guessed).then(None)
        .when(~parsed & trimmed.str.ends_with(message)).then(trimmed.str.len_bytes() - message.str.len_bytes())
        .when(is_sole).then(before(line, message).str.len_bytes())
    )  # fmt: skip
    stated = once(stated_level(level))
    # A logger that takes in the output of Go's standard one calls it all `info`.
    is_bridged = (stated == Level.INFO) & message.str.contains(RECOVERED_PANIC, literal=True)
    is_bridged |= stated.is_between(Level.INFO, Level.WARNING) & message.str.contains(RELAYED_BY_PHP)

    def is_first(pattern: str, among: pl.Expr) -> pl.Expr:
        first = pl.when(among).then(pl.when(parsed).then(line).otherwise(time)).str.extract(pattern, 0)
        return among & (~parsed | stamp_is_sure) & first.str.ends_with(time)

    described = dict(  # noqa: C408
        format=pl.col("format"),
        role=pl.when(line.str.contains("^[ \t,;]*$")).then(Role.BLANK)
        .when(whole).then(Role.WHOLE)
        .when(is_detail(level, message)).then(Role.DETAIL)
        .when(declared | time.is_not_null()).then(Role.HEADED)
        .when(level.is_not_null()).then(Role.LEVELLED)
        .otherwise(Role.BARE),
        trace=trace_kinds(body),
        has_error_field=pl.when(keyed).then(line).str.contains(HAS_ERROR_FIELD).fill_null(False),
        says_nothing=message.str.contains(SAYS_NOTHING).fill_null(False),
        indented=body.str.contains("^(?:[ \t]|#011)"),
        level=pl.when(is_bridged).then(Level.NONE).otherwise(stated),
        time=pl.when(time.is_null()).then(Extraction.NONE)
        .when(is_first(FIRST_CALENDAR, ~counted)).then(Extraction.FIRST_CALENDAR)
        .when(is_first(FIRST_COUNTED, counted)).then(Extraction.FIRST_COUNTED)
        .otherwise(by_parsing),
        stamp_form=(time.str.len_bytes() * (WIDEST_STAMP + 1) - time.str.count_matches("[0-9]")).fill_null(0),
        stamp_moves=before_stamp.str.contains("[0-9]"),
        numeric_level=pl.when(level.str.contains("^<?[0-9]")).then(by_parsing).otherwise(Extraction.NONE),
        outcome=pl.when(request.is_null() & has_status_field).then(by_parsing)
        .when(sole_status.is_not_null()).then(Extraction.IN_PLACE)
        .when(has_count | (statuses.len() > 0)).then(Extraction.PATTERN)
        .otherwise(Extraction.NONE),
        stamp_start=before_stamp.str.len_bytes(),
        status_start=before(line, sole_status).str.len_bytes() + sole_status.str.len_bytes() - 1,
        message_start=message_start,
        message_stop=message_start + message.str.len_bytes(),
    )  # fmt: skip
    return [*stages, described]


@keeping_regexes
def describe(parts: pl.DataFrame) -> tuple[NDArray[np.void], NDArray[np.int32]]:
    """For a `line` with its parts: all of `DESCRIPTION` that is not about the message's words, and the places in the
    outline where the message starts and stops."""
    query, (*steps, columns) = parts.lazy(), _stages()
    for step in steps:
        query = query.with_columns_seq(**step)
    found = query.select_seq(**columns).collect(engine="in-memory")
    block, spans = Block.of(parts["line"]), ("stamp_start", "status_start", "message_start", "message_stop")
    stamp, status, *message = (block.places(found[name]) for name in spans)
    described = np.zeros(len(parts), DESCRIPTION)
    for column in found.drop(spans):
        described[column.name] = column.to_numpy()
    described["too_deep"] = (parts["whole"] & too_deep(parts["line"])).to_numpy()
    described["stamp_place"], described["status_place"] = stamp, status
    described["outcome"][(described["outcome"] == Extraction.IN_PLACE) & (status == UNFIXED)] = Extraction.PATTERN
    described["stamp_form"] *= stamp != UNFIXED
    described["stamp_moves"] |= stamp != found["stamp_start"].to_numpy()
    return described, np.stack(message, axis=1, dtype=np.int32)
