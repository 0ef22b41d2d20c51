"""Every setting that logscope changes for the whole process, with its reason."""

import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_M_ARENA_MAX = -8  # from glibc's malloc.h

KEY_SWITCH_SECONDS = 0.0005
"""The viewer's default. Handling one key press releases the GIL many times, and may wait this long each time."""
DRAWING_SWITCH_SECONDS = 0.005
"""Drawing is pure Python. With the shorter interval, the loader's threads get two thirds of the time."""


def tune_command() -> None:
    """Call this before numpy is imported or any thread starts. The Python API leaves all of these alone."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy starts faster, and nothing here needs more
    _call_glibc("mallopt", _M_ARENA_MAX, 1)  # by default each thread has a heap of its own, which keeps what it frees
    gc.set_threshold(300_000)  # imports make that many objects and no garbage


def skip_collections_at_exit() -> None:
    """They would walk every object, only to free memory that the system is about to take back."""
    gc.freeze()


@contextmanager
def starting_viewer() -> Iterator[None]:
    """Import Textual and build the viewer inside this."""
    os.environ.setdefault("TEXTUAL_FPS", "120")  # the response to a key is not drawn until the next frame
    sys.setswitchinterval(KEY_SWITCH_SECONDS)
    gc.disable()  # importing creates many objects and almost no garbage
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(3000, 2, 10_000)  # make full collections rare: each one delays a key noticeably
        gc.enable()


@contextmanager
def switch_interval(seconds: float) -> Iterator[None]:
    before = sys.getswitchinterval()
    sys.setswitchinterval(seconds)
    try:
        yield
    finally:
        sys.setswitchinterval(before)


def worker_polars_threads(cores: int, workers: int) -> str | int:
    """POLARS_MAX_THREADS for each local worker process. By default every one of them would use all the cores."""
    return os.environ.get("POLARS_MAX_THREADS", max(1, cores // workers))


def return_free_memory() -> None:
    """glibc keeps the memory that parsing a big log has freed, and analysis would come on top of it."""
    _call_glibc("malloc_trim", 0)


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
