"""The commands that plugins add."""

from typing import Any

import click

from logscope.config import load_settings
from logscope.errors import LogscopeError
from logscope.isolation import describe_fault
from logscope.plugin_host.registry import registry_of


def plugin_commands() -> dict[str, click.Command]:
    try:
        registry = registry_of(load_settings().plugin)
    except LogscopeError:  # `--help` must work with bad settings, and any other command will report them
        return {}
    return {name: _guarded(command, plugin.name) for name, (plugin, command) in registry.commands().items()}


def _guarded(command: click.Command, plugin: str) -> click.Command:
    """A fault in it names its plugin, and shows no traceback."""
    invoke = type(command).invoke

    def guarded_invoke(ctx: click.Context) -> Any:
        try:
            return invoke(command, ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, LogscopeError, OSError):
            raise
        except Exception as error:
            raise LogscopeError(f"The command {command.name} of plugin {plugin} {describe_fault(error)}.") from error

    command.invoke = guarded_invoke  # type: ignore[method-assign]
    return command
