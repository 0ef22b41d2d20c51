"""`logscope tmux://SESSION` reads what each pane has printed, and `logscope verdict` sums a log up for a status bar."""

from functools import partial

import click

import logscope
from logscope.api import Fetch, LogscopeError, hookimpl

LOGSCOPE_API = 1


class Tmux:
    scheme = "tmux"

    def read(self, fetch: Fetch) -> None:
        server = fetch.options(server="default")["server"]
        tmux = ["tmux", "-L", server]
        listing = fetch.output([*tmux, "list-panes", "-a", "-F", "#{pane_id}:#{session_name}:#{window_name}"])
        panes = [line.split(":", 2) for line in listing.decode().splitlines()]
        # The name is compared here, so it never reaches tmux, where it could be taken for an option or a pattern.
        chosen = [(pane, window) for pane, session, window in panes if fetch.target in ("", session)]
        if not chosen:
            raise LogscopeError("there is no such session")
        for pane, window in chosen:
            fetch.task(window, partial(self._copy, fetch, tmux, pane, window))
        if fetch.follow:
            fetch.notify("The panes were read once. They cannot be followed.")

    def _copy(self, fetch: Fetch, tmux: list[str], pane: str, window: str) -> None:
        capture = [*tmux, "capture-pane", "-p", "-J", "-S", "-", "-t", pane]
        with fetch.source(f"{window}/{pane}", service=window) as sink, fetch.start(capture) as program:
            for block in program.blocks():
                sink.write(block)


@click.command()
@click.argument("paths", nargs=-1, required=True)
def verdict(paths: tuple[str, ...]) -> None:
    """Say in a few words whether anything is wrong."""
    serious = [each for each in logscope.scan(*paths).incidents if each.severity != "low"]
    click.echo(f"{len(serious)} {serious[0].severity}" if serious else "ok")


@hookimpl
def logscope_sources() -> list[Tmux]:
    return [Tmux()]


@hookimpl
def logscope_commands() -> list[click.Command]:
    return [verdict]
