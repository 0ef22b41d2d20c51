"""Judges whether two masked messages come from one statement in a program, and merges them if so.

The messages are lined up by their constant words. Each stretch between those words that differs has a cost, by how
much it looks like a value, so that a value may hold any number of words.
"""

import re
import sys
from bisect import bisect_left
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import compress
from math import inf
from operator import ne

from logscope.parsing.templates.tokens import (
    ENCLOSED,
    ROUTINE_SIGNAL,
    introduces_state,
    is_only_participle,
    is_outcome,
    may_be_name,
    spaced_tokens,
)
from logscope.parsing.templates.value_slots import MASKING_VERSION, WILDCARD


def _words_in(text: str) -> frozenset[str]:
    return frozenset(text.split())


_UNITS = re.compile(r"[kKMGT]i?[Bb]|B|[nuµm]?s|secs?|seconds?|mins?|minutes?|h|hours?|days?")
_VERDICT_KEY = re.compile(r"(?i)\w*(?:success|succeeded|ok|healthy|passed|failed|valid)")
_GRAMMAR = _words_in("a an the to from for of in at by with into as is are was has and or but than out")
_NAMING = _words_in(
    "user username account host hostname node server client name named tenant customer key table queue topic"
    " bucket group role file index database db namespace pod service job task project repo branch region zone"
    " device volume worker plugin module package container cluster channel collection domain schema shard cache"
    " org team app"
)
_PREPOSITIONS = frozenset(["for", "from", "by", "on", "of", "at"])  # not "to", which a verb may follow
_ACTING = ("in", "on", "run", "running", "authenticated", "connected")  # as someone
_BEFORE_VERB = _words_in("is are was were be been has have had now still not to and")
_CAMEL_CASE = re.compile(r"[a-z]+[A-Z]")
_LAST_WORD = re.compile(r"[A-Z]?[a-z]+$|[A-Z]+$")
_IDENTIFIER = re.compile(r"[a-z]+(?:_[a-z]+)+|[a-z]+(?:-[a-z]+){2,}|(?:[A-Z][a-z]+){2,}")
_IDENTIFIER_PART = re.compile(r"[A-Z]?[a-z]+")
_IDENTIFIER_COST = 1.0  # prose has no such words, but two statements may name two functions or classes
# A missing value as languages print it, or a routine signal.
_ALWAYS_VALUE = re.compile(f"undefined|None|nil|NaN|{ROUTINE_SIGNAL.pattern}")
_LONGEST_VALUE = 6
WORDS_PER_DIFFERENCE = 3
_PLAIN_WORD_COST = 4.0  # with nothing to mark it as a value, a differing word usually means another statement
_LIKELY_VALUE_COST = 0.3
_DOUBTFUL_COST = 0.5  # a stretch that costs more needs the log to show that it is a value


@dataclass(frozen=True)
class Phrase:
    """A message or a template as tokens. `words` are its constant words, and `places` their indexes in `tokens`."""

    tokens: tuple[str, ...]
    spaces: tuple[str, ...]
    places: tuple[int, ...]
    words: tuple[str, ...]
    is_earlier: bool
    """Whether it is cut and compared as in masking version 1, which knew fewer kinds of value."""
    costs: dict[tuple[int, int, bool], float] = field(default_factory=dict, compare=False)
    """Of the stretches judged so far. Most comparisons of a phrase differ in the same ones."""

    @classmethod
    def of(cls, text: str, masking: int = MASKING_VERSION) -> "Phrase":
        found = spaced_tokens(text, enclosing=masking != 1)
        spaces, tokens = zip(*found, strict=True) if found else ((), ())
        tokens = tuple(map(sys.intern, tokens))  # thousands of templates share most of their words
        places = tuple(
            place
            for place, token in enumerate(tokens)
            if is_word(token) and not (place and tokens[place - 1][-1] == ">" and _UNITS.fullmatch(token))
        )
        return cls(tokens, spaces, places, tuple(tokens[place] for place in places), masking == 1)


@dataclass(slots=True)
class Difference:
    cost: float
    shared_words: int
    stretches: list[tuple[int, int, str]]
    """The template's tokens that must become a wildcard, and the space before it."""
    doubts: list[int]
    """Where in the message each stretch begins that may not be a value."""

    @property
    def is_small(self) -> bool:
        return self.cost * WORDS_PER_DIFFERENCE <= self.shared_words

    @property
    def is_near_miss(self) -> bool:
        return self.cost <= _PLAIN_WORD_COST and len(self.stretches) == 1 and self.shared_words > 1

    @property
    def has_one_doubt(self) -> bool:
        """Whether one word is all that keeps the two apart."""
        return len(self.doubts) == 1 and self.cost < 2 * _PLAIN_WORD_COST and self.shared_words > 1


@lru_cache(maxsize=1 << 16)
def is_word(token: str) -> bool:
    return (token[0].isalpha() or token[0] == "_") and "<" not in token


def may_be_value(token: str) -> bool:
    return token[0] == ENCLOSED or not (is_outcome(token) or token in _GRAMMAR or token.lower() in ("true", "false"))


@lru_cache(maxsize=1 << 10)  # messages that differ only in their signs and slots have the same words
def _shared(ours: tuple[str, ...], theirs: tuple[str, ...]) -> list[tuple[int, int]]:
    shortest = min(len(ours), len(theirs))
    head = next(compress(range(shortest), map(ne, ours, theirs)), shortest)
    tail = next(compress(range(shortest - head), map(ne, reversed(ours), reversed(theirs))), shortest - head)
    blocks = [(0, 0, head)]
    left, right = ours[head : len(ours) - tail], theirs[head : len(theirs) - tail]
    if not set(left).isdisjoint(right):
        matcher = SequenceMatcher(None, left, right, autojunk=False)
        blocks += [(a + head, b + head, size) for a, b, size in matcher.get_matching_blocks()]
    blocks.append((len(ours) - tail, len(theirs) - tail, tail))
    return [(a + n, b + n) for a, b, size in blocks for n in range(size)]


def _stands_as_name(phrase: Phrase, place: int) -> bool:
    """Whether a word that ends like a verb is not the sentence's verb, as in `app [seating] online`."""
    tokens, word = phrase.tokens, phrase.tokens[place]
    if not may_be_name(word) or tokens[place - 1] in _BEFORE_VERB or introduces_state(" ".join(tokens[:place])):
        return False
    is_told_later = any(map(is_outcome, tokens[place + 1 :]))
    return is_told_later or (word.endswith("ing") and any(map(is_outcome, tokens[:place])))


def _cost(phrase: Phrase, start: int, stop: int, *, faces_slot: bool = False) -> float:
    if (cost := phrase.costs.get(key := (start, stop, faces_slot))) is None:
        cost = phrase.costs[key] = _value_cost(phrase, start, stop, faces_slot=faces_slot)
    return cost


def _value_cost(phrase: Phrase, start: int, stop: int, *, faces_slot: bool) -> float:
    """How unlike a value these tokens are: 0 for a sure value, more for ordinary words, infinite for a constant.

    `faces_slot` says that the other phrase has a wildcard here.
    """
    tokens = phrase.tokens
    places = phrase.places[bisect_left(phrase.places, start) : bisect_left(phrase.places, stop)]
    if not places:
        return 0
    if len(places) > _LONGEST_VALUE:
        return inf
    words = [tokens[place] for place in places]
    before = tokens[places[0] - 1] if places[0] else ""
    lead = tokens[places[0] - 2] if places[0] > 1 else ""
    has_naming_key = before in ("=", ":") and (lead.lower() in _NAMING if phrase.is_earlier else _is_naming_key(lead))
    is_name = (before.lower() in _NAMING and words[0].istitle()) or (has_naming_key and not phrase.is_earlier)
    named = is_name and len(words) == 1 and is_only_participle(words[0])
    named |= faces_slot and len(words) == 1 and _stands_as_name(phrase, places[0])
    if not phrase.is_earlier and all(map(_ALWAYS_VALUE.fullmatch, words)):
        return 0.2
    if not named and any(map(is_outcome, words)):
        return inf
    if words[0].lower() in ("true", "false") and _VERDICT_KEY.fullmatch(lead):
        return inf
    if (tokens[:start].count('"') % 2 or tokens[: places[0]].count("'") % 2) and len(words) <= 4:
        return 0.1
    if any(tokens[place + 1 : place + 2] in (("=",), ("(",)) and not phrase.spaces[place + 1] for place in places):
        return inf
    if not _GRAMMAR.isdisjoint(words):
        return inf
    if all(map(_is_plainly_value, words)):
        return 0.2
    count = 1 if all(word.istitle() for word in words) else len(words)
    if before == "=" or before.lower() in _NAMING or has_naming_key:
        return count - 0.8
    listed = before == "," and not phrase.spaces[places[0]]
    is_destination = before == "to" and "from" in tokens[max(0, places[0] - 4) : places[0]] and not phrase.is_earlier
    is_object = before in _PREPOSITIONS or is_destination or (before == "as" and lead in _ACTING)
    if is_object or before in ("(", "[", ":") or listed:
        return count - 0.4
    if tokens[places[-1] + 1 : places[-1] + 2] in ((":",), ("=",)) or any(map(_CAMEL_CASE.match, words)):
        return inf
    if places[0] and len(words) == 1 and _is_plain_identifier(words[0]) and not phrase.is_earlier:
        return _IDENTIFIER_COST
    return count * _PLAIN_WORD_COST


def _is_plainly_value(word: str) -> bool:
    return "." in word or "/" in word or "@" in word or word in ("true", "false", "null")


def _is_plain_identifier(word: str) -> bool:
    """As are `north_east`, `order-price-service` and `OrderApplication`. `NodeNotReady` tells of an outcome."""
    if not _IDENTIFIER.fullmatch(word):
        return False
    *qualifiers, last = _IDENTIFIER_PART.findall(word)
    return not is_outcome(last) and all(map(may_be_name, filter(is_outcome, qualifiers)))


@lru_cache(maxsize=1 << 12)
def _is_naming_key(key: str) -> bool:
    """As are `user`, `stationName` and `order_id`."""
    last = _LAST_WORD.search(key)
    return key.lower() in _NAMING or bool(last and last[0].lower() in ("name", "id", "user", "host"))


def compare(template: Phrase, message: Phrase) -> Difference | None:
    """None if they differ in something that is no value."""
    ours, theirs = template.tokens, message.tokens
    if template.words == message.words:
        pairs = list(zip(template.places, message.places, strict=True))
    else:
        pairs = [(template.places[a], message.places[b]) for a, b in _shared(template.words, message.words)]
    cost, stretches, doubts, start, other_start = 0.0, [], [], 0, 0
    for anchor, other_anchor in (*pairs, (len(ours), len(theirs))):
        stop, other_stop = anchor, other_anchor
        if (start < stop or other_start < other_stop) and ours[start:stop] != theirs[other_start:other_stop]:
            while start < stop and other_start < other_stop and ours[start] == theirs[other_start] != WILDCARD:
                start, other_start = start + 1, other_start + 1
            while start < stop and other_start < other_stop and ours[stop - 1] == theirs[other_stop - 1] != WILDCARD:
                stop, other_stop = stop - 1, other_stop - 1
            if (own := _stretch_cost(template, start, stop, message, other_start, other_stop)) == inf:
                return None
            cost += own
            doubts += [other_start] * (own > _DOUBTFUL_COST)
            stretches.append((start, stop, template.spaces[start] if start < stop else message.spaces[other_start]))
        start, other_start = anchor + 1, other_anchor + 1
    keeps_nothing = not template.is_earlier and any(stop - start == len(ours) for start, stop, _ in stretches)
    return Difference(cost, len(pairs), stretches, doubts) if pairs or not (cost or keeps_nothing) else None


def _stretch_cost(template: Phrase, start: int, stop: int, message: Phrase, other_start: int, other_stop: int) -> float:
    widened = WILDCARD in template.tokens[start:stop]
    faces_slot = widened and not template.is_earlier
    if (own := _cost(template, start, stop)) == inf and other_start < other_stop:
        return inf
    costs = own, _cost(message, other_start, other_stop, faces_slot=faces_slot)
    if start == stop or other_start == other_stop:
        optional = max(costs) <= 0.2 or all(
            word.istitle() for word in _words(template, start, stop, message, other_start, other_stop)
        )
        return 0 if widened and not max(costs) else 0.5 + max(costs) if optional else inf
    cost = max(costs) * (0.3 if widened else 1 if min(costs) else 0.6)
    is_one_for_one = faces_slot and stop - start == other_stop - other_start == 1
    return min(cost, _LIKELY_VALUE_COST) if is_one_for_one and cost < inf else cost


def _words(template: Phrase, start: int, stop: int, message: Phrase, other_start: int, other_stop: int) -> list[str]:
    """The words that only one side has, with the token before them: a longer name follows a capitalised word."""
    phrase, start, stop = (template, start, stop) if start < stop else (message, other_start, other_stop)
    return list(phrase.tokens[max(0, start - 1) : stop])


def widen(template: Phrase, difference: Difference) -> str:
    pieces = [space + token for space, token in zip(template.spaces, template.tokens, strict=True)]
    for start, stop, space in reversed(difference.stretches):
        pieces[start:stop] = [space + WILDCARD + (" " if start == stop == 0 else "")]
    return "".join(pieces).replace(ENCLOSED, "").strip()
