"""Turns what was written for a terminal into the text that the terminal would have shown."""

import re

import polars as pl

_ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])?|\x00|\ufeff"
_TRAILING_RETURNS = r"(?m)\r+$"
_OVERWRITTEN = r"(?m)^[^\n]*\r"
_STEPS = (_ESCAPE, _TRAILING_RETURNS, _OVERWRITTEN)
_COMPILED = [re.compile(step) for step in _STEPS]
_MARKS = ["\x1b", "\r", "\x00", "\ufeff"]


def clean(texts: pl.Series) -> pl.Series:
    """Removes escape sequences, and keeps the last state of a progress bar."""
    if texts.str.contains_any(_MARKS).any():
        for step in _STEPS:
            texts = texts.str.replace_all(step, "")
    return texts


def clean_text(text: str) -> str:
    for step in _COMPILED:
        text = step.sub("", text)
    return text
