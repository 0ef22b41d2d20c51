"""Finds the stored template that was made from a longer stretch of a line than today's message."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from logscope.parsing.templates.free_text import TEXT_SLOTS
from logscope.parsing.templates.tokens import is_outcome, pieces_of
from logscope.parsing.templates.value_slots import WILDCARD
from logscope.redaction import MASK

_LONGEST_VALUE = 8  # words
_LEAST_BEFORE_CUT = 10  # words of the message that a template must have reached before it was cut short
_ANY_TEXT = "<ID>TEXT"  # one token, which no masked line holds
# Version 1 masked even a word of outcome here, as in `using password: NO`. A model stores that mask as a wildcard.
_MASKED_SECRET = re.compile(rf"((?i:pass(?:word|wd)?|pwd|secret|token|key)\W{{1,3}}){re.escape(WILDCARD)}(?=[^\w ]|$)")
_ANY_WORD = "<ID>WORD"
_GAPS = (WILDCARD, _ANY_TEXT, _ANY_WORD)


def _tokens(text: str) -> list[str]:
    return [piece.lstrip(" ") for piece in pieces_of(text)]


def _words(tokens: Sequence[str]) -> list[str]:
    """The constant words and the wildcards."""
    kept = (WILDCARD if WILDCARD in token else token for token in tokens)
    return [token for token in kept if token in _GAPS or (token[0].isalpha() and "<" not in token)]


class SubstringIndex:
    """All texts are masked."""

    def __init__(self, stored: Sequence[str]) -> None:
        texts = [_MASKED_SECRET.sub(rf"\1 {_ANY_WORD} {WILDCARD}", text.replace(MASK, WILDCARD)) for text in stored]
        for slot in TEXT_SLOTS.values():
            texts = [text.replace(slot, f" {_ANY_TEXT} ") for text in texts]
        tokens = [_tokens(text) for text in texts]
        self._tokens = [frozenset(each) for each in tokens]
        self._words = [_words(each) for each in tokens]
        # The last word of a long text may have been cut in two.
        self._needed = [frozenset(words[:-1] or words) - set(_GAPS) for words in self._words]
        counts = Counter(word for words in self._needed for word in words)
        self._by_rarest_word: dict[str, list[int]] = defaultdict(list)
        for number, words in enumerate(self._needed):
            self._by_rarest_word[min(words, key=lambda word: (counts[word], word), default="")].append(number)

    def around(self, message: str, line: str, *, is_long: bool) -> list[int]:
        """The texts that fit a stretch of the line with the whole message in it, the closest first."""
        tokens, own = _tokens(line), _words(_tokens(message))
        words = _words(tokens)
        start = _last_place(own, words)
        if start is None and is_long and (start := _last_place(own[:-1], words)) is not None:
            own = own[:-1]  # the message was cut in the middle of a word
        if start is None:
            words, start = own, 0
        span, found = range(start, start + len(own)), []
        for number in self._candidates(words):
            pattern = self._words[number]
            fits = max(_ends(pattern, words, span, start), default=-1) >= span.stop
            if is_long and not fits:
                fits = max(_ends(pattern[:-1], words, span, start), default=-1) >= start + _LEAST_BEFORE_CUT
            if fits and (self._needed[number] or not own):
                missing = len(self._tokens[number].difference(tokens))
                found.append(
                    (
                        -sum(word not in (WILDCARD, _ANY_WORD) for word in pattern),
                        missing,
                        -len(self._tokens[number]),
                        number,
                    )
                )
        return [number for *_, number in sorted(found)]

    def has_more_than(self, number: int, message: str, line: str) -> bool:
        """Whether a text has a token of the line that the message lacks."""
        return not self._tokens[number].difference(_tokens(message)).isdisjoint(_tokens(line))

    def has_masked_secret(self, number: int) -> bool:
        return _ANY_WORD in self._tokens[number]

    def within(self, line: str) -> list[int]:
        """The texts that fit any stretch of the line."""
        words = _words(_tokens(line))
        return [number for number in self._candidates(words) if _ends(self._words[number], words, range(0), len(words))]

    def _candidates(self, words: list[str]) -> Iterator[int]:
        present = set(words)
        for word in (*present, ""):
            yield from (number for number in self._by_rarest_word.get(word, ()) if self._needed[number] <= present)


def _last_place(part: list[str], words: list[str]) -> int | None:
    return next((n for n in range(len(words) - len(part), -1, -1) if words[n : n + len(part)] == part), None)


def _ends(pattern: list[str], words: list[str], message: range, latest_start: int) -> set[int]:
    """Where in the words a pattern can end. Inside the message, a wildcard hides no word of outcome."""
    places = set(range(latest_start + 1))
    for wanted in pattern:
        if not places:
            break
        if wanted == _ANY_TEXT:
            places = set(range(min(places), len(words) + 1))
        elif wanted == _ANY_WORD:
            places |= {n + 1 for n in places if n < len(words)}
        elif wanted == WILDCARD:
            for _ in range(_LONGEST_VALUE):
                places |= {n + 1 for n in places if n < len(words) and not (n in message and is_outcome(words[n]))}
        else:
            places = {n + 1 for n in places if n < len(words) and words[n] == wanted}
    return places
