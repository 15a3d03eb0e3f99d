"""Keeps the process's memory from creeping up over many calls."""

import ctypes
import os
import platform

_M_ARENA_MAX = -8


def share_heap_between_threads() -> None:
    """glibc gives each thread a heap, which keeps as much as that thread has ever needed. Call it before any start."""
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, max((os.cpu_count() or 1) // 2, 1))


def return_freed_memory() -> None:
    """Blocks. Loading a model leaves holes in the heap, which glibc would keep."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
