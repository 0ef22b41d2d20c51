"""The words that tell of a failure. A few set the level of a record that states none; more adjust a finding's score."""

import re
from enum import IntEnum
from functools import lru_cache

import polars as pl

from logscope.parsing.base.http import CLIENT_ERROR, SERVER_ERROR
from logscope.parsing.base.levels import Level
from logscope.parsing.base.regex import ascii_only

QUOTED = r""""(?:[^"\\]|\\.)+"|'[^']+'|`[^`]+`|“[^”]+”|«[^»]+»"""
INTRODUCES_INPUT = (
    r"\b(?:search(?:ed|ing)?(?: for)?|q|query|(?:search_?)?terms?|keywords?|titled?|subject|typed|asked|prompt)[:=]? ?"
)
"""A quotation after this holds a person's words, which say nothing about the program."""
# Where a word of failure tells of none. These are cut out before any list below is searched.
_HARMLESS = "(?i)" + "|".join(
    [
        # "no errors", "ignoring failure". Whether "3 errors" is a failure is decided by its digits, further down.
        r"\b(?:\d+|no|zero|without|ignor\w+) (?:errors?|warnings?|failures?|failed)\b",
        r"\b(?:no|0|zero|without) \w+ (?:errors?|warnings?|failures?)\b",  # "no fatal errors"
        # "errors: 0", "error: null", "failed=0"
        r"""\b(?:errors?|warn(?:ings?)?|fail(?:ed|ures?)|timeout)['"]?"""
        r"(?:: ?(?:(?:\d+|<n>)(?:$|[,;)])|(?:none|null|nil|false)\b)|=\S*)",
        f"{INTRODUCES_INPUT}(?:{QUOTED})",
        r"""\b(?:timeout|abort|kill)\w*['"]? ?=""",  # a setting
        r"\S*[/_.-](?:error|warn|fail|fatal|panic)\S*|\b(?:error|warning|fail)s?[/_.-]\w\S*",  # a path or an option
    ]
)
RECOVERED_PANIC = ": panic serving "
"""Go's HTTP server writes this, through a logger that has no levels."""
RELAYED_BY_PHP = "PHP message: PHP (?:(?:Fatal|Parse|Recoverable fatal) error|Warning): "
"""PHP-FPM passes on a script's errors as notices or warnings of its own."""
# The system's own words for a call that failed. "No such file" is left out, as programs look for optional ones.
_SYSTEM_ERRORS = (
    "address already in use|connection refused|permission denied|no space left on device|too many open files"
    "|read-only file system|no route to host|network is unreachable|cannot allocate memory|no such host"
)
_LEVEL_KEYWORDS = {
    Level.CRITICAL: r"(?i)^(?:\*+ )?(?:fatal|panic)\b|^<--- Last few GCs|\b(?:fatal error|kernel panic"
    r"|segfault|segmentation fault|out of memory)\b",
    Level.ERROR: r"(?i:\b(?:error|failed|failure|exception|traceback)\b|\berr!)|\w(?:Exception|Error)(?::|$)|\bFAIL\b"
    rf"|{RECOVERED_PANIC}|(?i:: (?:{_SYSTEM_ERRORS})\b)",
    Level.WARNING: r"(?i)\b(?:warn|warning|deprecated)\b",
}


def implied_level(message: pl.Expr) -> pl.Expr:
    """The level that a message's words suggest, or NONE."""
    words = message.str.replace_all(ascii_only(_HARMLESS), "")
    levels = (
        words.str.contains(ascii_only(pattern)).cast(pl.Int8) * int(level) for level, pattern in _LEVEL_KEYWORDS.items()
    )
    return pl.max_horizontal(levels).fill_null(0).cast(pl.Int8)


_EXIT = r"\b(?:[Ee]xit(?:ed)?(?: with)?(?: exit)?(?: code| status)|exited with|code=exited, status)[ :=]+"
_FAILURES = r"(?i:\bCOUNT (?:errors?|failures?|failed)\b|\b(?:errors?|failures?|failed): ?COUNT(?:$|[,;)]))"
COUNT_IN_DIGITS = ascii_only(rf"{_EXIT}\d|" + _FAILURES.replace("COUNT", r"\d+"))
COUNTED_FAILURE = ascii_only(rf"{_EXIT}[1-9]|" + _FAILURES.replace("COUNT", r"[1-9]\d*"))
ANY_FAILURE = f"{SERVER_ERROR}|{CLIENT_ERROR}|{COUNTED_FAILURE}"

_GRAVE = re.compile(
    r"\b(panic|segfault|segmentation fault|core dumped|out of memory|oom.?kill\w*|no space left|disk (is )?full"
    r"|crash(ed)?|corrupt\w*|deadlock|unhandled|uncaught|too many (open files|clients|connections)|cannot allocate"
    r"|lost quorum|traceback|terminated by signal|exited on signal|not enough|exhausted|max number of \w+ reached)\b"
)
_BAD = re.compile(
    r"\b(fail(s|ed|ure|ing)?|errors?|refused|denied|reject(ed|ing)|timed out|timeout|unreachable|unavailable|unable"
    r"|cannot|can't|could not|couldn't|lost|broken|abort(ed|ing)|killed|giving up|exceed(ed|s)|still waiting|fatal"
    r"|stall(ed)?|too slow|not responding|reset by peer|\w*exception)\b"
)
_SURVIVABLE = re.compile("traceback|unhandled|uncaught|deadlock|not enough|exhausted")
_UNREACHABLE = re.compile(
    r"\b(conn\w*\b.*\brefused|econnrefused|unreachable|no route to host|no such host|name or service not known"
    r"|(can ?not|can't|could ?n[o']t|unable to|failed to) (re)?(connect|reach))\b"
)
_SEARCHED_CHARACTERS = 400  # a message says what went wrong near its start


class Alarm(IntEnum):
    CALM = 0
    BAD = 1
    GRAVE = 2


@lru_cache(maxsize=1 << 14)
def alarm(template: str) -> Alarm:
    """How bad a template's words are. A deprecation notice only describes what may fail in future."""
    text = template[:_SEARCHED_CHARACTERS].lower().partition("deprecat")[0]
    # Cutting out the harmless uses is the slow part, and most texts have no such word at all.
    return _worst_word(text) and _worst_word(re.sub(_HARMLESS, "", text))


def _worst_word(text: str) -> Alarm:
    return Alarm.GRAVE if _GRAVE.search(text) else Alarm.BAD if _BAD.search(text) else Alarm.CALM


def is_never_routine(template: str) -> bool:
    """No healthy program says this again and again: it has run out of something, or cannot reach what it needs."""
    text = template[:_SEARCHED_CHARACTERS].lower()
    # Healthy programs do print tracebacks, unhandled exceptions and deadlocks that they retry.
    shortage = alarm(_SURVIVABLE.sub("", text)) == Alarm.GRAVE
    return shortage or bool(_UNREACHABLE.search(text))
