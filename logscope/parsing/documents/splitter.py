"""Rewrites JSON documents, and the YAML of gcloud, as one line for each entry. Any other text passes through."""

import json
import re
from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logscope.parsing.documents import gcloud_yaml
from logscope.parsing.documents.entries import SEARCH_HIT_KEYS, Fields, as_fields, rows_of_columns
from logscope.parsing.documents.scanner import Damaged, Scanner, Unfinished, Waiting
from logscope.parsing.documents.structure import (
    MAX_DEPTH,
    Surroundings,
    entry_of,
    holds_entries,
    is_empty_page,
    is_record,
    may_hold_entries,
)
from logscope.sources.base.source import LINE_BYTES

# A value up to this size is judged whole, so that the order of its keys does not matter. A larger one is judged by the
# keys that come before its list.
_WHOLE_VALUE_CHARACTERS = 1 << 20
_OPENING = r'\s*(?:(?:\[\s*){0,2}(?:\{\s*(?:["}]|\Z)|\Z)|\[\s*(?:\]|\[\s*"))'  # `[12:00:01] up` is no list
_REMARK = r"(?://|#|```|\$ )[^\n]*\n"  # a comment, a fence or the command, pasted above a document
_OPENS_SOURCE = re.compile(rb"(?:\xef\xbb\xbf)?" + rf"(?:(?:{_REMARK}){{1,5}}(?=[{{\[]))?{_OPENING}".encode())
_OPENS_DOCUMENT = re.compile(_OPENING)
_NEXT_OBJECT = re.compile(r'\{\s*"')
_UNREAD: Any = object()
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class _NotADocument(Exception):
    pass


class DocumentSplitter:
    """A source's first JSON value decides whether it is a document. Until then, its text is held back."""

    def __init__(self) -> None:
        self.is_rewriting = False
        self.held = b""
        self.damaged_at: int | None = None
        """The first line on which a document was cut short or stopped being JSON."""
        self._scanner = Scanner()
        self._walk: Waiting[None] | None = self._documents()
        self._yaml: gcloud_yaml.YamlEntries | None = None
        self._entries: list[str] = []
        self._remarks: list[tuple[str, int]] = []
        self._written = 0
        self._source_lines = array("I")
        self._forgotten = self._last_asked = 0

    def rewrite(self, text: bytes, ended: bool) -> bytes:
        if self._walk is None:
            return text
        if not self.is_rewriting:
            self.held += text
            if gcloud_yaml.OPENS.match(self.held):
                text, self.held, self.is_rewriting, self._yaml = self.held, b"", True, gcloud_yaml.YamlEntries()
            elif not ended and len(self.held) < _WHOLE_VALUE_CHARACTERS and gcloud_yaml.MAY_OPEN.match(self.held):
                return b""
        try:
            if not self.is_rewriting and (not _OPENS_SOURCE.match(self.held) or len(self.held) > LINE_BYTES):
                raise _NotADocument
            if self._yaml:
                for entry, line in self._yaml.cut(text, ended):
                    self._write(entry if isinstance(entry, str) else _encode(as_fields(entry, ()) or entry), line)
            else:
                self._scanner.add(text, ended)
                next(self._walk, None)
            if ended and not self.is_rewriting:
                raise _NotADocument
        except _NotADocument:
            text, self.held, self._walk, self._scanner = self.held, b"", None, Scanner()
            return text
        entries, self._entries = self._entries, []
        return _encoded("\n".join([*entries, ""]))

    def source_lines(self, lines: NDArray[np.uint32]) -> NDArray[np.uint32]:
        """Where these lines of the output, counted from 1, began."""
        first, last = int(lines.min()) - 1, int(lines.max())
        known = np.array(self._source_lines[first - self._forgotten : last - self._forgotten], np.uint32)
        self._last_asked = first
        found: NDArray[np.uint32] = known[lines - lines.min()]
        return found

    def forget_earlier_lines(self) -> None:
        """Lines before those that were last asked for will not be asked for again."""
        del self._source_lines[: self._last_asked - self._forgotten]
        self._forgotten = self._last_asked

    def _write(self, text: str, line: int) -> None:
        if not self.is_rewriting:
            self.is_rewriting, self.held = True, b""
            for remark in self._remarks:
                self._write(*remark)
        self._entries.append(text)
        self._source_lines.append(line)
        self._written += 1

    def _write_entry(self, entry: Fields, around: Surroundings, line: int) -> None:
        self._write(_encode(entry | around.shared | entry if around.shared else entry), line)

    def _documents(self) -> Waiting[None]:
        scanner = self._scanner
        while (yield from scanner.peek()) not in ("{", "[", ""):  # `_OPENS_SOURCE` lets only remarks come first
            self._remarks.append((yield from self._line_of_text()))
        while (yield from scanner.peek()):
            line = scanner.line
            if _OPENS_DOCUMENT.match(scanner.text, scanner.at) and (yield from self._document(line)):
                continue
            if not self.is_rewriting:
                raise _NotADocument
            # What is not JSON is kept as text. After damage, the next object may well be an entry.
            text, line = yield from self._line_of_text()
            if self.damaged_at and (following := _NEXT_OBJECT.search(text, len(text) - len(text.lstrip()) + 1)):
                scanner.at -= len(text) - following.start()
                text = text[: following.start()]
            if text.strip("{}[], \t\r"):
                self._write(text.rstrip(), line)

    def _line_of_text(self) -> Waiting[tuple[str, int]]:
        line = self._scanner.line
        return (yield from self._scanner.rest_of_line(_WHOLE_VALUE_CHARACTERS)), line

    def _document(self, line: int) -> Waiting[bool]:
        """Reads one value at the top. False if it is damaged."""
        try:
            value = yield from self._visit(_UNREAD, Surroundings(), in_list=False)
        except (Damaged, RecursionError):
            if not self.is_rewriting:
                raise _NotADocument from None
            self.damaged_at = self.damaged_at or self._scanner.line
            return False
        for row in (rows := rows_of_columns(value)):
            self._write(_encode(row), line)
        if rows or value is _UNREAD or is_empty_page(value):
            return True
        is_hit = isinstance(value, dict) and any(key in value for key in SEARCH_HIT_KEYS) and not is_record(value)
        entry = as_fields(value, ()) if is_hit or self.is_rewriting else None
        if not self.is_rewriting and entry in (None, value):
            raise _NotADocument
        self._write(_encode(entry or value), line)
        return True

    def _visit(self, known: Any, around: Surroundings, *, in_list: bool) -> Waiting[Any]:
        """Passes the value at the cursor, and writes the entries in it. Gives the value if it held none.

        `known` is that value, if an object around it has been decoded whole.
        """
        scanner = self._scanner
        opening = yield from scanner.peek()
        line, value = scanner.line, known
        # An entry is decoded again to find its end. What holds entries is not, since it is walked through.
        if known is _UNREAD or not holds_entries(known, around) or (in_list and entry_of(known, around)):
            is_nested = opening in ("{", "[") and around.depth < MAX_DEPTH
            try:
                if opening == "[" and not around.depth:
                    raise Unfinished  # a list at the top is a document, and need not be waited for
                most = _WHOLE_VALUE_CHARACTERS if is_nested else LINE_BYTES
                value, end = yield from scanner.value(most, patient=not is_nested or (in_list and opening == "["))
            except (Unfinished, Damaged):
                if not is_nested:
                    raise Damaged from None
            else:
                if in_list and (entry := entry_of(value, around)):
                    scanner.at = end
                    self._write_entry(entry, around, line)
                    return _UNREAD
                if not holds_entries(value, around):
                    scanner.at = end
                    return value
        walk = self._walk_object if opening == "{" else self._walk_list
        value = yield from walk(value, around)
        if value is not _UNREAD and in_list and (entry := entry_of(value, around)):
            self._write_entry(entry, around, line)
            return _UNREAD
        return value

    def _walk_object(self, known: Any, around: Surroundings) -> Waiting[Any]:
        scanner, line, written = self._scanner, self._scanner.line, self._written
        members: Fields = {}
        inside = None if known is _UNREAD else around.within(known)
        scanner.at += 1
        try:
            while (yield from self._has_next("}")):
                key = yield from self._visit(_UNREAD, _OPAQUE, in_list=False)
                if not isinstance(key, str) or (yield from scanner.peek()) != ":":
                    raise Damaged
                scanner.at += 1
                is_nested = (yield from scanner.peek()) in ("{", "[")
                is_searched = is_nested and may_hold_entries(key) and (inside or not is_record(members))
                value = yield from self._visit(
                    known[key] if inside and is_searched else _UNREAD,
                    (inside or around.within(members)) if is_searched else _OPAQUE,
                    in_list=False,
                )
                if value is not _UNREAD:
                    members[key] = value
        except Damaged:
            if self.is_rewriting and self._written == written and is_record(members):  # the start of a cut entry
                self._write_entry(as_fields(members, ()) or members, around, line)
            raise
        return members if self._written == written else _UNREAD

    def _walk_list(self, known: Any, around: Surroundings) -> Waiting[Any]:
        scanner, written, inside = self._scanner, self._written, around.deeper()
        elements = iter(() if known is _UNREAD else known)
        others: list[tuple[Any, int]] = []
        scanner.at += 1
        while (yield from self._has_next("]")):
            line = scanner.line
            value = yield from self._visit(next(elements, _UNREAD), inside, in_list=True)
            if value is not _UNREAD:
                others.append((value, line))
            # Among entries, and in a list at the top, an undated record is an entry too.
            if others and (self._written > written or (not around.depth and isinstance(value, dict))):
                for other, other_line in others:
                    fields = as_fields(other, inside.columns)
                    if fields and (is_record(fields) or (not around.depth and not is_empty_page(fields))):
                        self._write_entry(fields, inside, other_line)
                others = []
        return [value for value, _ in others] if self._written == written else _UNREAD

    def _has_next(self, closing: str) -> Waiting[bool]:
        """Moves to the next member or element, or else past the closing bracket."""
        scanner = self._scanner
        while (character := (yield from scanner.peek())) == ",":
            scanner.at += 1
        if not character:
            raise Damaged
        scanner.at += character == closing
        return character != closing


_OPAQUE = Surroundings(depth=MAX_DEPTH)
"""For a value that is taken whole, and not searched for entries."""


def _encoded(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")  # bytes that were not UTF-8 stay as they were
    except UnicodeEncodeError:  # JSON can spell half of a surrogate pair
        return text.encode(errors="replace")
