"""The events that a model knows, kept as template text so that they can be found again in another log."""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logscope.models.free_text_lookup import FreeTextLookup
from logscope.parsing.base.levels import LEVEL_NAMES
from logscope.parsing.templates.matching import TemplateMatcher
from logscope.parsing.templates.secrets import shareable_stored_template, shareable_template
from logscope.parsing.templates.table import MASKING_VERSION, SLOT, WILDCARD
from logscope.redaction import MASK
from logscope.store.earlier_templates import EarlierTemplates, Parts
from logscope.store.events import LEVELS_PER_TEMPLATE, event_level, event_template
from logscope.store.log import Log
from logscope.store.query.windows import Indexes

PADDING, UNKNOWN, FIRST_EVENT = 0, 1, 2
MAX_EVENTS = 5_000
MAX_WORDS = 32
WORD_BUCKETS = 1 << 14

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")


def log_events(log: Log, ids: Indexes) -> Indexes:
    """Each record's event, in the log's own numbering."""
    if not len(ids):
        return ids
    first = int(ids.min())
    return np.asarray(log.columns(range(first, int(ids.max()) + 1)).event[ids - first], np.int64)


def storable(log: Log, template_id: int) -> str:
    return shareable_template(log.templates.text(template_id), log.templates.originals).replace(MASK, WILDCARD)


@lru_cache(maxsize=1 << 16)
def hashed_words(text: str, level: int) -> tuple[int, ...]:
    """The level and then the words of a template, each as a number from 1 up, padded with 0."""
    words = [f"<{LEVEL_NAMES[level]}>", *_WORD.findall(re.sub(SLOT, " ", text))][:MAX_WORDS]
    hashes = [1 + zlib.crc32(word.lower().encode()) % (WORD_BUCKETS - 1) for word in words]
    return (*hashes, *[PADDING] * (MAX_WORDS - len(hashes)))


@dataclass(frozen=True)
class Encoded:
    """Records as a model's event numbers."""

    events: Indexes
    size: int
    words: Indexes | None = None
    """For methods that read words. Unseen events then keep numbers of their own, from `size` up, and row i holds
    event i's number in the vocabulary (or UNKNOWN) followed by its `hashed_words`."""

    @property
    def unknown(self) -> NDArray[np.bool_]:
        return np.asarray((self.events == UNKNOWN) | (self.events >= self.size))


class Vocabulary:
    """Numbers each event (a template at one level) from FIRST_EVENT up."""

    def __init__(self, events: Sequence[tuple[str, int]], masking: int = MASKING_VERSION) -> None:
        self.events, self._masking = list(events), masking
        texts = {text: index for index, text in enumerate(dict.fromkeys(text for text, _ in self.events))}
        self._texts = list(texts)
        # The spare last row is for a template that matches none.
        self._numbers = np.full((len(texts) + 1, LEVELS_PER_TEMPLATE), UNKNOWN)
        for number, (text, level) in enumerate(self.events, FIRST_EVENT):
            self._numbers[texts[text], level] = number
        self._matchers: dict[Log, tuple[TemplateMatcher, FreeTextLookup]] = {}
        self._earlier = EarlierTemplates(self._texts, self._numbers[:-1] != UNKNOWN) if masking == 1 else None
        self._words: Indexes | None = None

    @classmethod
    def learn(cls, log: Log, ids: Indexes) -> "Vocabulary":
        """The commonest events of these records."""
        counts = np.bincount(log_events(log, ids))
        commonest = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MAX_EVENTS)].tolist()
        named = ((storable(log, event_template(event)), event_level(event)) for event in commonest)
        return cls(list(dict.fromkeys(named)))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Vocabulary":
        return cls([(str(text), LEVEL_NAMES.index(level)) for text, level in stored["events"]], stored["masking"])

    def to_json(self) -> dict[str, Any]:
        return {"masking": self._masking, "events": [[text, LEVEL_NAMES[level]] for text, level in self.events]}

    def __len__(self) -> int:
        return FIRST_EVENT + len(self.events)

    def text(self, number: int) -> str:
        """An event's template, for showing. The first release stored pieces of secrets in some."""
        text = self.events[number - FIRST_EVENT][0]
        return shareable_stored_template(text) if self.is_earlier else text

    @property
    def is_earlier(self) -> bool:
        """Whether it was learnt under masking version 1, which read some of today's records as several."""
        return self._earlier is not None

    def part_counts(self, log: Log, ids: Indexes) -> Indexes:
        """How many records each of these was when the vocabulary was learnt."""
        if not self._earlier:
            return np.ones(len(ids), np.int64)
        records = self._earlier.parts(log, np.unique(ids)).record
        counts = np.searchsorted(records, ids, "right") - np.searchsorted(records, ids)
        return np.asarray(counts.clip(min=1), np.int64)

    def encode(self, log: Log, ids: Indexes, *, words: bool = False, in_parts: bool = False) -> Encoded:
        """With `in_parts`, each id is repeated as often as `part_counts` says, and stands for its parts in turn."""
        if log not in self._matchers:
            self._matchers = {log: (TemplateMatcher(self._texts, self._masking), FreeTextLookup(self._texts))}
        events = log_events(log, ids)
        matcher, lookup = self._matchers[log]
        matches = matcher.match(log.templates)
        numbers = self._numbers[matches].ravel()[events]
        if (pools := lookup.pools(log.templates, matches)) and (rows := np.isin(event_template(events), pools)).any():
            numbers[rows] = self._numbers[lookup.match(log, ids[rows]), event_level(events[rows])]
        if self._earlier:
            changed = self._earlier.changed(log.templates)[event_template(events)] | (numbers == UNKNOWN)
            rows = changed & ~np.isin(event_template(events), pools)
            stored, levels = self._earlier.find(log, ids[rows])
            numbers[rows] = np.where(stored >= 0, self._numbers[stored, levels], numbers[rows])
            if in_parts:
                self._number_parts(self._earlier.parts(log, np.unique(ids)), ids, numbers)
            # What version 1 could not find was unknown in training too, so that is what the model expects.
            numbers[np.isin(numbers, self._numbers[self._earlier.missed()])] = UNKNOWN
        if not words:
            return Encoded(numbers, len(self))
        unseen, places = np.unique(events[numbers == UNKNOWN], return_inverse=True)
        numbers[numbers == UNKNOWN] = len(self) + places
        named = [(storable(log, event_template(event)), event_level(event)) for event in unseen.tolist()]
        return Encoded(numbers, len(self), self.word_table(named))

    def _number_parts(self, parts: Parts, ids: Indexes, numbers: Indexes) -> None:
        firsts, stops = np.searchsorted(parts.record, ids), np.searchsorted(parts.record, ids, "right")
        places, rows = np.arange(len(ids)), np.flatnonzero(stops > firsts)
        repeats = places - np.maximum.accumulate(np.where(np.diff(ids, prepend=-1) != 0, places, 0))
        part = firsts[rows] + repeats[rows] % (stops - firsts)[rows]  # a record may end one session and open the next
        stored = parts.stored[part]
        numbers[rows] = np.where(stored >= 0, self._numbers[stored, parts.level[part]], numbers[rows])

    def word_table(self, unseen: Sequence[tuple[str, int]] = ()) -> Indexes:
        """See `Encoded.words`."""
        if self._words is None:
            known = [(number, *hashed_words(*event)) for number, event in enumerate(self.events, FIRST_EVENT)]
            self._words = np.array([(PADDING,) * (MAX_WORDS + 1), (UNKNOWN, *[PADDING] * MAX_WORDS), *known])
        return np.vstack([self._words, *((UNKNOWN, *hashed_words(*event)) for event in unseen)])
