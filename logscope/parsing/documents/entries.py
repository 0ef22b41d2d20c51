"""Turns one entry of an export, however its service lays it out, into a plain JSON log record."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from logscope.parsing.formats.field_names import names_for

Fields = dict[str, Any]

SEARCH_HIT_KEYS = ("_source", "result")
"""Where Elasticsearch and Splunk put the record. Their hits are also exported one a line."""
_WRAPPER_KEYS = (*SEARCH_HIT_KEYS, "fields", "attributes", "content", "event", "message")
_ISO_STAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
_NANOSECONDS = re.compile(r"\d{19}")
_OTLP_LEVELS = ("TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL")  # four severity numbers each, from 1
_OTLP_NUMBERS = {"intValue": int, "doubleValue": float}


@lru_cache(maxsize=4096)
def _named(role: str, keys: tuple[str, ...]) -> list[str]:
    return names_for(role, keys)


def has_role(fields: Fields, role: str) -> bool:
    """Whether a key that names the time, level or message has a value."""
    return any(fields[key] is not None for key in _named(role, tuple(fields)))


def stamp_key(fields: Fields) -> str | None:
    """The first key that holds an ISO stamp, whatever its name."""
    return next((key for key, value in fields.items() if isinstance(value, str) and _ISO_STAMP.match(value)), None)


def as_fields(element: Any, columns: tuple[str, ...]) -> Fields | None:
    """An element of a list as a flat record, or None if it has no form of one. `columns` names the cells of a row."""
    if isinstance(element, dict):
        return _from_object(element)
    if not isinstance(element, list) or not element:
        return None
    if all(isinstance(cell, dict) and "field" in cell for cell in element):  # CloudWatch Logs Insights
        return _from_object({str(cell["field"]): cell.get("value") for cell in element})
    if len(element) == len(columns):
        return dict(zip(columns, element, strict=True))
    if len(element) > 1 and isinstance(element[1], str) and _NANOSECONDS.fullmatch(str(element[0])):  # Loki
        line = {"timestamp": element[0], "message": element[1]}
        return line | _loki_metadata(element[2]) | line if len(element) > 2 else line
    return None


def rows_of_columns(document: Any) -> list[Fields]:
    """The entries of Splunk's `json_cols`, which has a list of values for each field. Other documents have none."""
    names, columns = (document.get(key) if isinstance(document, dict) else None for key in ("fields", "columns"))
    if not (isinstance(names, list) and isinstance(columns, list) and all(isinstance(each, list) for each in columns)):
        return []
    rows = [dict(zip(column_names(names), row, strict=False)) for row in zip(*columns, strict=False)]
    return rows if rows and has_role(rows[0], "time") else []


def column_names(columns: list[Any]) -> tuple[str, ...]:
    return tuple(str(each.get("name") if isinstance(each, dict) else each) for each in columns)


def flat_attributes(attributes: Any) -> Fields | None:
    """OTLP's list of keys and typed values as an object. None for anything else."""
    if isinstance(attributes, list) and all(isinstance(pair, dict) and "key" in pair for pair in attributes):
        return {str(pair["key"]): _untyped(pair.get("value")) for pair in attributes}
    return None


def _from_object(fields: Fields) -> Fields:
    if "timeUnixNano" in fields or "observedTimeUnixNano" in fields:
        return _from_otlp(fields)
    if "@message" in fields and isinstance(stamp := fields.get("@timestamp"), str) and stamp[10:11] == " ":
        in_utc = stamp if re.search("[Z+-]", stamp[11:]) else stamp + "Z"  # Insights names no zone, and means UTC
        return {key: value for key, value in fields.items() if key != "@ptr"} | {"@timestamp": in_utc}
    if isinstance(event := fields.get("CloudTrailEvent"), str):  # `aws cloudtrail lookup-events`
        with suppress(ValueError, TypeError):
            return dict(json.loads(event))
    return fields if has_role(fields, "time") else _unwrapped(fields)


def _unwrapped(fields: Fields) -> Fields:
    """The dated record inside a search result, followed by what the result says about it."""
    for key in _WRAPPER_KEYS:
        if isinstance(inner := fields.get(key), dict) and has_role(inner, "time"):
            if key == "fields":  # Elasticsearch puts each of these in a list
                inner = {k: v[0] if isinstance(v, list) and len(v) == 1 else v for k, v in inner.items()}
            about = {k: v for k, v in fields.items() if k != key and k not in inner and isinstance(v, str)}
            return inner | about
    return fields


def _loki_metadata(metadata: Any) -> Fields:
    """Labels of one line. With `categorize-labels`, they come in groups."""
    flat: Fields = {}
    for key, value in metadata.items() if isinstance(metadata, dict) else ():
        flat |= value if isinstance(value, dict) else {key: value}
    return flat


def _from_otlp(fields: Fields) -> Fields:
    rest = dict(fields)
    time, observed = rest.pop("timeUnixNano", None), rest.pop("observedTimeUnixNano", None)
    record: Fields = {"timestamp": observed if time in (None, "", 0, "0") else time}
    if level := _otlp_level(rest.get("severityNumber")) or rest.get("severityText"):
        record["level"] = level
    body = _untyped(rest.pop("body", None))
    if body is not None and not isinstance(body, dict):
        record["message"] = body
    if (attributes := flat_attributes(rest.get("attributes"))) is not None:
        del rest["attributes"]
    others = (attributes or {}) | (body if isinstance(body, dict) else {})
    return record | others | {key: value for key, value in rest.items() if value != ""} | record


def _otlp_level(severity: Any) -> str | None:
    """The number is standard, while the text is whatever the program wrote."""
    if isinstance(severity, int) and 1 <= severity <= 4 * len(_OTLP_LEVELS):
        return _OTLP_LEVELS[(severity - 1) // 4]
    name = str(severity).removeprefix("SEVERITY_NUMBER_").rstrip("234")
    return name if name in _OTLP_LEVELS else None


def _untyped(value: Any) -> Any:
    """The plain value of OTLP's `{"intValue": "7"}` and the like."""
    if not isinstance(value, dict) or len(value) != 1:
        return None if value == {} else value
    ((kind, inner),) = value.items()
    if kind == "stringValue":
        return inner
    if kind in _OTLP_NUMBERS:
        with suppress(ValueError, TypeError, OverflowError):
            return _OTLP_NUMBERS[kind](inner)
    if isinstance(inner, dict) and isinstance(items := inner.get("values", []), list):
        if kind == "arrayValue":
            return [_untyped(item) for item in items]
        if kind == "kvlistValue":
            return flat_attributes(items)
    return inner if kind.endswith("Value") else value
