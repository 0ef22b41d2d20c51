"""Finds the identifiers in a record, such as request ids, by which `*` can filter."""

import re

from logscope.analysis.diagnosis.names import IP_ADDRESS
from logscope.parsing.base.batch import Flag
from logscope.parsing.lines.ansi import clean_text
from logscope.store.log import Log
from logscope.tui.state.record_cache import LONGEST_LINE

_LINES = 3  # a web framework may put a request's error, with its id, below the access line
_IS = r"""\\*["']?[=:] ?\[?\\*["']?"""  # a container runtime escapes the quotes of what it wraps
_VALUE = r"(?P<value>[\w-]{0,64}\d[\w-]{0,64})"
# Best first: a request's id, a UUID or long hex string, a session's or any named id, a word that ends in digits,
# an address.
_KINDS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:req(?:uest)?|trace|correlation)(?:[_. -]?id|{_IS}\{{\\*[\"']id)?{_IS}{_VALUE}",
        r"\b00-(?P<value>[\da-f]{32})-[\da-f]{16}\b",
        rf"(?:txn|transaction|job|task)(?:[_.-]?id)?{_IS}{_VALUE}",
        r"(?<![\d.])\b(?P<value>(?:[a-z]+-)?[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
        r"|(?=[\da-f]{0,63}[a-f])(?=[a-f]{0,63}\d)[\da-f]{8,64})\b",
        rf"(?:session|(?:[_.-]|\b)id|(?-i:[a-z]I[dD])|(?:user|order)id){_IS}(?P<value>[\w-]{{3,128}})",
        r"\b(?P<value>[a-z]+(?:[_-]+[a-z\d]+){0,8}?[_-]+\d{3,}(?:[_-][a-z\d]+){0,8})\b",
        r"(?<![\w./])(?P<value>\d{1,3}(?:\.\d{1,3}){3})\b",
    )
]
_THREAD = r"(?:.*[_-])?(?:exec|thread|pool|worker|nio)[_-].*|n?io-\d+-.*"
_SAYS_NOTHING = re.compile(rf"{_THREAD}|[0-]*|127\.0\.0\.1|0\.0\.0\.0|null|none|nil|undefined|unknown", re.IGNORECASE)


def identifiers(log: Log, record: int) -> list[str]:
    """The likeliest to name one request comes first, and addresses come last."""
    lines = str(log.texts(range(record, record + 1))[0]).split("\n", _LINES)
    has_trace = log.columns(range(record, record + 1)).flags[0] & Flag.TRACE.value  # its frames hold no ids
    line = clean_text("\n".join(lines[: 1 if has_trace else _LINES])[:LONGEST_LINE])
    found = dict.fromkeys(match["value"] for kind in _KINDS for match in kind.finditer(line))
    values = [value for value in found if not _SAYS_NOTHING.fullmatch(value)]
    return [value for value in values if not any(_is_part(value, other) for other in values)]


def is_address(value: str) -> bool:
    return bool(IP_ADDRESS.fullmatch(value))


def _is_part(value: str, other: str) -> bool:
    """A `traceparent` holds a trace id, which is what the other services log."""
    return value != other and other.startswith("00-") == value.startswith("00-") and value in other
