"""Gives each record its true group, from the model-written regexes in `labels/`.

A program's regexes are tried in order. A group is the first one that matches, with the text that it captures, less
numbers and ids. So `(.*)` stands for all remaining statements that hold no other values. A captured `id` is
the program's own name for the statement. A `path` and a `status` mark an access record.
"""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

_NUMBER_OR_ID = re.compile(r"[0-9a-f]{8,}|\d+")
_ROUTE_PARAMETER = re.compile(r"(?<=/)(?:\d+|undefined)(?=/|$)")  # the lab's traffic sends `undefined` as a bad id


class Label(NamedTuple):
    statement: tuple[object, ...]
    request: tuple[str, str, str] | None
    """An access record's method, route and class of status."""


@cache
def _regexes() -> dict[str, list[re.Pattern[str]]]:
    text = "\n".join(path.read_text() for path in sorted(Path(__file__).with_name("labels").glob("*.txt")))
    sections = (section.strip("\n").split("\n") for section in text.split("\n\n"))
    return {name.strip("[]"): [*map(re.compile, regexes)] for name, *regexes in sections}


def _route(path: str) -> str:
    """The lab's applications serve no files, so all paths with a dot are one group: those that have no route."""
    path = path.partition("?")[0]
    return "unknown" if "." in path else _ROUTE_PARAMETER.sub("{}", path)


def label(program: str, record: str) -> Label:
    for number, regex in enumerate(_regexes()[program]):
        if found := regex.search(record):
            named = found.groupdict()
            unnamed = (found[n] or "" for n in range(1, regex.groups + 1) if n not in regex.groupindex.values())
            statement = (number, named.get("id"), *(_NUMBER_OR_ID.sub("0", text) for text in unnamed))
            request = (named.get("method", ""), _route(named["path"]), named["status"][0]) if "path" in named else None
            return Label(statement, request)
    raise ValueError(f"No label of {program} matches: {record}")
