"""The names that structured logs give to an error, and the messages that leave the news to the lines below."""

import re

from logscope.parsing.formats.trace_lines import FATAL_BANNER

ERROR_OBJECTS = (
    *("err", "error", "exception", "Exception", "thrown", "throwable"),
    *("context.exception", "attributes.error", "attributes.exception"),
)
TYPE_KEYS = ("type", "class", "name", "kind", "className", "exceptionType", "exc_type", "Type")
MESSAGE_KEYS = ("message", "exc_value", "Message")
_STACK_KEYS = ("stack", "stack_trace", "stacktrace", "extendedStackTrace")
_TEXTS = ("error", "err", "Error", "exception", "Exception", "@x", "exc_info", "context.exception", "throwable")
_MONGODB = ("attr.error.errmsg", "attr.error")


def _within_objects(keys: tuple[str, ...]) -> list[str]:
    return [f"{outer}.{key}" for outer in ERROR_OBJECTS for key in keys]


ERROR_FIELDS = {
    "trace": (
        *("stack_trace", "stacktrace", "stackTrace", "StackTrace", "stack", "traceback", "backtrace", "errorVerbose"),
        *_within_objects(_STACK_KEYS),
        *_TEXTS,
        *("full_message", "message", "msg"),
    ),
    "type": (*_within_objects(TYPE_KEYS), "errorType"),
    "error": (*_within_objects(MESSAGE_KEYS), *_TEXTS, "error_message", "errorMessage", *_MONGODB),
}
"""For each role, the likeliest name first."""

_KEYS = {
    re.sub(r"^(?:context|attributes|attr)\.", "", name).partition(".")[0]
    for names in ERROR_FIELDS.values()
    for name in names
}
_KEY = "|".join(map(re.escape, sorted(_KEYS - {"message", "msg", "full_message"})))
HAS_ERROR_FIELD = (
    rf'"(?:{_KEY})(?:\.[a-z_]+)?" ?: ?(?:"[^"]|\{{|\[ *[{{"])| (?:{_KEY})=(?:"[^"]|[A-Za-z])'
    r'|\\n(?:\\t| +)(?:at |File \\"|from )|\\ngoroutine [0-9]|\\nStack trace:|panicked at '
)
"""A regex for a line with one of the fields, or with a trace inside a quoted value."""
MAY_HOLD_ERROR = rf"{HAS_ERROR_FIELD}|PHP Fatal error: |\\\"(?:{_KEY})[.a-z_]*\\+\""
"""The same for a line whose envelope may have escaped it."""

SAYS_NOTHING = r"^(?:[ \t*=#~_+|:-]*|[*=#~-]{3,}[ A-Z_-]*[*=#~-]{3,})$|[ \t]:$|^" + FATAL_BANNER
"""A regex for a message that is empty, a rule, a banner, or only the rest of a header up to its ` :`."""
