"""The highlights that config.toml names, as patterns."""

from dataclasses import dataclass

from logscope.config import Highlight
from logscope.errors import LogscopeError
from logscope.store.query.search import Pattern


@dataclass(frozen=True)
class NamedPattern:
    name: str
    pattern: Pattern
    colour: str


def named_pattern(name: str, highlight: Highlight) -> NamedPattern:
    try:
        return NamedPattern(name, Pattern.parse(highlight.pattern), highlight.colour)
    except LogscopeError as error:
        raise LogscopeError(f"The highlight {name} in config.toml cannot be used. {error}") from error
