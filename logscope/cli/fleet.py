"""`logscope fleet`."""

import sys

import click

from logscope.cli.options import READING, Command, finish, paths_argument, warn, with_settings
from logscope.cli.output import format_for, output_option, refuse_to_overwrite, text_width, write_text
from logscope.config import Settings
from logscope.errors import LogscopeError


@click.command(
    "fleet",
    cls=Command,
    epilog="""
    logscope fleet hosts/
    logscope fleet runs/*.zip --format json
    logscope fleet s3://logs/web/ --scheduler tls://dask.internal:8786
    """,
)
@paths_argument
@click.option("--scheduler", metavar="ADDRESS", help="Use this Dask cluster. Its workers must reach the same paths.")
@click.option("--workers", type=click.IntRange(min=1), metavar="N", help="Local workers. Default: one a core.")
@click.option("--format", type=click.Choice(["text", "json"]), help="Default: text, or by -o.")
@click.option("--top", type=click.IntRange(min=0), default=5, metavar="N", help="Groups to list as text; 0 for all.")
@output_option
@with_settings("model", "session", "detector", "no_detector", "set", *READING)
def command(
    paths: tuple[str, ...],
    settings: Settings,
    scheduler: str | None,
    workers: int | None,
    format: str | None,
    top: int,
    output: str | None,
) -> None:
    """Find the hosts or runs that are unlike the rest, what they share, and where it started.

    Each file or folder is one host or run. A lone folder stands for the files and folders in it.
    """
    from logscope.fleet.cluster import summaries_of
    from logscope.fleet.members import members_of
    from logscope.fleet.report import as_json, as_text
    from logscope.fleet.verdict import judge
    from logscope.parsing.time.zones import zone_named
    from logscope.pipeline import choose_detectors, connectors_for, open_log

    if scheduler and workers:
        raise click.UsageError("--workers sizes a local cluster, so it does not go with --scheduler.")
    members = members_of(paths, connectors_for(paths, settings))
    refuse_to_overwrite(output, paths)
    # A bad option is one error here, and not one from each worker.
    open_log([], settings).close()
    choose_detectors(settings)

    arriving = summaries_of(members, settings, scheduler=scheduler, workers=workers)
    with click.progressbar(
        arriving, len(members), show_pos=True, file=sys.stderr, hidden=not sys.stderr.isatty()
    ) as bar:
        summaries = sorted(bar, key=lambda summary: summary.name)
    notices = [notice for summary in summaries for notice in summary.notices]
    try:
        verdict = judge(summaries)
    except LogscopeError:
        for notice in notices:
            warn(notice.text)
        raise
    if (format or format_for(output, {".json": "json"}, "text")) == "json":
        write_text(as_json(verdict), output)
    else:
        write_text(as_text(verdict, zone_named(settings.timezone), top or None, text_width(output)), output)
    finish(notices)
