"""Starts, deploys and reloads: the changes that people ask about first."""

import re
from collections import deque
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from logscope.parsing.base.levels import Level
from logscope.store.log import Log
from logscope.wording import quote

_MAX_CHANGES = 1000
_MAX_PER_TEMPLATE = 50  # more often than this, it is the log's ordinary work
_SAME_CHANGE_US = 5_000_000  # a start takes several lines

_PROGRAM = r"(server|service|daemon|application|app|system|master process)"
CHANGE_PATTERNS = {
    "rollback": r"\b(roll(ing|ed)? ?back|revert(ing|ed))\b.*\b(version|release|revision|deploy\w*|v?<N>)",
    "deploy": r"\b(deploy(ing|ed|(ment)? (of|started|finished|complete\w*))|roll(ing|ed) out|upgrad(ing|ed) to)\b",
    "reload": r"\b(reload(ing|ed)?\b.*\b(config\w*|settings)|config\w* (file )?reloaded|reconfiguring|sighup)\b",
    "start": (
        r"\b((re)?start(ing|ed)|booting|launching)( up)?\b(?! by).{0,40}"
        rf"\b(version|pid|v<N>|on port|{_PROGRAM}\b(?! [a-z]))"
        rf"|\b{_PROGRAM} (is |has )?((re)?start(ing|ed)|startup)\b|\blistening (on|at)\b|\bready to accept connections"
        r"|^(re)?starting( up)?\W*$|\brestart(ing|ed)?\W*$|^linux version\b|\bstart worker processes"
    ),
}
_PATTERNS = {kind: re.compile(pattern, re.IGNORECASE) for kind, pattern in CHANGE_PATTERNS.items()}
_HINT = re.compile("start|boot|launch|listening|ready|roll|revert|deploy|upgrad|load|config|sighup|linux")


@lru_cache(maxsize=1 << 14)
def change_kind(template: str) -> str | None:
    """`start`, `deploy`, `rollback` or `reload`, if the template announces one."""
    head = template[:200]
    if not _HINT.search(head.lower()):
        return None
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.search(head)), None)


@dataclass(frozen=True)
class Change:
    record: int
    label: str
    """The kind of change."""
    time: int
    source: str
    message: str

    @cached_property
    def text(self) -> str:
        """The message, quoted. Few changes are ever shown, and quoting has to look for secrets."""
        return quote(self.message)


class ChangeTracker:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._found: deque[tuple[int, Change]] = deque(maxlen=_MAX_CHANGES)
        self._counts: dict[int, int] = {}
        self.all: list[Change] = []

    def update(self, new: range) -> None:
        log = self._log
        columns = log.columns(new)
        counts = np.bincount(columns.template)
        kinds: dict[int, str] = {}
        for template in np.flatnonzero(counts).tolist():
            if self._is_rare(template) and (kind := change_kind(log.templates.text(template))):
                kinds[template] = kind
                self._counts[template] = self._counts.get(template, 0) + int(counts[template])
        if not kinds:
            return
        rare = [template for template in kinds if self._is_rare(template)]
        rows = np.flatnonzero(np.isin(columns.template, rare) & (columns.level <= Level.WARNING))[-_MAX_CHANGES:]
        for row, message in zip(rows, log.messages(columns.ids[rows]), strict=True):
            template, source = int(columns.template[row]), log.sources[columns.source[row]].name
            change = Change(int(columns.ids[row]), kinds[template], int(columns.time[row]), source, message)
            self._found.append((template, change))
        self.all = self._distinct()

    def _is_rare(self, template: int) -> bool:
        return self._counts.get(template, 0) <= _MAX_PER_TEMPLATE

    def _distinct(self) -> list[Change]:
        rare = [change for template, change in self._found if self._is_rare(template)]
        latest: dict[tuple[str, str], int] = {}
        distinct = []
        for change in sorted(rare, key=lambda change: change.record):
            before = latest.get((change.source, change.label))
            if before is None or change.time - before > _SAME_CHANGE_US:
                distinct.append(change)
                latest[change.source, change.label] = change.time
        return distinct
