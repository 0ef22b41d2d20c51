"""Log formats that bring named fields, or that inference cannot read."""

from typing import TYPE_CHECKING

from logscope.api import hookimpl

if TYPE_CHECKING:
    from logscope.api import Format


@hookimpl
def logscope_formats() -> "list[Format]":
    from logscope.api import RegexFormat
    from logscope_formats.patterns import MARKERS, PATTERNS, TAILS

    return [
        RegexFormat(name, pattern, TAILS.get(name, ""), MARKERS.get(name, "")) for name, pattern in PATTERNS.items()
    ]
