"""Cuts a masked message into tokens, and tells the words that say what happened from those that may be values."""

import re
from collections.abc import Sequence
from functools import lru_cache

from logscope.parsing.base.failure_words import INTRODUCES_INPUT, QUOTED, alarm
from logscope.parsing.base.http import METHOD
from logscope.parsing.templates.value_slots import SLOT, WILDCARD

_TOKEN = re.compile(rf"( ?)((?:\w+|{SLOT})(?:\w+|{SLOT}|(?:[.@/$'-]|~+)(?=[\w<]))*|[^ ])")
# Words that say what happened. A template never hides one behind a wildcard.
OUTCOME = re.compile(
    r"(?i:ok|up|down|on|off|not?|never|cannot|can't|unable|invalid|valid|bad|good|hits?|miss(?:es|ing)?|done|lost|found"
    r"|begin|end|start|stop|open|close|pause|resume|finish|complete|abort|cancel|accept|reject|allow|deny|refuse"
    r"|add|remove|create|delete|update|insert|read|write|send|sent|receive|get|put|post|patch|head|lock|unlock"
    r"|login|logout|enter|exit|commit|rollback|acquire|release|enable|disable|connect|disconnect|pass|skip|retry"
    r"|(?:un)?(?:success\w*|healthy|available|reachable|ready|known)|(?:in)?active|online|offline|alive|dead|idle|busy"
    r"|fail\w*|\w*errors?|\w*exception|fatal|timeout|full|empty|slow|broken|corrupt|stale|green|yellow|red"
    r"|freed|(?P<participle>[a-z]{2,}[^e\W]ed|[a-z]{3,}ing))|E[A-Z]{4,}|SIG[A-Z]+"
)
# Signals that ask a process to do something. The others, such as SIGKILL and SIGSEGV, say that it died.
ROUTINE_SIGNAL = re.compile(r"SIG(?:TERM|INT|HUP|QUIT|USR|WINCH|CHLD|CONT|ALRM)")
_STATE_OF_WORK = re.compile(r"(?i:run|pend|wait|load|drain|sleep|block|queu|process|terminat|restart|recover|expir)")
_ITEM = r"""[^\s,\[\]"'=]+"""
_OPENING_QUOTES = "\"'`“«"
_QUOTED = re.compile(rf"(?=[{_OPENING_QUOTES}])(?<![\w>\\])(?:{QUOTED})(?!\w)")
_ENCLOSED = re.compile(
    r"""(?=["'`“«\[({])(?:"""  # how each begins; most characters are then passed over at once
    rf"{_QUOTED.pattern}"
    rf"|\[{_ITEM}(?:, ?{_ITEM})+\]"  # a list
    r"|\[[ x~]\]"  # a checkbox
    r"""|(?P<object>[({](?=[^\s=(){}\[\]]+=|"\w+":)|\[(?=\w*[({]"?\w+(?:=|":))))"""  # as a program prints one
)
_STATE = "(?i:msg|message|err|error|exception|failed|failure|success|cause|reason|status|state|result|event|action)"
_INTRODUCES_STATEMENT = re.compile(rf"""(?:^|{_STATE}(?: (?:is|was|with|to))?)["']?\W{{0,3}}$""")
_STATE_FIELD = re.compile(rf'{_STATE}"?[=:] ?"?(?!null)[A-Za-z][A-Za-z_]*\b(?![({{])')
_SLOT = re.compile(SLOT)
_BRACKET = re.compile(r"[(){}\[\]]")
_REQUEST = re.compile(rf"{METHOD} (?![a-z]+(?: |$))")
_INTRODUCES_INPUT = re.compile(f"(?i:{INTRODUCES_INPUT})$")
_PREDICATE = re.compile(r" [a-z]+(?: |$)")  # the rest of a sentence whose subject is quoted
_LEAD = 24  # characters before a quotation that say what it is
ENCLOSED = "\0"
"""Begins a token that holds all that stood between two quotation marks or brackets."""


@lru_cache(maxsize=1 << 16)
def is_outcome(word: str) -> bool:
    name = word.rpartition(".")[2]
    return any(map(OUTCOME.fullmatch, (name, name.rpartition("_")[2]) if name.isupper() else (name,)))


def is_only_participle(word: str) -> bool:
    """Whether nothing but its ending makes it a word of outcome, as with the names `Reading` and `nanjing`."""
    return bool((found := OUTCOME.fullmatch(word)) and found["participle"] and not alarm(word))


@lru_cache(maxsize=1 << 12)
def may_be_name(word: str) -> bool:
    """Whether it only ends like a verb, as `seating` and `memcached` do, and is no form of a verb of outcome."""
    stem = word.removesuffix("ing").removesuffix("ed")
    stems = (stem, stem[:-1], stem + "e", stem[:-1] + "y")  # start, stop, close, retry
    return is_only_participle(word) and not any(is_outcome(each) or _STATE_OF_WORK.fullmatch(each) for each in stems)


def introduces_state(text: str) -> bool:
    """Whether what follows this text is the message itself, or says how something went."""
    return bool(_INTRODUCES_STATEMENT.search(text))


def pieces_of(text: str) -> list[str]:
    """Each word or sign, with the space before it."""
    return [space + token for space, token in _TOKEN.findall(text)]


@lru_cache(maxsize=16)  # the miner asks for one message's several times
def spaced_tokens(text: str, *, enclosing: bool) -> Sequence[tuple[str, str]]:
    """The space before each token, and the token. A quoted value, a list or an object is one token within its marks."""
    tokens, done, searched = [], 0, 0
    while enclosing and (found := _ENCLOSED.search(text, searched)):
        start, searched = found.start() + 1, found.end()
        stop = _object_end(text, start) if found["object"] else searched - 1
        if _is_plain_object(text, start, stop) if found["object"] else _is_value(text, start, stop):
            tokens += [*_TOKEN.findall(text, done, start), ("", ENCLOSED + text[start:stop])]
            done, searched = stop, stop + 1
    return tokens + _TOKEN.findall(text, done)


def _object_end(text: str, start: int) -> int:
    """The place of the bracket that closes the one before `start`, or the end of a text that was cut short."""
    depth = 1
    for bracket in _BRACKET.finditer(text, start):
        depth += 1 if bracket[0] in "([{" else -1
        if not depth:
            return bracket.start()
    return len(text)


def _is_plain_object(text: str, start: int, stop: int) -> bool:
    """A flat object lines up field by field, but a nested one has no fixed layout. Its state is still no value."""
    inside = text[start:stop]
    is_ragged = stop == len(text) or _BRACKET.search(inside)
    return bool(start > 1 and is_ragged and not _STATE_FIELD.search(inside) and not alarm(inside))


def _is_statement(text: str, start: int, stop: int) -> bool:
    """Whether its place shows that a quotation is the message itself, a request, or how something went."""
    if _REQUEST.match(text, start, stop):
        return True
    return introduces_state(text[max(0, start - _LEAD) : start - 1]) and not (
        start == 1 and _PREDICATE.match(text, stop + 1)
    )


def has_quotation(text: str) -> bool:
    return any(map(text.__contains__, _OPENING_QUOTES))


def quotations(text: str) -> list[str]:
    return _QUOTED.findall(text)


def quotation_frame(text: str) -> str:
    return _QUOTED.sub("", text)


def without_telling_quotations(text: str) -> tuple[str, list[int]]:
    """Blanks the quotations that only their words keep from being values. Gives their places among `quotations`."""
    places: list[int] = []
    for place, found in reversed(list(enumerate(_QUOTED.finditer(text)))):
        start, stop = found.start() + 1, found.end() - 1
        if not (_SLOT.fullmatch(text, start, stop) or _is_value(text, start, stop) or _is_statement(text, start, stop)):
            places.append(place)
            text = text[:start] + WILDCARD + text[stop:]
    return text, places


def _is_value(text: str, start: int, stop: int) -> bool:
    """A quoted error, request, outcome or key is part of what the message says."""
    inside = text[start:stop]
    if _SLOT.fullmatch(inside) or (text[stop + 1 : stop + 2] == ":" and text[: start - 1].rstrip()[-1:] in "{,"):
        return False
    if _INTRODUCES_INPUT.search(text, max(0, start - _LEAD), start - 1):
        return True
    if _is_statement(text, start, stop) or alarm(inside):
        return False
    if text[start - 1] == "[":
        return all(is_only_participle(item) for item in map(str.strip, inside.split(",")) if is_outcome(item))
    return not all(map(is_outcome, inside.split()))
