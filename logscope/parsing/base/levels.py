"""Levels: as logs spell them and as they number them."""

from enum import IntEnum

import polars as pl


class Level(IntEnum):
    NONE = 0
    TRACE = 1
    DEBUG = 2
    INFO = 3
    WARNING = 4
    ERROR = 5
    CRITICAL = 6


LEVEL_NAMES: tuple[str | None, ...] = (None, "trace", "debug", "info", "warning", "error", "critical")

_WORDS = {
    Level.TRACE: "trace trc trce verbose vrb finest finer silly",
    Level.DEBUG: "debug dbg dbug debu fine",
    Level.INFO: "info inf information informational notice noti note",
    Level.WARNING: "warning warn wrn deprecation",
    Level.ERROR: "error err erro eror severe",
    Level.CRITICAL: "critical crit crt fatal fata ftl panic dpanic alert emerg emergency",
}
# These are levels only where a format says that a level stands. The signs are Redis's, and the pairs VMware's.
_MARKS = {
    Level.TRACE: "t v tr",
    Level.DEBUG: "d . db",
    Level.INFO: "i n log system config success default audit http * - in no",
    Level.WARNING: "w # wa",
    Level.ERROR: "e fail er",
    Level.CRITICAL: "f c a cr al em",
}
LEVEL_WORDS = sorted(" ".join(_WORDS.values()).split(), key=len, reverse=True)
ANY_CASE_LEVEL = f"(?i:{'|'.join(LEVEL_WORDS)})"
UPPER_CASE_LEVEL = "(?:" + "|".join(LEVEL_WORDS).upper() + ")"
_SPELLINGS = {
    word: int(level) for table in (_WORDS, _MARKS) for level, words in table.items() for word in words.split()
}
_DETAILS = ("DETAIL", "HINT", "STATEMENT", "CONTEXT", "QUERY", "LOCATION")
_SYSLOG = (Level.CRITICAL,) * 3 + (Level.ERROR, Level.WARNING, Level.INFO, Level.INFO, Level.DEBUG)
_NUMBERS = {
    **{str(severity): int(level) for severity, level in enumerate(_SYSLOG)},
    **{f"<{priority}>": int(_SYSLOG[priority % 8]) for priority in range(192)},
    **{str(number): number // 10 for number in range(10, 70)},  # bunyan and pino
    **{str(100 * step): level for step, level in enumerate((2, 3, 4, 5, 6, 6), start=1)},  # Monolog
    "250": int(Level.INFO),
    "550": int(Level.CRITICAL),
}


# These put other numberings on bunyan's scale. A level must stay in digits for it to be read for each line.
def from_python(number: pl.Expr) -> pl.Expr:
    """`levelno`: 10 is debug and 50 is critical."""
    return _in_tens(number.cast(pl.Int64, strict=False) // 10 + 1)


def from_opentelemetry(number: pl.Expr) -> pl.Expr:
    """`SeverityNumber`: four numbers for each level, from 1 to 24. Zero is unspecified."""
    name = number.str.extract("^SEVERITY_NUMBER_(.*)")
    return pl.coalesce(name, _in_tens((number.cast(pl.Int64, strict=False) + 3) // 4))


def from_zero_to_four(number: pl.Expr) -> pl.Expr:
    """Nextcloud and Application Insights: 0 is debug and 4 is fatal."""
    return _in_tens(number.cast(pl.Int64, strict=False) + 2).fill_null(number)


def _in_tens(level: pl.Expr) -> pl.Expr:
    return level.clip(Level.NONE.value, Level.CRITICAL.value).cast(pl.String) + "0"


def level_word(text: pl.Expr) -> pl.Expr:
    """The text where it names a level, and otherwise null."""
    return pl.when(text.str.to_lowercase().is_in(LEVEL_WORDS)).then(text)


def is_detail(level: pl.Expr, message: pl.Expr) -> pl.Expr:
    """Whether a line has one of the words that PostgreSQL puts in place of a level to add to its last message."""
    after_prefix = rf"^(?:[^ ]*[^A-Za-z :][^ ]* ){{0,4}}(?:{'|'.join(_DETAILS)}):  "
    return level.is_in(_DETAILS).fill_null(False) | (level.is_null() & message.str.contains(after_prefix))


def stated_level(text: pl.Expr) -> pl.Expr:
    """The level that a level field states, or NONE."""
    spelling = (
        text.str.normalize("NFKC")
        .str.strip_chars()
        .str.to_lowercase()
        .str.replace(r"^([a-z]+)(?:[+-]?[0-9]|[.:])$", "${1}")
    )
    return spelling.replace_strict(_SPELLINGS | _NUMBERS, default=0, return_dtype=pl.Int8).fill_null(0)
