"""Finds the text under which masking version 1 stored one line."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.failure_words import alarm
from logscope.parsing.base.levels import LEVEL_WORDS
from logscope.parsing.lines.lines import Block
from logscope.parsing.templates.matching import TemplateMatcher
from logscope.parsing.templates.substring_matching import SubstringIndex
from logscope.parsing.templates.value_slots import LONGEST_MESSAGE, SLOT, masked_and_implied

LONGEST_LINE = 4 * LONGEST_MESSAGE
# What version 1 made of a line's level. It missed one before a name with a hyphen, as in `ERROR/ForkPoolWorker-1]`.
READ, IN_HEADER, UNREAD = range(3)

_REMEMBERED_SHAPES = 200_000
_LEVEL_WORD = re.compile(rf"\b(?i:{'|'.join(LEVEL_WORDS)})\b")
_UNREAD_LEVEL = re.compile(r"\b[A-Z]{4,8}/\w+-[^ \]]+\]")
_LEADING_TAGS = re.compile(rf"(?:{SLOT}|[ -]|\w+: (?=\[)|\[[^\[\]]*\])*")
_TAG_PART_END = re.compile(r"\] ?| ")
_PLAIN_WORD = re.compile(r"(?<![\w<>])[^\W\d_]{2,}(?![\w<>])")
_MOST_CUTS = 12  # parts of tags that version 1 may have taken for a header

Numbers = NDArray[np.int64]


class EarlierLines:
    def __init__(self, stored: Sequence[str]) -> None:
        self._stored = stored
        self.forget()

    def forget(self) -> None:
        """Called before turning to another log."""
        self.matcher = TemplateMatcher(self._stored, masking=1)
        self.runners_up: dict[int, int] = {}
        """For each text that fitted some line less well than another did, that other text."""
        self._found: dict[int, tuple[int, int]] = {}  # by shape

    def look_up(self, messages: pl.Series, lines: pl.Series) -> Numbers:
        """A row for each line and its message: the index among the stored texts or -1, and how its level was read."""
        if lines.is_empty():
            return np.zeros((0, 2), np.int64)
        lines, messages = lines.str.head(LONGEST_LINE), messages.fill_null("").str.head(LONGEST_MESSAGE)
        shapes = Block.of(messages.str.replace_all("\n", " ") + " " + lines).outline.shapes
        distinct, firsts, places = np.unique(shapes, return_index=True, return_inverse=True)
        if len(self._found) > _REMEMBERED_SHAPES:
            self._found.clear()
        if new := [first for first in firsts.tolist() if shapes.item(first) not in self._found]:
            is_long = (lines.gather(new).str.len_chars() > LONGEST_MESSAGE).to_list()
            masked = masked_and_implied(messages.gather(new))[0]
            results = map(self._stored_as, masked, _masked_lines(lines.gather(new)), is_long)
            self._found.update(zip(shapes[new].tolist(), results, strict=True))
        return np.array([self._found[shape] for shape in distinct.tolist()], np.int64)[places]

    def within(self, lines: pl.Series) -> set[int]:
        """The stored texts that fit any stretch of these lines."""
        if lines.is_empty():
            return set()
        lines = lines.str.head(LONGEST_LINE)
        firsts = np.unique(Block.of(lines).outline.shapes, return_index=True)[1]
        return {number for line in set(_masked_lines(lines.gather(firsts))) for number in self._substrings.within(line)}

    def _stored_as(self, message: str, line: str, is_long: bool) -> tuple[int, int]:
        for form in chain([message], _after_tags(message)):
            if (found := self._with_message(form, line, is_long))[0] >= 0:
                break
        return found

    def _with_message(self, message: str, line: str, is_long: bool) -> tuple[int, int]:
        reading = UNREAD if _UNREAD_LEVEL.search(line) else READ
        exact, around = self.matcher.equal(message), self._substrings.around(message, line, is_long=is_long)
        if not around or (exact >= 0 and exact not in around[1:]):
            return self.matcher.alike(message), reading
        self.runners_up.update(dict.fromkeys(around[1:], around[0]))
        text = self._stored[around[0]]
        # A level word that the template left out was read as the level.
        was_read = any(word not in text for word in _LEVEL_WORD.findall(line))
        return around[0], reading if was_read or self.matcher.alike(message) == around[0] else IN_HEADER

    @cached_property
    def _substrings(self) -> SubstringIndex:
        return SubstringIndex(self._stored)


def _after_tags(message: str) -> Iterator[str]:
    """The ends of a message that opens with tags. Version 1 took some for a header, and could stop halfway in one."""
    tags = _LEADING_TAGS.match(message)
    for cut in list(_TAG_PART_END.finditer(message, 0, tags.end() if tags else 0))[:_MOST_CUTS]:
        before, end = message[: cut.end()], message[cut.end() :]
        if alarm(_LEVEL_WORD.sub("", before)):
            return
        if _PLAIN_WORD.search(end):
            yield end


def _masked_lines(lines: pl.Series) -> list[str]:
    """Without the escapes that JSON and syslog put into a message."""
    plain = lines.str.replace_all(r"\\+(?:[nrt]|u001b\[[0-9;]*m)|#01[12]", " ").str.replace_all(r'\\+(["/])', "${1}")
    return masked_and_implied(plain)[0]
