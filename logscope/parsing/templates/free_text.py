"""Finds the frames of free text: the head and tail that many messages share, each of which was seen only once or twice.

`search for red shoes took <N> ms` and a few hundred like it have the frame `search for <TEXT> took <N> ms`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from logscope.parsing.base.levels import Level
from logscope.parsing.templates.tokens import pieces_of
from logscope.parsing.templates.value_slots import SLOT as MASKED_SLOT
from logscope.parsing.templates.value_slots import WILDCARD

TEXT_SLOTS = {
    Level.INFO: "<TEXT>",
    Level.WARNING: "<TEXT:warning>",
    Level.ERROR: "<TEXT:error>",
    Level.CRITICAL: "<TEXT:critical>",
}
"""By gravity: the higher of a record's stated and implied levels, with INFO standing for all below a warning."""
_TEXT_SLOT = "|".join(TEXT_SLOTS.values())
SLOT = f"(?:{MASKED_SLOT}|{_TEXT_SLOT})"
"""Any slot of a template."""

# How many rare messages it takes to show that a frame holds free text, and not many different statements. Few
# statements share a telling frame (`could not deliver note: ...`), but a large program has hundreds that begin
# `Failed to`. The bar is higher for warnings and errors, where a wrong merge hides more.
_LEAST_IN_TELLING_FRAME, _LEAST_IN_VAGUE_FRAME = 100, 500
_LEAST_GRAVE_IN_TELLING_FRAME, _LEAST_GRAVE_IN_VAGUE_FRAME = 1_000, 10_000
LEAST_WITHOUT_FRAME = 10_000
"""Warnings and errors never lose their template without a frame."""
_TELLING_WORDS = 3
_COMMON_WORD_SHARE = 1 / 5  # no word is this common in prose, so a word that is belongs to the frame
_LONGEST_END = 40  # tokens

_Pieces = list[str]


def constant_words(template: str) -> list[str]:
    return re.findall(r"[^\W\d]+", re.sub(SLOT, " ", template))


@dataclass(frozen=True)
class Frame:
    """The text on each side of the free text. A wildcard there stands for one word, such as a user's name."""

    head: str = ""
    tail: str = ""

    @classmethod
    def parse(cls, template: str) -> "tuple[Frame, Level] | None":
        """The frame and gravity of a template of free text."""
        for gravity, slot in TEXT_SLOTS.items():
            head, found, tail = template.partition(slot)
            if found:
                return cls(head, tail), gravity
        return None

    def template(self, gravity: Level) -> str:
        return self.head + TEXT_SLOTS[gravity] + self.tail

    @property
    def pattern(self) -> str:
        head, tail = (re.escape(end).replace(re.escape(WILDCARD), r"\S+?") for end in (self.head, self.tail))
        return f"{head}.*{tail}"

    @property
    def is_telling(self) -> bool:
        introduces_value = self.head.rstrip().endswith((":", "=", '"', "'"))
        return len(constant_words(f"{self.head} {self.tail}")) + introduces_value >= _TELLING_WORDS


class FrameSet:
    """Finds the longest frame that a message fits."""

    def __init__(self, frames: Iterable[Frame] = ()) -> None:
        self.frames = sorted(frames, key=lambda frame: -len(frame.head) - len(frame.tail))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(f"{frame.pattern}()" for frame in self.frames), re.DOTALL)

    def find(self, message: str) -> Frame | None:
        found = self._pattern.fullmatch(message) if self.frames else None
        return self.frames[found.lastindex - 1] if found and found.lastindex else None


def find_frames(messages: Sequence[str], gravity: Level, known: Collection[Frame]) -> list[Frame]:
    """The frames that enough of these rare messages share. `known` frames hold free text at some other gravity."""
    return list(_FrameFinder(gravity, known).heads([pieces_of(message) for message in messages], []))


class _FrameFinder:
    """Splits the messages by their next token for as long as a group stays large, first from the left, then from the
    right. The longest frames take their messages first, and shorter ones are judged by what is left."""

    def __init__(self, gravity: Level, known: Collection[Frame]) -> None:
        self._known = known
        self._least, self._least_if_vague = (
            (_LEAST_IN_TELLING_FRAME, _LEAST_IN_VAGUE_FRAME)
            if gravity == Level.INFO
            else (_LEAST_GRAVE_IN_TELLING_FRAME, _LEAST_GRAVE_IN_VAGUE_FRAME)
        )
        self._taken: set[int] = set()

    def heads(self, members: list[_Pieces], head: _Pieces, *, may_end: bool = True) -> Iterator[Frame]:
        for piece, group, is_constant in self._branches(members, len(head), len(head)):
            yield from self.heads(group, [*head, piece], may_end=is_constant)
        rest = self._left(members)
        if not any(piece.endswith(WILDCARD) for piece in head):
            for piece, group, _ in self._branches(rest, len(head) + 1, len(head) + 1):
                if 2 * len(group) > len(rest):  # one word varies, and then the head goes on
                    yield from self.heads(group, [*head, _space_at(group, len(head)) + WILDCARD, piece])
        if may_end:
            yield from self._tails(self._left(members), head, [])

    def _tails(self, members: list[_Pieces], head: _Pieces, tail: _Pieces) -> Iterator[Frame]:
        for piece, group, is_constant in self._branches(members, -1 - len(tail), len(head) + len(tail)):
            if is_constant:
                yield from self._tails(group, head, [piece, *tail])
        rest = self._left(members)
        texts = {tuple(pieces[len(head) : len(pieces) - len(tail)]) for pieces in rest}
        if len(rest) >= self._least and (head or tail) and 2 * len(texts) > len(rest):  # not just the wildcard varies
            frame = Frame("".join(head) + _space_at(rest, len(head)), "".join(tail))
            if len(rest) >= self._least_if_vague or frame.is_telling or frame in self._known:
                self._taken.update(map(id, rest))
                yield frame

    def _branches(self, members: list[_Pieces], place: int, used: int) -> Iterator[tuple[str, list[_Pieces], bool]]:
        """Large groups by the token at one place, and whether that token is more than a common word of the text."""
        groups = defaultdict(list)
        for pieces in members if used < _LONGEST_END and len(members) >= self._least else ():
            if len(pieces) > used + 1:  # one token at least is left for the text
                groups[pieces[place]].append(pieces)
        for piece, group in groups.items():
            if len(group) >= self._least:
                yield piece, group, not piece.islower() or len(group) >= _COMMON_WORD_SHARE * len(members)

    def _left(self, members: list[_Pieces]) -> list[_Pieces]:
        return [pieces for pieces in members if id(pieces) not in self._taken]


def _space_at(members: list[_Pieces], place: int) -> str:
    spaced = Counter(pieces[place].startswith(" ") for pieces in members)
    return " " if spaced[True] > spaced[False] else ""
