"""A small second process that ends logscope's child programs and removes their folder, however logscope ends.

It reads `+PID`, `-PID` and `=FOLDER` from a pipe, and acts when the pipe closes, which even `kill -9` brings about.
This file runs as a script without site-packages, so it imports only the standard library.
"""

import os
import shutil
import signal
import sys
from contextlib import suppress


def _reap() -> None:
    groups, folders = set[int](), list[str]()
    for line in sys.stdin.buffer:
        verb, value = line[:1], os.fsdecode(line[1:-1])
        if verb == b"+":
            groups.add(int(value))
        elif verb == b"-":
            groups.discard(int(value))
        else:
            folders.append(value)
    for group in groups:
        end_group(group)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def end_group(leader: int) -> None:
    """Ends a program and what it started, such as ssh's jump host. They only read, so they have nothing to save."""
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)


if __name__ == "__main__":
    _reap()
