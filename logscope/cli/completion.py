"""`logscope completion`."""

import click
from click.shell_completion import get_completion_class

from logscope.cli.options import Command


@click.command(
    "completion",
    cls=Command,
    epilog="""
    eval "$(logscope completion bash)"      in ~/.bashrc
    eval "$(logscope completion zsh)"       in ~/.zshrc
    logscope completion fish > ~/.config/fish/completions/logscope.fish
    """,
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and paths in a shell."""
    completion = get_completion_class(shell)
    assert completion
    click.echo(completion(context.find_root().command, {}, "logscope", "_LOGSCOPE_COMPLETE").source())
