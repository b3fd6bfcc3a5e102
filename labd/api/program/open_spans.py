"""Tells spans that nest from those that run side by side, whose work no meter can tell apart."""

import threading
from contextvars import ContextVar

_inside: ContextVar[frozenset[object]] = ContextVar("labd_open_spans", default=frozenset())


class OpenSpans:
    """Holds a record's open spans. One encloses what its own code opens, and the tasks that it starts.

    A thread does not know who started it, so a span of the record's own thread encloses those of all the others.
    """

    def __init__(self) -> None:
        self._home = threading.get_ident()
        self._threads: dict[int, int] = {}
        self._overlapping: set[int] = set()

    def __bool__(self) -> bool:
        return bool(self._threads)

    def open(self, number: int) -> None:
        thread, inside = threading.get_ident(), _inside.get()
        beside = [
            other
            for other, its in self._threads.items()
            if (self, other) not in inside and not (its == self._home and thread != self._home)
        ]
        self._overlapping.update([*beside, number] if beside else [])
        self._threads[number] = thread
        _inside.set(inside | {(self, number)})

    def close(self, number: int) -> bool:
        """Says whether another span ran beside it."""
        del self._threads[number]
        _inside.set(_inside.get() - {(self, number)})
        outlasting = [other for other in self._threads if other > number]
        self._overlapping.update(outlasting)
        return bool(outlasting) or number in self._overlapping
