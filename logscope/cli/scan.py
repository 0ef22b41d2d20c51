"""`logscope scan`."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from logscope.cli.options import ANALYSIS, READING, Command, finish, paths_argument, read_log, warn, with_settings
from logscope.cli.output import format_for, output_option, refuse_to_overwrite, text_width, wants_colour, write_text
from logscope.config import Settings
from logscope.reports.incidents import FORMATS

if TYPE_CHECKING:
    from logscope.api import Incident

SEVERITIES = ("low", "medium", "high")
_SUFFIXES = {".json": "json", ".md": "markdown", ".html": "html", ".htm": "html"}

mask_option = click.option("--no-mask", is_flag=True, help="Leave passwords, tokens and keys as they are.")
verbose_option = click.option("-v", "--verbose", is_flag=True, help="In text, also list every detector's reasons.")


@click.command(
    "scan",
    cls=Command,
    epilog="""
    logscope scan app.log
    logscope scan logs/ --since 14:00 -o report.html
    logscope scan ci.log --baseline last-green.log --fail-on high
    journalctl -u web | logscope scan --format json
    """,
)
@paths_argument
@click.option(
    "--format",
    metavar="FORMAT",
    shell_complete=click.Choice(FORMATS).shell_complete,
    help=f"{', '.join(FORMATS)}, or a plugin's. Default: text, or by -o.",
)
@click.option("--top", type=click.IntRange(min=0), metavar="N", help="List this many incidents; 0 for all.")
@click.option("--fail-on", type=click.Choice(SEVERITIES), help="Exit with status 1 on an incident this severe.")
@click.option("--no-conclusions", is_flag=True, help="Ignore what you concluded or dismissed in the viewer.")
@output_option
@mask_option
@verbose_option
@click.option("--timings", is_flag=True, help="Show what reading and each detector cost, on stderr.")
@with_settings("filter", *ANALYSIS, *READING)
def command(
    paths: tuple[str, ...],
    settings: Settings,
    format: str | None,
    top: int | None,
    fail_on: str | None,
    no_conclusions: bool,
    output: str | None,
    no_mask: bool,
    verbose: bool,
    timings: bool,
) -> None:
    """Print what went wrong, worst first: suspect, cause, effect and impact."""
    settings = replace(settings, conclusions=not no_conclusions)
    scan(paths, settings, format, top, fail_on, output, not no_mask, timings, verbose)


def scan(
    paths: tuple[str, ...],
    settings: Settings,
    format: str | None = None,
    top: int | None = None,
    fail_on: str | None = None,
    output: str | None = None,
    mask: bool = True,
    timings: bool = False,
    verbose: bool = False,
) -> None:
    from logscope.pipeline import investigate, report_on
    from logscope.reports.render import find_reporter, render_report
    from logscope.store.marks import load_marks

    refuse_to_overwrite(output, (*paths, *settings.baseline))
    reporter = find_reporter(format or format_for(output, _SUFFIXES, "text"), settings)
    top = reporter.default_top if top is None else top or None

    started = time.perf_counter()
    log = read_log(paths, settings)
    costs = {"(reading)": time.perf_counter() - started}
    marks = load_marks(log, log.notices, partly=bool(settings.since or settings.until))
    investigation = investigate(log, settings)
    report = report_on(log, settings, investigation)
    width, colour = text_width(output), wants_colour(output)
    text = render_report(
        reporter, log, report, notes=marks, mask=mask, top=top, width=width, colour=colour, verbose=verbose
    )
    write_text(text, output)
    if timings:
        _show_timings(costs | investigation.runner.timings, time.perf_counter() - started)
    failed = _reaches(report.incidents, fail_on)
    if not failed and _reaches(report.dismissed, fail_on):
        warn("--fail-on passes only because of what you dismissed. --no-conclusions counts that too.")
    finish(report.notices, failed=failed, must_be_complete=fail_on is not None)


def _reaches(incidents: Sequence[Incident], severity: str | None) -> bool:
    failing = SEVERITIES[SEVERITIES.index(severity) :] if severity else ()
    return any(incident.severity in failing for incident in incidents)


def _show_timings(seconds: dict[str, float], total: float) -> None:
    rows = [*sorted(seconds.items(), key=lambda row: -row[1]), ("(the rest)", total - sum(seconds.values()))]
    for name, cost in rows:
        click.echo(f"{cost * 1000:9,.1f} ms {cost / total:4.0%}  {name}", err=True)
