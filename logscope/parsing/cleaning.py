"""Turns what was written for a terminal into the text that the terminal would have shown."""

import re

import polars as pl

_ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]_P^][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])?|\x00|\ufeff"
_TRAILING_RETURNS = r"(?m)\r+$"
_OVERWRITTEN = r"(?m)^[^\n]*\r"
# A runner's or a logger's stamp heads the whole bar, so it stays.
_UNDER_A_STAMP = r"(?m)^([0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9][^ \r\n]* (?:[A-Z]{4,8} )?)[^\n]*\r([^0-9\r\n][^\r\n]*)$"
_STEPS = (
    (_ESCAPE, ""),
    ("[\u00a0\u202f]", " "),
    (_TRAILING_RETURNS, ""),
    (_UNDER_A_STAMP, "${1}${2}"),
    (_OVERWRITTEN, ""),
)
MARKS = ["\x1b", "\x00", "\ufeff", "\u00a0", "\u202f"]
"""With CR, all that cleaning looks for."""


def clean(texts: pl.Series) -> pl.Series:
    """Removes escape sequences, and keeps the last state of a progress bar."""
    if texts.str.contains("[" + "".join(MARKS) + "\r]").any():
        for pattern, kept in _STEPS:
            texts = texts.str.replace_all(pattern, kept)
    return texts


def clean_text(text: str) -> str:
    for pattern, kept in _STEPS:
        text = re.sub(pattern, kept.replace("$", "\\g").replace("{", "<").replace("}", ">"), text)
    return text
