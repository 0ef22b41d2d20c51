"""Cuts what `gcloud logging read` prints by default, a YAML document for each entry, into entries."""

import json
import re
from collections.abc import Iterator
from typing import Any

from logscope.errors import LogscopeError
from logscope.parsing.documents.entries import Fields
from logscope.parsing.documents.structure import MAX_DEPTH
from logscope.sources.base.source import LINE_BYTES

# Keys are sorted, and only a few that hold a map or a list come before the one that every entry has.
_BEFORE_ID = rb"(?:\xef\xbb\xbf)?---\r?\n(?:[a-h]\w*:\r?\n(?:(?: |- ).*\n)++)*+"
OPENS = re.compile(_BEFORE_ID + rb"insertId: ")
MAY_OPEN = re.compile(rb"(?:-{1,3}\r?|" + _BEFORE_ID + rb"(?:[a-h]\w*:\r?\n)?(?:(?: |-).*|[a-i]\w*:?\r?)?)\Z")
_SEPARATOR = re.compile(rb"^(?=---\r?\n)", re.MULTILINE)
_LAST_KEY = re.compile(rb"\ntimestamp: .*\n(?:.*\n)*\Z")
_NOT_TEXT = re.compile(r"-?(?:0|[1-9]\d{0,17})(?:\.\d+)?|true|false|null")


class YamlEntries:
    def __init__(self) -> None:
        self._pending, self._line = b"", 1

    def cut(self, text: bytes, ended: bool) -> Iterator[tuple[Fields | str, int]]:
        """Each whole entry, and the line on which it begins. What is no entry comes as lines of text."""
        *documents, self._pending = _SEPARATOR.split((self._pending + text).removeprefix(b"\xef\xbb\xbf"))
        if ended or len(self._pending) > LINE_BYTES or (not text and _LAST_KEY.search(self._pending)):
            documents, self._pending = [*documents, self._pending], b""
        for document in filter(None, documents):
            written = document.decode(errors="replace")
            if entry := _entry(written):
                yield entry, self._line
            else:
                lines = enumerate(written.split("\n"), self._line)
                yield from ((line, number) for number, line in lines if line.strip("- \r"))
            self._line += document.count(b"\n")


def _entry(document: str) -> Fields | None:
    """Built from the parser's events, so that stamps stay as written and an alias cannot multiply the text."""
    try:
        import yaml  # type: ignore[import-untyped]
    except ImportError:
        raise LogscopeError("Reading gcloud's YAML needs PyYAML. Or run gcloud with --format=json.") from None

    open_lists: list[list[Any]] = [[]]
    try:
        for event in yaml.parse(document, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.AliasEvent) or len(open_lists) > MAX_DEPTH:
                return None
            if isinstance(event, yaml.ScalarEvent):
                is_typed = not event.style and _NOT_TEXT.fullmatch(event.value)
                open_lists[-1].append(json.loads(event.value) if is_typed else event.value)
            elif isinstance(event, yaml.CollectionStartEvent):
                open_lists.append([])
            elif isinstance(event, yaml.CollectionEndEvent):
                items, is_map = open_lists.pop(), isinstance(event, yaml.MappingEndEvent)
                open_lists[-1].append(dict(zip(map(str, items[::2]), items[1::2], strict=True)) if is_map else items)
    except yaml.YAMLError:
        return None
    return next((value for value in open_lists[0] if isinstance(value, dict)), None)
