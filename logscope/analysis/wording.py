"""Numbers and log text as a person would say them in a title or a reason."""

from logscope.parsing.cleaning import clean_text

_QUOTE_WIDTH = 90
_UNITS = ((172_800, 86_400, "days"), (7200, 3600, "hours"), (120, 60, "min"), (1, 1, "s"))


def quote(text: str) -> str:
    """One line in quotation marks, clipped to fit a title."""
    line = " ".join(clean_text(text[: 8 * _QUOTE_WIDTH]).split())
    return f'"{line}"' if len(line) <= _QUOTE_WIDTH else f'"{line[: _QUOTE_WIDTH - 1].rstrip()}…"'


def amount(value: float) -> str:
    """1,380 or 9.2 or 0.03."""
    return f"{value:,.0f}" if abs(value) >= 10 else f"{float(f'{value:.2g}'):g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def percent(share: float) -> str:
    return f"{amount(100 * share)}%"


def lasting(seconds: float) -> str:
    for least, size, unit in _UNITS:
        if seconds >= least:
            return f"{amount(seconds / size)} {unit}"
    return f"{amount(seconds * 1000)} ms"
