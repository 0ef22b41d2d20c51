"""Formats numbers and log text for a title or a reason."""

import re

from logscope.parsing.lines.ansi import clean_text
from logscope.parsing.templates.causes import CAUSE_SEPARATOR, split_cause
from logscope.parsing.templates.secrets import shareable_template
from logscope.redaction import mask_secrets

_QUOTE_WIDTH = 100
_LEAST_HEADER_WIDTH = 32  # beside a cause
_EMPTY_HEADER = re.compile(r"[\W_]*|.*Traceback \(most recent call last\):|<PATH>|/\S+:\d+")
_TRAILING_ID = re.compile(r" (\w+=|[\[(][\w-]*)<ID>[])]?$")
_UNITS = ((172_800, 86_400, "days"), (7200, 3600, "hours"), (120, 60, "min"), (1, 1, "s"))


def clipped(text: str, width: int) -> str:
    """Masks a text before cutting it, since reports would not recognise half a secret."""
    if len(text) <= width:
        return text
    text = mask_secrets(text[: width + 4096])
    return text if len(text) <= width else f"{text[: width - 1].rstrip()}…"


def quote(text: str) -> str:
    """One line in quotation marks, clipped to fit a title.

    A secret is left in only if reports will still mask it within a sentence.
    `--no-mask` and the viewer can then show it.
    """
    header, cause = split_cause(text)
    text = clean_text(header[:8192]) + (cause and CAUSE_SEPARATOR + clean_text(cause[:8192]))
    plain, shareable = _quoted(text), shareable_template(text)
    safe = plain if shareable == text else _quoted(shareable)
    return plain if plain == safe or mask_secrets(f"in {plain}, say") == f"in {safe}, say" else safe


def _quoted(text: str) -> str:
    """The cause of an error group says more than its header, so the header is the first to be cut."""
    header, cause = split_cause(text)
    cause = _fitted(cause, _QUOTE_WIDTH)
    if cause and is_empty_header(header):
        return f'"{cause}"'
    line = _fitted(header, max(_QUOTE_WIDTH - len(cause), _LEAST_HEADER_WIDTH)) + (cause and CAUSE_SEPARATOR + cause)
    return line if line.startswith('"') else f'"{line}"'


def is_empty_header(header: str) -> bool:
    """Whether an error group's header adds nothing to its cause."""
    return bool(_EMPTY_HEADER.fullmatch(header))


def _fitted(text: str, width: int) -> str:
    line = " ".join(text.split())
    return clipped(line[:-80] + _TRAILING_ID.sub("", line[-80:]), width)


def amount(value: float, digits: int = 2) -> str:
    """1,380 or 9.2 or 0.03: a whole number, unless that would have fewer significant `digits`."""
    if abs(value) >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    return f"{float(f'{value:.{digits}g}'):.9f}".rstrip("0").rstrip(".")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def percent(share: float) -> str:
    return f"{amount(100 * share)}%"


def lasting(seconds: float, digits: int = 2) -> str:
    for least, size, unit in _UNITS:
        if seconds >= least:
            return f"{amount(seconds / size, digits)} {unit}"
    return f"{amount(seconds * 1000, digits)} ms"
