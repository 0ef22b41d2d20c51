"""How long the work that a record reports took, read from its text."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

_NUMBER = r"\d+(?:\.\d+)?"
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "mi": 1e-3, "ms": 1e-3}
_UNIT = r"(?:ms|msecs?|millis(?:econds)?|[uµn]s|s|secs?|seconds?)"
_NAME = (
    r"(?:[Dd]uration|[Ll]atency|[Ee]lapsed|[Tt]ook|[Tt]aken|[Ww]aited|(?:[Rr]e(?:quest|sponse)_?|\b)[Tt]ime|\brt|\bdur)"
)
# Only wording that reports a measurement: "timeout=30s" and "every 10 s" are settings.
_REPORTED = "|".join(
    (
        rf"(?:{_NAME}[\"=: ]+|\b(?:in|after) ){_NUMBER} ?{_UNIT}\b",
        rf"{_NAME}_?(?:ms|Ms|millis|[un]s|s|sec|seconds)[\"=: ]+{_NUMBER}",
        rf"{_NAME}\"?[=:] ?\"?\d+\.\d+(?:[\",}} ]|$)",
        r"\" \d+\.\d{3}(?: |$)",  # nginx's request time, after the user agent
        rf"\b[1-5]\d\d (?:in )?{_NUMBER} ?[mµu]?s\b",  # after a status
    )
).replace(r"\b", r"(?-u:\b)")


def durations(texts: pl.Series) -> NDArray[np.float64]:
    """Seconds for each text, or NaN where it reports none."""
    phrase = texts.str.slice(0, 2000).str.extract(_REPORTED, 0)
    number = phrase.str.extract(rf"({_NUMBER})\D*$", 1).cast(pl.Float64, strict=False)
    unit = phrase.str.extract(r"(?i)(ms|mi|[uµn]s)(?:ecs?|llis(?:econds)?)?(?:$|[\"=: ]+[\d.]+$)", 1)
    scale = unit.str.to_lowercase().replace_strict(_SECONDS, default=1.0, return_dtype=pl.Float64)
    seconds: NDArray[np.float64] = (number * scale.fill_null(1.0)).fill_null(np.nan).to_numpy()
    return np.where(np.isfinite(seconds), seconds, np.nan)
