"""Writes amounts with their units, in eight cells or fewer where it can."""

import math

from logscope.wording import amount, lasting

_SIZES = ("B", "kB", "MB", "GB", "TB")
_RATES = (("sec", 1), ("min", 60), ("h", 3600), ("day", 86_400))
_LEAST_READABLE_RATE = 1
_MOST_IN_FULL = 1e9  # a larger number is written with an exponent


def with_unit(value: float, unit: str | None, digits: int = 3) -> str:
    if abs(value) >= _MOST_IN_FULL * (1e6 if unit == "size" else 1):
        return f"{value:.6g}"
    if unit == "duration":
        return f"{amount(value * 1e6, digits)} µs" if 0 < value < 1e-3 else lasting(value, digits)
    if unit == "size":
        power = min(int(math.log10(max(abs(value), 1))) // 3, len(_SIZES) - 1)
        return f"{amount(value / 1000**power, digits)} {_SIZES[power]}"
    return amount(value, digits) + "%" * (unit == "percentage")


def as_typed(value: float, unit: str | None) -> str:
    """For a filter."""
    if unit == "duration":
        return f"{value * 1000:.12g}ms" if value < 1 else f"{value:.12g}s"
    return f"{value:.12g}" + "%" * (unit == "percentage")


def rate_unit(most_per_second: float) -> tuple[str, int]:
    """The shortest period, and its seconds, in which the highest rate is easy to read."""
    return next((each for each in _RATES if most_per_second * each[1] >= _LEAST_READABLE_RATE), _RATES[-1])


def share_text(share: float) -> str:
    """Rounding never makes it 0% or 100%."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
