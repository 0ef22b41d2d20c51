"""Reads just enough of a SQL statement to name its columns, and to trace its rows to their records."""

import re
from itertools import pairwise, takewhile
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?\*/)|(?P<string>'(?:[^']|'')*')"""
    r"""|(?P<name>"(?:[^"]|"")*"|`[^`]*`|[^\W\d]\w*)|(?P<other>\d[\w.]*|\S)""",
    re.DOTALL,
)
_SET_OPERATIONS = {"union", "intersect", "except"}
_CLAUSES = {"where", "group", "having", "qualify", "window", "order", "limit", "offset", "fetch", ";"}
_WORD_OPERATORS = {"not", "and", "or", "like", "ilike", "is", "from"}
_KEYWORDS = {"select", "log", "by", "as", "asc", "desc", "null", "in", "distinct", *_CLAUSES, *_WORD_OPERATORS}


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int
    depth: int
    """How many brackets enclose it."""

    @property
    def word(self) -> str:
        return self.text.lower()

    @property
    def name(self) -> str:
        return self.text.strip("\"`'")


class Statement:
    def __init__(self, sql: str) -> None:
        self.sql = sql
        tokens = _tokens(sql)
        self.names = {token.name for token in tokens if token.kind == "name"}
        """Every word that may be a column's name."""
        self.likely_columns = {
            token.name
            for token, after in pairwise([*tokens, *tokens[-1:]])
            if token.kind == "name" and token.word not in _KEYWORDS and after.text != "("
        }
        """The `names` that are no keyword or function."""
        self.has_star = any(
            (before.word in ("select", "distinct", "all", ",", ".") and token.text == "*")
            or (before.word == "columns" and token.text == "(")
            for before, token in pairwise(tokens)
        )
        """Whether it may ask for every column, at any depth."""
        self.has_join = _has_join(tokens)
        outer = [token for token in tokens if not token.depth]
        words = [token.word for token in outer]
        first = words.index("select") + 1 if "select" in words else len(words)
        if words[first : first + 2] == ["distinct", "on"]:
            first += 4  # and a pair of brackets
        elif words[first : first + 1] in (["distinct"], ["all"]):
            first += 1
        ends = (at for at in range(first, len(words)) if _ends_the_list(words[at - 1], words[at]))
        stop = next(ends, len(words))
        commas = [first - 1, *(at for at in range(first, stop) if words[at] == ","), stop]
        self._items = [item for before, after in pairwise(commas) if (item := outer[before + 1 : after])]
        self._before, self._after = words[:first], words[stop:]
        self._alias = [token.text for token in takewhile(lambda token: token.word not in _CLAUSES, outer[stop + 2 :])]
        """What follows `from log`, before the next clause."""

    def column_names(self, given: list[str]) -> list[str]:
        """polars calls `count(*)` `len`, and `max(took)` `took`. Here a column with no alias is named as written."""
        names = list(given)
        stars = [place for place, item in enumerate(self._items) if _is_star(item)]
        if not stars and len(self._items) != len(given):
            return names
        for place, item in enumerate(self._items):
            if stars and stars[0] <= place <= stars[-1]:
                continue
            column = place + len(given) - len(self._items) if stars and place > stars[-1] else place
            if 0 <= column < len(given) and not _is_named(item, given[column]):
                written = " ".join(self.sql[item[0].start : item[-1].end].split())
                names[column] = given[column] if written in names else written
        return names

    @property
    def can_be_traced(self) -> bool:
        """Whether each row comes straight from one record of `log`, or from one group of them."""
        return (
            bool(self._items)
            and self._before == ["select"]
            and self._after[:2] == ["from", "log"]
            and len(self._alias) <= 1 + (self._after[2:3] == ["as"])  # and no join
            and not _SET_OPERATIONS.intersection(self._after)
            and not (self.selects_every_column and self.is_grouped)
        )

    @property
    def selects_every_column(self) -> bool:
        return any(map(_is_star, self._items))

    @property
    def is_grouped(self) -> bool:
        return "group" in self._after or "having" in self._after

    def without_clauses(self) -> str:
        """Its columns alone, from `log`."""
        return f"{self.sql[: self._items[-1][-1].end]} from log {' '.join(self._alias)}"

    def with_column(self, expression: str) -> str:
        """The statement with one more column at the end."""
        end = self._items[-1][-1].end
        return f"{self.sql[:end]}, {expression}{self.sql[end:]}"


def _tokens(sql: str) -> list[_Token]:
    tokens, depth = [], 0
    for match in _TOKEN.finditer(sql):
        if match.lastgroup != "comment":
            depth -= match[0] in ")]"
            tokens.append(_Token(str(match.lastgroup), match[0], *match.span(), depth))
            depth += match[0] in "(["
    return tokens


def _has_join(tokens: list[_Token]) -> bool:
    """By the word, or by a comma between tables."""
    in_from: dict[int, bool] = {}  # by depth
    for before, token in pairwise(tokens):
        if token.word == "join" or (token.text == "," and in_from.get(token.depth)):
            return True
        if token.text == "(":
            in_from[token.depth + 1] = False
        elif token.word in ("from", "select", *_CLAUSES):
            in_from[token.depth] = token.word == "from" and before.word != "distinct"
    return False


def _ends_the_list(before: str, word: str) -> bool:
    if before in ("distinct", "within", "as", ".", "*") and word != "from":  # `within group`, `* except (a)`
        return False
    return (word == "from" and before != "distinct") or word in _CLAUSES | _SET_OPERATIONS


def _is_star(item: list[_Token]) -> bool:
    words = [token.word for token in item]
    return words[0] in ("*", "columns") or words[1:3] == [".", "*"]


def _is_named(item: list[_Token], given: str) -> bool:
    """Whether it is a plain column, or has an alias."""
    if all(token.kind == "name" if place % 2 == 0 else token.text == "." for place, token in enumerate(item)):
        return item[-1].name in given
    if len(item) < 2 or item[-1].name not in (given, given.rpartition(":")[0]):
        return len(item) > 2 and item[-2].word == "as"
    before = item[-2]
    return before.word not in _WORD_OPERATORS and (before.kind != "other" or before.text[0] in ")]0123456789")
