"""`logscope models`."""

from pathlib import Path

import click

from logscope.cli.options import Command, finish, with_settings
from logscope.cli.output import show_lines
from logscope.cli.train import choose_trainer, installed_trainers
from logscope.config import Settings
from logscope.errors import LogscopeError, Notice
from logscope.reports.printable import printable

_EXAMPLES = """
    logscope models
    logscope models app.model
    logscope models --method cnn
"""


@click.command("models", cls=Command, epilog=_EXAMPLES)
@click.argument("names", nargs=-1, metavar="[MODEL]...", type=click.Path())
@click.option("--method", help="Show this method's settings.")
@with_settings("plugin")
def command(names: tuple[str, ...], method: str | None, settings: Settings) -> None:
    """List the shipped models, those in this folder and the training methods, or show a model's card."""
    from logscope.model_files.folder import open_model, shipped_models

    for name in names:
        show_lines(open_model(name).card or f"{name} has no card.")
    if method:
        _show_method(method, settings)
    if names or method:
        return
    notices, rows = [], {}
    for name in [*shipped_models(), *(f"./{path.parent}" for path in sorted(Path().glob("*.model/manifest.json")))]:
        try:
            rows[name] = f"{open_model(name).method}{'' if name.startswith('./') else ', shipped'}"
        except LogscopeError as error:
            notices.append(Notice(str(error)))
    _show_table("Models, for --model", rows)
    _show_table(
        "\nMethods, for train --method", {name: one.summary for name, one in installed_trainers(settings).items()}
    )
    finish(notices)


def _show_method(name: str, settings: Settings) -> None:
    trainer = choose_trainer(name, settings)
    defaults = getattr(trainer, "all_defaults", {})
    _show_table(f"{name}: {trainer.summary}", {setting: str(value) for setting, value in sorted(defaults.items())})


def _show_table(title: str, rows: dict[str, str]) -> None:
    width = max(map(len, rows), default=0)
    show_lines("\n".join([title, *(f"  {name:{width}}  {printable(text)}" for name, text in rows.items())]))
