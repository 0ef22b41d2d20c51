"""Infers, for a line in no declared format, its stamp, its level, and where its message begins."""

import polars as pl

from logscope.parsing.levels import LEVEL_WORDS
from logscope.parsing.patterns import ascii_only
from logscope.parsing.stamps import BEFORE_STAMP, COUNTED, FIRST_CALENDAR, FIRST_COUNTED

_LONGEST_PREFIX = 160
_LONGEST_HEADER = 240
_ANY_CASE = f"(?i:{'|'.join(LEVEL_WORDS)})"
_UPPER = "(?:" + "|".join(LEVEL_WORDS).upper() + ")"
_BRACKET = r"\[[^\[\]]*(?:\[[^\[\]]*\][^\[\]]*)*\]"

# What may stand before a line's own stamp: a level, a host, an id. Not indentation, and not a sentence.
_MENTION = (
    r"^\s\s|^\t|^\s\S|[A-Za-z]+ [A-Za-z]+ [A-Za-z]+ |[A-Za-z] [a-z]+:? $| (?:at|on|since|until|from|to) $"
    r"""|(?:^| )[A-Za-z-]*[a-z]: +$|=["']?$|["']: ?["']?$|^(?:\S+\s+){9}"""
)
_LABEL = rf"""^(?:# Time: |{_ANY_CASE}: |(?:time|timestamp|ts|date)=["']?)$"""
_MACHINE_WORDS = r"^(?:(?:\S*[^A-Za-z \t]\S*|[A-Z]+)\s+){0,4}(?:\S*[\[(<])?$|^\S*[,;|]$"
_CLOCK_ONLY = r"^[^0-9A-Za-z]?\d\d?:"
_LEVEL_IN_PREFIX = rf"(?:^|[\[<(|:,* \t])({_ANY_CASE})(?:$|[\]>)|:,* \t])|^\[?([DIWEF])[ \]]|^(<\d+>)"

_GAP = r"[ \t|,:;\])-]"
_HEADER_TOKEN = (
    rf"(?:{_BRACKET}|\([^()]*\)|\{{[^ }}]*\}}|[A-Za-z]*[0-9._/@$#<-][^ \t\[|]*|[A-Za-z]+:|[A-Z]+\b|[A-Za-z]+{_BRACKET})"
)
_DELIMITED_LEVEL = (
    rf"(?:(?:##|::)?[\[<(|*] *(?:\w+:)?(?:{_ANY_CASE}\d?|System) *[\]>)|*]|\[[VDIWEF]\]"
    rf"|(?:\w+\.)?{_UPPER}\d?(?:$|[ \t:|,;\[\]]|/\w+\])|(?:\w+\.)?{_ANY_CASE}(?::|\t| \||\|| - |  ))"
)
_FIRST_WORD_LEVEL = r"(?:[Ii]nfo(?:rmation)?|[Dd]ebug|[Ww]arn|warning|[Nn]otice|error|err|fatal|crit)[ ,]"
_LETTER_LEVEL = r"(?:\d+ +\d+ [VDIWEF] |[VDIWEF](?:/|! |\d? +[A-Z-]{1,12}  ))"
_UP_TO_LEVEL = (
    rf"^{_GAP}*?(?:{_FIRST_WORD_LEVEL}|{_LETTER_LEVEL}"
    rf"|(?:(?:[A-Za-z]+{_GAP}+)??{_HEADER_TOKEN}{_GAP}*?[ \t|,:\]-]|{_BRACKET}|[A-Za-z]+ ?[|\t]| )*?"
    rf"(?:[A-Za-z]+ +)??{_DELIMITED_LEVEL})"
)
_SENTENCE = r"(?:(?:ed|ing|\bgot|\bno|\bon|\ban|\bthe|\bwith|\bto|\blevel:?) +\w+[ :]?|\b(?i:level): \w+ ?)$"
_LEADING_LEVEL = (
    rf"^(?:(?:{_BRACKET} ?)*?|\S+ - ){_DELIMITED_LEVEL}|^::(?:error|warning|notice)[ :]|^(?:fail|trce|dbug|crit): "
    r"|^<\d>|^[VDIWEF]/"
)
_LAST_LEVEL = (
    rf"(?i)\b({'|'.join(LEVEL_WORDS)}|system|fail)\d?(?:/\w+)?[^a-z0-9]*$|(?-i)\b([VDIWEF])(?:\b|\d)[^a-z]*$|^(<\d>)"
)

_LOGGER = (
    r"[A-Za-z_][\w$-]*(?:(?:\.|::|/)[A-Za-z_$][\w$-]*)+(?::\w+)?(?::\d+\]?\s|[:\]]\s|\s+:\s|\s+-+\s|\s+\[[^\[\]]*\]|\t)"
    r"|(?:[a-z]\w*\.){2,}[A-Z][\w.$]*\s|[\w.:$-]+\s+[-|]\s"
    r"|[\w.$-]+\||\d+ --- |\d+ [\w.-]+:\d+\] |\S+ \S+\[\d+\]: |\S+\[\d+\]: "
)
_AFTER_LEVEL = rf"^[ \t:|,\]]*(?:(?:{_BRACKET}|{_LOGGER}|<[0-9.]+> |\([^()]*[-#]\d+\) |-+ |: )[ \t:|]*)*"
_TELLING = r"(?:(?:Exception|Error): *|(?i:\[ *(?:ok|pass|passed|fail|failed|success|done) *\]).*)$"

_line, _rest, _stamp = pl.col("line"), pl.col("rest"), pl.col("time")


def _has(text: pl.Expr, pattern: str) -> pl.Expr:
    return text.str.contains(ascii_only(pattern))


def _first_group(text: pl.Expr, pattern: str) -> pl.Expr:
    return pl.coalesce(text.str.extract_groups(ascii_only(pattern)).struct.unnest())


def _around(lines: pl.Series, pattern: str) -> pl.DataFrame:
    """The first match as `time`, with the text before it and after it."""
    raw, start = _line.cast(pl.Binary), pl.col("start")
    delimiter = _has(_stamp, f"^{BEFORE_STAMP}") & ~_has(_stamp, r"^\[ *\d+\.\d+s?\]$")
    return (
        lines.to_frame("line")
        .with_columns(time=_line.str.extract(pattern, 0), start=_line.str.find(pattern))
        .with_columns(end=start + _stamp.str.len_bytes(), start=start + delimiter)
        .select(
            prefix=raw.bin.slice(0, start).cast(pl.String),
            time=pl.when(delimiter).then(_stamp.str.slice(1)).otherwise(_stamp),
            rest=raw.bin.slice(pl.col("end")).cast(pl.String),
        )
    )


def split_at_stamp(lines: pl.Series) -> pl.DataFrame:
    """`time`, the line's own stamp or null; `level`, if one stands before it; and `rest`, which follows it."""
    prefix = pl.col("prefix")
    own = (
        (prefix.str.len_bytes() <= _LONGEST_PREFIX)
        & (~_has(prefix, _MENTION) | _has(prefix, _LABEL))
        & (~_has(_stamp, _CLOCK_ONLY) | _has(prefix, r"^(?:\S+ +)?\S?$"))
    )
    found = _around(lines, FIRST_CALENDAR).select(pl.when(own).then(pl.all()).name.keep())
    leads = lines.str.contains(ascii_only(rf"^(?:<\d+>|\[)?{COUNTED}"))
    unstamped = lines.set(found["time"].is_not_null(), None)
    if (counted := leads | unstamped.str.contains(FIRST_COUNTED).fill_null(False)).any():
        other = _around(lines, FIRST_COUNTED).select(pl.when(_has(prefix, _MACHINE_WORDS)).then(pl.all()).name.keep())
        found = pl.DataFrame([other[name].zip_with(counted, found[name]) for name in found.columns])
    return found.select(
        "time",
        level=pl.coalesce(_stamp.str.extract("^([IWEF])[0-9]"), _first_group(prefix, _LEVEL_IN_PREFIX)),
        rest=pl.coalesce(_rest, lines),
    )


def split_header(parts: pl.DataFrame) -> pl.DataFrame:
    """Takes the level and the rest of the header off `rest`, giving `time`, `level` and `message`."""
    header, level, message = pl.col("header"), pl.col("level"), pl.col("message")
    after_stamp = pl.when(_stamp.is_not_null() & level.is_null()).then(_rest.str.head(_LONGEST_HEADER))
    leading = pl.when(_stamp.is_null()).then(_rest).str.extract(ascii_only(_LEADING_LEVEL), 0)
    headed = _stamp.is_not_null() | (header.is_not_null() & ~header.str.starts_with("Error:"))
    # WARNING:root:message, and Android's `1702 2105 D Tag: message`
    logger_after_colon = (_stamp.is_null() & _has(header, "^[A-Z]+:$")) | _has(header, r"\d [VDIWEF] $|[VDIWEF]/$")
    return (
        parts.lazy()
        .with_columns(header=after_stamp.str.extract(ascii_only(_UP_TO_LEVEL), 0))
        .with_columns(header=pl.coalesce(pl.when(~_has(header, _SENTENCE)).then(header), leading))
        .with_columns(
            level=pl.coalesce(level, _first_group(header.str.tail(24), _LAST_LEVEL)),
            message=pl.when(headed).then(_rest.str.strip_prefix(header.fill_null(""))),
        )
        .with_columns(
            message=pl.when(logger_after_colon).then(message.str.replace(r"^[^ :]+[ 0-9)]*:", "")).otherwise(message)
        )
        .with_columns(header=message.str.extract(ascii_only(_AFTER_LEVEL), 0))
        .with_columns(header=header.str.replace(ascii_only(rf"\S*{_TELLING}"), ""))
        .select(
            "time",
            "level",
            message=pl.coalesce(
                pl.when(header != message).then(message.str.strip_prefix(header)), message, _rest
            ).str.strip_chars(),
        )
        .collect()
    )
