"""`logscope tail`."""

from __future__ import annotations

import errno
import json
import select
import sys
import time
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from logscope.cli.options import (
    ANALYSIS,
    READING,
    Command,
    ProgressLine,
    paths_argument,
    paths_or_stdin,
    point_at,
    warn,
    with_settings,
)
from logscope.cli.output import text_width, wants_colour, write_text
from logscope.cli.scan import mask_option, verbose_option
from logscope.config import Settings
from logscope.errors import FilterError, Notice, standing
from logscope.sources.base.names import is_pipe

if TYPE_CHECKING:
    from logscope.api import Log, Report
    from logscope.follow import Follower
    from logscope.store.loading.loader import Loader

_BUSY_SECONDS = 0.25  # between analyses while lines arrive
_BRIEF_SECONDS = 2  # a tail that ends or has learnt sooner than this need not say that it is learning


@click.command(
    "tail",
    cls=Command,
    epilog="""
    logscope tail app.log
    kubectl logs -f deploy/web | logscope tail
    logscope tail app.log --format jsonl | jq 'select(.severity == "high")'
    """,
)
@paths_argument
@click.option("--format", type=click.Choice(["text", "jsonl"]), help="Print incidents, even in a terminal.")
@mask_option
@verbose_option
@with_settings("filter", *ANALYSIS, *READING)
def command(paths: tuple[str, ...], settings: Settings, format: str | None, no_mask: bool, verbose: bool) -> None:
    """Follow logs. Without a terminal, print each incident as it opens, changes and closes."""
    tail(paths, settings, format, not no_mask, verbose)


def tail(
    paths: tuple[str, ...], settings: Settings, format: str | None = None, mask: bool = True, verbose: bool = False
) -> None:
    names = paths_or_stdin(paths)
    if not format and sys.stdout.isatty():
        from logscope.tui.launch import run

        raise click.exceptions.Exit(run(names, settings, follow=True))

    from logscope.pipeline import open_log
    from logscope.reports.incidents.tail_events import EventTracker, event_data
    from logscope.reports.incidents.tail_text import event_text

    loader = open_log(names, settings, follow=True)
    click.get_current_context().call_on_close(loader.close)
    loader.await_fetches(ProgressLine().show)
    tracker, told, status = EventTracker(), Counter[Notice](), _LearningStatus()
    for report, backlog in _follow(loader, settings, has_backlog=not any(map(is_pipe, names))):
        # Counted, not merely remembered: a second truncation reads just like the first.
        fresh = Counter(report.notices) - told
        told += fresh
        for notice in fresh.elements():
            warn(notice.text)
        if not loader.finished:
            status.show(report)
        for event in tracker.changes(report, time.monotonic(), final=loader.finished):
            if format == "jsonl":
                write_text(json.dumps(event_data(event, mask, backlog, loader.log, learning=report.learning)) + "\n")
            else:
                text = event_text(event, loader.log, mask, text_width(None), verbose)
                write_text(text if wants_colour(None) else click.unstyle(text))
    raise click.exceptions.Exit(2 if any(notice.unreadable for notice in standing(list(told))) else 0)


class _LearningStatus:
    """Says on stderr that the tail of a growing log is learning, and then that it has learnt."""

    def __init__(self) -> None:
        self._began, self._is_shown = time.monotonic(), False
        self._first_records: int | None = None

    def show(self, report: Report) -> None:
        if self._first_records is None:
            self._first_records = report.records
        is_live = report.records > self._first_records and time.monotonic() - self._began >= _BRIEF_SECONDS
        if report.learning and is_live and not self._is_shown:
            self._is_shown = True
            warn("Still learning what is routine in this log. A crash is reported at once.")
        elif self._is_shown and not report.learning:
            self._is_shown = False
            warn("Learnt what is routine in this log.")


def _follow(loader: Loader, settings: Settings, has_backlog: bool) -> Iterator[tuple[Report, bool]]:
    """A report now and then until the input ends, and whether it is about what the files already held."""
    from logscope.follow import Follower
    from logscope.pipeline import filter_incidents

    follower, filters_checked = Follower(loader, settings, afresh_at_end=False), False
    for backlog in _readings(loader, follower, has_backlog):
        following = not loader.finished
        if following and len(loader.log) and not filters_checked:
            filters_checked = True
            _warn_of_unfit_filters(loader.log, settings)
        if (report := follower.analyse(following=following)) is not None:
            yield filter_incidents(loader.log, report, settings, following=following), backlog
        if following:
            _stop_if_unread()


def _warn_of_unfit_filters(log: Log, settings: Settings) -> None:
    """Only a warning, since a field that the log lacks may be yet to come."""
    from logscope.store.query.filters import check_fields, parse_filter

    try:
        check_fields(log, [parse_filter(text) for text in settings.filter])
    except FilterError as error:
        warn(f"The filter does not fit the log so far. {error}")
        point_at(error.filter, error.position)


def _readings(loader: Loader, follower: Follower, has_backlog: bool) -> Iterator[bool]:
    """Reads until the input ends, and pauses whenever an analysis is due. Yields True within the backlog."""
    if has_backlog:
        yield from (True for _ in follower.read_history() if follower.must_analyse)
    yield has_backlog
    while not loader.finished:
        follower.read_awhile(_BUSY_SECONDS)
        yield False


def _stop_if_unread() -> None:
    """Ends `logscope tail | head -1` now, and not at the next incident, which may never come."""
    if hasattr(select, "poll"):
        poll = select.poll()
        poll.register(sys.stdout, select.POLLERR | select.POLLHUP)
        if any(events & (select.POLLERR | select.POLLHUP) for _, events in poll.poll(0)):
            raise BrokenPipeError(errno.EPIPE, "Broken pipe")
