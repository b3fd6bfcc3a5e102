"""Keeps the garbage collector out of a process's start."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_for_good() -> Iterator[None]:
    """What the block makes is never searched for garbage, not even at exit. So it must leave no file or store open."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
