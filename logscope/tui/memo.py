"""Spares drawing again what a key has not changed."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    """Keeps one result, for as long as what it was made from is equal."""

    def __init__(self) -> None:
        self._kept: tuple[object, T] | None = None

    def get(self, made_from: object, make: Callable[[], T]) -> T:
        if self._kept is None or self._kept[0] != made_from:
            self._kept = made_from, make()
        return self._kept[1]
