"""What a record says went wrong: an exception in its text or in a field, an error field, or the line under a banner."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from logscope.lazy_regex import lazy_regex
from logscope.parsing.base.distinct_matches import distinct_texts
from logscope.parsing.base.frames import only
from logscope.parsing.exceptions import objects
from logscope.parsing.exceptions.chain import Chain, Thrown, chain_of
from logscope.parsing.exceptions.traces import bare_lines, read_trace
from logscope.parsing.formats.error_fields import ERROR_FIELDS, HAS_ERROR_FIELD, SAYS_NOTHING
from logscope.parsing.formats.splitter import Splitter
from logscope.parsing.formats.trace_lines import ERROR_NOTE
from logscope.parsing.lines.lines import first_lines
from logscope.parsing.shapes.cache import Shapes

EXCEPTION_FIELDS = ("exception.type", "exception.message", "exception.frame", "exception.chain")
_NAMES = sorted({name for names in ERROR_FIELDS.values() for name in names})
_NAME_PARTS = sorted({part for name in _NAMES for part in name.split(".")})
_NO_ERROR = lazy_regex(
    r"(?i:null|none|<?nil>?|undefined|true|false|ok|success|n/a|nonetype: none)|[\W\d_]*|[\[{].*[\]}]"
)
_NAMED_ERROR = lazy_regex(r"((?:[\w.$\\]|::)*(?:Exception|Error)): (.+)")
_FLATTENED_BREAK = lazy_regex(r" (?=   at [\w.<]+.*?\(|   --- End of | ---> )")  # .NET's JSON console
_MAY_BE_TRACE = r'\n|\\n|\[object\] |^\[ *"|    at '
_WORD = lazy_regex(r"[^\W\d_]{2,}")
_SAYS_NOTHING = lazy_regex(SAYS_NOTHING)
_ERROR_NOTE = lazy_regex(rf"^{ERROR_NOTE}(.*)", re.M)
_PLACE_OR_QUOTE = lazy_regex(r"^>|\bline \d+$")
_SENTENCE_WORDS = 3
_BANNER_LINES = 30


@dataclass(frozen=True)
class Failure:
    chain: Chain | None = None
    cause: str = ""
    """One line to show beside the record's message. Empty if there is none, or if the first line says it all."""


_NONE = Failure()


def read_failures(heads: pl.Series, below: Sequence[str], messages: pl.Series, splitter: Splitter) -> list[Failure]:
    """For records' first lines, the text below each, and their messages. Equal input is read once."""
    in_fields = _in_fields(heads, splitter)
    known: dict[tuple[str, str], Failure] = {}
    failures = []
    for head, rest, message, failure in zip(heads, below, messages.fill_null(""), in_fields, strict=True):
        if rest:
            if (in_text := known.get((message, rest))) is None:
                in_text = known[message, rest] = _in_text(head, rest, message)
            failure = failure if in_text is _NONE else in_text
        elif not failure.chain and "PHP Fatal error: " in message:  # a web server puts it all on one line
            failure = Failure(read_trace(bare_lines(in_lines(message))))
        elif failure.cause and failure.cause in message:
            failure = Failure(failure.chain)
        failures.append(failure)
    return failures


def failure_columns(heads: pl.Series, below: pl.Series, shapes: Shapes) -> pl.DataFrame:
    """`EXCEPTION_FIELDS` and `cause`, with null for what a record lacks."""
    failures = read_failures(heads, below.to_list(), shapes.messages(heads), shapes.splitter)
    distinct = {id(failure): failure for failure in failures}
    rows = {key: (*_exception_values(each.chain), each.cause or None) for key, each in distinct.items()}
    schema = dict.fromkeys((*EXCEPTION_FIELDS, "cause"), pl.String)
    return pl.DataFrame([rows[id(failure)] for failure in failures], schema=schema, orient="row")


def noted_error(text: str) -> str:
    """The first error that is listed below an access line, or nothing."""
    found = _ERROR_NOTE.search(text)
    return found[1] if found else ""


def _exception_values(chain: Chain | None) -> tuple[str | None, ...]:
    if not chain:
        return (None,) * len(EXCEPTION_FIELDS)
    frame = str(chain.frame) if chain.frame else None
    return chain.root.type, chain.root.message, frame, " > ".join(link.type for link in chain.links)


def _in_text(head: str, below: str, message: str) -> Failure:
    # A level such as `panic:` or `Error:` is taken out of the message, and is part of the exception.
    start = re.search(r"(?:\b(?:panic|fatal error|Error): )?$", head[: max(head.rfind(message), 0)][-20:])
    text = bare_lines(f"{start[0] if start else ''}{message}\n{below}")
    if chain := read_trace(text):
        return Failure(chain, str(chain.root) if chain.root.offset > text.index("\n") else "")
    if note := noted_error(text):
        return Failure(cause=note)
    return Failure(cause=_telling_line(text)) if _SAYS_NOTHING.search(message) else _NONE


def _telling_line(text: str) -> str:
    """The first sentence under a banner that neither names a place nor quotes it. Failing that, a heading."""
    lines = [line.strip(" \t*#=|") for line in text.split("\n", _BANNER_LINES)[1:_BANNER_LINES] if _WORD.search(line)]
    wordy = (line for line in lines if len(_WORD.findall(line)) >= _SENTENCE_WORDS and not line.isupper())
    sentences = (line for line in wordy if line[-1] != ":" and not _PLACE_OR_QUOTE.search(line))
    return next(sentences, lines[0] if lines else "")


def _in_fields(heads: pl.Series, splitter: Splitter) -> Iterator[Failure]:
    has_field = heads.str.contains(HAS_ERROR_FIELD).fill_null(False)
    if not has_field.any():
        return iter([_NONE] * len(heads))
    lines = heads.filter(has_field)
    spelled = set(lines.str.extract_many(_NAME_PARTS, overlapping=True).explode().unique())
    values = splitter.fields(lines, [name for name in _NAMES if set(name.split(".")) <= spelled])

    def first(role: str) -> pl.Series:
        columns = [values[name] for name in ERROR_FIELDS[role] if name in values.columns]
        if role == "trace":
            columns = [only(column, column.str.contains(_MAY_BE_TRACE)) for column in columns]
        return pl.select(pl.coalesce(*columns, pl.repeat("", len(lines)))).to_series()

    trace = first("trace")
    in_parts = only(lines, (trace == "") & lines.str.contains(objects.HAS_PARTS)).fill_null("")
    distinct, places = distinct_texts(
        trace + "\0" + first("type") + "\0" + first_lines(first("error")) + "\0" + in_parts
    )
    failures = [_from_fields(*text.rsplit("\0", 3)) for text in distinct]
    found = (failures[place] for place in places.tolist())
    return (next(found) if wanted else _NONE for wanted in has_field)


def in_lines(trace: str) -> str:
    """A field's trace with its line breaks, where those were escaped or made spaces, or its lines were listed."""
    if trace.startswith("["):
        with suppress(ValueError, TypeError, RecursionError):
            return "\n".join(json.loads(trace))
    return trace if "\n" in trace else _FLATTENED_BREAK.sub("\n", trace.replace("\\n", "\n").replace("\\t", "\t"))


def _from_fields(trace: str, type_name: str, error: str, line_with_object: str) -> Failure:
    error = "" if _NO_ERROR.fullmatch(error := bare_lines(error).strip()) else error
    chain = objects.read(line_with_object) if line_with_object else None
    if trace:
        chain = read_trace(trace := bare_lines(in_lines(trace)))
        if not chain and (type_name or error):  # only frames, with the exception in other fields
            chain = read_trace(f"{type_name or 'Error'}: {error}\n{trace}")
    if not chain and type_name:
        chain = chain_of([Thrown(type_name, error)], ())
    if not chain and (named := _NAMED_ERROR.match(error)):
        chain = chain_of([Thrown(named[1], named[2])], ())
    return Failure(chain, str(chain.root) if chain else error)
