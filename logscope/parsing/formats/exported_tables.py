"""What the exports of Windows, Datadog, CloudWatch and Azure mean by their columns."""

import re
from collections.abc import Collection

import polars as pl

from logscope.parsing.base.levels import level_word
from logscope.parsing.formats.field_names import names_for

_EVENT_VIEWER = ("Date and Time", "Source", "Event ID", "Task Category")
WINDOWS_COLUMNS = {"TimeCreated", "LevelDisplayName", "ProviderName", "EntryType", "Task Category"}
# Windows' numbers become syslog's, and stay digits because lines that differ only in digits share one shape.
_WINDOWS_LEVELS = {"0": "6", "1": "2", "2": "3", "3": "4", "4": "6", "5": "7"}
_ENTRY_TYPES = {"0": "6", "1": "3", "2": "4", "4": "6", "8": "6", "16": "4"}  # Get-EventLog numbers them its own way
_AUDITS = {"Audit Success": "info", "SuccessAudit": "info", "Audit Failure": "warning", "FailureAudit": "warning"}


def with_unnamed_message(columns: list[str]) -> list[str]:
    """Event Viewer writes six cells under five names."""
    is_event_viewer = tuple(filter(None, columns[1:])) == _EVENT_VIEWER
    return [*columns[:5], "Message", *columns[5:]] if is_event_viewer else columns


def is_quoted_twice(columns: tuple[str, ...]) -> bool:
    """Datadog puts quotes around a value before it quotes the cell."""
    return columns[0] == "Date" and ("Host" in columns or "Service" in columns)


def level_columns(columns: Collection[str]) -> list[str]:
    """The columns that may give a row's level, likeliest first."""
    audited = ["Keywords", "KeywordsDisplayNames"] if WINDOWS_COLUMNS & {*columns} else []
    return [name for name in audited if name in columns] + names_for("level", columns)


def windows_level(columns: Collection[str]) -> pl.Expr:
    """An event's level, from its `level_columns`. A level's name is in the user's language, and its number is not."""
    usual = names_for("level", columns)
    numbers = (
        pl.col(name).replace_strict(_ENTRY_TYPES if name == "EntryType" else _WINDOWS_LEVELS, default=None)
        for name in usual
    )
    audits = (pl.col(name).replace_strict(_AUDITS, default=None) for name in level_columns(columns))
    return pl.coalesce(*audits, *(level_word(pl.col(name)) for name in usual), *numbers, pl.lit(None, pl.String))


def utc_columns(columns: tuple[str, ...]) -> set[str]:
    """Those whose times are in UTC and name no zone: Azure's say so in their name, and CloudWatch's nowhere."""
    named = {name for name in columns if re.search(r"[\[(]UTC[\])]$", name)}
    return named | {"@timestamp"} if "@message" in columns else named
