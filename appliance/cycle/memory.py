"""Keeps the process's size at what it uses."""

import ctypes

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # only glibc has it


def return_freed_memory() -> None:
    """Each thread's heap would otherwise stay as large as the largest cloud that it ever held."""
    if _trim:
        _trim(0)
