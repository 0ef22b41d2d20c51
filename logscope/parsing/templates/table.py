"""One log's templates: statements are mined, and free text is pooled so that it cannot fill the table.

A statement repeats, and free text does not. So a template counts as rare until one of its messages repeats. When rare
ones pile up, those that share a frame are replaced by one pool, such as `chat from <*>: <TEXT>`, which takes later
messages of that frame too. A pooled message that turns out to be frequent leaves for a template of its own. Either way
its earlier records follow it, by their ticket. Warnings, errors and critical errors are pooled apart from the rest.

A template's first few records have tickets too, so that it can be merged into one that has widened to hold it.

Every decision depends only on the order of the records, never on how they were split into reads.
"""

import copy
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from logscope.parsing.base.levels import Level
from logscope.parsing.templates.assignment import SETTLED, UNSETTLED
from logscope.parsing.templates.causes import with_cause
from logscope.parsing.templates.free_text import LEAST_WITHOUT_FRAME, SLOT, TEXT_SLOTS, Frame, FrameSet, find_frames
from logscope.parsing.templates.miner import PhraseIndex, TemplateTable
from logscope.parsing.templates.tokens import has_quotation, quotation_frame, without_telling_quotations
from logscope.parsing.templates.value_slots import MASKING_VERSION, WILDCARD

__all__ = ["MASKING_VERSION", "MAX_TEMPLATES", "SLOT", "WILDCARD", "Miner", "PhraseIndex", "Templates"]

MAX_TEMPLATES = 250_000
"""For each gravity. Messages that repeat may take as many again."""

REPEATS_TO_LEAVE = 10
"""Short free text repeats a few times by chance."""
_LEAVERS_PER_REPEAT = 100  # popular queries repeat too, so after this many leave a pool it takes one more repeat
_REPEATS = 3  # of one message, after which its template is no longer rare
_YOUNG_RECORDS = 40  # each costs a Python call, and a detector would miss a template that had many more
_MAX_QUOTING = 20  # for each frame; they are tried for each new message
_PROVEN_RECORDS = 50  # a template that this many different messages fit as it stands has found a real pattern
_MAX_RARE_RECORDS = 5_000
_FIRST_SEARCH = 1_000  # rare templates; a log with fewer is left as it is
_SEARCH_GROWTH = 1.5
_SEARCHED = 12_000  # the latest rare templates; enough for the vaguest frame
_MAX_FRAMES = 500  # for each gravity; they are tried one after another
_REMEMBERED_MESSAGES = 200_000
_REMEMBERED_UNSETTLED = 50_000
_TICKETS = 1 << 19  # far more than are remembered, because records wait between the parser and the store
_CALM = Level.INFO  # an enum's member is slow to look up
_GRAVITY = [max(level, Level.INFO) for level in Level]
_NO_FRAME = Frame()


class Miner(Protocol):
    """Another way to find templates. It runs once, when the log is wholly read."""

    @property
    def name(self) -> str: ...

    def mine(self, messages: Sequence[str], counts: Sequence[int]) -> Sequence[str]:
        """The template text of each distinct masked message."""


class SafeForms(Protocol):
    """Knows what the templates of one log look like without their secrets."""

    def safe_form(self, template: str) -> str | None: ...


@dataclass(slots=True)
class _Unsettled:
    """A message in a pool, or in a rare or young template."""

    ticket: int
    template: int
    records: int = 0


@dataclass
class _Share:
    """The part of the table for one gravity."""

    size: int = 0
    rare: dict[int, list[_Unsettled]] = field(default_factory=dict)
    """By template, an entry for each of its records."""
    next_search: float = _FIRST_SEARCH
    frames: FrameSet = field(default_factory=FrameSet)
    pools: dict[Frame, int] = field(default_factory=dict)


class Templates(TemplateTable):
    """One log's templates. An id stays when its text widens; one that is pooled or merged is left without records."""

    def __init__(self, *, verbatim: bool = False, masking: int = MASKING_VERSION) -> None:
        super().__init__(masking)
        self.verbatim = verbatim
        """Each distinct message is a template of its own."""
        self.originals: list[SafeForms] = []
        """Kept here, since templates may outlive their log and must still be masked."""
        self.overflow_id: int | None = None
        self.moves = 0
        """Rises when records that were read earlier change their template."""
        self._shares = {gravity: _Share() for gravity in TEXT_SLOTS}
        self._gravities: dict[int, Level] = {}
        self._leavers: dict[int, int] = {}  # by pool
        self._retired: set[int] = set()
        self._young: dict[int, list[_Unsettled]] = {}  # by template, an entry for each of its records
        self._quoting: dict[str, list[int]] = defaultdict(list)  # young templates that quote an outcome, by frame
        self._settled: dict[str, int] = {}
        self._unsettled: OrderedDict[tuple[str, Level, bool], _Unsettled] = OrderedDict()
        self._current = np.zeros(_TICKETS, np.int32)
        self._tickets = 0
        self._requests: set[int] = set()
        self._request_ids: dict[str, int] = {}
        self._headers: dict[int, int] = {}  # by error group
        self._causes: dict[int, dict[int, str]] = {}  # by header, then by error group

    def header_of(self, template_id: int) -> int:
        """For an error group, the template of its records' first line. Any other template is its own header."""
        return self._headers.get(template_id, template_id)

    def group(self, header: int, cause: str) -> int:
        """Adds an error group: a template for the records of this header that have this masked cause."""
        self._headers[len(self)], self._gravities[len(self)] = header, self.gravity(header)
        self._causes.setdefault(header, {})[len(self)] = cause
        return self._append(with_cause(self.text(header), cause), with_cause(self._messages[header][0], cause))

    def widen_cause(self, group: int, cause: str) -> None:
        header = self._headers[group]
        self._causes[header][group], self._texts[group] = cause, with_cause(self.text(header), cause)
        self.revision += 1

    def frozen(self) -> "Templates":
        """A copy for readers, in which no template is added, widened or pooled."""
        frozen = copy.copy(self)
        frozen._texts, frozen._retired = list(self._texts), set(self._retired)
        frozen._shares = {gravity: replace(share, pools=dict(share.pools)) for gravity, share in self._shares.items()}
        return frozen

    def add_request(self, text: str, level: int) -> int:
        """The id of a template that `Routes` chose, and that no other message joins."""
        if text not in self._request_ids:
            self._requests.add(len(self))
            self._gravities[len(self)] = _GRAVITY[level]
            self._request_ids[text] = self._append(text, text)
        return self._request_ids[text]

    def is_request(self, template_id: int) -> bool:
        return template_id in self._requests

    def reword(self, template_id: int, text: str) -> None:
        self._texts[template_id] = text
        self._reword_groups(template_id)
        self.revision += 1

    def _reword_groups(self, header: int) -> None:
        for group, cause in self._causes.get(header, {}).items():
            self._texts[group] = with_cause(self.text(header), cause)

    def hold(self, message: str, level: int, template: int) -> tuple[int, int]:
        """Puts one more record of a message in a template for now. Gives their number so far, and their ticket."""
        key = (message, _GRAVITY[level], True)
        entry = self._unsettled.get(key) or self._remember(key, template)
        if entry.template != template:
            self._move(entry, template)
        entry.records += 1
        return entry.records, entry.ticket

    def settle(self, message: str, level: int, template: int) -> None:
        """Moves the records of a message that were held to their template for good."""
        if (entry := self._unsettled.get((message, _GRAVITY[level], True))) and entry.template != template:
            self._move(entry, template)

    def is_free_text(self, template_id: int) -> bool:
        """Whether the template is a pool, whose records have little in common but their frame."""
        return template_id in self._leavers

    def is_statement(self, template_id: int) -> bool:
        """Whether the template is neither a pool nor one whose records another took."""
        return template_id not in self._leavers and template_id not in self._retired

    def pools(self) -> dict[int, Frame]:
        """The frame of each pool, by its id."""
        return {number: frame for share in self._shares.values() for frame, number in share.pools.copy().items()}

    def is_rare(self, template_id: int) -> bool:
        return template_id in self._shares[self._gravities.get(template_id, _CALM)].rare

    def gravity(self, template_id: int) -> Level:
        """The level that the template's first record states or implies, and INFO at least."""
        return self._gravities.get(template_id, _CALM)

    @property
    def oldest_ticket(self) -> int:
        return self._tickets - _TICKETS

    def current(self, tickets: NDArray[np.int64]) -> NDArray[np.int32]:
        """The template ids of these tickets' messages."""
        return self._current[tickets % _TICKETS]

    def settled_names(self, texts: Sequence[str]) -> NDArray[np.int32]:
        """For each text, the id of the named template if it is settled."""
        return np.array([self._settled_as(text, named=True) for text in texts], np.int32)

    def _settled_as(self, message: str, *, named: bool) -> int:
        number = (self._named if named else self._settled).get(message, UNSETTLED)
        return UNSETTLED if named and self.is_rare(number) else number

    def assign(self, message: str, level: int, *, named: bool = False) -> tuple[int, int]:
        """The template id and the ticket for one more record. A `named` message is a template as it stands."""
        gravity = _GRAVITY[level]
        if self.verbatim:
            return self.named(message), SETTLED
        if (number := self._settled_as(message, named=named)) != UNSETTLED:
            return number, SETTLED
        entry = self._unsettled.get((message, gravity, named))
        number = entry.template if entry else self._place(message, gravity, named)
        if self._may_move(number):
            entry = entry or self._remember((message, gravity, named), number)
            self._count(entry, message, gravity, named)
            if self._may_move(number := entry.template):
                return number, entry.ticket
        if not named and len(self._settled) < _REMEMBERED_MESSAGES:
            self._settled[message] = number
        return number, SETTLED

    def _may_move(self, number: int) -> bool:
        return number in self._young or number in self._leavers or self.is_rare(number)

    def _may_merge(self, number: int) -> bool:
        return number in self._young

    def _merge(self, number: int, into: int) -> None:
        super()._merge(number, into)
        self._retired.add(number)
        share, records = self._shares[self.gravity(number)], self._young.pop(number)
        share.size -= 1
        if share.rare.pop(number, None) is None or self.gravity(number) != self.gravity(into):
            self._shares[self.gravity(into)].rare.pop(into, None)
        for entry in records:
            self._move(entry, into)
        for kept in (self._young, share.rare):
            kept.get(into, []).extend(records)

    def _place(self, message: str, gravity: Level, named: bool, *, repeats: bool = False) -> int:
        """The template of a new message, or of one that `repeats` and so leaves its pool."""
        share = self._shares[gravity]
        if (number := self._named.get(message) if named else self._fitting(message)) is not None:
            if self._quoting and not named and has_quotation(message):
                self._merge_quoting(number)
            return number
        may_quote = not named and self._masking != 1 and has_quotation(message)
        if may_quote and (number := self._calm_quoting(message)) is not None:
            return number
        if not repeats and (frame := share.frames.find(message)):
            return self._pool(frame, gravity)
        if not named and (number := self._widened(message)) is not None:
            self._reword_groups(number)
            return number
        if share.size >= MAX_TEMPLATES * (1 + repeats):
            self.overflow_id = self._pool(_NO_FRAME, gravity)
            return self.overflow_id
        if not repeats and _NO_FRAME in share.pools:
            return share.pools[_NO_FRAME]
        number = self.named(message) if named else self._create(message)
        self._gravities[number], share.rare[number] = gravity, []
        if number in self._index.phrases and self._masking != 1:
            self._young[number] = []
            if may_quote and without_telling_quotations(message)[1]:
                self._quoting[quotation_frame(message)].append(number)
        share.size += 1
        return number

    def _calm_quoting(self, message: str) -> int | None:
        """What a warning or an error quotes is likely its cause, so only a calm template takes any quotation."""
        number = self._fitting_quoted(message)
        return number if number is not None and self.gravity(number) == Level.INFO else None

    def _merge_quoting(self, number: int) -> None:
        """Merges into a template those that were kept apart for a quotation's words, once it takes any."""
        if others := self._quoting.get(quotation_frame(self._messages[number][0])):
            for other in others:
                if other != number and self._may_merge(other) and self._calm_quoting(self.text(other)) == number:
                    self._merge(other, number)
            others[:] = list(filter(self._may_merge, others))[:_MAX_QUOTING]

    def _remember(self, key: tuple[str, Level, bool], template: int) -> _Unsettled:
        entry = self._unsettled[key] = _Unsettled(self._tickets, template)
        self._current[self._tickets % _TICKETS] = template
        self._tickets += 1
        if len(self._unsettled) > _REMEMBERED_UNSETTLED:
            self._unsettled.popitem(last=False)
        return entry

    def _count(self, entry: _Unsettled, message: str, gravity: Level, named: bool) -> None:
        """Notes one more record of an unsettled message."""
        entry.records += 1
        if self.is_free_text(pool := entry.template):
            if entry.records >= REPEATS_TO_LEAVE + self._leavers[pool] // _LEAVERS_PER_REPEAT:
                self._leavers[pool] += 1
                self._move(entry, self._place(message, gravity, named, repeats=True))
                self._shares[self.gravity(entry.template)].rare.pop(entry.template, None)
                self._young.pop(entry.template, None)
            return
        if (young := self._young.get(entry.template)) is not None:
            young.append(entry)
            if len(young) >= _YOUNG_RECORDS:
                del self._young[entry.template]
        if not self.is_rare(entry.template):
            return
        share = self._shares[self.gravity(entry.template)]
        (records := share.rare[entry.template]).append(entry)
        # A pool takes the messages that need aligning, so a template that lives on those must join it or fall silent.
        is_proven = len(records) == _PROVEN_RECORDS and 10 * self._aligned[entry.template] <= len(records)
        is_common = entry.records >= _REPEATS or is_proven or len(records) >= _MAX_RARE_RECORDS
        if is_common or gravity != self.gravity(entry.template):
            del share.rare[entry.template]
        elif len(share.rare) >= share.next_search:
            self._pool_rare(gravity)

    def _pool_rare(self, gravity: Level) -> None:
        share = self._shares[gravity]
        rare = {number: self._messages[number][0] for number in share.rare}
        known = {frame for other in self._shares.values() for frame in other.frames.frames}
        found = find_frames(list(rare.values())[-_SEARCHED:], gravity, known)
        share.frames = FrameSet(list(dict.fromkeys([*share.frames.frames, *found]))[:_MAX_FRAMES])
        frames = {number: own for number, message in rare.items() if (own := share.frames.find(message))}
        unframed = [number for number in rare if number not in frames and len(share.rare[number]) < _REPEATS]
        if gravity == Level.INFO and len(unframed) >= LEAST_WITHOUT_FRAME:
            frames |= dict.fromkeys(unframed, _NO_FRAME)
        for number, frame in frames.items():
            self._retire(number)
            self._retired.add(number)
            self._young.pop(number, None)
            share.size -= 1
            for entry in share.rare.pop(number):
                self._move(entry, self._pool(frame, gravity))
        share.next_search = max(_FIRST_SEARCH, _SEARCH_GROWTH * len(share.rare))

    def _pool(self, frame: Frame, gravity: Level) -> int:
        pools = self._shares[gravity].pools
        if frame not in pools:
            # Detectors read from another thread, so it is marked as a pool before its text shows.
            self._gravities[len(self)], pools[frame], self._leavers[len(self)] = gravity, len(self), 0
            self._append(frame.template(gravity), frame.template(gravity))
        return pools[frame]

    def _move(self, entry: _Unsettled, template: int) -> None:
        entry.template = template
        if entry.ticket >= self._tickets - _REMEMBERED_UNSETTLED:
            self._current[entry.ticket % _TICKETS] = template
            self.moves += 1
