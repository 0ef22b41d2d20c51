"""Blanks the parts of a message that are plainly values, before it is compared with others."""

from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.failure_words import implied_level
from logscope.parsing.base.regex import ascii_only, keeping_regexes
from logscope.parsing.time.stamp_patterns import CALENDAR

MASKING_VERSION = 2
"""Stored with templates. It rises when the same log gets other templates."""
KNOWN_MASKINGS = (1, MASKING_VERSION)
LONGEST_MESSAGE = 600
"""Characters of a message that decide its template."""
WILDCARD = "<*>"
SLOT = r"<(?:N|ID|IP|HOST|PATH|URL|TIME|\*)>"

_HEX = "[0-9a-fA-F]"
_ALNUM = "[0-9A-Za-z]"
_INSIDE = r"""[^ \t"',;()\[\]<>]"""
_LAST = r"""[^ \t"',;()\[\]<>:.]"""
_DOMAINS = "com|org|net|edu|gov|io|dev|info|local|internal|lan|svc|example|test|cloud|co|uk|de|fr|cn|jp|ru|br|nl|us|eu"
_MASKS = (
    (rf"\b[a-z][a-z0-9+]*://{_INSIDE}*{_LAST}", "<URL>"),
    (rf"\b(?:{_HEX}{{2}}:){{5,}}{_HEX}{{2}}\b", "<IP>"),  # a hardware address, parts of which may look like a time
    (rf"\b{CALENDAR}", "<TIME>"),
    (rf"""(^|[ \t"'(\[=:,])(?:[A-Za-z]:\\|~?/|\.\.?/){_INSIDE}*{_LAST}""", "${1}<PATH>"),
    (rf"\b\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?::\d+)?\b|\b(?:{_HEX}{{1,4}}::?){{3,7}}{_HEX}{{1,4}}\b", "<IP>"),
    (
        rf"\b(?:[0-9A-Za-z._+-]+@)?(?:[a-z0-9][a-z0-9-]*\.)+(?:{_DOMAINS})(?:\.[a-z]{{2}})?(?::\d+)?($|\.?[^0-9A-Za-z._])",
        "<HOST>${1}",
    ),
    (
        rf"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}|\b0[xX]{_HEX}+|{_ALNUM}*\d[A-Za-z]+\d{_ALNUM}*"
        rf"|\b(?:[a-f]+\d+[a-f]*|\d+[a-f]{{2,}}|\d{{5,}}[a-f]|[a-f]{{7,}})\b|[A-Za-z]{{3,}}\d+[A-Za-z]{{3,}}{_ALNUM}*",
        "<ID>",
    ),
    (r"\d+(?:[.:]\d+|,\d\d\d\b)*(?:[eE][+-]\d+)?", "<N>"),
    (r"(^|[ \t_=(\[:,])-<N>", "${1}<N>"),
    (r"\s\s+|\t", " "),
)


def mask(message: pl.Expr) -> pl.Expr:
    for pattern, slot in _MASKS:
        message = message.str.replace_all(ascii_only(pattern), slot)
    return message


@cache
def _masked_and_implied() -> dict[str, pl.Expr]:
    return {"masked": mask(pl.first()), "implied": implied_level(pl.first())}


@keeping_regexes
def masked_and_implied(messages: pl.Series) -> tuple[list[str], NDArray[np.int8]]:
    """Each message masked, and the level that its words imply."""
    masked, implied = messages.to_frame().lazy().select_seq(**_masked_and_implied()).collect(engine="in-memory")
    return masked.to_list(), implied.to_numpy()
