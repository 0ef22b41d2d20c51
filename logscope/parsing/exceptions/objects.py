"""Exceptions that a JSON logger wrote as objects, with their causes nested and their frames in a list."""

import json
from collections.abc import Iterator
from typing import Any

from logscope.parsing.exceptions import at_frames, php, python
from logscope.parsing.exceptions.chain import Chain, Thrown, chain_of
from logscope.parsing.exceptions.frames import Frame
from logscope.parsing.formats.error_fields import ERROR_OBJECTS, MESSAGE_KEYS, TYPE_KEYS

_CAUSE_KEYS = ("cause", "previous", "InnerException")
_FRAME_KEYS = ("frames", "extendedStackTrace", "stepArray")
_MOST_CAUSES = 20
HAS_PARTS = rf'"(?:{"|".join((*_CAUSE_KEYS, "causedBy"))})" ?: ?\{{|"(?:{"|".join(_FRAME_KEYS)})" ?: ?\['
"""A regex for a line that may hold such an object."""

Object = dict[str, Any]


def read(line: str) -> Chain | None:
    try:
        record = json.loads(line[line.find("{") :])
    except (ValueError, RecursionError):
        return None
    for name in ERROR_OBJECTS:
        found = record
        for key in name.split("."):
            found = found.get(key) if isinstance(found, dict) else None
        # structlog lists the chain, outermost first.
        links = found if isinstance(found, list) else list(_with_causes(found))
        if links := [link for link in links if isinstance(link, dict) and _text(link, *TYPE_KEYS)]:
            thrown = [Thrown(_text(link, *TYPE_KEYS), _text(link, *MESSAGE_KEYS).partition("\n")[0]) for link in links]
            return chain_of(thrown, (frame for link in reversed(links) for frame in _frames(link)))
    return None


def _with_causes(thrown: Any) -> Iterator[Object]:
    for _ in range(_MOST_CAUSES):
        if not isinstance(thrown, dict):
            return
        yield thrown
        quarkus = thrown["causedBy"].get("exception") if isinstance(thrown.get("causedBy"), dict) else None
        thrown = next((thrown[key] for key in _CAUSE_KEYS if key in thrown), quarkus)


def _text(fields: Object, *keys: str) -> str:
    return next((str(fields[key]) for key in keys if isinstance(fields.get(key), str | int)), "")


def _frames(thrown: Object) -> Iterator[Frame]:
    if place := _text(thrown, "file"):  # Monolog
        yield php.frame_at("", place)
    listed: list[Any] = next((thrown[key] for key in _FRAME_KEYS if isinstance(thrown.get(key), list)), [])
    frames = [frame for frame in listed if isinstance(frame, dict)]
    if frames and "lineno" in frames[0]:
        yield from python.owned([(_text(f, "name"), _text(f, "filename"), _text(f, "lineno")) for f in frames[::-1]])
        return
    for frame in frames:
        function = f"{_text(frame, 'class', 'className')}.{_text(frame, 'method', 'methodName')}"
        place = ":".join(filter(None, (_text(frame, "file", "fileName"), _text(frame, "line", "lineNumber"))))
        yield Frame(function, place if ":" in place else "", at_frames.owner_of(function))
