"""How a program's own line begins. Where an envelope could be something else, what is inside it decides."""

from logscope.parsing.base.levels import LEVEL_WORDS

_LEVEL = "(?:" + "|".join(LEVEL_WORDS).upper() + ")"
_MONTH = "[A-Z][a-z][a-z]"
_DATED = (
    rf"(?:\d+[-/.](?:\d+|{_MONTH})[-/.]\d+[T :]|(?:{_MONTH},? )?(?:{_MONTH} +\d+,?|\d+ {_MONTH})(?: \d+)? )\d+:\d\d"
)
_BEFORE_DATE = rf"\[|<\d+>(?:1 )?|\d+:[MSCX] |\S+ \S+ \S+ \[|\[?{_LEVEL}\]? +\[?|[DIWEF], \["

STAMPED = rf"(?:{_BEFORE_DATE})?{_DATED}|[IWEF]\d{{4}} \d\d:"
"""With a date and a time, after no more than a level, a client or a process id."""
OBJECT = r'\{ ?".*\} *$'
OBJECT_WITH_MESSAGE = r'\{.*"@?(?i:message|msg|log|level|severity|line|text|errorMessage)" ?:.*\}\s*$'
LOGFMT = r"(?:time|ts|t|timestamp|level|lvl)=\S+ \S+="
LEVELLED = rf"\[{_LEVEL}\]|{_LEVEL}[ :\t]"
LOGGER = rf"{_LEVEL}:[\w.]+:|(?:trce|dbug|info|warn|fail|crit): \S+\[\d+\]$|\d\d:\d\d:\d\d[.,]\d+ "
"""The default headers of Python, .NET and logback, which have no date."""
FRAME = r'\s+at \S|\s+File "[^"]+", line \d|Traceback \(most recent call last\):|goroutine \d+ \[|Caused by: '
EXCEPTION = r"panic: |thread '.*' .*panicked at |[\w.$]*(?:Error|Exception)(?:: |$)"
