"""An incident as a person would tell it. `telling` works it out, and reports and the viewer show it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal


@dataclass(frozen=True)
class Statement:
    """Something that the log shows, and the line that shows it."""

    text: str
    """What the record says, without its header."""
    record: int
    source: str
    line: int
    time: datetime | None
    count: int = 1
    """How many records like it there are."""
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Impact(Statement):
    """What one route's requests suffered. `text` is a sentence, and the line is that of a request that it counts."""

    kind: Literal["failed", "slow", "stopped"]
    route: str
    """With its method, as in `GET /orders/:id`. Empty if all requests stopped."""
    requests: int
    """All of the route's during the incident. `count` is how many of them suffered, or were missed."""


@dataclass(frozen=True)
class Routine:
    """The errors and warnings that are no part of a failure."""

    kinds: int
    records: int
    examples: tuple[Statement, ...]
    """Of the commonest kinds."""
    among: int | None = None
    """If only a stretch of the log was searched, how many records that has."""


@dataclass(frozen=True)
class Account:
    headline: str
    grounds: tuple[str, ...] = ()
    """Each suspect's reason, with real lines for templates, and without the lines that the account quotes anyway."""
    cause: Statement | None = None
    sign: Statement | None = None
    """The line to read first, where it is neither the cause nor an effect of it."""
    effects: tuple[Statement, ...] = ()
    impact: tuple[Impact, ...] = ()
    remarks: tuple[str, ...] = ()
    """What plugins and models add."""
    ignored: Routine | None = None
    mentioned: tuple[Statement, ...] = ()
    """Lines that its sentences quote, so that their secrets can be masked."""

    @property
    def opening(self) -> Statement | None:
        return self.cause or self.sign

    @property
    def quoted(self) -> list[Statement]:
        examples = self.ignored.examples if self.ignored else ()
        return [each for each in (self.cause, self.sign, *self.effects, *examples, *self.mentioned) if each]
