"""Groups masked messages into templates as they come, in the manner of Drain.

Like Drain, it finds a few candidates through an index and widens the nearest. Unlike Drain, it lines messages up by
their words instead of their positions, and never puts a word of outcome behind a wildcard.

Where the wording does not show that a word is a value, the log may: the word was a value in another template, or its
place keeps varying. The templates that were made before that was known are then merged.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from operator import itemgetter

from logscope.parsing.templates.alignment import Difference, Phrase, compare, is_word, may_be_value, widen
from logscope.parsing.templates.tokens import quotations, spaced_tokens, without_telling_quotations
from logscope.parsing.templates.value_slots import MASKING_VERSION, WILDCARD

_MAX_INDEXED = 20_000  # an indexed template takes about 3 KB; later ones match only their own message
_KEPT_MESSAGES = 8
_PER_KEY = 32
_COMPARED = 6
_SIBLINGS = 5  # this many near misses show that a word is a value after all
_SIBLINGS_AT_ONE_PLACE = 3  # but for the first word, which is often the verb
_OPEN_QUOTATIONS = 6  # a place that has held this many holds any words, even those of an outcome
_MAX_VALUES = 50_000
_Constants = Callable[[Sequence[str]], Hashable]
_phrase_of = lru_cache(maxsize=1)(Phrase.of)  # a message that widens no template goes on to start its own


class PhraseIndex:
    """Finds the phrase that a message is nearest to."""

    def __init__(self) -> None:
        self.phrases: dict[int, Phrase] = {}
        self._words: dict[int, frozenset[str]] = {}
        self._by_key: dict[Hashable, list[int]] = defaultdict(list)
        self._by_length: dict[int, dict[tuple[int, ...], tuple[_Constants, dict[Hashable, int]]]] = defaultdict(dict)
        """By the places of the wildcards: what picks the other tokens, and the phrase that has those."""

    @staticmethod
    def _keys(phrase: Phrase) -> Iterator[Hashable]:
        """Messages that differ in a word or two still share one of these."""
        words = phrase.words
        yield words
        if words:
            yield from ((0, *words[:2]), (1, *words[-2:]), (2, words[0], words[-1]), (3, words[0], len(phrase.tokens)))

    def put(self, number: int, phrase: Phrase) -> None:
        self.phrases[number], self._words[number] = phrase, frozenset(phrase.words)
        for key in self._keys(phrase):
            if number not in (numbers := self._by_key[key]):
                numbers.append(number)
                del numbers[:-_PER_KEY]
        if wild := tuple(place for place, token in enumerate(phrase.tokens) if token == WILDCARD):
            layouts = self._by_length[len(phrase.tokens)]
            if wild not in layouts:
                others = [place for place in range(len(phrase.tokens)) if place not in wild]
                layouts[wild] = itemgetter(*others) if others else len, {}
            constants, phrases = layouts[wild]
            phrases[constants(phrase.tokens)] = number

    def remove(self, number: int) -> None:
        phrase = self.phrases.pop(number)
        del self._words[number]
        for key in self._keys(phrase):
            if number in (numbers := self._by_key[key]):
                numbers.remove(number)
            if not numbers:
                del self._by_key[key]

    def fitting(self, message: str, masking: int) -> int | None:
        """The quick way, for a message that has one value where a phrase has each wildcard."""
        tokens = [token for _, token in spaced_tokens(message, enclosing=masking != 1)]
        for wild, (constants, phrases) in islice(self._by_length.get(len(tokens), {}).items(), _PER_KEY):
            number = phrases.get(constants(tokens))
            if number in self.phrases and all(may_be_value(tokens[place]) for place in wild):
                return number
        return None

    def identical(self, phrase: Phrase) -> int | None:
        numbers = self._by_key.get(phrase.words, ())
        return next((number for number in numbers if self.phrases.get(number) == phrase), None)

    def narrower(self, number: int) -> list[int]:
        """The other phrases that have all the words of this one, oldest first."""
        others = {other for key in self._keys(self.phrases[number]) for other in self._by_key.get(key, ())}
        return sorted(n for n in others - {number} if n in self._words and self._words[number] <= self._words[n])

    def near(self, message: Phrase) -> list[tuple[int, Difference]]:
        """The comparable phrases among the likeliest few, nearest first."""
        words = frozenset(message.words)
        size, likeness = len(words), []
        for number in set(chain.from_iterable(filter(None, map(self._by_key.get, self._keys(message))))):
            if (theirs := self._words.get(number)) is None:  # removed, and listed under a text that it had earlier
                continue
            shared = len(words & theirs)
            if 2 * shared >= size or 2 * shared >= len(theirs):
                likeness.append((len(theirs) - shared + (size - shared) / 2, number))
        found = []
        for _, number in sorted(likeness)[:_COMPARED]:
            if difference := compare(self.phrases[number], message):
                found.append((number, difference))
                if difference.cost < 0.35 and difference.is_small:
                    break
        return sorted(found, key=lambda each: (not each[1].is_small, each[1].cost))


class TemplateTable:
    """Template texts by id, and the search for a message's own. An id stays when its text widens."""

    def __init__(self, masking: int = MASKING_VERSION) -> None:
        self._masking = masking
        self.revision = 0
        """Rises when a text is added or widened."""
        self._texts: list[str] = []
        self._messages: list[list[str]] = []
        self._by_first_message: dict[str, int] = {}
        self._named: dict[str, int] = {}
        self._index = PhraseIndex()
        self._aligned: Counter[int] = Counter()  # by template, the messages that did not fit it word for word
        self._values: set[str] = set()  # words that have stood where a template has a wildcard

    def __len__(self) -> int:
        return len(self._texts)

    def text(self, template_id: int) -> str:
        return self._texts[template_id]

    def texts(self) -> list[str]:
        return list(self._texts)

    def messages(self, template_id: int) -> list[str]:
        """The first few distinct masked messages of a template."""
        return list(self._messages[template_id])

    @property
    def all_messages(self) -> Sequence[Sequence[str]]:
        """The `messages` of each template, in a list that grows with the table."""
        return self._messages

    def is_named(self, template_id: int) -> bool:
        """Whether the template was given, by a field or a miner, and so matches only its own text."""
        return self._named.get(self._texts[template_id]) == template_id

    def named(self, text: str, message: str | None = None) -> int:
        """The id of the template with exactly this text."""
        if text not in self._named:
            self._named[text] = self._append(text, message or text)
        return self._named[text]

    def add(self, message: str) -> int:
        """The id of a masked message's template, which is widened or created as needed."""
        return self._create(message) if (number := self.find(message)) is None else number

    def find(self, message: str) -> int | None:
        """Like `add`, but it creates no template."""
        return self._widened(message) if (number := self._fitting(message)) is None else number

    def _fitting(self, message: str) -> int | None:
        """A template that holds the message as it stands."""
        number = self._by_first_message.get(message)
        if number is None and (number := self._index.fitting(message, self._masking)) is not None:
            self._keep_example(number, message)
        return number

    def _fitting_quoted(self, message: str) -> int | None:
        """A template that has shown, wherever the message quotes words of outcome, that it takes any quotation."""
        blanked, places = without_telling_quotations(message)
        if not places or (number := self._index.fitting(blanked, self._masking)) is None:
            return None
        held = [quotations(each) for each in self._messages[number]]
        varieties = (len({each[place] for each in held if place < len(each)}) for place in places)
        return number if min(varieties) >= _OPEN_QUOTATIONS else None

    def _widened(self, message: str) -> int | None:
        """A template that differs from the message only in values, widened to hold it."""
        if not (alike := self._alike(_phrase_of(message, self._masking))):
            return None
        revision = self.revision
        number = self._widen(*min(alike, key=lambda each: self._may_merge(each[0])))
        self._aligned[number] += 1
        self._keep_example(number, message)
        if self.revision != revision:
            self._absorb_narrower(number)
        return number

    def _alike(self, message: Phrase) -> list[tuple[int, Difference]]:
        """The templates of the message's statement, nearest first."""
        near = self._index.near(message)
        if not near or near[0][1].is_small:
            return near[:1]
        if not message.is_earlier:
            by_place = defaultdict(list)
            for number, difference in near:
                differing = set(message.words).symmetric_difference(self._index.phrases[number].words)
                if differing and difference.shared_words > 1 and differing <= self._values:
                    return [(number, difference)]
                if difference.has_one_doubt and (place := difference.doubts[0]):
                    by_place[place].append((number, difference))
            if len(siblings := max(by_place.values(), key=len, default=[])) >= _SIBLINGS_AT_ONE_PLACE:
                return siblings
        siblings = [each for each in near if each[1].is_near_miss]
        return siblings if len(siblings) >= _SIBLINGS else []

    def _widen(self, number: int, difference: Difference) -> int:
        phrase = self._index.phrases[number]
        is_wide_enough = all(phrase.tokens[start:stop] == (WILDCARD,) for start, stop, _ in difference.stretches)
        if is_wide_enough or (text := widen(phrase, difference)) == self._texts[number]:
            return number
        if (twin := self._index.identical(wider := Phrase.of(text, self._masking))) is not None:
            return twin  # stored templates are found by their text, so no two should have the same
        self._texts[number] = text
        self._index.put(number, wider)
        self._note_values(number, self._messages[number][0])
        self.revision += 1
        return number

    def _absorb_narrower(self, number: int) -> None:
        for other in filter(self._may_merge, self._index.narrower(number)):
            difference = compare(self._index.phrases[number], self._index.phrases[other])
            if difference and difference.is_small and self._widen(number, difference) == number:
                self._merge(other, number)

    def _may_merge(self, number: int) -> bool:
        """Whether the template's records can still be moved. Only a table that knows them can tell."""
        return False

    def _merge(self, number: int, into: int) -> None:
        self._retire(number)
        for message in self._messages[number]:
            self._keep_example(into, message)

    def _note_values(self, number: int, message: str) -> None:
        own = self._index.phrases[number]
        if not own.is_earlier and len(self._values) < _MAX_VALUES:
            words = set(filter(is_word, {token for _, token in spaced_tokens(message, enclosing=True)} - {*own.tokens}))
            if len(words) <= own.tokens.count(WILDCARD):  # more would be free text
                self._values |= words

    def _create(self, message: str) -> int:
        if len(self._index.phrases) < _MAX_INDEXED:
            self._index.put(len(self), _phrase_of(message, self._masking))
        self._by_first_message[message] = len(self)
        return self._append(message, message)

    def _retire(self, number: int) -> None:
        """No further message joins this template. Its id and text stay."""
        if self.is_named(number):
            del self._named[self._texts[number]]
        else:
            del self._by_first_message[self._messages[number][0]]
        if number in self._index.phrases:
            self._index.remove(number)

    def _append(self, text: str, message: str) -> int:
        self._messages.append([message])
        self._texts.append(text)
        self.revision += 1
        return len(self._texts) - 1

    def _keep_example(self, number: int, message: str) -> None:
        if len(self._messages[number]) < _KEPT_MESSAGES and message not in self._messages[number]:
            self._messages[number].append(message)
            self._note_values(number, message)
