"""What logscope tells the user: errors that stop a command, and notices that don't."""

from collections.abc import Sequence
from dataclasses import dataclass


class LogscopeError(Exception):
    """An expected failure. Its text names the thing, the cause and the next step."""


@dataclass(frozen=True)
class Notice:
    """One line for stderr or the status bar. `unreadable` means input was missed, so the exit status is 2."""

    text: str
    unreadable: bool = False
    withdraws: "Notice | None" = None
    """An earlier notice whose cause is over."""


def standing(notices: Sequence[Notice]) -> list[Notice]:
    """Each notice once, without those that have been withdrawn."""
    withdrawn = {notice.withdraws for notice in notices}
    return [notice for notice in dict.fromkeys(notices) if notice not in withdrawn]
