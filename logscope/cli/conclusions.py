"""`logscope conclusions`."""

from __future__ import annotations

from pathlib import Path

import click

from logscope.cli.options import ANALYSIS, READING, Command, finish, paths_argument, read_log, warn, with_settings
from logscope.config import Settings
from logscope.errors import LogscopeError
from logscope.reports.printable import printable


@click.command(
    "conclusions",
    cls=Command,
    epilog="""
    logscope conclusions /var/log/shop
    logscope conclusions /var/log/shop --undo 2
    logscope conclusions /var/log/shop --export cases
    """,
)
@paths_argument
@click.option("--undo", type=click.IntRange(min=1), metavar="N", multiple=True, help="Undo the one listed as N.")
@click.option(
    "--export",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Write them as cases for `train --method ranking`.",
)
@with_settings(*ANALYSIS, *READING)
def command(paths: tuple[str, ...], settings: Settings, undo: tuple[int, ...], export: Path | None) -> None:
    """List what you concluded about these logs in the viewer, undo it, or export it."""
    from logscope.reports.incidents.decisions import describe_decision
    from logscope.store.marks.decisions import Decisions
    from logscope.wording import counted

    log = read_log(paths, settings)
    decisions = Decisions(log)
    decisions.load()
    listed = [(each, printable(": ".join(describe_decision(log, each)))) for each in decisions.all]
    if undo and max(undo) > len(listed):
        raise LogscopeError(f"There is no conclusion {max(undo)}. Run it without --undo to list them.")
    for decision, text in (listed[number - 1] for number in dict.fromkeys(undo)):
        decisions.remove(decision)
        click.echo(f"Undone: {text}")
    if export:
        from logscope.pipeline import report_on
        from logscope.reports.cases import export_cases

        written = export_cases(log, report_on(log, settings), export)
        for remark in written.remarks:
            warn(remark)
        click.echo(printable(f"Wrote {counted(len(written.cases), 'case')} to {export}, with secrets masked."))
    elif not listed:
        warn("You have concluded nothing about these logs. In the viewer, press K or A.")
    elif not undo:
        for number, (decision, text) in enumerate(listed, 1):
            about = log.record(decision.record)
            click.echo(f"{number:>3}  {text}  (incident at {printable(about.source)}:{about.line})")
    finish([*log.notices, *decisions.notices])
