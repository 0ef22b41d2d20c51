"""`logscope expect`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from logscope.cli.options import READING, Command, finish, paths_argument, read_log, warn, with_settings
from logscope.config import Settings
from logscope.errors import LogscopeError, Notice
from logscope.reports.printable import printable

if TYPE_CHECKING:
    from logscope.analysis.expected import Expected
    from logscope.store.log import Log

_SHOWN = 10


@click.command(
    "expect",
    cls=Command,
    epilog="""
    logscope expect app.log --line 668
    logscope expect app.log --matching 'cache miss'
    logscope expect
    logscope expect --remove 2
    """,
)
@paths_argument
@click.option("--line", "lines", type=click.IntRange(min=1), multiple=True, help="Mark the template of this line.")
@click.option("--matching", metavar="TEXT", help="Mark the one template that contains this text.")
@click.option("--remove", type=click.IntRange(min=1), metavar="N", multiple=True, help="Undo the mark listed as N.")
@with_settings(*READING)
def command(
    paths: tuple[str, ...], settings: Settings, lines: tuple[int, ...], matching: str | None, remove: tuple[int, ...]
) -> None:
    """Keep a template out of this project's rankings. With no arguments, list the marks."""
    from logscope.analysis.expected import Expected
    from logscope.parsing.templates.secrets import shareable_template

    if remove and (paths or lines or matching):
        raise click.UsageError("--remove takes only a number from the list.")
    if paths and not (lines or matching):
        raise click.UsageError("Say which template: --line N or --matching TEXT.")
    expected = Expected()
    notices = [Notice(problem) for problem in expected.problems]
    if remove:
        _remove(expected, remove)
    elif lines or matching:
        log = read_log(paths, settings)
        notices += log.notices
        for template in [*(_on_line(log, line) for line in lines), *([_containing(log, matching)] if matching else [])]:
            expected.add(template, log.templates)
            template = shareable_template(template, log.templates.originals)
            click.echo(f"Expected in {printable(str(expected.project))}: {printable(template)}")
    elif marks := expected.list():
        for number, template in enumerate(marks, 1):
            click.echo(f"{number:>3}  {printable(template)}")
    else:
        warn(f"No template is marked as expected in {expected.project}.")
    finish(notices)


def _remove(expected: Expected, numbers: tuple[int, ...]) -> None:
    marks = expected.list()
    if max(numbers) > len(marks):
        raise LogscopeError(f"There is no mark {max(numbers)}. `logscope expect` lists them.")
    for number in numbers:
        expected.remove(marks[number - 1])
        click.echo(f"No longer expected: {printable(marks[number - 1])}")


def _on_line(log: Log, line: int) -> str:
    if len(log.sources) > 1:
        raise LogscopeError(f"--line needs one source, and there are {len(log.sources)}. Name one file.")
    columns = log.columns(None)
    templates = columns.template[(columns.line <= line) & (columns.line + columns.lines > line)]
    if not len(templates):
        raise LogscopeError(f"No record is on line {line}.")
    return log.templates.text(int(templates[0]))


def _containing(log: Log, text: str) -> str:
    from logscope.parsing.templates.secrets import shareable_template

    table = log.templates
    templates = [each for n, each in enumerate(table.texts()) if table.is_statement(n) or table.is_free_text(n)]
    found = [each for each in templates if each == text] or [each for each in templates if text.lower() in each.lower()]
    if not found:
        raise LogscopeError(f"No template contains {text!r}. `logscope templates` lists them.")
    found = list(dict.fromkeys(shareable_template(each, table.originals) for each in found))
    if len(found) > 1:
        choices = "; ".join(repr(each[:80]) for each in found[:_SHOWN])
        raise LogscopeError(f"{len(found)} templates contain {text!r}. Give more of one: {choices}.")
    return found[0]
