"""JSON and logfmt, whether they fill the line or follow a header."""

import re
from collections.abc import Collection
from contextlib import suppress

import polars as pl

from logscope.parsing.base.frames import column_name, frame_of, only
from logscope.parsing.base.levels import from_zero_to_four
from logscope.parsing.base.regex import ascii_only
from logscope.parsing.formats.exported_tables import WINDOWS_COLUMNS, windows_level
from logscope.parsing.formats.field_names import ROLES, by_role, names_for, roles_needed
from logscope.parsing.lines.buffers import joined_bytes

MAX_JSON_DEPTH = 64
MAX_FIELDS = 2_000  # as many columns as SQLite allows; a log with more has ids for keys
_ANY_TIMESTAMP = r'[Tt]imestamp": ?"?([0-9][^",}]*)'
_NEXTCLOUD = r'^\{ *"reqId": ?"[^"]*", *"level": ?[0-9],'
_CONTROLS = {chr(code): f"\\u{code:04x}" for code in range(32)}
_NESTED_WITH_CONTROL = r'^(?:\{"|\[[{"])[^\n]*[\x00-\x09\x0b-\x1f][^\n]*$'
_NESTING = (
    *("log", "t", "logevent", "fields", "instant", "res", "response", "record"),
    *("jsonpayload", "protopayload", "httprequest", "timestamp", "time", "ts", "detail", "labels"),
)


def too_deep(lines: pl.Series) -> pl.Series:
    """Nesting deep enough to overflow the parser's stack."""
    deep = lines.str.len_bytes() > 2 * MAX_JSON_DEPTH
    deep &= lines.str.count_matches("{", literal=True) + lines.str.count_matches("[", literal=True) > MAX_JSON_DEPTH
    if deep.any():
        brackets = (
            lines.filter(deep).str.replace_all(r'"(?:[^"\\]|\\.)*"|[^\[\]{}"]+', "").str.replace_all(r"[\[{]", "(")
        )
        for _ in range(MAX_JSON_DEPTH):
            brackets = brackets.str.replace_all(r"\([\]}]", "")
        deep = deep.scatter(deep.arg_true(), brackets.str.contains("(", literal=True))
    return deep


def _mended(objects: pl.Series) -> pl.Series:
    """Without a last comma, and with null for the NaN and Infinity that Python writes."""
    if objects.str.contains("NaN|Infinity").any():  # strings are matched so as to step over them
        objects = objects.str.replace_all(r'("(?:[^"\\]|\\.)*")|(NaN|-?Infinity)', "${1}\0${2}\0")
        objects = objects.str.replace_all(r"\x00[A-Za-z-]+\x00", "null").str.replace_all("\0", "", literal=True)
    return objects.str.replace(r", *\}$", "}")


def _with_controls_escaped(values: pl.Series) -> pl.Series:
    """polars writes a nested value out again with its tabs and escape characters bare, which is no longer JSON."""
    if len(rows := (values.str.ends_with("}") | values.str.ends_with("]")).arg_true()):
        rows = rows.filter(values.gather(rows).str.contains(_NESTED_WITH_CONTROL))
    return values.scatter(rows, values.gather(rows).str.replace_many(_CONTROLS)) if len(rows) else values


def json_values(lines: pl.Series, keys: Collection[str]) -> pl.DataFrame:
    """The text of some top-level keys, a row a line. A line that is not a JSON object gives nulls."""
    schema = dict.fromkeys(keys, pl.String)
    if not schema or lines.is_empty():
        return pl.DataFrame(schema=schema) if schema else pl.DataFrame(height=len(lines))
    written = {key.removeprefix("\\"): pl.String for key in keys}

    def read(objects: pl.Series) -> pl.DataFrame | None:
        with suppress(pl.exceptions.PolarsError):
            if len(values := pl.read_ndjson(joined_bytes(objects.fill_null("{}")), schema=written)) == len(objects):
                values.columns = list(schema)
                return pl.DataFrame([_with_controls_escaped(column) for column in values])
        return None

    def read_around_faults(objects: pl.Series) -> pl.DataFrame:
        if (values := read(objects)) is not None:
            return values
        if len(objects) == 1:
            return pl.DataFrame(schema=schema).clear(1)
        return pl.concat(
            [read_around_faults(half) for half in (objects[: len(objects) // 2], objects[len(objects) // 2 :])]
        )

    objects = only(lines, lines.str.starts_with("{") & ~too_deep(lines))
    if (values := read(objects)) is not None:
        return values
    objects = _mended(objects)
    return read_around_faults(only(objects, objects.str.json_path_match("$").is_not_null()))


def _json_keys(lines: pl.Series) -> list[str]:
    keys = lines.str.extract_all(r'"[^"\\]{1,80}" ?:').explode().drop_nulls().unique(maintain_order=True)
    names = keys.str.strip_chars_end(" :").str.strip_chars('"').unique(maintain_order=True).head(MAX_FIELDS)
    return [column_name(name) for name in names]


def json_fields(lines: pl.Series, names: Collection[str] | None, depth: int = 4) -> pl.DataFrame:
    """Values by dotted name, whether the dots stand in the key or mean nesting. A listing of all fields goes only
    `depth` objects further down."""
    if names is None:
        keys = _json_keys(lines)
    else:
        keys = list(dict.fromkeys(n[: cut.start()] for n in names for cut in re.finditer(r"\.|$", n)))
    columns: dict[str, pl.Series] = {}
    for column in json_values(lines, keys):
        nested = column.str.starts_with('{"') & column.str.ends_with("}")
        found = [column]
        prefix = f"{column.name}."
        inner = None if names is None else [name.removeprefix(prefix) for name in names if name.startswith(prefix)]
        if (depth if inner is None else inner) and nested.any():
            found = [child.alias(prefix + child.name) for child in json_fields(column, inner, depth - 1)]
            found.append(column.set(nested.fill_null(False), None))
        for values in found:
            if values.is_not_null().any():
                columns[values.name] = values.fill_null(columns.get(values.name, values))
    return frame_of(columns.values(), len(lines))


class Json:
    name, marker = "json", "{"

    def recognises(self, lines: pl.Series) -> pl.Series:
        return lines.str.contains(r'^\{\s*"') & lines.str.strip_chars_end().str.ends_with("}")

    def parse(self, lines: pl.Series, names: Collection[str] | None = None) -> pl.DataFrame:
        if names is None:
            return json_fields(lines, None)
        wanted = [name for role in roles_needed(names) for name in ROLES[role].split()]
        quoted = {f'"{part}"' for name in wanted for part in (name, *name.split("."))}
        quoted |= {f'"{name}"' for name in WINDOWS_COLUMNS if "level" in names and name.lower() not in wanted}
        spelled = lines.str.extract_many(list(quoted), ascii_case_insensitive=True).explode().drop_nulls().unique()
        keys = sorted(spelled.str.strip_chars('"'))
        dotted = [f"{outer}.{key}" for outer in keys if outer.lower() in _NESTING for key in keys]
        spelling = {key.lower(): key for key in keys}
        paths = (name.split(".") for name in wanted if name.count(".") > 1)
        dotted += [".".join(spelling[part] for part in path) for path in paths if set(path) <= spelling.keys()]
        present = [name for role in roles_needed(names) for name in names_for(role, keys + dotted)]
        values = json_fields(lines, present)
        objects = (column for column in values if column.name.lower() in _NESTING)
        values = values.with_columns(each.set(each.str.starts_with("{").fill_null(False), None) for each in objects)
        parts = by_role(values, names)
        if "time" in names and parts["time"].has_nulls():
            parts = parts.with_columns(pl.col("time").fill_null(lines.str.extract(_ANY_TIMESTAMP)))
        if "level" in names and "@t" in values.columns:  # Serilog leaves out Information
            parts = parts.with_columns(
                pl.col("level").fill_null(pl.when(values["@t"].is_not_null()).then(pl.lit("info")))
            )
        if "level" in names and (nextcloud := lines.str.contains(_NEXTCLOUD)).any():
            level = pl.col("level")
            parts = parts.with_columns(level=pl.when(nextcloud).then(from_zero_to_four(level)).otherwise(level))
        if "level" in names and (marks := WINDOWS_COLUMNS & {*keys}):
            is_event = lines.str.contains_any([f'"{mark}"' for mark in marks])
            of_windows = values.with_columns(level=windows_level(values.columns))["level"]
            parts = parts.with_columns(of_windows.zip_with(is_event & of_windows.is_not_null(), parts["level"]))
        return parts


_KEY = r"[A-Za-z_@][0-9A-Za-z_.@-]*"
_VALUE = r""""(?:[^"\\]|\\.)*"|'[^']*'|[^ \t,;)\]}&]*"""
_WHOLE_VALUE = r""""(?:[^"\\]|\\.)*"|'[^']*'|[^ \t]*"""
_BEFORE_KEY = r"(?:^|[ \t,;(\[{])"
_PAIR = rf"{_KEY}=(?:{_WHOLE_VALUE})"
_ONLY_PAIRS = rf"(?:^|[0-9Z:\]] ){_PAIR}(?: +{_PAIR})+ *$"  # perhaps behind a header
_NEXT_PAIR = rf"^([^?]*?)&{_KEY}=.*|[,;]{_KEY}=.*"
_BALANCED = r"^(?:[^()\[\]{}]|\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|[(\[{])*"


def _without_surroundings(values: pl.Series, lines: pl.Series) -> pl.Series:
    """In logfmt a value runs to the next space. In prose, as in `(a=1, b=2)`, it leaves out what closes it."""
    rows = values.str.contains(r"""^[^"'].*[,;&)\]}]|^[,;)\]}]""").arg_true()
    if len(rows):
        some = lines.gather(rows)
        is_list = some.str.contains(rf"[,;] +{_KEY}=") & ~some.str.contains(rf"^{_KEY}=[^ ]*[^ ,;] +{_KEY}=")
        rows = rows.filter(~some.str.contains(_ONLY_PAIRS) | is_list)
    if not len(rows):
        return values
    own = values.gather(rows).str.replace(_NEXT_PAIR, "${1}").str.extract(_BALANCED, 0).str.strip_chars_end(",;")
    return values.clone().scatter(rows, own)


def pair_fields(lines: pl.Series, names: Collection[str] | None) -> pl.DataFrame:
    """The values of `key=value` pairs anywhere in each line."""
    lines = only(lines, lines.str.contains("=", literal=True))
    if lines.is_null().all():
        return pl.DataFrame(height=len(lines))
    if names is None:
        pairs = lines.str.extract_all(f"{_BEFORE_KEY}{_KEY}=(?:{_VALUE})").explode().drop_nulls()
        names = pairs.str.extract(_KEY, 0).unique(maintain_order=True).head(MAX_FIELDS).to_list()
    line = pl.col("line")

    def value(name: str) -> pl.Expr:
        # Quoted values are stepped over, so that `msg="level=x"` holds no level.
        pair = line.str.extract(f"{_BEFORE_KEY}{pl.escape_regex(name)}=(?:{_WHOLE_VALUE})", 0)
        quoted = rf'^(?:[^"]|"(?:[^"\\]|\\.)*")*?({_BEFORE_KEY}{pl.escape_regex(name)}=(?:{_WHOLE_VALUE}))'
        suspect = line.str.contains(rf'="[^"]*[ \t,;(\[{{]{pl.escape_regex(name)}=')
        text = pl.when(suspect).then(pl.when(suspect).then(line).str.extract(quoted)).otherwise(pair)
        return text.str.splitn("=", 2).struct.field("field_1").alias(name)

    present = [name for name in names if lines.str.contains(f"{name}=", literal=True).any()]
    if not present:
        return pl.DataFrame(height=len(lines))
    written = lines.to_frame("line").lazy().select(map(value, present)).collect(engine="in-memory")
    text = pl.all()
    unquoted = text.str.slice(1).str.head(-1).str.replace_many(['\\"', "\\\\"], ['"', "\\"])
    return pl.DataFrame([_without_surroundings(values, lines) for values in written]).select(
        pl.when(text.str.contains("""^["'].*["']$""")).then(unquoted).otherwise(text).name.keep()
    )


class Logfmt:
    name, marker = "logfmt", "="
    _TELLING = "time|ts|t|timestamp|level|lvl|severity|msg|message|at"
    _SPENT = ascii_only(r'(?:^| )(?:time|ts|t|timestamp|level|lvl|severity)=(?:"[^"]*"|\S*)')

    def recognises(self, lines: pl.Series) -> pl.Series:
        return lines.str.contains(rf'^(?:{_KEY}=(?:"(?:[^"\\]|\\.)*"|[^ ]*) +)*(?i:{self._TELLING})=[^ ]+ ') | (
            lines.str.contains(rf"^(?:{_KEY}=[^ ]* +)*(?:msg|message|level)=")
        )

    def parse(self, lines: pl.Series, names: Collection[str] | None = None) -> pl.DataFrame:
        if names is None:
            return pair_fields(lines, None)
        wanted = [f"{name}=" for role in names if role in ROLES for name in ROLES[role].split()] + ["at="]
        spelled = lines.str.extract_many(wanted, ascii_case_insensitive=True, overlapping=True).explode().drop_nulls()
        values = pair_fields(lines, sorted(spelled.unique().str.strip_chars_end("=")))
        parts = by_role(values.drop("s", "l", "m", "priority", strict=False), names)
        if "level" in names and "at" in values.columns:  # Heroku's spelling
            parts = parts.with_columns(pl.col("level").fill_null(values["at"]))
        if "message" in names:
            unspent = lines.str.replace_all(self._SPENT, "").str.strip_chars()
            parts = parts.with_columns(pl.col("message").fill_null(unspent))
        return parts
