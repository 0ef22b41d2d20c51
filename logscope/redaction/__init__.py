"""Masks passwords, tokens and keys in text that will be stored or shared.

Each module finds one kind of secret and returns the spans: values after a name such as `password` (`assignments`,
`sentences`), tokens with a known format (`tokens`), credentials in URLs (`addresses`), on command lines (`commands`)
and in other fixed places (`places`), and private keys (`private_keys`). They run on the text as written, and again
with its escapes undone (`escapes`) and with other languages' words for a password in English (`languages`).

A secret is recognised by the text around it, so mask whole text first, and cut or template it afterwards.
Every search takes time in proportion to the text: a pattern never scans an unbounded stretch and then fails.
"""

from collections.abc import Iterator
from functools import lru_cache

from logscope.lazy_regex import lazy_regex
from logscope.redaction import addresses, assignments, commands, languages, places, private_keys, sentences, tokens
from logscope.redaction.assignments import open_name
from logscope.redaction.escapes import unescape
from logscope.redaction.values import MASK, Span

__all__ = ["HINTS", "MASK", "is_value_of", "mask_after", "mask_part", "mask_secrets", "open_name", "secret_spans"]

_FAMILIES = (assignments, sentences, tokens, addresses, commands, places)
# Most lines hold no secret, so a finder is skipped unless its hint matches the lower-cased text.
_HINTED = [(lazy_regex(family.HINT), family.find) for family in _FAMILIES]
_ESCAPE_LAYERS = 2  # as in a URL within a URL
_LONGEST_REMEMBERED = 8192  # characters

HINTS = (f"(?i:{'|'.join(family.HINT for family in _FAMILIES)})", f"(?i:{languages.HINT})", private_keys.HINT)
"""Regexes for polars. One of them matches any line with a secret in it, and many without."""


def mask_secrets(text: str) -> str:
    """The text with `<SECRET>` in place of each secret. It keeps its number of lines."""
    return mask_after("", text)


def mask_after(context: str, text: str) -> str:
    """Masks a text as if `context` came right before it."""
    pieces, done = [], 0
    for span in secret_spans(context + text):
        start, stop = (max(0, place - len(context)) for place in span)
        if not stop:
            continue
        pieces += [text[done:start], "\n".join([MASK] * (text.count("\n", start, stop) + 1))]
        done = stop
    return "".join([*pieces, text[done:]])


def is_value_of(name: str, line: str) -> bool:
    """Whether a line holds a secret that only an `open_name` on the line above reveals."""
    both = f"{name}\n{line}"
    # Only an assignment goes on below a bare name, so the other finders need not run for every name.
    may_be = any(stop > len(name) for _, stop in assignments.find(both)) or unescape(both)
    return bool(may_be) and mask_after(f"{name}\n", line) != mask_secrets(line)


def mask_part(part: str, whole: str) -> str:
    """A value that was taken out of a text: `<SECRET>` if it overlaps a secret there, and otherwise as it is."""
    overlaps = any(
        part in whole[max(0, start - len(part) + 1) : stop + len(part) - 1] for start, stop in secret_spans(whole)
    )
    return MASK if overlaps else part


def secret_spans(text: str) -> list[Span]:
    """The spans of the secrets, in order and without overlaps."""
    merged: list[Span] = []
    spans = _remembered_spans(text) if len(text) <= _LONGEST_REMEMBERED else _spans(text, _ESCAPE_LAYERS)
    for start, stop in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], stop)
        elif start < stop:
            merged.append((start, stop))
    return merged


@lru_cache(maxsize=1 << 10)
def _remembered_spans(text: str) -> tuple[Span, ...]:
    """A report quotes the same line in several places."""
    return tuple(_spans(text, _ESCAPE_LAYERS))


def _spans(text: str, layers: int) -> Iterator[Span]:
    lower = text.lower()
    for hint, find in _HINTED:
        if hint.search(lower):
            yield from find(text)
    yield from private_keys.find(text)
    if english := languages.in_english(text):
        for family in (assignments, sentences):
            yield from map(english.original_span, family.find(english.text))
    if layers and (plain := unescape(text)):
        yield from map(plain.original_span, _spans(plain.text, layers - 1))
