"""Keeps glibc's allocator from holding on to memory that has been freed. Elsewhere it does nothing."""

import ctypes
import sys

_M_ARENA_MAX = -8  # from glibc's malloc.h


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)


def share_one_heap() -> None:
    """glibc gives each thread a heap of its own, and each keeps what it frees. Call this before any thread starts."""
    _call("mallopt", _M_ARENA_MAX, 1)


def return_free_memory() -> None:
    _call("malloc_trim", 0)
