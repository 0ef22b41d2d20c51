"""Opens the viewer. Importing this module loads nothing heavy, so that the first lines show at once."""

import os
import stat
import sys
import threading
from collections.abc import Sequence
from importlib import import_module

from logscope.config import Settings
from logscope.errors import standing
from logscope.reports.printable import printable
from logscope.sources.base.names import is_pipe
from logscope.tui.terminal import take_terminal
from logscope.tui.watchdog import start_watchdog
from logscope.tuning import starting_viewer

_SHUTDOWN_SECONDS = 2  # how long Python's exit may wait for threads once the viewer has closed


def run(paths: Sequence[str], settings: Settings, *, follow: bool) -> int:
    """Returns the exit status. The caller must then exit: the process is ended shortly afterwards in any case."""
    status = 2
    try:
        status = _view(paths, settings, follow=follow)
    except SystemExit as signalled:
        status = signalled.code if isinstance(signalled.code, int) else status
        raise
    finally:
        # Python joins every thread at exit, and one may be stuck in a plugin or on a dead network mount.
        deadline = threading.Timer(_SHUTDOWN_SECONDS, os._exit, [status])
        deadline.daemon = True
        deadline.start()
    return status


def _view(paths: Sequence[str], settings: Settings, *, follow: bool) -> int:
    piped = all(map(_is_endless, paths))
    with take_terminal() as terminal:
        terminal.show_first_lines([] if settings.since or settings.until or settings.filter else paths, at_end=follow)
        start_watchdog(terminal.screen.fileno())
        with starting_viewer():
            import asyncio

            from logscope.pipeline import open_log
            from logscope.tui.state.worker import LogWorker

            # Reading the first screen releases the GIL for half of its time, so Textual is imported in parallel.
            importing = threading.Thread(target=import_module, args=["textual.app"], daemon=True)
            importing.start()
            loader = open_log(paths, settings, follow=follow or piped, stdin_fd=terminal.data_fd)
            worker = LogWorker(loader, settings, live=follow or piped)
            importing.join()
            from logscope.tui.app import ViewerApp

            app = ViewerApp(worker, settings, tail=follow)
        loop = asyncio.new_event_loop()  # `asyncio.run` would wait for unfinished jobs before it returned
        asyncio.set_event_loop(loop)
        app.run(loop=loop)
        terminal.left_screen = True
    worker.stop()
    for report in app.crash_reports[:1]:  # later ones usually follow from the first
        from rich.console import Console

        Console(stderr=True).print(report, soft_wrap=True)
    missed = [notice.text for notice in standing(loader.log.notices) if notice.unreadable]
    for text in [*missed, *filter(None, [app.return_value])]:
        print(f"logscope: {printable(text)}", file=sys.stderr, flush=True)
    return app.return_code or (2 if missed else 0)


def _is_endless(path: str) -> bool:
    """Whether the input is a pipe, which is followed even without `tail`."""
    return is_pipe(path) and not (path == "-" and stat.S_ISREG(os.fstat(0).st_mode))
