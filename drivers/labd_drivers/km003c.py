from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from labd.model import clock
from labd.model.errors import BenchError
from labd.model.instrument import Description, DeviceAccess
from labd.model.quantities import PositiveDuration
from labd.model.samples import Block, Channel
from labd.model.scan import Match, Seen
from labd_drivers._deadlines import Deadline, PollGrid, patience
from labd_drivers._km003c_protocol import GET, QUEUE, RATE_CODES, SNAPSHOT, Conversation, decode_queue, decode_snapshot
from labd_drivers._streamed_readings import QUANTITIES
from labd_drivers._usb import UsbLink, UsbSettings, usb_matches

_KM002C = "5fc9:0061"
_VENDOR_CLASS = 0xFF
# The queue holds 63 records, which last 63 ms at the top rate.
_FETCH_S = 0.02
_SETTLE_S = 0.2
# A snapshot may be half a second old. From this interval up, analysis allows for a reading that old.
_SHORTEST_POLL_S = 0.1
_CLEAR_LOAD_A = 0.005
_SIGNS = {"auto": None, "positive": 1, "negative": -1}
_MS = clock.SECOND // 1000


class MeterClock:
    """Puts the meter's uptime on the host's clock, and moves it only as far as the replies prove it wrong."""

    def __init__(self) -> None:
        self._offset: int | None = None

    def times(self, ms: NDArray[np.uint32], emptied: int, replied: int) -> NDArray[np.int64]:
        """The records were taken after the queue was last `emptied`, and before the meter `replied`."""
        newest = int(ms[-1]) * _MS
        # Unsigned, so that the uptime may wrap.
        uptimes: NDArray[np.int64] = newest - (ms[-1] - ms).astype(np.int64) * _MS
        earliest, latest = emptied - int(uptimes[0]) - 2 * _MS, replied - newest
        self._offset = latest if self._offset is None else min(max(self._offset, earliest), latest)
        return uptimes + self._offset


class Km003c:
    """Reads the ChargerLAB POWER-Z KM003C and KM002C USB-C meters, from their queue of timed samples or by polling."""

    class Settings(UsbSettings):
        """Holds the lab file's keys for this driver."""

        usb_id: str = "5fc9:0063"
        mode: Literal["queue", "poll"] = "queue"
        interval: PositiveDuration = 0.001
        polarity: Literal["auto", "positive", "negative"] = "auto"

        @model_validator(mode="before")
        @classmethod
        def _fill_in_defaults(cls, typed: object) -> object:
            if not isinstance(typed, dict):
                return typed
            mode = typed.get("mode") or ("poll" if str(typed.get("usb_id")).lower() == _KM002C else "queue")
            unset = mode == "poll" and typed.get("interval") is None
            return typed | {"mode": mode} | ({"interval": _SHORTEST_POLL_S} if unset else {})

        @model_validator(mode="after")
        def _is_offered(self) -> Self:
            if self.mode == "queue" and round(self.interval, 9) not in RATE_CODES:
                raise ValueError(
                    "the meter's queue has four rates. Set interval to 1ms, 20ms, 100ms or 500ms, or add mode: poll"
                )
            if self.mode == "poll" and round(self.interval, 9) < _SHORTEST_POLL_S:
                raise ValueError(
                    "faster polls may only repeat an old reading. Set interval to 100ms or more, or use mode: queue"
                )
            return self

    @staticmethod
    def scan(seen: Seen) -> Iterator[Match]:
        yield from usb_matches(seen, "5fc9:0063", "POWER-Z KM003C")
        yield from usb_matches(seen, _KM002C, "POWER-Z KM002C", usb_id=_KM002C)

    def __init__(self, settings: Settings, device: DeviceAccess, backend: Any = None) -> None:
        """`backend` is pyusb's; by default, libusb."""
        self._settings = settings
        self._backend = backend
        self._meter: Conversation | None = None
        self._queued = settings.mode == "queue"
        self._sign = _SIGNS[settings.polarity]
        self._patience = patience(settings.interval)

    def open(self) -> Description:
        settings = self._settings
        model = "KM002C" if settings.usb_id == _KM002C else "KM003C"
        self._meter = meter = Conversation(UsbLink(settings, self._backend, model, _VENDOR_CLASS))
        self._pace = PollGrid(_FETCH_S if self._queued else settings.interval)
        self._newest = 0
        try:
            meter.drain()
            self._start(meter)
        except BaseException:
            self.close()
            raise
        return Description(
            [Channel(name, name, "unknown", settings.interval) for name in QUANTITIES],
            {"model": f"POWER-Z {model}", **meter.link.identity, "mode": settings.mode},
        )

    def read(self) -> list[Block]:
        assert self._meter
        if not self._pace.wait():
            return []
        blocks = self._take(self._meter)
        if self._queued and self._meter.dropped:
            self._start(self._meter)
        self._check_patience(self._meter)
        return blocks

    def close(self) -> None:
        if self._meter:
            self._meter.close()
            self._meter = None

    def _start(self, meter: Conversation) -> None:
        """The first samples are dropped: a queue's repeat one old reading, and the clocks are not yet tied."""
        if self._queued:
            self._clock, self._emptied = MeterClock(), clock.now()
            meter.start_queue(round(self._settings.interval, 9))
        self._patience.renew()
        settling, pace = Deadline(_SETTLE_S if self._queued else 0), PollGrid(_FETCH_S)
        while not (pace.wait() and self._take(meter) and settling.passed):
            self._check_patience(meter)

    def _check_patience(self, meter: Conversation) -> None:
        if self._patience.passed:
            mend = "Plug it in again, or use mode: poll" if self._queued else "Plug it in again"
            raise BenchError(f"{meter.link.name} has sent no sample for {self._patience.seconds:.0f} s. {mend}")

    def _take(self, meter: Conversation) -> list[Block]:
        sent = clock.now()
        reply = meter.ask(GET, QUEUE if self._queued else SNAPSHOT)
        replied = clock.now()
        blocks = self._from_queue(reply, sent, replied) if self._queued else self._from_snapshot(reply, sent, replied)
        if blocks:
            self._patience.renew()
        return blocks

    def _from_queue(self, reply: bytes, sent: int, replied: int) -> list[Block]:
        ms, volts, amps = decode_queue(reply)
        emptied, self._emptied = self._emptied, sent if reply else self._emptied
        if not len(ms):
            return []
        times = self._clock.times(ms, emptied, replied)
        # A correction of the clock must not make time run back.
        new = times > np.maximum.accumulate(np.append(self._newest, times[:-1]))
        self._newest = max(self._newest, int(times[-1]))
        return self._blocks(times[new], volts[new], amps[new]) if new.any() else []

    def _from_snapshot(self, reply: bytes, sent: int, replied: int) -> list[Block]:
        if not (snapshot := decode_snapshot(reply)):
            return []
        volts, amps = np.array(snapshot)[:, None]
        return self._blocks(np.array([(sent + replied) // 2]), volts, amps, (replied - sent) / clock.SECOND)

    def _blocks(
        self, times: NDArray[np.int64], volts: NDArray[np.float64], amps: NDArray[np.float64], width_s: float = 0.0
    ) -> list[Block]:
        # The sign follows the way that the meter is plugged in. Taking each sample's size would add a bias at no load.
        if self._sign is None and abs(usual := np.median(amps)) > _CLEAR_LOAD_A:
            self._sign = int(np.sign(usual))
        amps = amps * (self._sign or -1)
        series = zip(QUANTITIES, (volts * amps, volts, amps), strict=True)
        return [Block.of(name, times, values, width_s) for name, values in series]
