"""Tells the lines of a stack trace by their look."""

from enum import IntEnum

import polars as pl

from logscope.parsing.base.regex import ascii_only

OSLO_PREFIX = r"\d+ (?:ERROR|TRACE) [0-9A-Za-z_.]+(?: \[instance: [^\]]+\])?"
"""OpenStack repeats this after the stamp on each line of a traceback. Its other lines go on with `[request]`."""


class Trace(IntEnum):
    NONE = 0
    FRAME = 1  # or another line that only ever continues a trace
    PYTHON_FRAME = 2
    PYTHON_START = 3
    CHAIN = 4
    GO_FRAME = 5
    GO_CALL = 6
    GO_START = 7
    CRASH = 8
    EXCEPTION = 9
    GAP = 10  # a stamp and nothing else
    FLAT_FRAME = 11  # Python's, after a carrier has removed the indentation
    CARET = 12
    BLOCK_START = 13  # the indented lines below it continue the trace
    BLOCK_END = 14
    RUBY_RAISED = 15
    RUST_PANIC = 16
    NODE_PLACE = 17  # where an uncaught error was thrown, above the source line
    OSLO_START = 18
    OSLO_LINE = 19


# The first that fits decides.
_TRACE_LINES = {
    Trace.PYTHON_FRAME: r'[ \t|]+File "[^"]+", line \d|\s+\[Previous line repeated',
    Trace.FLAT_FRAME: r'File "[^"]+", line \d+, in \S+$',
    Trace.GO_FRAME: r"(?:\t|#011| {2,})\S+\.(?:go|s):\d+(?: |$)|/\S+\.(?:go|s):\d+ [+(]0x",
    Trace.BLOCK_START: r"\s+at .*(?:\)|:\d+) \{$|[Ss]tack backtrace:$|Caused by:$|\s+\+-(?:\+-)?-{8,}(?: \d+ -+)?$",
    Trace.FRAME: r"(?:\s|#011)+at (?:\S+ ?\(|\S+:\d+|(?:new|async) |\S+ \[as |<anonymous>|Object\.|\S+$)"
    r"|at [0-9A-Za-z_$./<>]+\(\S*(?:\.[a-z]+:\d+|Native Method|Unknown Source)\)|\s*(?:Caused by|Suppressed): \S"
    r"|at [A-Za-z]\w*\.[^ (]+\(.*\)(?: in .+:line \d|$)|at (?:.+ \()?\S+:\d+:\d+\)?$|Wrapped by: \S"
    r"|(?:\s|#011)*\.\.\. \d+ (?:more|common frames|levels|lines)|\s+from \S+:\d+(?::in |$)|\s*---> \S|\s*--- End of "
    r"|(?:\[[^\]]*\] )*\s*(?:from )?\S+:\d+:in [`'][^']*'$|Node\.js v\d+\.\d+\.\d+$"
    r"|note: (?:run with `RUST_BACKTRACE|Some details are omitted)"
    r"|Stack trace:$|#\d+ (?:\S+\(\d+\): |\[internal function\]: |\{main\})|Next \S+: .* in \S+:\d+$"
    r"|\s*thrown in \S+ on line \d|\[stacktrace\]$|\[previous exception\] ",
    Trace.PYTHON_START: r"(?:\s*\+ Exception Group )?Traceback \(most recent call last\):",
    Trace.CHAIN: r"During handling of the above exception|The above exception was the direct cause"
    r"|\s+nested exception is:$",
    Trace.GO_START: r"goroutine \d+ .*\]:$|\[signal SIG|(?:\t|#011)panic: ",
    Trace.RUST_PANIC: r"thread '.*' (?:\(\d+\) )?panicked at \S+:$",
    Trace.CRASH: r"panic: |fatal error: |Exception in thread |Unhandled [Ee]xception[.:]|thread '.*' panicked at ",
    Trace.RUBY_RAISED: r"\S+:\d+:in [`'][^']*': ",
    Trace.NODE_PLACE: r"(?:(?:/|file://|[A-Z]:\\)\S+\.[cm]?[jt]s|node:[a-z_/]+):\d+$",
    Trace.EXCEPTION: r"(?:Uncaught )?[0-9A-Za-z_.$:\\]*(?:Error|Exception|Throwable|Interrupt|Exit)"
    r"(?: \[\w+\]| \((?:0x\w+|\d+)\))?(?::|$)|(?:[a-z_]\w*\.)+[A-Z][0-9A-Za-z_$]*(?:: |$)|[A-Z][0-9A-Za-z:]+ \(.*\):$",
    Trace.GO_CALL: r"[0-9A-Za-z_./-]+(?:\.\S+)?\(.*\)$|created by \S+",
    Trace.OSLO_START: rf"{OSLO_PREFIX} Traceback \(most recent call last\):",
    Trace.OSLO_LINE: rf"{OSLO_PREFIX}(?: [^\[]| ?$| \[[^-rN])",
    Trace.CARET: r"\s*~*\^[~^]*$",
    Trace.BLOCK_END: r'"?\}\s*$',
    Trace.GAP: r"\s*$",
}
TRACE_LINE = "|".join(f"(?:{pattern})" for pattern in _TRACE_LINES.values())


def trace_kinds(body: pl.Expr) -> pl.Expr:
    """Two regexes serve all the kinds, since polars keeps only 32 compiled. Few lines need the slow one."""
    each_kind = "|".join(f"(?P<{trace.name}>{pattern})" for trace, pattern in _TRACE_LINES.items())
    likely = pl.when(body.str.contains(ascii_only(f"^(?:{TRACE_LINE})"))).then(body)
    groups = likely.str.extract_groups(ascii_only(f"^(?:{each_kind})"))
    kinds = (pl.when(pl.field(trace.name).is_not_null()).then(trace.value) for trace in _TRACE_LINES)
    return groups.struct.with_fields(kind=pl.coalesce(*kinds, Trace.NONE.value)).struct.field("kind").fill_null(0)
