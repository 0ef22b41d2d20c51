"""How long the work that a record reports took, read from its text."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

_NUMBER = r"[0-9]+(?:\.[0-9]+)?"
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "mi": 1e-3, "ms": 1e-3}
_UNIT = r"(?:ms|msecs?|millis(?:econds)?|[uµn]s|s|secs?|seconds?)"
_NAME = (
    r"(?:[Dd]uration|[Ll]atency|[Ee]lapsed|[Tt]ook|[Tt]aken|[Ww]aited|(?:[Rr]e(?:quest|sponse)_?|\b)[Tt]ime|\brt|\bdur)"
)
_UNITLESS = "(?:[Dd]uration|[Ll]atency|[Ee]lapsed|[Tt]ook|[Rr]esponse_?[Tt]ime)"
_PLAN = "[Rr]etry|[Rr]etrying|again|[Ee]xpires|[Rr]econnecting"
# Only wording that reports a measurement: "timeout=30s" and "every 10 s" are settings.
_FORMS = (
    rf"(?:{_NAME}[\"=: ]+|\b(?:(?:{_PLAN}) )?(?:in|after) ){_NUMBER} ?{_UNIT}\b",
    rf"{_NAME}_?(?:ms|Ms|millis|[un]s|s|sec|seconds)[\"=: ]+{_NUMBER}",
    rf"{_NAME}\"?[=:] ?\"?\d{{1,5}}\.\d+(?:[\",}} ]|$)",  # more digits make a stamp
    rf"{_UNITLESS}\"?[=:] ?\"?\d{{1,9}}(?:[\",}} ]|$)",
    r"\" \d+\.\d{3}(?: |$)",  # nginx's request time, after the user agent
    rf"\b[1-5]\d\d {_NUMBER} ?[mµu]?s\b",  # after a status
)
# ASCII classes compile and match much faster.
_REPORTED = "|".join(_FORMS).replace(r"\b", r"(?-u:\b)").replace(r"\d", "[0-9]")
_BARE = rf"(?:^|[ (\[]){_NUMBER} ?[mµ]s(?-u:\b)"  # so fine a unit is seldom anything but a measurement


class Durations(NamedTuple):
    values: NDArray[np.float64]
    """NaN where a text reports none."""
    in_seconds: NDArray[np.bool_]
    """False where the text names no unit, as in `"duration": 62`. The value is then as written."""


def durations(texts: pl.Series) -> Durations:
    heads = texts.str.slice(0, 2000)
    phrase = heads.str.extract(_REPORTED, 0)
    if phrase.has_nulls():
        phrase = phrase.zip_with(phrase.is_not_null(), heads.str.extract(_BARE, 0))
    wordings = phrase.str.replace_all(_NUMBER, "0").fill_null("")
    known = wordings.unique()
    meanings = np.array([_meaning(wording) for wording in known], np.float64).reshape(-1, 2)
    scales, in_seconds = meanings[wordings.cast(pl.Enum(known)).to_physical().to_numpy()].T
    values = phrase.str.extract(rf"({_NUMBER})[^0-9]*$", 1).cast(pl.Float64, strict=False).to_numpy() * scales
    return Durations(np.where(values < 1e8, values, np.nan), in_seconds > 0)


def _meaning(wording: str) -> tuple[float, bool]:
    """What to multiply a phrase's number by, and whether that gives seconds."""
    if not wording or re.match(f"(?:{_PLAN}) ", wording):
        return np.nan, False
    if unit := re.search(r"(ms|mi|[uµn]s)(?:ecs?|llis(?:econds)?)?(?:$|[\"=: ]+0$)", wording.lower()):
        return _SECONDS[unit[1]], True
    return 1.0, not re.fullmatch(rf'{_UNITLESS}"?[=:] ?"?0[",}} ]?', wording)
