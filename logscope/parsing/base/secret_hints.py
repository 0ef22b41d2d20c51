"""Picks out, by column, the few texts that are worth searching for a secret."""

from functools import reduce
from operator import or_
from typing import TypeVar

import polars as pl

from logscope.parsing.base.regex import ascii_only
from logscope.redaction import HINTS

Texts = TypeVar("Texts", pl.Series, pl.Expr)


def may_hold_secret(texts: Texts) -> Texts:
    """As one regex, the hints overflow its cache of states and run ten times slower."""
    return reduce(or_, (texts.str.contains(ascii_only(hint)) for hint in HINTS))
