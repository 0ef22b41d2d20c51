"""Suggests the next word of a SQL query: a column, a function, a keyword, or one of a column's values."""

import re
from dataclasses import dataclass, field

from logscope.reports.printable import printable
from logscope.reports.tables.sql import columns_of
from logscope.store.log import Log
from logscope.store.query.attributes import Offer
from logscope.tui.widgets.prompt import Completion

_CLAUSES = ("from log", "where", "group by", "order by", "limit", "desc", "and", "or", "as", "having")
_KEYWORDS = ("select", "distinct", "not", "like", "ilike", "in", "is null", "is not null", "between", "case when")
_FUNCTIONS = (
    *("count(*)", "count(", "sum(", "avg(", "min(", "max(", "median(", "quantile_disc(", "date_trunc(", "round("),
    *("coalesce(", "length(", "lower(", "regexp_like(", "split_part(", "starts_with(", "substr("),
)
_OPEN_STRING = re.compile(
    r"""(?:"([^"]+)"|(\w+))\s*(?:=|!=|<>|\bi?like|\bin\s*\((?:\s*'[^']*'\s*,)*)\s*'([^']*)$""", re.I
)
_WORD = re.compile(r"[\w.]*$")
_EXPECTS_A_VALUE = re.compile(r"(?i)(?:[(,=<>+/-]|\b(?:select|distinct|where|by|and|or|not|having|when|then|else))\s*$")
_RESERVED = {"all", "case", "end", "from", "group", "interval", "limit", "offset", "order", "select", "table", "to"}
_LOOKED_BACK = 300  # characters


@dataclass(frozen=True)
class Completer:
    columns: list[str] = field(default_factory=list)
    """As they must be typed."""
    values: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, log: Log, offers: list[Offer]) -> "Completer":
        names = columns_of(log, [offer.attribute.name for offer in offers if offer.attribute.is_field])
        values = {offer.attribute.name: offer.examples for offer in reversed(offers) if not offer.attribute.unit}
        values["source"] = [info.name for info in log.sources]
        return cls([_quoted(name) for name in names if name == printable(name)], values)

    def complete(self, before: str) -> Completion:
        """For the text before the caret."""
        if before.count("'") % 2:
            found = _OPEN_STRING.search(before[-_LOOKED_BACK:])
            values = self.values.get(found[1] or found[2], []) if found else []
            choices = [each.replace("'", "''") + "'" for each in values if each == printable(each)]
            return _matching(found[3] if found else "", choices)
        start = (
            before.rindex('"') if before.count('"') % 2 else len(before) - len(_WORD.findall(before[-_LOOKED_BACK:])[0])
        )
        lead, word = before[:start], before[start:]
        if not lead.strip():
            return _matching(word, ["select", "with"])
        if re.search(r"(?i)\b(?:from|join)\s+$", lead[-_LOOKED_BACK:]):
            return _matching(word, ["log"])
        if _EXPECTS_A_VALUE.search(lead[-_LOOKED_BACK:]):
            return _matching(word, [*self.columns, *_FUNCTIONS, *_KEYWORDS])
        if not word and not lead[-1].isspace():
            return Completion("", [])
        return _matching(word, [*_CLAUSES[" from " in lead.lower() :], *_KEYWORDS, *(self.columns if word else ())])


def _matching(typed: str, choices: list[str]) -> Completion:
    """Those that begin with what was typed, and then those that hold it."""
    wanted = typed.lstrip('"').lower()
    holding = [each for each in choices if wanted in each.lower()] if not wanted.isdigit() else []
    return Completion(typed, sorted(holding, key=lambda each: not each.lstrip('"').lower().startswith(wanted)))


def _quoted(name: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z_]\w*", name) and name.lower() not in _RESERVED
    return name if is_plain else '"{}"'.format(name.replace('"', '""'))
