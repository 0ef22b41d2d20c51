"""`logscope PATH...`."""

import sys

import click

from logscope.cli.options import ANALYSIS, READING, Command, paths_argument, paths_or_stdin, with_settings
from logscope.config import Settings


@click.command(
    "open",
    cls=Command,
    epilog="""
    logscope app.log
    logscope /var/log/nginx/ --since 2h
    logscope open scan                  a file that is named like a command
    """,
)
@paths_argument
@with_settings("filter", *ANALYSIS, *READING)
def command(paths: tuple[str, ...], settings: Settings) -> None:
    """Open logs on the top incident. Without a terminal, print their scan.

    A PATH is a file, a folder, an archive, or - for standard input.
    """
    open_logs(paths, settings)


def open_logs(paths: tuple[str, ...], settings: Settings) -> None:
    if sys.stdout.isatty():
        from logscope.tui.launch import run

        raise click.exceptions.Exit(run(paths_or_stdin(paths), settings, follow=False))
    from logscope.cli.scan import scan

    scan(paths, settings)
