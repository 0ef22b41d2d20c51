"""What the commands share: options, reading their paths, notices and the exit status."""

from __future__ import annotations

import functools
import inspect
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from logscope.config import Settings, load_settings
from logscope.errors import Notice, standing
from logscope.reports.printable import printable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from logscope.store.log import Log

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_MARKED_LINE_WIDTH = 76  # a line that wraps would misplace the caret
_SHOWN_BEFORE_CARET = 50
_PROGRESS_SECONDS = 0.25

_OPTIONS: dict[str, dict[str, Any]] = {
    "since": {"metavar": "TIME", "help": "Skip records before this: 14:02, '2025-03-04 10:00' or 10m."},
    "until": {"metavar": "TIME", "help": "Skip records after this."},
    "timezone": {"metavar": "ZONE", "help": "The zone of stamps that name none, such as Europe/Paris."},
    "date_order": {"type": click.Choice(["dmy", "mdy", "ymd"]), "help": "How to read a date such as 03/04/2025."},
    "encoding": {"metavar": "NAME", "help": "The text encoding, if not UTF-8 or UTF-16."},
    "template_field": {"metavar": "FIELD", "help": "The field that holds the message of a structured record."},
    "miner": {"metavar": "NAME", "help": "Another template miner. `logscope plugins` lists them."},
    "plugin": {"type": click.Path(), "metavar": "FILE.py", "multiple": True, "help": "Load a plugin file. Repeats."},
    "baseline": {"type": click.Path(), "multiple": True, "help": "A healthy log or a saved profile. Repeats."},
    "baseline_until": {"metavar": "TIME", "help": "Take the log as healthy up to this time."},
    "model": {"type": click.Path(), "multiple": True, "help": "Also run a trained model. Repeats."},
    "session": {"metavar": "KEY", "help": "A field or regex that groups records into sessions."},
    "detector": {"metavar": "NAME", "multiple": True, "help": "Run only this detector. Repeats."},
    "no_detector": {"metavar": "NAME", "multiple": True, "help": "Leave this detector out. Repeats."},
    "set": {"metavar": "NAME.OPTION=VALUE", "multiple": True, "help": "Set a detector's option. Repeats."},
    "filter": {"metavar": "FILTER", "multiple": True, "help": "Keep what matches: 'status>=500 and rt>5'. Repeats."},
}
READING = ("since", "until", "timezone", "date_order", "encoding", "template_field", "miner", "plugin")
ANALYSIS = ("baseline", "baseline_until", "model", "session", "detector", "no_detector", "set")

paths_argument = click.argument("paths", nargs=-1, metavar="PATH...", type=click.Path(allow_dash=True, readable=False))


class Command(click.Command):
    """Shows its epilog as a block of examples, one a line."""

    def invoke(self, ctx: click.Context) -> Any:
        for param in self.params:
            if param.type is click.STRING and param.name in ctx.params:
                given = ctx.params[param.name]
                texts = given if isinstance(given, tuple) else (given or "",)
                if re.search("[\ud800-\udfff]", "".join(texts)):  # how Python holds bytes that it cannot decode
                    raise click.BadParameter("it is not valid UTF-8.", ctx, param)
        return super().invoke(ctx)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.epilog:
            with formatter.section("Examples"):
                for line in inspect.cleandoc(self.epilog).splitlines():
                    formatter.write(f"  {line}\n")


class ProgressLine:
    """One line of progress on stderr, if that is a terminal and the work takes long enough to notice."""

    def __init__(self) -> None:
        self._shown, self._shown_at = "", time.monotonic()

    def show(self, text: str) -> None:
        """No text clears the line."""
        is_due = not text or time.monotonic() - self._shown_at >= _PROGRESS_SECONDS
        if is_due and text != self._shown and sys.stderr.isatty():
            click.echo(f"\r\x1b[K{text and f'logscope: {text}'}", err=True, nl=False)
            self._shown, self._shown_at = text, time.monotonic()


def with_settings(*names: str) -> Decorator:
    """Adds the named shared options to a command, which receives them as `settings`. Put it last."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(**arguments: Any) -> Any:
            settings = load_settings(**{name: arguments.pop(name) for name in names})
            return function(settings=settings, **arguments)

        command: Callable[..., Any] = call
        for name in reversed(names):
            command = click.option(f"--{name.replace('_', '-')}", name, **_OPTIONS[name])(command)
        return command

    return decorate


def paths_or_stdin(paths: Sequence[str]) -> Sequence[str]:
    if not paths and os.isatty(0):
        raise click.UsageError("Name a log, or pipe one in. To look around first, try `logscope demo`.")
    return paths or ["-"]


def read_log(paths: Sequence[str], settings: Settings) -> Log:
    """The whole log. If no path could be read, says why and exits."""
    from logscope.pipeline import open_log

    loader = open_log(paths_or_stdin(paths), settings)
    click.get_current_context().call_on_close(loader.close)
    log = loader.load(ProgressLine().show)
    if not len(log) and any(notice.unreadable for notice in log.notices):
        finish(log.notices)
    return log


def filtered_ids(log: Log, settings: Settings) -> range | NDArray[np.int64]:
    """The records that pass `--filter`, in order."""
    if settings.filter:
        from logscope.store.query.filters import parse_filter, select

        return select(log, [parse_filter(text) for text in settings.filter])
    order = log.order()
    return log.ids if order is None else order


def warn(text: str) -> None:
    click.echo(f"logscope: {printable(text)}", err=True)


def point_at(text: str, position: int) -> None:
    """Shows the text around a position, with a caret under it."""
    from rich.cells import cell_len

    before, after = printable(text[:position]), printable(text[position:])
    before = before if len(before) <= _SHOWN_BEFORE_CARET else f"…{before[-_SHOWN_BEFORE_CARET:]}"
    room = _MARKED_LINE_WIDTH - len(before)
    after = after if len(after) <= room else f"{after[:room]}…"
    click.echo(f"  {before}{after}\n  {' ' * cell_len(before)}^", err=True)


def finish(notices: Sequence[Notice], *, failed: bool = False, must_be_complete: bool = False) -> None:
    """Prints each notice once, and exits: 2 if input was missed, 1 if `failed`, else 0."""
    distinct = standing(notices)
    for notice in distinct:
        warn(notice.text)
    if must_be_complete and any(notice.unfinished for notice in distinct):
        warn("--fail-on gives no verdict, since not every plugin and detector finished.")
        raise click.exceptions.Exit(2)
    raise click.exceptions.Exit(2 if any(notice.unreadable for notice in distinct) else int(failed))
