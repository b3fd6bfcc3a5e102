import random
import threading
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from labd.model import clock
from labd.virtual.emulators.source import Load

_ID_RATE, _MESSAGE_S, _SLOT_IDS = 2_000_000, 0.05, 500
_FIRST_ID = 123_456_789_000


class JoulescopeStandIn:
    """Stands in for the module `pyjoulescope_driver` and for its `Driver`, with a Joulescope plugged in.

    It follows that package's source. Nothing of USB is emulated.
    """

    def __init__(self, source: Load, *, model: str = "js220", volts: float = 3.0, jitter_s: float = 0.015) -> None:
        self.paths = [f"u/{model}/000415"]
        self.published: dict[str, object] = {}
        self.opened_as: str | None = None
        self._source, self._volts, self._jitter_s = source, volts, jitter_s
        # A JS220 counts at 2 MHz, and sends every second sample.
        self._factor = 1 if model == "js110" else 2
        self._listeners: dict[str, Callable[[str, dict[str, Any]], None]] = {}
        self._losses: list[int] = []
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def Driver(self) -> Self:
        return self

    def device_paths(self) -> list[str]:
        return self.paths

    def open(self, device_prefix: str, mode: str | None = None) -> None:
        self.opened_as, self._stopping = mode or "defaults", threading.Event()
        self._thread = threading.Thread(target=self._stream, args=(device_prefix,), daemon=True)
        self._thread.start()

    def publish(self, topic: str, value: object, timeout: float | None = None) -> None:
        if not any(topic.startswith(f"{path}/") for path in self.paths):
            raise TimeoutError(f"jsdrv_publish timed out | {topic}")
        self.published[topic.split("/", 3)[3]] = value

    def subscribe(self, topic: str, flags: str, fn: Callable[[str, dict[str, Any]], None]) -> None:
        self._listeners[topic] = fn

    def finalize(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join()
        self.opened_as, self._listeners = None, {}

    def lose_samples(self, count: int) -> None:
        """The next message of power lacks its first samples, and has a NaN among the rest."""
        self._losses.append(count)

    def vanish(self) -> None:
        self.paths = []
        self._stopping.set()

    def _stream(self, path: str) -> None:
        began, sent, delays = clock.now(), 0, random.Random(0)
        while not self._stopping.wait(_MESSAGE_S + delays.uniform(0, self._jitter_s)):
            late = clock.nanoseconds(delays.uniform(0, self._jitter_s))
            due = (clock.now() - late - began) * _ID_RATE // clock.SECOND // _SLOT_IDS * _SLOT_IDS
            slots = [self._source.power(began + at * clock.SECOND // _ID_RATE) for at in range(sent, due, _SLOT_IDS)]
            watts = np.repeat(np.array(slots, np.float32), _SLOT_IDS // self._factor)
            for signal, data in (("i", watts / self._volts), ("v", np.full_like(watts, self._volts)), ("p", watts)):
                self._send(f"{path}/s/{signal}/!data", signal, _FIRST_ID + sent, data)
            sent = due

    def _send(self, topic: str, signal: str, first: int, data: Any) -> None:
        if signal == "p" and self._losses:
            lost = self._losses.pop()
            first, data = first + lost * self._factor, data[lost:]
            data[len(data) // 2] = np.nan
        if self.published.get(f"s/{signal}/ctrl") and (listener := self._listeners.get(topic)):
            listener(
                topic, {"sample_id": first, "sample_rate": _ID_RATE, "decimate_factor": self._factor, "data": data}
            )
