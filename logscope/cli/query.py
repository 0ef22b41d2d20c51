"""`logscope query`."""

import shutil

import click

from logscope.cli.options import READING, Command, filtered_ids, finish, paths_argument, read_log, with_settings
from logscope.cli.output import output_option, refuse_to_overwrite, table_format, to_terminal, write_frames, write_text
from logscope.config import Settings


@click.command(
    "query",
    cls=Command,
    epilog="""
    logscope query 'select level, count(*) from log group by level' app.log
    logscope query 'select * from log limit 5' app.jsonl --format jsonl
    logscope query 'select "http.path" from log where status >= 500' logs/
    """,
)
@click.argument("sql")
@paths_argument
@click.option("--format", type=click.Choice(["text", "jsonl", "csv", "parquet"]), help="Default: text, or by -o.")
@output_option
@with_settings("filter", *READING)
def command(sql: str, paths: tuple[str, ...], settings: Settings, format: str | None, output: str | None) -> None:
    """Run SQL over the table `log`: the columns of `parse`, `text`, and each field of the records."""
    from logscope.reports.records import run_query
    from logscope.reports.tables import text_table

    refuse_to_overwrite(output, paths)
    format = table_format(format, output, "text")
    log = read_log(paths, settings)
    result = run_query(log, filtered_ids(log, settings), sql)
    if format == "text":
        write_text(text_table(result, shutil.get_terminal_size().columns if to_terminal(output) else None), output)
    else:
        write_frames(format, result.iter_slices() if len(result) else iter([result]), output)
    finish(log.notices)
