"""Tells a log entry from the objects and lists that hold entries, and finds what those say about their entries."""

import re
from dataclasses import dataclass, field
from typing import Any

from logscope.parsing.documents.entries import Fields, as_fields, column_names, flat_attributes, has_role, stamp_key

MAX_DEPTH = 10  # OTLP's records lie six deep
_SAMPLED_ELEMENTS = 100  # of a list, in looking for entries; the first groups or pages may be empty
_LONGEST_SHARED_VALUE = 16 << 10  # each entry gets a copy, which must not make the log many times larger
_ABOUT_THE_QUERY = re.compile(
    r"(?i).*(?:token|cursor|scroll_id|link)s?|status|stat(?:istic)?s|total|aggregations|meta(?:data)?"
    r"|resultType|messageType|schemaUrl|queryLanguage|kind|apiVersion|@odata.*"
)
_LABEL_KEYS = ("stream", "labels", "resource", "common")
_COLUMN_KEYS = ("columns", "fields")


@dataclass(frozen=True)
class Surroundings:
    """What the objects around a list say about its entries."""

    shared: Fields = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    is_dated: bool = False
    """One of them has a stamp under a name that we do not know, so it may be a record itself."""
    depth: int = 0

    def within(self, holder: Fields) -> "Surroundings":
        shared, columns = dict(self.shared), self.columns
        for key, value in holder.items():
            if key in _COLUMN_KEYS and isinstance(value, list):
                columns = column_names(value)
            elif not _ABOUT_THE_QUERY.fullmatch(key):
                shared |= _shared(key, value)
        return Surroundings(shared, columns, self.is_dated or stamp_key(holder) is not None, self.depth + 1)

    def deeper(self) -> "Surroundings":
        return Surroundings(self.shared, self.columns, self.is_dated, self.depth + 1)


def _shared(key: str, value: Any) -> Fields:
    """Texts and labels, such as a log group's name, Loki's stream or OTLP's resource. Counts are about the query."""
    found: Fields = {key: value} if isinstance(value, str) and value else {}
    if isinstance(value, dict):
        labels = {name: text for name, text in value.items() if isinstance(text, str) and text}
        if not any(isinstance(inner, list) for name, inner in value.items() if name != "attributes"):
            found = labels if key in _LABEL_KEYS else {f"{key}.{name}": text for name, text in labels.items()}
            attributes = value.get("attributes")
            found |= attributes if isinstance(attributes, dict) else flat_attributes(attributes) or {}
    return found if len(str(found)) <= _LONGEST_SHARED_VALUE else {}


def is_record(fields: Fields) -> bool:
    """An object with its own time, level or message is one record, whatever lists it holds."""
    return any(has_role(fields, role) for role in ("time", "message", "level"))


def may_hold_entries(key: str) -> bool:
    return not _ABOUT_THE_QUERY.fullmatch(key) and key not in _COLUMN_KEYS


def entry_of(element: Any, around: Surroundings) -> Fields | None:
    """An element of a list as a dated record, or None if it is not one."""
    fields = as_fields(element, around.columns)
    if fields is None or has_role(fields, "time"):
        return fields
    if (
        not around.is_dated
        and "field" not in fields
        and (key := stamp_key(fields))
        and not holds_entries(fields, around)
    ):
        return {"timestamp": fields[key]} | fields
    return None


def holds_entries(value: Any, around: Surroundings) -> bool:
    """Whether there is a list of entries somewhere inside."""
    if around.depth >= MAX_DEPTH:
        return False
    if isinstance(value, list):
        inside = around.deeper()
        return any(entry_of(each, inside) or holds_entries(each, inside) for each in value[:_SAMPLED_ELEMENTS])
    if not isinstance(value, dict):
        return False
    nested = [inner for key, inner in value.items() if isinstance(inner, list | dict) and may_hold_entries(key)]
    if not nested or is_record(value):
        return False
    inside = around.within(value)
    return any(holds_entries(inner, inside) for inner in nested)


def is_empty_page(value: Any, depth: int = 0) -> bool:
    """Whether this looks like a document whose list has no entries, or like the object that ends Splunk's export."""
    if isinstance(value, dict) and value.keys() == {"preview", "lastrow"}:
        return True
    if isinstance(value, dict) and depth < MAX_DEPTH and not is_record(value):
        return any(is_empty_page(inner, depth + 1) for key, inner in value.items() if may_hold_entries(key))
    return isinstance(value, list) and not value
