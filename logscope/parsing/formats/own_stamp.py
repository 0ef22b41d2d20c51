"""Finds the stamp that dates a line in no declared format, and passes over times that the line only mentions."""

import polars as pl

from logscope.parsing.base.levels import ANY_CASE_LEVEL, UPPER_CASE_LEVEL
from logscope.parsing.base.regex import ascii_only, first_group, has
from logscope.parsing.time.languages import is_afternoon
from logscope.parsing.time.stamp_patterns import (
    BEFORE_STAMP,
    CLOSING_PERIOD,
    COUNTED,
    FIRST_CALENDAR,
    FIRST_COUNTED,
    FIRST_RARE,
    FIRST_UNKNOWN_DATE,
    TAI64N,
    WORD_OF_A_SENTENCE,
)
from logscope.parsing.time.stamp_reading import readable

_LONGEST_PREFIX = 160
# What may stand before a line's own stamp: a level, a host, an id. Not indentation, and not a sentence.
_MENTION = (
    r"^\s|[A-Za-z]+ [A-Za-z]+ [A-Za-z]+ |[A-Za-z] [a-z]+:? $| (?:at|on|since|until|from|to) $"
    r"""|(?:^| )[A-Za-z-]*[a-z]: +$|=["']?$|["']: ?["']?$|^(?:\S+\s+){9}"""
)
# Matches the prefix, the stamp and what follows, a line each, where the stamp is the line's own after all.
_LABELLED = (
    rf"""^(?:# Time: |Start-Date: |{ANY_CASE_LEVEL}:? +|(?:time|timestamp|ts|date)=["']?"""
    r"| (?:INFO|WARN) +(?:\[\] )?)\n"
    rf"|^ +\d+:\n|^\S.* \[\n\d+/[A-Z]\w+/\d+:|^ +\n.*\n \[{UPPER_CASE_LEVEL}\] "
    r"|^ \n\d[月월]"  # a month's number, padded with a space
)
_ASIDE = r"\[[^\[\]]*\]|\{[^{}\"]*\}"  # a thread's name may read like a sentence
_MACHINE_WORDS = r"^(?:(?:\S*[^A-Za-z \t]\S*|[A-Z]+)\s+){0,4}(?:\S*[\[(<])?$|^\S*[,;|]$"
_CALL = r"[a-z]\($"  # as in audit(1741082401.510:7)
_NUMBERED_ROW = r"^\d+ (?:\S+ ){1,5}$"
_CLOCK_ONLY = r"^\D*\d\d?:"
# Cheap signs that the rarer styles are worth a try: a number or a foreign word, and then a time.
_DATE_BEFORE_CLOCK = (
    r"(?:\d(?:[^ :]*|\.? \S+(?: \S+)?)[ :T_]|[^\x00-\x7f] ?|[AP]M ?)"
    r"\d\d?(?:[:時时]\d\d[:分]\d\d|\.\d\d\.\d\d(?:[ ,]|$))"
)
_ID_FIRST = r"^\d+[ \t,;|]+(?:\S+\s+){0,2}\[?$"
_LEVEL_IN_PREFIX = rf"(?:^=?|[\[<(|:,* \t])({ANY_CASE_LEVEL})(?:$|[\[\]>)|:,* \t])|^\[?([DIWEF])[ \]]|^(<\d+>)"

_line, _prefix, _stamp, _rest = map(pl.col, ("line", "prefix", "time", "rest"))


def _around(lines: pl.Series, pattern: str) -> pl.DataFrame:
    """The first match as `time`, with the text before it and after it."""
    start = pl.col("start")
    delimiter = has(_stamp, f"^{BEFORE_STAMP}") & ~has(_stamp, r"^\[ *\d+\.\d+s?\]$")
    return (
        lines.to_frame("line")
        .with_columns_seq(time=_line.str.extract(pattern, 0), start=_line.str.find(pattern))
        .with_columns_seq(end=start + _stamp.str.len_chars(), start=start + delimiter)
        .select_seq(
            prefix=_line.str.slice(0, start),
            time=pl.when(delimiter).then(_stamp.str.slice(1)).otherwise(_stamp),
            rest=_line.str.slice(pl.col("end")),
        )
    )


def _replaced(found: pl.DataFrame, rows: pl.Series, other: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([found[name].clone().scatter(rows, other[name]) for name in found.columns])


def _with_rare_dates(lines: pl.Series, found: pl.DataFrame) -> pl.DataFrame:
    """Where the common styles found no date, tries the rarer ones, and then anything that looks like a date."""
    undated = (found["time"].str.find(":") <= 2).fill_null(found["time"].is_null()).arg_true()
    rows = (
        undated.filter(lines.gather(undated).str.head(_LONGEST_PREFIX).str.contains(ascii_only(_DATE_BEFORE_CLOCK)))
        if len(undated)
        else undated
    )
    if not len(rows):
        return found
    rare, unknown = (_around(lines.gather(rows), pattern) for pattern in (FIRST_RARE, FIRST_UNKNOWN_DATE))
    dated = ~rare["time"].str.contains(ascii_only(_CLOCK_ONLY)).fill_null(True)
    read, unread = readable(rare["time"]), unknown["time"].is_not_null()
    unread &= ~(read & dated)
    found = _replaced(found, rows.filter(read), rare.filter(read))
    return _replaced(found, rows.filter(unread), unknown.filter(unread))


def _with_day_periods(found: pl.DataFrame) -> pl.DataFrame:
    """Moves a day period such as `p. m.` from the text after a stamp into the stamp."""
    rows = found["rest"].str.contains(CLOSING_PERIOD).arg_true()
    if not len(rows):
        return found
    some = found[rows]
    period, zone = some["rest"].str.extract_groups(CLOSING_PERIOD).struct.unnest()
    on_12_hours = some["time"].str.contains("(?:^| )[0-9]+:[0-9:.,]+$")
    on_12_hours &= ~some["rest"].str.contains(WORD_OF_A_SENTENCE)
    known = [word for word in period.filter(on_12_hours).unique() if is_afternoon(word) is not None]
    ending = pl.lit(period + zone)
    longer = some.with_columns(time=_stamp + ending, rest=_rest.str.strip_prefix(ending))
    is_period = on_12_hours & period.is_in(pl.Series(known, dtype=pl.String).implode())
    sure = readable(longer["time"].set(~is_period.fill_null(False), None))
    return _replaced(found, rows.filter(sure), longer.filter(sure))


def split_at_stamp(lines: pl.Series, carried: pl.Series) -> pl.DataFrame:
    """`time`, the line's own stamp or null; `level`, if one stands before it; and `rest`, which follows it."""
    plain = _prefix.str.replace_all(_ASIDE, "[]")
    sentence = has(plain, _MENTION) | (pl.lit(carried) & ~has(plain, _MACHINE_WORDS))
    labelled = has(pl.concat_str(plain, _stamp, _rest.str.head(16), separator="\n"), _LABELLED)
    own = (
        (_prefix.str.len_bytes() <= _LONGEST_PREFIX)
        & (~sentence | labelled)
        & (~has(_stamp, _CLOCK_ONLY) | has(plain, r"^(?:\S+ +)?\S?$"))
    )
    found = _with_day_periods(_with_rare_dates(lines, _around(lines, FIRST_CALENDAR)))
    found = found.select_seq(
        pl.when(found.lazy().select_seq(own).collect(engine="in-memory").to_series()).then(pl.all()).name.keep()
    )
    leads = lines.str.contains(ascii_only(rf"^(?:<\d+>|\[)?{COUNTED}"))
    if leads.any():  # a bare number before a full date is an id
        leads &= ~found.select(has(_prefix, _ID_FIRST) & ~has(_stamp, _CLOCK_ONLY)).to_series().fill_null(False)
    unstamped = lines.set(found["time"].is_not_null(), None)
    if (counted := leads | unstamped.str.contains(FIRST_COUNTED).fill_null(False)).any():
        of_the_message = has(_prefix, _CALL) | (pl.lit(carried) & has(_stamp, r"^\d+$"))
        own = has(_prefix, f"{_MACHINE_WORDS}|{_NUMBERED_ROW}") & ~of_the_message
        other = _around(lines, FIRST_COUNTED).select_seq(pl.when(own).then(pl.all()).name.keep())
        found = pl.DataFrame([other[name].zip_with(counted, found[name]) for name in found.columns])
    if len(rows := (lines.str.starts_with("@4") & found["time"].is_null()).arg_true()):
        found = _replaced(found, rows, _around(lines.gather(rows), f"^{TAI64N}"))
    return found.select_seq(
        "time",
        level=pl.coalesce(_stamp.str.extract("^([IWEF])[0-9]"), first_group(_prefix, _LEVEL_IN_PREFIX)),
        rest=pl.coalesce(_rest, lines),
    )
