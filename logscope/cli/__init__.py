"""The command line. Command NAME is `command` in the module of that name, imported only when it runs."""

import atexit
import os
import re
import signal
import sys
import threading
from importlib import import_module
from typing import cast

import click
from click.shell_completion import CompletionItem

from logscope.cli.options import Command, point_at, warn
from logscope.errors import FilterError, LogscopeError
from logscope.tuning import skip_collections_at_exit, tune_command

COMMANDS = {
    "open": "Open logs on the top incident (the default).",
    "tail": "Follow logs, and flag incidents as they happen.",
    "scan": "Print what went wrong, worst first.",
    "demo": "Explore a generated outage.",
    "templates": "List the kinds of message, with counts.",
    "parse": "Write records as JSON lines, CSV or Parquet.",
    "query": "Run SQL over records and their fields.",
    "diff": "Show what changed between two logs.",
    "baseline": "Save a profile of what normal looks like.",
    "expect": "Mark messages as expected.",
    "conclusions": "List, undo or export what you concluded.",
    "fleet": "Find the hosts or runs that are unlike the rest.",
    "train": "Train a model on your logs.",
    "models": "List models and training methods.",
    "evaluate": "Measure a model against labels.",
    "plugins": "List, scaffold and check plugins.",
    "completion": "Print the shell completion script.",
}
_COMMAND_NAME = re.compile(r"[a-z][a-z0-9-]*")


class _Commands(Command, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            return cast(click.Command, import_module(f"logscope.cli.{cmd_name}").command)
        return _added_commands().get(cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        piped = not os.isatty(0) and not ctx.resilient_parsing
        if not _is_for_the_group(args[0]) if args else piped:
            args = ["open", *args]
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_summaries().items()))

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        if incomplete.startswith("-"):
            from logscope.cli.open import command

            own = click.Command.shell_complete(self, ctx, incomplete)
            return own + command.shell_complete(click.Context(command, help_option_names=[]), incomplete)
        known = _summaries() if not incomplete or _COMMAND_NAME.fullmatch(incomplete) else {}
        names = [CompletionItem(name, help=text) for name, text in known.items() if name.startswith(incomplete)]
        return names or [CompletionItem(incomplete, type="file")]


def _is_for_the_group(word: str) -> bool:
    """Plugins are asked only about a word that could name a command, so that `logscope app.log` starts at once."""
    is_own = word in (*COMMANDS, "-h", "--help", "--version")
    return is_own or bool(_COMMAND_NAME.fullmatch(word) and word in _added_commands())


def _added_commands() -> dict[str, click.Command]:
    from logscope.cli.plugin_commands import plugin_commands

    return {name: each for name, each in plugin_commands().items() if _COMMAND_NAME.fullmatch(name)}


def _summaries() -> dict[str, str]:
    added = {name: each.get_short_help_str(60) for name, each in _added_commands().items() if name not in COMMANDS}
    return COMMANDS | added


@click.group(
    "logscope",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    subcommand_metavar="PATH... | COMMAND [ARGS]...",
    epilog="""
    logscope app.log                   open a log on what went wrong
    logscope tail api.log db.log       follow several, merged by time
    kubectl logs web-1 | logscope      read a pipe
    logscope scan ci.log --baseline last-green.log
    """,
)
@click.version_option(package_name="logscope", message="logscope %(version)s")
def cli() -> None:
    """Open or tail a log, and land on what went wrong."""


def program() -> None:
    """`main` for a process that ends with it.

    Python's shutdown aborts the process if a daemon thread, such as a detector's, then leaves onnxruntime or
    polars. So if one is still running after the other exit handlers, the rest of the shutdown is skipped.
    """
    status = 2

    @atexit.register  # handlers run in reverse order
    def leave_threads_behind() -> None:
        if any(thread.daemon for thread in threading.enumerate()):
            os._exit(status)

    try:
        main()
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else status
        raise


def main() -> None:
    """Exit status: 0 ran, 1 `--fail-on` was met, 2 bad usage, unreadable input or no verdict."""
    tune_command()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # unwind, so that temporary files are removed
    try:
        status = _run()
    except click.ClickException as error:
        error.show()
        status = 2
    except LogscopeError as error:
        warn(str(error))
        if isinstance(error, FilterError):
            point_at(error.filter, error.position)
        status = 2
    except (KeyboardInterrupt, click.exceptions.Abort):
        status = 130
    except OSError as error:
        # Python flushes stdout again at exit, which would fail again and print an error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(error, BrokenPipeError):
            status = 141
        else:
            warn(f"{error.filename or 'Cannot go on'}: {error.strerror or error}.")
            status = 2
    except MemoryError:
        warn("Out of memory. Read less at once: name fewer files, or give --since.")
        status = 2
    except Exception:  # a bug, which must not exit with 1 as if `--fail-on` had been met
        sys.excepthook(*sys.exc_info())
        status = 2
    skip_collections_at_exit()
    sys.exit(status)


def _run() -> int:
    """Not `cli.main`, which turns a closed pipe into status 1 while here 1 means `--fail-on`."""
    if "_LOGSCOPE_COMPLETE" in os.environ:
        cli.main(prog_name="logscope")
    try:
        with cli.make_context("logscope", sys.argv[1:]) as context:
            cli.invoke(context)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    finally:
        sys.stdout.flush()
    return 0
