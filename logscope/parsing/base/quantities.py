"""Units of time, and the durations that log text reports.

One regex finds every phrase that may be a duration. What a phrase means is worked out once for each wording.
"""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.distinct_matches import all_matches, distinct_texts
from logscope.parsing.base.regex import ascii_only

_BLANKS = ["", "-", "--", "?", "n/a", "na", "nan", "null", "nil", "<nil>", "none", "undefined", "unknown", "(null)"]
NO_NUMBER = ["NaN", *{case(word) for word in _BLANKS for case in (str.lower, str.title, str.upper)}]
"""What programs write where they have no number to give."""
SECONDS_IN = {
    spelling: seconds
    for seconds, spellings in {
        1e-9: "ns nanos",
        1e-6: "us µs μs micros",
        1e-3: "ms msec msecs millis milliseconds",
        1.0: "s sec secs second seconds",
        60.0: "m min mins minute minutes",
        3600.0: "h hour hours",
        86400.0: "d day days",
        604800.0: "w week weeks",
    }.items()
    for spelling in spellings.split()
}
# In log text, a lone `m` is as often millions or metres, and hours or days are settings rather than measurements.
_MEASURING_UNITS = [unit for unit, seconds in SECONDS_IN.items() if seconds <= 60 and unit != "m"]
_UNIT = "|".join(sorted(_MEASURING_UNITS, key=len, reverse=True))
_NUMBER = r"[0-9]+(?:\.[0-9]+)?"
_MEASURED = "[Dd]uration|[Ll]atency|[Ee]lapsed|[Tt]ook|[Rr]esponse_?[Tt]ime"  # a duration even without a unit
_TIMED = f"{_MEASURED}|[Tt]aken|[Ww]aited|[Tt]ime"
_PLAN = "[Rr]etry|[Rr]etrying|again|[Ee]xpires|[Rr]econnecting"
_LEADING_WORD = f"[A-Za-z_]*(?:{_TIMED})|rt|dur|(?:(?:{_PLAN}) )?(?:in|after)|every|timeout"
_KEY_UNIT = "_(?:ms|millis|[un]s|s|secs?|seconds)|Ms|Millis|Seconds"
_LINK = r'[\\"]*[=:][\\" ]*'  # a container runtime escapes the quotes of what it wraps
_END = r'(?:[\\",} \n]|$)'
_PHRASE = ascii_only(
    "|".join(
        (
            rf"(?:[A-Za-z_]+{_LINK}|\b(?:{_LEADING_WORD}) +|^|[ \t(\[])"
            rf"(?:(?:[0-9]+h)?[0-9]+m ?{_NUMBER}s|{_NUMBER} ?(?:{_UNIT}))\b",
            rf'[A-Za-z_]*(?:(?:{_TIMED}|\brt|\bdur)_?(?:{_UNIT}|Ms)[\\"=: ]+|(?:{_KEY_UNIT}){_LINK}){_NUMBER}',
            rf"(?:[A-Za-z_]*(?:{_TIMED})|\brt|\bdur){_LINK}{_NUMBER}{_END}",
            rf'" (?:\\?")?[0-9]+\.[0-9]{{3}}{_END}',  # nginx's request time, after the user agent
            r" [1-5][0-9][0-9] [0-9]+ ?s\b",  # whole seconds, after a status
        )
    )
)
_WORDING = re.compile(
    r"\W*(?P<name>[A-Za-z_ ]*?)(?P<link>\W*)(?P<lead>0 |(?:0h)?0m ?)?0(?P<point>\.0)? ?(?P<unit>[^\W\d]*)\W*"
)
_SETTING = re.compile(
    rf"^(?:{_PLAN}) "
    r"|(?:^|_)(?:every|timeout|interval|period|ttl|delay|backoff|limit|max|threshold|deadline|budget)(?:_|$)"
)
_CLOCK_READING = re.compile(
    r"(?:^|_)(?:window|sleep|retry|expires?|expiry|remaining|left|eta|next|age|uptime|lifetime|start|end|at|ts|timestamp"
    r"|epoch|offset)(?:_?time)?$"
)
_MOST_SECONDS = 1e8  # a larger number is a stamp
_MOST_WITHOUT_UNIT = 1e5  # likewise after `time=`, which is as often a stamp
_HEAD = 2000  # characters in which a record's main duration is sought


class Certainty(IntEnum):
    """How plainly a phrase reports a measurement."""

    STATED = 0
    """`took 3 s`, `latency=40`."""
    BARE = 1
    """`12 ms`, `0.25s`: so fine a figure is seldom anything else."""
    KEYED = 2
    """`db=12ms`, `queue_ms=3`."""
    DOUBTFUL = 3
    """`95s`, `db=2s`: as likely a setting, unless the same place has held a measurement."""


class Durations(NamedTuple):
    values: NDArray[np.float64]
    """NaN where a text reports none."""
    in_seconds: NDArray[np.bool_]
    """False where the text names no unit, as in `"duration": 62`. The value is then as written."""


class _Meaning(NamedTuple):
    name: str = ""
    scale: float = np.nan
    in_seconds: bool = True
    certainty: int = Certainty.DOUBTFUL
    most: float = _MOST_SECONDS
    several_numbers: bool = False


_GROUP_MARKS = " '’\u00a0\u202f"
_GROUPED = (
    rf"^[-+]?[1-9][0-9]{{0,2}}(?:(?:,[0-9]{{3}})+(?:\.[0-9]+)?|(?:[{_GROUP_MARKS}][0-9]{{3}})+(?:[.,][0-9]+)?"
    r"|(?:\.[0-9]{3})+,[0-9]+)(?: ?[A-Za-zµμ%]+)?$"
)


def durations(texts: pl.Series) -> Durations:
    """The main duration of each text."""
    found = all_durations(texts.str.slice(0, _HEAD)).filter("main")
    values, in_seconds = np.full(len(texts), np.nan), np.zeros(len(texts), bool)
    rows = found["row"].to_numpy()
    values[rows], in_seconds[rows] = found["value"].to_numpy(), found["in_seconds"].to_numpy()
    return Durations(values, in_seconds)


def all_durations(texts: pl.Series) -> pl.DataFrame:
    """One row for each duration, in the order of the texts.

    `row` is its text, and `name` the word before it, without any unit. `value` and `in_seconds` are as in `Durations`.
    A `doubtful` one may be a setting. The `main` one of a text is the first of those that are most plainly stated.
    """
    rows, phrases = all_matches(texts, _PHRASE)
    phrases, numbers = distinct_texts(phrases)
    wordings, kinds = distinct_texts(phrases.str.replace_all("[0-9]+", "0"))
    meanings = [_meaning(wording) for wording in wordings] or [_Meaning()]
    names, scale, in_seconds, certainty, most, several_numbers = map(np.array, zip(*meanings, strict=True))
    values = phrases.str.extract(_NUMBER, 0).cast(pl.Float64).to_numpy() * scale[kinds]
    if len(several := np.flatnonzero(several_numbers[kinds])):
        values[several] = _sum_of_parts(phrases.gather(several))
    values, kinds = values[numbers], kinds[numbers]
    kept = np.flatnonzero(values < most[kinds])
    rows, kinds = rows[kept], kinds[kept]
    return pl.DataFrame(
        {
            "row": rows,
            "name": pl.Series(names).gather(kinds),
            "value": values[kept],
            "in_seconds": in_seconds[kinds],
            "doubtful": certainty[kinds] == Certainty.DOUBTFUL,
            "main": _plainest(rows, certainty[kinds]),
        }
    )


def _sum_of_parts(phrases: pl.Series) -> NDArray[np.float64]:
    """The seconds in `1h2m3.5s`."""
    parts = phrases.str.extract_groups(rf"(?:([0-9]+)h)?(?:([0-9]+)m ?)?({_NUMBER}) ?s$").struct.unnest()
    hours, minutes, seconds = parts.cast(pl.Float64).fill_null(0)
    return (3600 * hours + 60 * minutes + seconds).to_numpy()


def _plainest(rows: NDArray[np.int64], certainty: NDArray[np.int64]) -> NDArray[np.bool_]:
    main = np.zeros(len(rows), bool)
    if len(rows):
        ranks = certainty * len(rows) + np.arange(len(rows))
        main[np.minimum.reduceat(ranks, np.flatnonzero(np.diff(rows, prepend=-1))) % len(rows)] = True
    main[certainty == Certainty.DOUBTFUL] = False
    return main


@lru_cache(maxsize=4096)
def _meaning(wording: str) -> _Meaning:
    """For a phrase with each run of digits replaced by 0."""
    if not (parts := _WORDING.fullmatch(wording)):
        return _Meaning()
    name, unit = parts["name"], parts["unit"]
    if not unit and (key := re.fullmatch(rf"(.*?)_?({_UNIT}|{_KEY_UNIT})", name)):
        name, unit = key[1], key[2].lstrip("_").lower()
    snake_case = re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()
    if _SETTING.search(snake_case) or _CLOCK_READING.search(snake_case):
        return _Meaning(most=0)
    stated = re.search(rf"(?:{_MEASURED}|[Tt]aken|[Ww]aited|[Rr]equest_?[Tt]ime|^[Tt]ime|^rt|^dur)$", name)
    if not unit and name == "responseTime" and parts["point"]:  # as the loggers of Node.js write it
        unit = "ms"
    if not unit:
        if re.search(f"(?:{_MEASURED})$", name) and not parts["point"]:
            return _Meaning(name, 1.0, False, Certainty.STATED)
        certainty = Certainty.STATED if stated or not name else Certainty.KEYED
        return _Meaning(name, 1.0, True, certainty if parts["point"] else Certainty.DOUBTFUL, _MOST_WITHOUT_UNIT)
    if stated or parts["lead"] == "0 " or (name in ("in", "after") and SECONDS_IN[unit] <= 1):
        certainty = Certainty.STATED
    elif SECONDS_IN[unit] < 1 or parts["point"] or re.search("[Tt]ime$", name):
        certainty = Certainty.KEYED if name else Certainty.BARE
    else:
        certainty = Certainty.DOUBTFUL
    if parts["link"] == ": " and not re.search(f"(?:{_TIMED})$", name):
        name = ""  # the end of a label, which may differ from line to line
    return _Meaning(name, SECONDS_IN[unit], True, certainty, several_numbers=bool(parts["lead"]))


def without_thousands_separators(values: pl.Series) -> pl.Series:
    """`12,500`, `12 500`, `12'500` and `12.500,5` as plain numbers, keeping any unit. Other text stays as it is."""
    if not (is_grouped := values.str.contains(_GROUPED).fill_null(False)).any():
        return values
    has_decimal_comma = values.str.contains("[^0-9,][0-9]{3},[0-9]")
    with_point = values.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    plain = with_point.zip_with(has_decimal_comma & ~values.str.contains("^[-+][0-9]{3},"), values)
    return plain.str.replace_all(f"[,{_GROUP_MARKS}]([0-9]{{3}})", "${1}").zip_with(is_grouped, values)
