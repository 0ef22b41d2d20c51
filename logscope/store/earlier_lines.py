"""Finds the text under which masking version 1 stored one line."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.http import GIN_STATUS
from logscope.parsing.base.levels import LEVEL_WORDS
from logscope.parsing.lines.lines import Block
from logscope.parsing.templates.alignment import Phrase, compare
from logscope.parsing.templates.free_text import Frame
from logscope.parsing.templates.matching import COMPARED_MESSAGES, TemplateMatcher
from logscope.parsing.templates.substring_matching import SubstringIndex
from logscope.parsing.templates.table import Templates
from logscope.parsing.templates.value_slots import LONGEST_MESSAGE, masked_and_implied
from logscope.store.earlier_messages import earlier_messages

LONGEST_LINE = 4 * LONGEST_MESSAGE
# What version 1 made of a line's level.
READ, IN_HEADER, UNREAD = range(3)

_REMEMBERED_SHAPES = 200_000
_LEVEL_WORD = re.compile(rf"\b(?i:{'|'.join(LEVEL_WORDS)})\b")
# It missed a level before a name with a hyphen, as in `ERROR/ForkPoolWorker-1]`, and two ways to write a status.
_UNREAD_LEVEL = re.compile(rf"\b[A-Z]{{4,8}}/\w+-[^ \]]+\]|{GIN_STATUS}|response_code")
_MAX_MINED = 20_000  # version 1's limit on templates

Numbers = NDArray[np.int64]


class _Found(NamedTuple):
    in_line: int
    """The stored text that holds more of the line than its message, or -1."""
    mined: int
    """Otherwise the message's template."""
    reading: int


class EarlierLines:
    """Version 1 mined a log's messages, and then matched its templates with the stored ones. This does the same.

    That cannot find a text which holds more of the line than the message, such as an envelope that version 1 left on.
    Those are searched for in the line.
    """

    def __init__(self, stored: Sequence[str]) -> None:
        self._stored = stored
        self.forget()

    def forget(self) -> None:
        """Called before turning to another log."""
        self.runners_up: dict[int, int] = {}
        """For each text that fitted some line less well than another did, that other text."""
        self._mined, self._matcher = Templates(masking=1), TemplateMatcher(self._stored, masking=1)
        self._first_masked: dict[int, str] = {}  # by the shape of the message
        self._template_of: dict[str, int] = {}  # by masked message
        self._with_secret: dict[int, int] = {}  # by mined template, a text that fits but for a masked secret
        self._found: dict[int, _Found] = {}  # by the shape of the message and its line

    def look_up(self, messages: pl.Series, lines: pl.Series, flags: NDArray[np.uint8]) -> Numbers:
        """A row for each line and its message: the index among the stored texts or -1, and how its level was read."""
        if lines.is_empty():
            return np.zeros((0, 2), np.int64)
        heads, messages = lines.str.head(LONGEST_LINE), messages.fill_null("")
        keys = messages.str.head(LONGEST_MESSAGE).str.replace_all("\n", " ") + " " + heads
        shapes = Block.of(keys).outline.shapes
        distinct, firsts, places = np.unique(shapes, return_index=True, return_inverse=True)
        if len(self._found) > _REMEMBERED_SHAPES:
            self._found.clear()
            self._first_masked.clear()
            self._template_of.clear()
        if new := [first for first in np.sort(firsts).tolist() if shapes.item(first) not in self._found]:
            examples = heads.gather(new)
            is_long = (examples.str.len_chars() > LONGEST_MESSAGE).to_list()
            whole = earlier_messages(messages.gather(new), lines.gather(new), flags[new]).str.head(LONGEST_LINE)
            masked = self._masked(whole.str.head(LONGEST_MESSAGE))
            results = map(self._find, masked, _masked_lines(whole), _masked_lines(examples), is_long)
            self._found.update(zip(shapes[new].tolist(), results, strict=True))
        in_line, mined, reading = np.array([self._found[shape] for shape in distinct.tolist()], np.int64).T
        matches = np.append(self._matches(), -1)
        return np.stack((np.where(in_line >= 0, in_line, matches[mined]), reading), axis=1)[places]

    def missed(self) -> list[int]:
        """The texts that version 1 failed to find again in this log, as it had masked a word in them for a secret."""
        matched = [(mined, number) for mined, number in enumerate(self._matches().tolist()) if number >= 0]
        found = {number for mined, number in matched if self._was_found(mined, self._stored[number])}
        return [number for _, number in matched if number not in found]

    def within(self, lines: pl.Series) -> set[int]:
        """The stored texts that fit any stretch of these lines."""
        if lines.is_empty():
            return set()
        lines = lines.str.head(LONGEST_LINE)
        firsts = np.unique(Block.of(lines).outline.shapes, return_index=True)[1]
        return {number for line in set(_masked_lines(lines.gather(firsts))) for number in self._substrings.within(line)}

    def _masked(self, messages: pl.Series) -> list[str]:
        """Only the first message of each shape was masked, and stood for the rest."""
        shapes = Block.of(messages.str.replace_all("\n", " ")).outline.shapes.tolist()
        return list(map(self._first_masked.setdefault, shapes, masked_and_implied(messages)[0]))

    def _find(self, message: str, whole: str, line: str, is_long: bool) -> _Found:
        """All are masked. `whole` is the message before it was cut short."""
        reading = UNREAD if _UNREAD_LEVEL.search(line) else READ
        exact, around = self._matcher.equal(message), self._substrings.around(message, line, is_long=is_long)
        if around and (exact < 0 or exact in around[1:]):
            self.runners_up.update(dict.fromkeys(around[1:], around[0]))
            if self._substrings.has_more_than(around[0], whole, line):
                # A level word that the template left out was read as the level.
                was_read = any(word not in self._stored[around[0]] for word in _LEVEL_WORD.findall(line))
                return _Found(around[0], -1, reading if was_read else IN_HEADER)
        mined = self._mine(message)
        if mined >= 0 and around and self._substrings.has_masked_secret(around[0]):
            self._with_secret.setdefault(mined, around[0])
        return _Found(-1, mined, reading)

    def _matches(self) -> Numbers:
        """For each mined template, its index among the stored texts, or -1."""
        matches = self._matcher.match(self._mined).astype(np.int64)
        for mined, number in self._with_secret.items():
            if matches[mined] < 0:
                matches[mined] = number
        return matches

    def _was_found(self, mined: int, text: str) -> bool:
        if self._mined.text(mined) == text or Frame.parse(text):
            return True
        stored, firsts = Phrase.of(text, masking=1), self._mined.messages(mined)[:COMPARED_MESSAGES]
        differences = (compare(stored, Phrase.of(message, masking=1)) for message in firsts)
        return any(each and each.is_small for each in differences)

    def _mine(self, message: str) -> int:
        if message not in self._template_of:
            number = self._mined.add(message) if len(self._mined) < _MAX_MINED else self._mined.find(message)
            self._template_of[message] = -1 if number is None else number
        return self._template_of[message]

    @cached_property
    def _substrings(self) -> SubstringIndex:
        return SubstringIndex(self._stored)


def _masked_lines(lines: pl.Series) -> list[str]:
    """Without the escapes that JSON and syslog put into a message."""
    plain = lines.str.replace_all(r"\\+(?:[nrt]|u001b\[[0-9;]*m)|#01[12]", " ").str.replace_all(r'\\+(["/])', "${1}")
    return masked_and_implied(plain)[0]
