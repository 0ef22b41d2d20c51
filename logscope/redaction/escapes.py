"""Undoes the escapes that hide a secret's surroundings, and remembers where each character came from."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote

from logscope.lazy_regex import lazy_regex
from logscope.redaction.values import Span

# What a container runtime or a CI runner writes between two lines of a program's output.
_DOCKER_BREAK = r'(?:\\r)?\\n", ?"stream":[^\n]{0,200}(?:\n\{"log": ?"|\Z)'
_STAMPED_BREAK = r"\n(?:[^\s]{1,80} +\| |\[pod/\S{1,200} )?\d{4}-\d\d-\d\dT[\d:.+Z-]{8,30} (?:std(?:out|err) [FP] )?"
_DOUBLED = r'(?:\\{0,7}"){2}'  # JSON within a cell of CSV
_ESCAPE = lazy_regex(
    r'(?=[\\\n#%&"“”\x1b])'  # how every escape begins; most characters are then passed over at once
    rf"(?:(?P<continuation>\\\\(?={_DOCKER_BREAK}))"
    rf"|(?P<break>{_DOCKER_BREAK}|{_STAMPED_BREAK}|(?:\\{{1,4}}r)?\\{{1,4}}n|#012)"
    r"|(?:%|\\{1,4}(?:x|u00))(?P<code>[2357][0-9A-Fa-f]|40|60|0[Aa])"
    r"|\\{1,4}(?P<letter>[t/])"
    r"|(?P<colour>(?:\x1b|\\{1,4}(?:u001[bB]|x1[bB]|033|e)|#033)\[[\d;]{0,30}m)"
    rf"|(?P<quote>[“”]|\\{{1,4}}u201[cd]|(?<=\w){_DOUBLED}(?=[:,}}])|(?<=[{{:,]){_DOUBLED}(?=\w))"
    r"|\\{1,4}u(?P<wide>(?!00[0-7]|[dD][89a-fA-F])[0-9A-Fa-f]{4})"
    r"|(?P<utf8>%[C-Ec-e][0-9A-Fa-f](?:%[89ABab][0-9A-Fa-f]){1,2})"
    r"|&(?:quot|apos|lt|gt|amp|#3[49]|#x2[27]);)"
)


@dataclass(frozen=True)
class Rewritten:
    text: str
    places: list[int]
    """In `text`, the start and the place after each escape."""
    shifts: list[int]
    """How much later each of those places lies in the original."""

    def original_span(self, span: Span) -> Span:
        start, stop = (place + self.shifts[bisect_right(self.places, place) - 1] for place in span)
        return start, stop


def unescape(text: str) -> Rewritten | None:
    """None if the text has no escapes."""
    return rewrite(text, _ESCAPE, _meaning)


def rewrite(text: str, pattern: re.Pattern[str], meaning_of: Callable[[re.Match[str]], str]) -> Rewritten | None:
    """None if the pattern does not match."""
    places, shifts = [0], [0]

    def undo(escape: re.Match[str]) -> str:
        meaning = meaning_of(escape)
        places.append(escape.start() - shifts[-1] + len(meaning))
        shifts.append(shifts[-1] + len(escape[0]) - len(meaning))
        return meaning

    plain = pattern.sub(undo, text)
    return Rewritten(plain, places, shifts) if len(places) > 1 else None


def _meaning(escape: re.Match[str]) -> str:
    if escape["code"]:
        return chr(int(escape["code"], 16))
    if escape["wide"]:
        return chr(int(escape["wide"], 16))
    if escape["utf8"]:
        return unquote(escape[0])
    if escape["letter"]:
        return escape["letter"].replace("t", "\t")
    if escape["continuation"]:
        return "\\"
    if escape["quote"]:
        return '"'
    if escape["colour"]:
        return ""
    return "\n" if escape["break"] else html.unescape(escape[0])
