"""Keeps the C allocator from holding on to memory that has been freed."""

import ctypes
import sys

_M_ARENA_MAX = -8  # from glibc's malloc.h


def share_one_heap() -> None:
    """glibc gives each thread a heap of its own, and each keeps what it frees. Call this before any thread starts."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)
