"""Opens the viewer. Importing this module loads nothing heavy, so that the first lines show at once."""

import atexit
import gc
import os
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress

from logscope.config import Settings
from logscope.errors import standing
from logscope.reports.plain import printable
from logscope.tui.terminal import take_terminal

# A thread that wants the interpreter waits this long for a busy one. The default 5 ms, many times a key, is felt.
_SWITCH_SECONDS = 0.0005


def run(paths: Sequence[str], settings: Settings, *, follow: bool) -> int:
    """Returns the exit status."""
    piped = all(_is_pipe(path) for path in paths)
    with take_terminal() as terminal:
        terminal.glimpse([] if settings.since or settings.until or settings.filter else paths, at_end=follow)
        os.environ.setdefault("TEXTUAL_FPS", "120")  # a key waits for the next frame
        gc.disable()  # imports make no garbage worth looking for

        from logscope.opening import open_log
        from logscope.tui.app import Investigator
        from logscope.tui.engine import Engine

        loader = open_log(paths, settings, follow=follow or piped, stdin_fd=terminal.data_fd)
        engine = Engine(loader, settings, live=follow or piped)
        app = Investigator(engine, settings, tail=follow)
        gc.freeze()
        gc.set_threshold(10_000, 5, 1000)  # a full collection takes as long as a key may
        gc.enable()
        sys.setswitchinterval(_SWITCH_SECONDS)
        app.run()
        terminal.left_screen = True
    stopped = engine.stop()
    missed = [notice.text for notice in standing(loader.log.notices) if notice.unreadable]
    for text in [*missed, *filter(None, [app.return_value])]:
        print(f"logscope: {printable(text)}", file=sys.stderr, flush=True)
    status = app.return_code or (2 if missed else 0)
    if not stopped:
        # Python cannot shut down under a thread that is inside polars, and quitting must not wait for it.
        atexit.register(os._exit, status)
    return status


def _is_pipe(path: str) -> bool:
    """A pipe may never end, so it is followed even without `tail`."""
    with suppress(OSError):
        return stat.S_IFMT((os.fstat(0) if path == "-" else os.stat(path)).st_mode) not in (stat.S_IFREG, stat.S_IFDIR)
    return False
