"""Gives extracted text a type, and cuts messages at their template's slots."""

import re

import polars as pl

from logscope.parsing.base.quantities import NO_NUMBER, SECONDS_IN
from logscope.parsing.templates.requests import route_and_class, without_route
from logscope.parsing.templates.table import SLOT

BYTES_IN = {"b": 1, "byte": 1, "bytes": 1} | {
    f"{prefix}{binary}b": (1024 if binary else 1000) ** power
    for power, prefix in enumerate("kmgt", start=1)
    for binary in ("", "i")
}
_QUANTITY = r"^(-?[0-9]+(?:\.[0-9]+)?) ?([A-Za-zµμ]+)$"
_SLOT_PATTERNS = {"<N>": r"(-?[0-9][0-9A-Fa-f.,:eE+-]*?|\S*?)"}


def typed(values: pl.Series) -> pl.Series:
    """Whole numbers, floats, durations as seconds or sizes as bytes, if every value is one; otherwise the text.

    In a column of numbers, `NO_NUMBER` is null.
    """
    present = values.replace(NO_NUMBER, None)
    if present.null_count() == len(values) or not present.drop_nulls().head(50).str.contains("^-?[0-9]").all():
        return values
    if present.str.contains("^0[0-9]|^[0-9]{19}").any():  # an id: as a number it would lose digits
        return values
    for kind in (pl.Int64, pl.Float64):
        numbers = present.cast(kind, strict=False)
        if numbers.null_count() == present.null_count():
            return numbers
    number, unit = present.str.extract_groups(_QUANTITY).struct.unnest()
    for units in (SECONDS_IN, BYTES_IN):
        scale = unit.str.to_lowercase().replace_strict(
            {k: float(v) for k, v in units.items()}, default=None, return_dtype=pl.Float64
        )
        if scale.null_count() == present.null_count():
            return (number.cast(pl.Float64) * scale).alias(values.name)
    return values


def slotted(template: str) -> str:
    """Of a request, the whole path and the status are values too."""
    return without_route(template) if all(route_and_class(template)) else template


def slot_values(template: str, messages: pl.Series) -> pl.DataFrame:
    """The text in each slot, in columns `1`, `2` and so on. A message that does not fit gives nulls."""
    pieces = re.split(f"({SLOT})", slotted(template))
    if len(pieces) == 1:
        return pl.DataFrame(height=len(messages))
    pattern = "".join(
        _SLOT_PATTERNS.get(piece, "(.*?)") if place % 2 else r"[ \t]+".join(map(pl.escape_regex, piece.split(" ")))
        for place, piece in enumerate(pieces)
    )
    values = messages.str.extract_groups(f"^{pattern}$").struct.unnest()
    if (missed := values.to_series().is_null()).any():  # an optional slot leaves no space, and a long message is cut
        loose = pattern.replace(r"[ \t]+", r"[ \t]*")
        others = messages.str.extract_groups(f"^{loose}(?:$|[ \t])").struct.unnest()
        values = pl.DataFrame([other.zip_with(missed, value) for value, other in zip(values, others, strict=True)])
    return values
