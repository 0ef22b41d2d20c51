"""Turns what was written for a terminal into the text that the terminal would have shown."""

import re

import polars as pl

_ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]_P^][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])?|\x00|\ufeff"
_TRAILING_RETURNS = r"(?m)\r+$"
_OVERWRITTEN = r"(?m)^[^\n]*\r"
# A stamp before a progress bar belongs to the whole line, so it is kept.
_STAMP = r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9][^ \r\n]* (?:[A-Z]{4,8} |[0-9a-f]{2}[OE][ +])?"
_UNDER_A_STAMP = rf"(?m)^({_STAMP})[^\n]*\r([^0-9\r\n][^\r\n]*)$"
# In journald's export, a binary value comes after its length: eight bytes, of which the last five or more are NUL.
_BINARY_LENGTH = r"(?m)^[^\n]{0,3}?\x00{5,7}([^\x00])"
_STEPS = (
    ("\x00{5}", ((_BINARY_LENGTH, "${1}"),)),
    (r"[\x1b\x00\ufeff]", ((_ESCAPE, ""),)),
    ("[\u00a0\u202f]", (("[\u00a0\u202f]", " "),)),
    ("\r", ((_TRAILING_RETURNS, ""),)),
    ("\r", ((_UNDER_A_STAMP, "${1}${2}"), (_OVERWRITTEN, ""))),
)
"""Each step is a regex that tells whether a text needs it, and the replacements to make."""
MARKS = ["\x1b", "\x00", "\ufeff", "\u00a0", "\u202f"]
"""A text needs cleaning only if it holds one of these, or a CR."""
_ANY_MARK = "[" + "".join(MARKS) + "\r]"


def clean(texts: pl.Series) -> pl.Series:
    """Removes escape sequences, and keeps the last state of a progress bar."""
    if not len(marked_rows := texts.str.contains(_ANY_MARK).arg_true()):
        return texts
    marked = texts.gather(marked_rows)
    for sign, replacements in _STEPS:
        if len(rows := marked.str.contains(sign).arg_true()):
            changed = marked.gather(rows)
            for pattern, kept in replacements:
                changed = changed.str.replace_all(pattern, kept)
            marked = marked.scatter(rows, changed)
    return texts.clone().scatter(marked_rows, marked)


def clean_text(text: str) -> str:
    if not re.search(_ANY_MARK, text):
        return text
    for _, replacements in _STEPS:
        for pattern, kept in replacements:
            text = re.sub(pattern, kept.replace("$", "\\g").replace("{", "<").replace("}", ">"), text)
    return text
