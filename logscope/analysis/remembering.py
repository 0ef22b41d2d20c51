"""Like `functools.lru_cache`, for a function that is only quick when it is given many templates at once."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Result = TypeVar("Result")

_MOST_TEMPLATES = 1 << 14


def remembering(function: Callable[[list[str]], list[Result]]) -> Callable[[Sequence[str]], list[Result]]:
    """`function` returns one result for each template, and is given only those that it has not seen lately."""
    remembered: dict[str, Result] = {}

    def call(templates: Sequence[str]) -> list[Result]:
        # Another thread may clear the memory at any time, so each entry is read only once.
        found = {template: result for template in templates if (result := remembered.get(template)) is not None}
        if new := [template for template in dict.fromkeys(templates) if template not in found]:
            found.update(zip(new, function(new), strict=True))
            remembered.update(found)
            if len(remembered) > _MOST_TEMPLATES:
                remembered.clear()
        return [found[template] for template in templates]

    return call
