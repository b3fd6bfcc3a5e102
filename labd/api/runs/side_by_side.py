"""One experiment on several benches at once, and their comparison."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from threading import Event, Lock

from labd.api.runs.interface import FOLLOW_EVERY_S, Watcher
from labd.model.comparison import Comparison
from labd.model.document import RunDocument
from labd.model.live import Progress

Start = Callable[[Watcher], int]
"""Takes a run to its end, and gives its id."""


def together(starts: Sequence[Start], watcher: Watcher) -> list[int]:
    """Ctrl-C stops all the runs, as does an error in starting one. A run that fails leaves the others alone."""
    stop, turn = Event(), Lock()
    threads = ThreadPoolExecutor(len(starts))
    relays = [_Relay(watcher, stop, turn) for _ in starts]
    going = [threads.submit(start, relay) for start, relay in zip(starts, relays, strict=True)]
    try:
        try:
            # In short waits, since Windows lets no Ctrl-C end a long one.
            while wait(going, FOLLOW_EVERY_S, FIRST_EXCEPTION).not_done:
                if any(each.done() and each.exception() for each in going):
                    break
        except KeyboardInterrupt:
            with turn:
                watcher.stopping()
        stop.set()
        while wait(going, FOLLOW_EVERY_S).not_done:
            pass
    finally:
        for relay in relays:
            relay.is_abandoned = True
        threads.shutdown(wait=False)
    return [each.result() for each in going]


def compare_benches(runs: Sequence[RunDocument]) -> Comparison:
    """The first is the reference. Raises InputError if they have no figure in common."""
    from labd.analysis.statistics.comparison import compare

    are_distinct = len({run.bench for run in runs}) == len(runs)
    return compare({f"run {run.id}": run for run in runs}, "bench" if are_distinct else None, None)


class _Relay:
    """Passes one run's progress on, and brings Ctrl-C to its thread, which Python does only for the main one."""

    def __init__(self, watcher: Watcher, stop: Event, turn: Lock) -> None:
        self._watcher, self._stop, self._turn = watcher, stop, turn
        self._is_told = self.is_abandoned = False

    def update(self, state: Progress) -> None:
        if self.is_abandoned or (self._stop.is_set() and not self._is_told):
            self._is_told = True
            raise KeyboardInterrupt
        with self._turn:
            self._watcher.update(state)

    def stopping(self) -> None:
        """`together` says that once for all."""
