"""`logscope demo`."""

import os
import tempfile
import time
from pathlib import Path

import click

from logscope.cli.options import Command, with_settings
from logscope.config import Settings
from logscope.errors import LogscopeError

_MODELS = ("shop-cnn", "shop-spclassifier")
_LEAD_SECONDS = 3  # from the start of a live demo to the deploy; the fault follows 18 seconds later


@click.command(
    "demo",
    cls=Command,
    epilog="""
    logscope demo
    logscope demo --live
    logscope demo -o shop && logscope diff shop/healthy shop/outage
    """,
)
@click.option("--live", is_flag=True, help="Tail the outage as it happens. It begins about 20 seconds in.")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write the outage, a healthy run and labels here, and exit.",
)
@click.option("--seed", type=int, default=0, metavar="N", help="The same story with other traffic.")
@with_settings("plugin", "model", "detector", "no_detector", "set")
def command(settings: Settings, live: bool, output: Path | None, seed: int) -> None:
    """Explore a generated outage of an online shop, whose cause is not its loudest error."""
    if live and output:
        raise click.UsageError("Give --live or -o, not both.")
    if output:
        _write(output, seed)
        return
    settings = _for_demo(settings)
    with tempfile.TemporaryDirectory(prefix="logscope-demo-") as folder:
        (_play if live else _open)(Path(folder), settings, seed)


def _for_demo(settings: Settings) -> Settings:
    """Keeps the user's plugins and detectors, and drops what describes their own logs, such as a baseline."""
    from logscope.model_files.folder import shipped_models

    shipped = () if settings.detector else tuple(str(shipped_models()[name]) for name in _MODELS)
    return Settings(
        timezone="UTC",
        plugin=settings.plugin,
        model=(*shipped, *settings.model),
        detector=settings.detector,
        no_detector=settings.no_detector,
        detectors=settings.detectors,
        set=settings.set,
        theme=settings.theme,
    )


def _write(folder: Path, seed: int) -> None:
    from logscope.demo import outage

    broken, healthy, labels = folder / "outage", folder / "healthy", folder / "labels.csv"
    for path in (broken, healthy, labels):
        if os.path.lexists(path):
            raise LogscopeError(f"{path} already exists. Remove it, or give -o another folder.")
    run = outage(seed)
    run.write(broken)
    run.write_labels(labels)
    outage(seed, healthy=True).write(healthy)
    click.echo(f"Wrote {broken}, {healthy} and {labels}. Try: logscope {broken}", err=True)


def _open(folder: Path, settings: Settings, seed: int) -> None:
    from logscope.cli.open import open_logs
    from logscope.demo import outage

    open_logs(tuple(map(str, outage(seed).write(folder))), settings)


def _play(folder: Path, settings: Settings, seed: int) -> None:
    from logscope.cli.tail import tail
    from logscope.demo.live import Player, in_background
    from logscope.demo.shop import DEPLOY, outage

    player = Player(outage(seed, start=int(time.time()) + _LEAD_SECONDS - DEPLOY), folder)
    with in_background(player.play):
        tail(tuple(map(str, player.paths)), settings)
