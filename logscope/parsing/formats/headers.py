"""Infers, for a line in no declared format, its stamp, its level, and where its message begins."""

import polars as pl

from logscope.parsing.base.levels import ANY_CASE_LEVEL, LEVEL_WORDS, UPPER_CASE_LEVEL
from logscope.parsing.base.regex import ascii_only, first_group, has, keeping_regexes
from logscope.parsing.formats.own_stamp import split_at_stamp

_LONGEST_HEADER = 240
_BRACKET = r"\[[^\[\]]*(?:\[[^\[\]]*\][^\[\]]*)*\]"

_SYSLOG_STAMP, _HOST_AND_PROGRAM = r"^\S*\D +\d+ \d\d:[0-9:]+$", r"^ \S+ [^ :]+:(?: |$)"
_GAP = r"[ \t|,:;\])>-]"
_HEADER_TOKEN = (
    rf"(?:{_BRACKET}|\([^()]*\)|\{{[^ }}]*\}}|[A-Za-z]*[0-9._/@$#<-][^ \t\[|]*|[A-Za-z]+:|[A-Z]+\b|[A-Za-z]+{_BRACKET}"
    r"|(?:pid|tid|jid|class|elapsed|request_id)=\S+)"
)
_DELIMITED_LEVEL = (
    rf"(?:(?:##|::)?[\[<(|*] *(?:\w+:)?(?:{ANY_CASE_LEVEL}\d?|System) *[\]>)|*]|\[[VDIWEF]\]|LOG: "
    rf"|\[[^\[\]]*/{UPPER_CASE_LEVEL}\]|[A-Za-z](?:[\w-]+:)+{ANY_CASE_LEVEL}:? "
    rf"|(?:[\w-]+\.)?{UPPER_CASE_LEVEL}\d?(?:$|[ \t:|,;\[\]]|/[^\s\]]+\])"
    rf"|(?:\w+\.)?{ANY_CASE_LEVEL}(?::|\t| \||\|| - |  |/[A-Za-z]+: ))"
)
_FIRST_WORD_LEVEL = r"(?:[Ii]nfo(?:rmation)?|[Dd]ebug|[Ww]arn|warning|[Nn]otice|error|err|fatal|crit)[ ,]"
_LETTER_LEVEL = (
    r"(?:\d+ +\d+ [VDIWEF] |[VDIWEF](?:/|! |\d? +(?:-|[A-Z_]{3,12}) )|[DINWEC] \| "
    r"|[IWEF] [\w/.-]+:\d+\] |  LOG )"  # TensorFlow and NestJS
)
_UP_TO_LEVEL = (
    rf"^{_GAP}*?(?:{_FIRST_WORD_LEVEL}|{_LETTER_LEVEL}"
    rf"|(?:(?:[A-Za-z]+{_GAP}+)??{_HEADER_TOKEN}{_GAP}*?[ \t|,:\]-]|{_BRACKET}|[A-Za-z]+ ?[|\t]| )*?"
    rf"(?:[A-Za-z]+ +)??{_DELIMITED_LEVEL})"
)
_SENTENCE = r"(?:(?:ed|ing|\bgot|\bno|\bon|\ban|\bthe|\bwith|\bto|\blevel:?) +\w+[ :]?|\b(?i:level): \w+ ?)$"
_LEADING_LEVEL = (
    rf"^(?:(?:{_BRACKET} ?)*?|\S+ - ){_DELIMITED_LEVEL}|^::(?:error|warning|notice)[ :]|^(?:fail|trce|dbug|crit): "
    r"|^<\d\d?\d?>|^[VDIWEF]/"
)
_LAST_LEVEL = (
    rf"(?i)\b({'|'.join(LEVEL_WORDS)}|system|fail|log)\d?(?:/[^\s\]]+)?[^a-z0-9]*$|"
    r"(?-i)(?:^|[ \[])([VDINWEFC])(?:\d? +[A-Z_-]+ | [\w/.-]+:\d+\])?[^0-9A-Za-z]*$|^(<\d+>)"
)

_LOGGER = (
    r"[\w./-]+\.go:\d+ > "
    r"|[A-Za-z_][\w$-]*(?:(?:\.|::|/)[A-Za-z_$][\w$-]*)+(?::\w+)?(?::\d+\]?\s|[:\]]\s|\s+:\s|\s+-+\s|\s+\[[^\[\]]*\]|\t)"
    r"|(?:[a-z]\w*\.){2,}[A-Z][\w.$]*\s|[\w.:$-]+\s+[-|]\s"
    r"|[\w.$-]+\||\d+ --- |\d+ [\w.-]+:\d+\] |\S+ \S+\[\d+\]: |\S+\[\d+\]: |(?:app|heroku)\[\S+\]: "
    r"|=== |[\w.:-]+\]|\([\w-]+\) \[[^\[\]]*\]"
    r"|\((?:[\w-]+/)?\d+(?: on \S+)?\): |[\w-]+/\d+ on \S+: "  # pino-pretty and bunyan
    r"|[\w.$]+#[\w$<>]+: |(?:\w+\{[^{}]*\}:)+ \w+(?:::\w+)*: "  # Jenkins, and Rust's tracing
)
# Spring Boot cuts thread and logger names to fit their columns, so they may hold any character.
_SPRING = rf"(?:{_BRACKET} +)?(?:\d+ +)?--- \[.*?\] +\S+ +:(?: |$)"
_AFTER_LEVEL = (
    rf"^[ \t:;|,\]]*(?:{_SPRING}|(?:(?:{_BRACKET}|{_LOGGER}|<[0-9.]+> |\([^()]*[-#] ?\d+\) |-+ |: )[ \t:|]*)*)"
)
_TELLING = r"(?:(?:Exception|Error): *|(?i:\[ *(?:ok|pass|passed|fail|failed|success|done) *\]).*)$"

_rest, _stamp = pl.col("rest"), pl.col("time")


def _split_header(parts: pl.DataFrame) -> pl.DataFrame:
    """Takes the level and the rest of the header off `rest`, giving `time`, `level`, `message` and `body`."""
    header, level, message = pl.col("header"), pl.col("level"), pl.col("message")
    after_stamp = pl.when(_stamp.is_not_null() & level.is_null()).then(_rest.str.head(_LONGEST_HEADER))
    leading = pl.when(_stamp.is_null()).then(_rest).str.extract(ascii_only(_LEADING_LEVEL), 0)
    relayed = pl.when(has(_stamp, _SYSLOG_STAMP)).then(_rest)  # a syslog line behind a collector's columns
    headed = _stamp.is_not_null() | (header.is_not_null() & ~header.str.starts_with("Error:"))
    # WARNING:root:message, and Android's `1702 2105 D Tag: message`
    logger_after_colon = (_stamp.is_null() & has(header, "^[A-Z]+:$")) | has(header, r"\d [VDIWEF] $|[VDIWEF]/$")
    may_stand_alone = (header == "]") | header.str.contains("--- [", literal=True)  # Spring, above a failure's banner
    return (
        parts.lazy()
        .with_columns_seq(body=pl.when(_stamp.is_null()).then(_rest).otherwise(_rest.str.strip_prefix(" ")))
        .with_columns_seq(rest=pl.coalesce(relayed.str.replace(ascii_only(_HOST_AND_PROGRAM), " "), _rest))
        .with_columns_seq(header=after_stamp.str.extract(ascii_only(_UP_TO_LEVEL), 0))
        .with_columns_seq(header=pl.coalesce(pl.when(~has(header, _SENTENCE)).then(header), leading))
        .with_columns_seq(
            level=pl.coalesce(level, first_group(header.str.tail(80), _LAST_LEVEL)),
            message=pl.when(headed).then(_rest.str.strip_prefix(header.fill_null(""))),
        )
        .with_columns_seq(
            message=pl.when(logger_after_colon).then(message.str.replace(r"^[^ :]+[ 0-9)]*:", "")).otherwise(message)
        )
        .with_columns_seq(header=message.str.extract(ascii_only(_AFTER_LEVEL), 0))
        .with_columns_seq(header=header.str.replace(ascii_only(rf"\S*{_TELLING}"), ""))
        .select_seq(
            "time",
            "level",
            "body",
            message=pl.coalesce(
                pl.when((header != message) | may_stand_alone).then(message.str.strip_prefix(header)), message, _rest
            ).str.strip_chars(),
        )
        .collect(engine="in-memory")
    )


@keeping_regexes
def infer_headers(lines: pl.Series, carried: pl.Series) -> pl.DataFrame:
    """Each line's `time`, `level` and `message`, and its `body`: all that follows the stamp.

    A line that is `carried` behind another header has a stamp of its own only if no word comes first.
    """
    return _split_header(split_at_stamp(lines, carried))
