"""`logscope train`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from logscope.cli.options import READING, Command, finish, paths_argument, read_log, warn, with_settings
from logscope.cli.output import show_lines
from logscope.config import Settings, unknown_name
from logscope.errors import LogscopeError
from logscope.reports.printable import printable

if TYPE_CHECKING:
    from logscope.models.training.trainer import Job, Trainer
    from logscope.store.log import Log

DEFAULT_METHOD = "auto"

_EXAMPLES = r"""
    logscope train normal.log -o app.model
    logscope train labelled.log --labels first-column --method cnn -o app.model
    logscope train hdfs.log --session 'blk_-?\d+' --method pca -o blocks.model
    logscope train access.log --method access-autoencoder -o requests.model
"""


def job_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """The options that `read_job` takes."""
    options = [
        click.option("--features", type=click.Choice(["ids", "words"]), help="For lstm: read events by their words."),
        click.option("--labels", metavar="LABELS", help="first-column, marks, a field, or a CSV or TSV file."),
        click.option("--window", metavar="SIZE/STEP", help="In records (10/1) or in time (3h/1h)."),
        click.option("--other", type=click.Path(), multiple=True, help="Another system's log, for logsy. Repeats."),
        click.option("--set", "changes", metavar="NAME=VALUE", multiple=True, help="Change a setting. Repeats."),
        click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Seeds all that is random."),
    ]
    for option in reversed(options):
        function = option(function)
    return function


@click.command("train", cls=Command, epilog=_EXAMPLES)
@paths_argument
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True, help="The model folder to write.")
@click.option("--method", default=DEFAULT_METHOD, show_default=True, help="`logscope models` lists them.")
@job_options
@with_settings(*READING, "session")
def command(paths: tuple[str, ...], settings: Settings, output: Path, method: str, **given: Any) -> None:
    """Train a model on your logs, for use with --model. Without labels, they count as mostly normal."""
    from logscope.model_files.folder import check_destination, write_model

    check_destination(output)
    trainer = choose_trainer(method, settings)
    with progress_line() as progress:
        job = read_job(paths, settings, progress, reads_paths=getattr(trainer, "reads_paths", False), **given)
        contents = trainer.train(job)
    write_model(output, contents)
    show_lines(contents.card)
    warn(f"Wrote {output}. Use it with --model.")
    finish(job.log.notices)


def choose_trainer(method: str, settings: Settings) -> Trainer:
    """Imports it at once, so that a missing extra is reported before a long read."""
    from logscope.models.training.trainer import LazyTrainer

    trainers = installed_trainers(settings)
    if method not in trainers:
        raise unknown_name("No method", method, list(trainers))
    trainer = trainers[method]
    return trainer.load() if isinstance(trainer, LazyTrainer) else trainer


def installed_trainers(settings: Settings) -> dict[str, Trainer]:
    from logscope.pipeline import registry_for

    return {trainer.name: trainer for trainer in registry_for(settings).trainers()}


def read_job(
    paths: Sequence[str],
    settings: Settings,
    progress: Callable[[str], None],
    *,
    labels: str | None,
    window: str | None = None,
    features: str | None = None,
    other: Sequence[str] = (),
    changes: Sequence[str] = (),
    seed: int = 0,
    reads_paths: bool = False,
) -> Job:
    from logscope.models.labels.labels import read_labels
    from logscope.models.training.trainer import Job
    from logscope.store.loading.loader import log_from_lines
    from logscope.store.query.windows import WindowRule

    if window and settings.session:
        raise LogscopeError("Give --window or --session, not both.")
    rule = WindowRule("session", session=settings.session) if settings.session else None
    rule = WindowRule.parse(window) if window else rule
    method_settings = dict(map(_assignment, changes)) | ({"features": features} if features else {})
    progress("Reading")
    read_settings = replace(settings, first_column_labels=labels == "first-column")
    log = log_from_lines([]) if reads_paths else _read_whole(paths, read_settings)
    from logscope.pipeline import choose_detectors

    return Job(
        log,
        labels=read_labels(log, labels, settings.session) if labels else None,
        rule=rule,
        settings=method_settings,
        seed=seed,
        others=cache(lambda: _other_logs(other, settings)),
        progress=progress,
        trainers=installed_trainers(settings),
        paths=paths,
        detectors=lambda: choose_detectors(settings),
    )


def _assignment(change: str) -> tuple[str, str]:
    name, equals, value = change.partition("=")
    if not equals:
        raise LogscopeError(f"--set takes NAME=VALUE, not {change!r}.")
    return name.strip().replace("-", "_"), value


def _read_whole(paths: Sequence[str], settings: Settings) -> Log:
    log = read_log(paths, settings)
    if any(notice.unreadable for notice in log.notices):  # a model of half the data must not replace a good one
        finish(log.notices)
    if not len(log):
        raise LogscopeError("The log has no records to learn from.")
    return log


def _other_logs(paths: Sequence[str], settings: Settings) -> list[Log]:
    """The named logs, or else generated services with their faults."""
    from logscope.demo import FAULTS, service_run
    from logscope.store.loading.loader import log_from_lines

    if paths:
        return [_read_whole(paths, replace(settings, since=None, until=None, template_field=None))]
    runs = (service_run(seed, fault, lines=2_000) for seed, fault in enumerate(FAULTS))
    return [log_from_lines(run.logs["app.log"].text().splitlines()) for run in runs]


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Rewrites one line on a terminal. Elsewhere it prints each stage, which is the text before any colon, once."""
    live, shown = sys.stderr.isatty(), ""

    def show(text: str) -> None:
        nonlocal shown
        text = printable(text if live else text.partition(":")[0])
        if text != shown:
            click.echo(f"\r{text}\x1b[K" if live else text, err=True, nl=not live)
            shown = text

    try:
        yield show
    finally:
        if live:
            show("")
