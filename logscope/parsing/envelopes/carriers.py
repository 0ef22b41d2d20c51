"""Envelopes that hold the line in a field: JSON objects, and the rows of a table."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.frames import frame_of, only
from logscope.parsing.base.regex import ascii_only
from logscope.parsing.envelopes import line_starts as starts
from logscope.parsing.envelopes.envelope import Contents, Evidence, no_places
from logscope.parsing.formats.error_fields import MAY_HOLD_ERROR
from logscope.parsing.formats.json_logfmt import Json, json_fields, json_values
from logscope.parsing.formats.multiline import LINE_BREAK
from logscope.parsing.formats.tables import Table
from logscope.parsing.formats.trace_lines import TRACE_LINE
from logscope.parsing.lines.lines import Lines

_WITH_HEADER = ascii_only(f"^(?:{starts.STAMPED}|{starts.OBJECT_WITH_MESSAGE}|{starts.LOGFMT})")
_LEVELLED_OR_TRACE = ascii_only(
    rf"^(?:{starts.LEVELLED}|(?m:{starts.LOGGER})|{starts.FRAME}|{starts.EXCEPTION}|\s)|\n(?:{starts.FRAME})"
)
_MAY_CONTINUE = ascii_only(rf"^(?:\s|(?m:{TRACE_LINE}))")
_FRAME = ascii_only(f"^(?:{starts.FRAME})")
_MESSAGE_KEY = "@?(?i:message|msg|log|body|content|text|line|event)"
_HAS_MESSAGE = ascii_only(rf'^\{{.*"{_MESSAGE_KEY}" ?: ?"')
# Loki's `detected_level` and Datadog's `status` are guessed for each line, even of a trace, so they do not count.
_HAS_OWN_OUTCOME = ascii_only(
    r'[".](?i:(?:log_?)?level|severity|lvl|priority|@[lt]")|(?i:status|code)\w*" ?: ?"?\d|' + MAY_HOLD_ERROR
)
# The keys and columns by which collectors tell one process from another, perhaps after a prefix such as `k8s.`
_WRITERS = "pod|container|host|service|app|job|instance|name|source|path|dataset"
_WRITER_NAME = rf"(?i:(?:[a-z0-9_.]*[._])?(?:{_WRITERS})(?:_?name|[._]id)?)"


def _in_json_string(pattern: str) -> str:
    """The pattern with a closing quote for each end of line."""
    return re.sub(r"\$(?=[|)]|$)", '"', pattern.replace('"?', r'(?:\\")?'))


class _Carrier:
    yields_to_formats = spills = False

    def places(self, lines: pl.Series) -> NDArray[np.int32]:
        return no_places(len(lines))


def _evidence(holds_a_line: pl.Series) -> NDArray[np.int8]:
    return np.where(holds_a_line.fill_null(False).to_numpy(), Evidence.CERTAIN, Evidence.NONE).astype(np.int8)


def _first(values: pl.DataFrame, keys: Collection[str]) -> pl.Series | None:
    present = [values[key] for key in keys if key in values.columns]
    return pl.select(pl.coalesce(present)).to_series() if present else None


def _together(values: pl.DataFrame, keys: Collection[str]) -> pl.Series | None:
    present = [values[key] for key in keys if key in values.columns]
    return pl.select(pl.concat_str(present, separator="/", ignore_nulls=True)).to_series() if present else None


def _from_listed_bytes(text: pl.Series, lines: pl.Series, key: str) -> pl.Series:
    """journalctl gives a message that holds a control character, as a coloured one does, as a list of its bytes."""
    listed = lines.str.extract(rf'"{key}" ?: ?(\[[ \t]*[0-9]{{1,3}}(?:,[ \t]*[0-9]{{1,3}})*[ \t]*\])')
    if not len(rows := listed.is_not_null().arg_true()):
        return text
    numbers = (re.findall("[0-9]+", each) for each in listed.gather(rows))
    return text.scatter(rows, [bytes(int(n) % 256 for n in each).decode(errors="replace") for each in numbers])


@dataclass(frozen=True)
class JsonCarrier(_Carrier):
    """The objects that a tool writes around each line. Where keys are listed, the first with a value counts."""

    pattern: str
    text: tuple[str, ...]
    time: tuple[str, ...]
    level: tuple[str, ...] = ()
    origin: tuple[str, ...] = ()
    writer: tuple[str, ...] = ()
    """Of `origin` and `writer`, all the keys count."""
    stream: str = ""
    stated_if: str = ""
    """A regex for the lines whose level the program chose."""
    unless: str = ""
    """A regex for the lines that are better read whole."""
    ends_lines: bool = False
    """Whether a text without a line end is partial."""
    partial_key: str = ""
    lists_bytes: bool = False
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict, compare=False)
    """The names that other envelopes give to some of its keys."""
    hidden: tuple[str, ...] = ()
    """Keys that are not listed as fields."""

    def examine(self, lines: pl.Series) -> tuple[NDArray[np.int8], pl.Series]:
        inside = self._contents(lines).text
        has_text = inside.is_not_null()
        return _evidence(has_text & ~lines.str.contains(self.unless) if self.unless else has_text), inside

    def open(self, lines: Lines, rows: NDArray[np.int64], places: NDArray[np.int32]) -> Contents:
        return self._contents(lines.take(rows))

    def _contents(self, lines: pl.Series) -> Contents:
        keys = {*self.text, *self.time, *self.level, *self.origin, *self.writer, self.stream, self.partial_key} - {""}
        values = json_fields(lines, dotted) if (dotted := sorted(key for key in keys if "." in key)) else pl.DataFrame()
        values = pl.DataFrame([*json_values(lines, sorted(keys - set(dotted))), *values])
        text = pl.select(pl.coalesce(values[key] for key in self.text)).to_series()
        if self.lists_bytes:
            text = _from_listed_bytes(text, lines, self.text[0])
        partial = None
        if self.ends_lines:
            partial = ~text.str.ends_with("\n").fill_null(True).to_numpy()
        elif self.partial_key:
            partial = values[self.partial_key].eq_missing("true").to_numpy()
        origin = _together(values, self.origin)
        return Contents(
            text.str.strip_suffix("\n"),
            time=_first(values, self.time),
            level=_first(values, self.level),
            level_is_stated=bool(self.stated_if) and lines.str.contains(self.stated_if).to_numpy(),
            origin=None if origin is None else only(origin, origin != ""),
            writer=_together(values, (*self.origin, *self.writer)),
            stream=_first(values, [self.stream]),
            partial=partial,
            escaped=True,
        )

    def fields(self, lines: pl.Series, names: Collection[str] | None) -> pl.DataFrame:
        aliases = {name: keys for name, keys in self.aliases.items() if names is None or name in names}
        keys = None if names is None else [*names, *(key for keys in aliases.values() for key in keys)]
        values = json_fields(lines, keys).drop(self.hidden if names is None else (), strict=False)
        found = {name: _first(values, [name, *keys]) for name, keys in aliases.items()}
        return values.with_columns(**{name: column for name, column in found.items() if column is not None})


class MessageField(_Carrier):
    """Any other JSON object, if its message is itself a log line. Most messages are not, and stay as they are.

    Once an entry has held a line, later messages are lines too if they could be part of a trace, or are all that
    their entries say.
    """

    _START = rf'\{{|\\t| |[^"]{{0,60}}[0-9]:[0-9][0-9]|[a-z]+=|\[?[A-Z]{{3}}|{starts.EXCEPTION}'
    _START += "|" + _in_json_string(f"{starts.LOGGER}|{TRACE_LINE}")
    pattern = ascii_only(
        rf'^\{{.*"{_MESSAGE_KEY}" ?: ?"(?:{_START}|{starts.FRAME}|(?:[^"\\]|\\.)*\\n)'
        r'|^\{.*"(?:message|body|event)" ?: ?\{'
    )

    def examine(self, lines: pl.Series) -> tuple[NDArray[np.int8], pl.Series]:
        contents = self._contents(lines)
        lacks_level = True if contents.level is None else contents.level.is_null()
        inside = contents.text.str.strip_chars_end()
        holds_a_line = inside.str.contains(_WITH_HEADER) | (inside.str.contains(_LEVELLED_OR_TRACE) & lacks_level)
        holds_a_line |= inside.str.contains(_FRAME) & ~inside.str.contains("\n", literal=True)
        may_continue = inside.str.contains(_MAY_CONTINUE)
        may_continue &= ((inside != "") & ~lines.str.contains(MAY_HOLD_ERROR)) | lacks_level
        possible = may_continue.fill_null(False).to_numpy() * np.int8(Evidence.POSSIBLE)
        return np.maximum(_evidence(holds_a_line & (inside != "")), possible), inside

    def has_only_a_message(self, lines: pl.Series) -> NDArray[np.bool_]:
        """Which lines are entries with no level, status or error of their own. These need not match `pattern`."""
        if (plain := lines.str.contains(_HAS_MESSAGE)).any():
            plain &= ~lines.str.contains(_HAS_OWN_OUTCOME)
        return plain.to_numpy()

    def open(self, lines: Lines, rows: NDArray[np.int64], places: NDArray[np.int32]) -> Contents:
        texts = lines.take(rows)
        writer = texts.str.extract_all(f'"{_WRITER_NAME}" ?: ?"[^"]*"').list.join("")
        return replace(self._contents(texts), writer=writer)

    def _contents(self, lines: pl.Series) -> Contents:
        parts = Json().parse(lines, ["time", "level", "message"])
        return Contents(parts["message"], parts["time"], parts["level"], level_is_stated=True, escaped=True)

    def fields(self, lines: pl.Series, names: Collection[str] | None) -> pl.DataFrame:
        return json_fields(lines, names)


@dataclass(frozen=True)
class MessageColumn(_Carrier):
    """A table's rows, from the first whose message is itself a log line."""

    table: Table
    pattern = ""

    def examine(self, lines: pl.Series) -> tuple[NDArray[np.int8], pl.Series]:
        inside = self.table.indented_messages(lines).str.replace_all(LINE_BREAK, "\n", literal=True).str.strip_chars()
        likely = inside.str.contains(_WITH_HEADER) | inside.str.contains(_LEVELLED_OR_TRACE)
        grades = np.where(likely.fill_null(False).to_numpy(), Evidence.LIKELY, Evidence.POSSIBLE)
        return (grades * self.table.recognises(lines).to_numpy()).astype(np.int8), inside

    def open(self, lines: Lines, rows: NDArray[np.int64], places: NDArray[np.int32]) -> Contents:
        texts, names = lines.take(rows), [name for name in self.table.columns if re.fullmatch(_WRITER_NAME, name)]
        return replace(self._contents(texts), writer=_together(self.table.cells(texts, names), names))

    def _contents(self, lines: pl.Series) -> Contents:
        parts = self.table.parse(lines, ["time", "level"])
        parts = parts if parts.height == len(lines) else parts.clear(len(lines))
        text = self.table.indented_messages(lines).str.replace_all(LINE_BREAK, "\n", literal=True)
        text = text.fill_null("").zip_with(parts["time"].is_not_null() & parts["level"].is_null(), text)  # a blank line
        return Contents(text, parts["time"], parts["level"], level_is_stated=True, escaped=True)

    def fields(self, lines: pl.Series, names: Collection[str] | None) -> pl.DataFrame:
        cells = self.table.cells(lines, names)
        return frame_of([cell.str.replace_all(LINE_BREAK, "\n", literal=True) for cell in cells], len(lines))
