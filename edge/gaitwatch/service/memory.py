"""Keep glibc from holding memory that the daemon has finished with."""

import ctypes
import gc

_LIBC = ctypes.CDLL(None)
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Stop each thread from keeping its own peak. Call it before any starts."""
    _LIBC.mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    """Return freed memory to the system."""
    gc.collect()  # a daemon makes too little garbage for this to happen soon by itself
    _LIBC.malloc_trim(0)
