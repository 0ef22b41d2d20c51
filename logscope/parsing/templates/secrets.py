"""Gives a template in a form that is safe to share or store.

Templating cuts a secret up and blanks what stood around it, so masking a template cannot find all that is left:
`/usr/bin/mysql -pab1c2-Xyz` becomes `<PATH> -<ID>-Xyz`. The messages that formed each template are therefore kept as
they were written, if they may hold a secret. When it is first shared, those are masked whole and templated again.

Detectors and the viewer pass templates around as plain text, so the lookup is by text, among the logs that are open.
What is stored or matched must not depend on which other logs those are, so it is looked up in its own log's alone.
"""

import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import count
from weakref import WeakValueDictionary

import polars as pl

from logscope.lazy_regex import lazy_regex
from logscope.parsing.base.frames import before
from logscope.parsing.base.regex import keeping_regexes
from logscope.parsing.base.secret_hints import may_hold_secret
from logscope.parsing.templates.causes import split_cause
from logscope.parsing.templates.table import SLOT, SafeForms, Templates
from logscope.parsing.templates.value_slots import LONGEST_MESSAGE, WILDCARD, masked_and_implied
from logscope.redaction import MASK, is_value_of, mask_after, mask_secrets, open_name

_LONGEST_ORIGINAL = 2 * LONGEST_MESSAGE  # what shows that a value is a secret may come after it
_LONGEST_HEADER = 100
_STAND_IN = "\ue000"  # for MASK while templating: unlike `<`, it can be part of a URL or a path
_TOKEN = lazy_regex(rf" ?(?:{SLOT}|{MASK}|[^\W\d_]+|[^ ])")
_WORD = lazy_regex(rf"{SLOT}|{MASK}|([^\W\d_]+)")
_ANY_WORDS = lazy_regex(rf"{re.escape(WILDCARD)}|<TEXT(?::\w+)?>")
_MASKED_BRACKET = lazy_regex(
    rf"(?<=[:= ]){MASK}(?=[\"']\w)"
)  # an early release masked the `[` of a list, not its items
# A message that is only a value: `value: x`, `"x",`, `string(1) "x"`, `<value>x</value>` or one word.
_VALUE_ALONE = lazy_regex(
    r"""\s*(?:["']?(?i:value)["']? ?[:=] ?["']?(.+?)|(?:string\(<N>\) )?["']([^"']+)|<value>(.+)</value>|([^\s"']+?))"""
    r"""["']?[,}\]]*\s*"""
)
_MOST_OPEN_NAMES = 200
_SLOT_FILLERS = {"<ID>": "a1b2c3", "<N>": "7", "<URL>": "db://user:a", "<PATH>": "mysql"}

_open: WeakValueDictionary[int, "Originals"] = WeakValueDictionary()  # oldest first
_opened = count()
_lock = threading.Lock()  # the loader adds while detectors and the viewer look up


class Originals:
    """The messages of one log that may hold a secret, as they were written, by their templated form."""

    def __init__(self, templates: Templates) -> None:
        self._examples = templates.all_messages
        self.may_run_backwards = False
        """Whether a source had to be sorted, so that the message which names a secret may have been read after it."""
        self._latest = ""
        self._unchecked: dict[str, list[str]] = {}
        """Each after the messages above and below it and its own header, any of which may name its secret."""
        self._safe: dict[str, str | None] = {}
        """None for a message that turned out to have no secret."""
        self._by_word: dict[str, list[tuple[str, set[str]]]] = defaultdict(list)
        """The first messages of templates that may hold a secret, with their words, by each word."""
        self._firsts: set[str] = set()
        self._templates_indexed = self._firsts_taken = 0
        self._open_names: dict[str, None] = {}
        """The ends of messages that name a secret and stop before its value."""
        self._unsearched: list[str] = []
        """Messages in which those have yet to be looked for."""
        with _lock:
            _open[next(_opened)] = self
            templates.originals.append(self)

    def add(self, templated: Sequence[str], messages: pl.Series, lines: pl.Series) -> None:
        """Takes messages of new shapes, in the order that they came, with the lines that hold them."""
        rows = _suspects(pl.DataFrame({"templated": templated, "message": messages, "line": lines}), self._latest)
        self._latest = (messages[-1] or "")[:_LONGEST_ORIGINAL]
        with _lock:
            for message, *original in rows:
                if message not in self._safe:
                    self._unchecked.setdefault(message, original)
                    self._unsearched.append(original[-1])

    def drop_unused(self) -> None:
        """Bounds the memory, by keeping only the messages that templates keep."""
        kept = {message for messages in self._examples for message in messages}
        with _lock:
            self._find_open_names()
            self._unchecked = {message: original for message, original in self._unchecked.items() if message in kept}

    def may_be_from(self, template: str) -> bool:
        """Whether the template is one of this log's suspect messages."""
        return template in self._safe or template in self._unchecked

    def holds(self, template: str) -> bool:
        """False may also mean that it has been widened, or was not the first message of its kind."""
        new = self._examples[self._firsts_taken :]
        self._firsts.update(messages[0] for messages in new if messages)
        self._firsts_taken += len(new)
        return template in self._firsts or self.may_be_from(template)

    def safe_form(self, template: str) -> str | None:
        """None if the template comes from no message with a secret."""
        return self._from_own_messages(template) or self._after_open_names(template)

    def _after_open_names(self, template: str) -> str | None:
        """Masks a lone value if any line of the log could be its name.

        Which line came before it is not known for sure: an export may be shuffled, and only new messages are seen here.
        """
        if not (alone := _VALUE_ALONE.fullmatch(template)):
            return None
        self._find_open_names()
        start, stop = alone.span(alone.lastindex or 0)
        filled = _filled(template)
        if any(is_value_of(name, filled) for name in self._open_names):
            return template[:start] + MASK + template[stop:]
        return None

    def _find_open_names(self) -> None:
        for name in filter(None, map(open_name, self._unsearched)):
            if len(self._open_names) < _MOST_OPEN_NAMES:
                self._open_names[name] = None
        self._unsearched.clear()

    def _from_own_messages(self, template: str) -> str | None:
        self._check([template])
        if template in self._safe or not _ANY_WORDS.search(template):
            return self._safe.get(template)
        self._index_new_templates()
        words = _words(template)
        rarest = min((self._by_word.get(word, []) for word in words), key=len, default=[])
        self._check(firsts := [message for message, own in rarest if words <= own])
        for message in firsts:
            if (safe := self._safe.get(message)) and not words <= _words(safe):
                return _within(template, safe)
        return None

    def _index_new_templates(self) -> None:
        """A template's words are in all of its messages, so the first tells whether any is left of a secret."""
        new = range(self._templates_indexed, len(self._examples))
        self._templates_indexed = new.stop
        for message in (self._examples[number][0] for number in new):
            if message in self._unchecked or self._safe.get(message):
                entry = message, _words(message)
                for word in entry[1]:
                    self._by_word[word].append(entry)

    def _check(self, messages: Iterable[str]) -> None:
        masked = {}
        for message in messages:
            if original := self._unchecked.pop(message, None):
                above, below, header, written = original
                text = mask_after(f"{above}\n", written)
                if self.may_run_backwards:
                    text = mask_after(f"{below}\n", text)
                text = mask_after(header, text)
                self._safe[message] = None
                if text[:LONGEST_MESSAGE] != written[:LONGEST_MESSAGE]:
                    masked[message] = text.replace(MASK, _STAND_IN)[:LONGEST_MESSAGE]
        if masked:
            templated, _ = masked_and_implied(pl.Series(list(masked.values())))
            self._safe.update(zip(masked, (text.replace(_STAND_IN, MASK) for text in templated), strict=True))


def shareable_template(text: str, own: Sequence[SafeForms] = ()) -> str:
    """A template, or a templated message, with `<SECRET>` for all that is left of a secret. Other text is masked.

    `own` is the `originals` of the table that it comes from, if that is known.
    """
    header, cause = split_cause(text)  # a cause was masked before it was templated
    with _lock:
        logs = own or _likely_origins(header)
        forms = (
            safe + text[len(part) :]
            for part in ((text, header) if cause else (text,))
            for originals in logs
            if (safe := originals.safe_form(part)) is not None
        )
        shareable = next(forms, text)
    return _masked(shareable)


def _likely_origins(template: str) -> list[Originals]:
    """The open logs known to hold it, or else all. A secret's name in one log must not mask another's words."""
    logs = sorted(_open.values(), key=lambda each: each.may_be_from(template))[::-1]
    holders = [each for each in logs if each.holds(template)] if len(logs) > 1 else []
    return holders or logs


def shareable_stored_template(text: str) -> str:
    """Also masks the pieces of a secret that an early release stored, for a template whose messages are not at hand.

    Slots are filled with values that would give a secret away. A word with a slot is masked if it then holds one.
    """
    words = shareable_template(_MASKED_BRACKET.sub("[", text)).split(" ")
    filled = list(map(_filled, words))
    masked = mask_secrets(" ".join(filled)).split(" ")
    if len(masked) != len(words):  # a secret with spaces is known by its name, so it is masked already
        return " ".join(words)
    return " ".join(
        MASK if plain != safe and plain != word and _words(word) else word
        for word, plain, safe in zip(words, filled, masked, strict=True)
    )


@keeping_regexes
def _suspects(new: pl.DataFrame, latest: str) -> list[tuple[str, str, str, str, str]]:
    """For each message that may hold a secret: its templated form, its two neighbours, its header, and itself."""
    message, line, hinted = map(pl.col, ("message", "line", "hinted"))
    has_header = line.str.contains(message, literal=True)
    return (
        new.lazy()
        .with_columns_seq(message.fill_null("").str.head(_LONGEST_ORIGINAL), hinted=may_hold_secret(line))
        .with_columns_seq(above=message.shift(fill_value=latest), below=message.shift(-1, fill_value=""))
        .filter(hinted | hinted.shift(fill_value=True) | hinted.shift(-1, fill_value=False))
        .filter(pl.col("templated").is_first_distinct())
        .select_seq(
            "templated",
            "above",
            "below",
            pl.when(has_header)
            .then(before(line, message).str.tail(_LONGEST_HEADER).fill_null(""))
            .otherwise(pl.lit("")),
            message,
        )
        .collect(engine="in-memory")
        .rows()
    )


_masked = lru_cache(maxsize=1 << 12)(mask_secrets)


def _filled(template: str) -> str:
    return re.sub(SLOT, lambda slot: _SLOT_FILLERS.get(slot[0], slot[0]), template)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text)) - {""}


def _within(template: str, safe: str) -> str:
    """A widened template, with nothing in it but wildcards and pieces of one of its messages in safe form."""
    ours, theirs = _TOKEN.findall(template), _TOKEN.findall(safe)
    pieces = []
    for _, start, stop, other_start, other_stop in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
        own, other = "".join(ours[start:stop]), "".join(theirs[other_start:other_stop])
        if slot := _ANY_WORDS.search(own):
            pieces.append(" " * own.startswith(" ") + slot[0])
        elif own:
            pieces.append(other)
    return "".join(pieces)
