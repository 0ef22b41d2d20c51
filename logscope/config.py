"""Settings: flags win over LOGSCOPE_* variables, which win over config.toml."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import click
import platformdirs

from logscope.errors import LogscopeError

CONFIG_VERSION = 1
COLOURS = ("purple", "green", "blue", "cyan", "yellow", "red")


@dataclass(frozen=True)
class Highlight:
    pattern: str
    colour: str


@dataclass(frozen=True)
class Settings:
    timezone: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    since: str | None = None
    until: str | None = None
    template_field: str | None = None
    miner: str | None = None
    spool_mb: int | None = None
    theme: str | None = None
    plugin: tuple[str, ...] = ()
    baseline: tuple[str, ...] = ()
    baseline_until: str | None = None
    model: tuple[str, ...] = ()
    session: str | None = None
    detector: tuple[str, ...] = ()
    no_detector: tuple[str, ...] = ()
    set: tuple[str, ...] = ()
    """`DETECTOR.OPTION=VALUE`, which wins over `detectors`."""
    filter: tuple[str, ...] = ()
    conclusions: bool = True
    """False leaves out what the user has concluded in the viewer."""
    first_column_labels: bool = False
    times: bool = True
    """False skips reading stamps, for a command that does not need them."""
    formats: Mapping[str, str] = field(default_factory=dict)
    """The user's layouts: a regex by name."""
    sources: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """`timezone` and `offset_seconds`, by a glob of the source's name."""
    detectors: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Options by detector name."""
    filters: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The user's filters by name. A record must pass all that share a name."""
    highlights: Mapping[str, Highlight] = field(default_factory=dict)


# The settings that the file and the environment may hold. The rest are given only as flags.
_STORED: dict[str, "click.ParamType[Any]"] = {
    "timezone": click.STRING,
    "date_order": click.Choice(["dmy", "mdy", "ymd"]),
    "encoding": click.STRING,
    "since": click.STRING,
    "until": click.STRING,
    "template_field": click.STRING,
    "miner": click.STRING,
    "spool_mb": click.IntRange(min=1),
    "theme": click.Choice(["dark", "light"]),
    "plugin": click.Path(),
    "baseline": click.Path(),
    "baseline_until": click.STRING,
    "model": click.Path(),
    "session": click.STRING,
    "detector": click.STRING,
    "no_detector": click.STRING,
}
_REPEATED = {item.name for item in fields(Settings) if item.default == ()}
_TABLES = ("formats", "sources", "detectors", "filters", "highlights")


def config_path() -> Path:
    return Path(os.environ.get("LOGSCOPE_CONFIG") or platformdirs.user_config_path("logscope") / "config.toml")


def load_settings(**flags: Any) -> Settings:
    """Merges flags, variables and the file. A flag of None or () was not given."""
    values = _from_file(config_path()) | _from_environment()
    for name, value in flags.items():
        if value is not None and value != ():
            values[name] = _as_tuple(value) if name in _REPEATED else value
    named = {f"@{name}": texts for name, texts in values.get("filters", {}).items()}
    values["filter"] = tuple(text for given in values.get("filter", ()) for text in named.get(given, [given]))
    return Settings(**values)


def keep_in_config(table: str, name: str, value: str | list[str] | dict[str, str]) -> None:
    """Adds one line to a table of config.toml, and leaves the rest of the file as the user wrote it."""
    from logscope.atomic_write import locked, write_atomically

    path = config_path().resolve()  # it may be a link into the user's dotfiles
    key = name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _as_toml(name)
    with locked(path.parent):
        text = _read(path)[0] if path.exists() else f"version = {CONFIG_VERSION}\n"
        before = tomllib.loads(text)
        entries, newline = before.get(table, {}), "\r\n" if "\r\n" in text else "\n"
        if not isinstance(entries, dict) or name in entries:
            raise LogscopeError(f"{path} already has {table}.{key}. Choose another name.")
        line = f"{key} = {_as_toml(value)}"
        if header := re.search(rf"(?m)^[ \t]*\[ *{table} *\][^\r\n]*", text):
            text = text[: header.end()] + newline + line + text[header.end() :]
        else:
            text = newline.join([text.rstrip(), "", f"[{table}]", line, ""])
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(text) == before | {table: entries | {name: value}}:
                return write_atomically(path, text.encode())
        raise LogscopeError(f"Cannot add to {path} as it is laid out. Add this to its {table} yourself: {line}")


def _as_toml(value: str | list[str] | dict[str, str]) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_toml, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_as_toml(each)}' for key, each in value.items())} }}"
    return f"'{value}'" if "'" not in value and value.isprintable() else json.dumps(value, ensure_ascii=False)


def _as_tuple(value: Any) -> tuple[str, ...]:
    return tuple(map(str, value if isinstance(value, list | tuple) else [value]))


def _converted(name: str, value: Any, where: str) -> Any:
    try:
        converted = [_STORED[name].convert(item, None, None) for item in _as_tuple(value)]
    except click.BadParameter as error:
        raise LogscopeError(f"{where}: {error.message}") from error
    if name in _REPEATED:
        return tuple(converted)
    if len(converted) != 1:
        raise LogscopeError(f"{where}: give one value, not a list.")
    return converted[0]


def _from_environment() -> dict[str, Any]:
    values = {}
    for name, kind in _STORED.items():
        variable = f"LOGSCOPE_{name.upper()}"
        if text := os.environ.get(variable):
            values[name] = _converted(name, kind.split_envvar_value(text) if name in _REPEATED else text, variable)
    return values


def _read(path: Path) -> tuple[str, dict[str, Any]]:
    try:
        text = path.read_bytes().decode("utf-8-sig")
        return text, tomllib.loads(text)
    except OSError as error:
        raise LogscopeError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise LogscopeError(f"Cannot read {path} as TOML in UTF-8: {error}.") from error


def _from_file(path: Path) -> dict[str, Any]:
    if not os.path.exists(path) and not os.environ.get("LOGSCOPE_CONFIG"):
        return {}
    table = _read(path)[1]
    if (version := table.pop("version", CONFIG_VERSION)) != CONFIG_VERSION:
        raise LogscopeError(f"{path} has version {version!r}, and this logscope reads version {CONFIG_VERSION}.")

    values: dict[str, Any] = {}
    for key, value in table.items():
        name, where = key.replace("-", "_"), f"{path}, {key}"
        if name in ("filters", "highlights"):
            values[name] = (_named_filters if name == "filters" else _highlights)(value, where)
        elif name in _TABLES:
            values[name] = _checked_table(name, value, where)
        elif name not in _STORED:
            raise unknown_name(f"{path} has no setting", key, [*_STORED, *_TABLES])
        elif isinstance(_STORED[name], click.Path):
            # Relative to the file: the working folder must never decide what code is loaded.
            values[name] = tuple(str(path.parent / Path(item).expanduser()) for item in _as_tuple(value))
        else:
            values[name] = _converted(name, value, where)
    return values


def _checked_table(name: str, table: Any, where: str) -> Any:
    entry_type, shape = (str, "NAME = 'regex'") if name == "formats" else (dict, f'a table such as [{name}."NAME"]')
    if not isinstance(table, dict) or not all(isinstance(entry, entry_type) for entry in table.values()):
        raise LogscopeError(f"{where}: write each entry as {shape}.")
    if name == "sources":
        for glob, clock in table.items():
            for key, value in clock.items():
                is_offset = key == "offset_seconds" and isinstance(value, int | float) and abs(value) < 1e10
                if not (is_offset or (key == "timezone" and isinstance(value, str))):
                    raise LogscopeError(
                        f"{where}.{glob}: cannot use {key} = {value!r}. "
                        "A source takes `timezone` (text) and `offset_seconds` (a number)."
                    )
    return table


def _named_filters(table: Any, where: str) -> dict[str, tuple[str, ...]]:
    if isinstance(table, dict):
        named = {name: tuple(entry) if isinstance(entry, list) else (entry,) for name, entry in table.items()}
        if all(texts and all(isinstance(text, str) and text.strip() for text in texts) for texts in named.values()):
            return named
    raise LogscopeError(f"{where}: write each entry as NAME = 'filter', or as a list of filters.")


def _highlights(table: Any, where: str) -> dict[str, Highlight]:
    shape = "write each entry as NAME = 'regex', or as NAME = { pattern = 'regex', colour = 'red' }."
    if not isinstance(table, dict):
        raise LogscopeError(f"{where}: {shape}")
    highlights = {}
    for place, (name, entry) in enumerate(table.items()):
        own = dict(entry) if isinstance(entry, dict) else {"pattern": entry}
        pattern, colour = own.pop("pattern", None), own.pop("colour", own.pop("color", COLOURS[place % len(COLOURS)]))
        if own or not (pattern and isinstance(pattern, str)):
            raise LogscopeError(f"{where}.{name}: {shape}")
        if colour not in COLOURS:
            raise unknown_name(f"{where}.{name}: no colour", str(colour), list(COLOURS))
        highlights[name] = Highlight(pattern, colour)
    return highlights


def unknown_name(lead: str, name: str, known: list[str]) -> LogscopeError:
    """An error such as `No detector named 'rat'. Did you mean rate? Choose from: ...`."""
    guess = "".join(f" Did you mean {match}?" for match in get_close_matches(name, known, n=1))
    choices = f" Choose from: {', '.join(sorted(known))}." if known else " There are none."
    return LogscopeError(f"{lead} named {name!r}.{guess}{choices}")
