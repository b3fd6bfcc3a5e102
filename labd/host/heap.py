"""Tunes the C library's heap for a process that works through a long file a block at a time."""

import ctypes
import sys

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_LARGEST_REUSED, _MOST_KEPT = 8 * 2**20, 32 * 2**20


def reuse_freed_memory() -> None:
    """By default, glibc hands each block's buffers back to the kernel, which must then clear new pages for the next."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_MMAP_THRESHOLD, _LARGEST_REUSED)
        mallopt(_TRIM_THRESHOLD, _MOST_KEPT)
