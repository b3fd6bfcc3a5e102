"""Reads a fast serial port on Windows, which gives a port to one process alone and lets it ask for a large buffer."""

import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue

from labd.model import clock
from labd.model.errors import BenchError
from labd_drivers._byte_streams import SerialStream
from labd_drivers._reader_process import FULL_READ, PAUSE_S, Batcher

_BUFFERED_S = 10


class ReaderThread:
    """Collects what a serial port brings, as `ReaderProcess` does."""

    def __init__(self, port: SerialStream, bytes_per_s: int) -> None:
        port.ask_for_buffer(_BUFFERED_S * bytes_per_s)
        self._batches: SimpleQueue[tuple[int, bytes]] = SimpleQueue()
        self._is_closing = False
        self._thread = threading.Thread(target=self._run, args=(port, bytes_per_s), name="port-reader", daemon=True)
        self._thread.start()

    def read(self, timeout: float) -> list[tuple[int, bytes]]:
        try:
            return [self._batches.get(timeout=timeout), *(self._batches.get() for _ in range(self._batches.qsize()))]
        except Empty:
            if self._thread.is_alive():
                return []
            raise EOFError from None

    def close(self) -> None:
        self._is_closing = True
        self._thread.join()

    def _run(self, port: SerialStream, bytes_per_s: int) -> None:
        batcher = Batcher(bytes_per_s)
        with suppress(BenchError):
            while not self._is_closing:
                data = port.read()
                if batch := batcher.add(data, clock.steady()):
                    self._batches.put(batch)
                if len(data) < FULL_READ:
                    time.sleep(PAUSE_S)
