"""Begins each message where masking version 1 began it, in the lines whose header is now read otherwise."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.batch import Flag
from logscope.parsing.base.regex import ascii_only
from logscope.parsing.formats.splitter import Splitter

# Version 1 did not know Spring Boot's header. It took off whatever looked like a tag or a logger's name after the
# level, which could be less than the header or more. These are its rules, and must not follow today's.
_SPRING_HEADER = r"(?:TRACE|DEBUG|INFO|WARN|ERROR|FATAL) +((?:\[[^\[\]]*\] +)?(?:\d+ +)?--- \[.*?\] +\S+ +: ?)"
_TAG = r"\[[^\[\]]*(?:\[[^\[\]]*\][^\[\]]*)*\]"
_LOGGER = (
    r"[A-Za-z_][\w$-]*(?:(?:\.|::|/)[A-Za-z_$][\w$-]*)+(?::\w+)?(?::\d+\]?\s|[:\]]\s|\s+:\s|\s+-+\s|\s+\[[^\[\]]*\]|\t)"
    r"|(?:[a-z]\w*\.){2,}[A-Z][\w.$]*\s|[\w.:$-]+\s+[-|]\s|[\w.$-]+\||\d+ --- |[\w.:-]+\]|=== "
)
_TAKEN_FOR_HEADER = ascii_only(rf"^(?:(?:{_TAG}|{_LOGGER}|-+ |: )[ \t:|]*)*")
_SAYS_OUTCOME = r"\S*(?:(?:Exception|Error): *|(?i:\[ *(?:ok|pass|passed|fail|failed|success|done) *\]).*)$"


def earlier_messages(messages: pl.Series, lines: pl.Series, flags: NDArray[np.uint8]) -> pl.Series:
    """For today's messages, with their lines and their records' flags."""
    # It took a runtime's stamp for the line's own, and so could find a header in text that has none by itself.
    if len(stamped := np.flatnonzero(flags & Flag.RUNTIME_STAMP.value)):
        now, then = messages.gather(stamped), Splitter(()).split(lines.gather(stamped), new=True)["message"]
        messages = messages.clone().scatter(stamped, then.zip_with(now.str.ends_with(pl.lit(then)), now))
    spring = lines.str.extract(_SPRING_HEADER, 1)
    after_level = spring + messages
    header = after_level.str.extract(_TAKEN_FOR_HEADER, 0).str.replace(_SAYS_OUTCOME, "")
    cut = after_level.str.strip_prefix(header).zip_with((header != after_level).fill_null(False), after_level)
    return cut.str.strip_chars().fill_null(messages)
