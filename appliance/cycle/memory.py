"""Keeps the process's size at what it uses."""

import ctypes

_libc = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_libc, "malloc_trim")
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Before threads start. The top of a thread's own heap is never trimmed, and swings by 20 MB."""
    if _IS_GLIBC:
        _libc.mallopt(_M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    """The heap would otherwise stay as large as the largest cloud that it ever held."""
    if _IS_GLIBC:
        _libc.malloc_trim(0)
