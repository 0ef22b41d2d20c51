"""PHP's traces, as the interpreter and Monolog print them."""

import re
from collections.abc import Iterator

from logscope.lazy_regex import lazy_regex
from logscope.parsing.exceptions.chain import Chain, Thrown, chain_of
from logscope.parsing.exceptions.frames import Frame, Owner

_TYPE = r"[A-Za-z_][\w\\]*"
_THROWN = lazy_regex(rf"(?:Uncaught |^Next |^)({_TYPE})(?:: (.*))? in (\S+:\d+)\"?$", re.M)  # the root comes first
_UNCAUGHT = lazy_regex(rf"Uncaught ({_TYPE}): (.*)()")  # a message of several lines has its place on the last
_MONOLOG = lazy_regex(rf"\[object\] \(({_TYPE})\(code: \w+\): (.*) at (\S+:\d+)\)")  # the root comes last
_CALL = lazy_regex(r"^#\d+ (?:(\S+)\((\d+)\)|\[internal function\]): ([^(\n]*)", re.M)


def read(text: str) -> Chain | None:
    found = list(_MONOLOG.finditer(text)) if "[object] (" in text else []
    root_first = not found
    if root_first and ("Stack trace:" in text or "PHP Fatal error" in text):
        found = list(_THROWN.finditer(text)) or list(_UNCAUGHT.finditer(text))
    sections = list(zip(found, [*(each.start() for each in found[1:]), len(text)], strict=False))
    sections = sections if root_first else sections[::-1]
    links = [Thrown(each[1].replace("\\\\", "\\"), each[2], each.start(1)) for each, _ in reversed(sections)]
    return chain_of(links, (frame for each, stop in sections for frame in _frames(text, each, stop)))


def _frames(text: str, thrown: re.Match[str], stop: int) -> Iterator[Frame]:
    """Each line of the trace names a call, so the function that holds a place is on the line after it."""
    calls = list(_CALL.finditer(text, thrown.end(), stop))
    places = [thrown[3], *(call[1] and f"{call[1]}:{call[2]}" for call in calls)]
    for place, function in zip(places, [*(call[3] for call in calls), ""], strict=True):
        if place:
            yield frame_at(function.replace("\\\\", "\\"), place)


def frame_at(function: str, place: str) -> Frame:
    return Frame(function, place, Owner.DEPENDENCY if "/vendor/" in place else Owner.APPLICATION)
