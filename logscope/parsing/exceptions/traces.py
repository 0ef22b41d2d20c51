"""Reads the stack trace of any of the runtimes from a text."""

import re

from logscope.lazy_regex import lazy_regex
from logscope.parsing.exceptions import at_frames, panics, php, python, ruby
from logscope.parsing.exceptions.chain import Chain
from logscope.parsing.formats.trace_lines import OSLO_PREFIX

_READERS = (python.read, panics.read_rust, panics.read_go, panics.read_v8, php.read, ruby.read, at_frames.read)
_LONGEST_LINE = 2000  # characters; this bounds the time that a regex can spend on one line
_LONG_LINE = lazy_regex(rf"^(.{{{_LONGEST_LINE}}}).+", re.M)
_REPEATED_HEADER = lazy_regex(
    rf"\n(?:\d{{4}}-\d\d-\d\d[T ][\d:.,]+(?:Z|[+-][\d:]+)?(?: {OSLO_PREFIX})?"
    r"|[A-Z][a-z]{2} [ \d]\d [\d:]{8} \S+ [^\s:]+:)(?: |$)",
    re.M,
)


def bare_lines(text: str) -> str:
    """Without the stamp or header that some loggers repeat on each line below the first."""
    return _REPEATED_HEADER.sub("\n", _LONG_LINE.sub(r"\1", text)).replace("\r", "")


def read_trace(text: str) -> Chain | None:
    """For a text that `bare_lines` gave."""
    return next(filter(None, (read(text) for read in _READERS)), None)
