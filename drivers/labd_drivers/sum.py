import threading
from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from labd.model import clock
from labd.model.instrument import Description, DeviceAccess, InstrumentSettings
from labd.model.quantities import PositiveDuration
from labd.model.samples import Block, Channel

_READ_S = 0.05
_JITTER_S, _LATEST_FRAME_S, _USUAL_REQUEST_S = 0.04, 0.25, 0.4
_MOST_WAITING = 100_000  # intervals of one member, while another is silent


class _MemberPower:
    """One member's calibrated power, as its mean over each interval of the sum that it covers without a hole."""

    def __init__(self, channel: Channel, interval: int, shift: int) -> None:
        self.channel = channel
        self.means = Block.of(channel.name, [], [])
        self._interval = interval
        self._shift = shift
        self._unfinished = self.means
        self._done = 0

    def take(self, block: Block) -> None:
        channel, interval = self.channel, self._interval
        new = Block(channel.name, block.times + self._shift, channel.gain * block.values + channel.offset)
        held = Block.joined(channel.name, [self._unfinished, new])
        times, watts = held.times, held.values
        edges = np.arange(-(-times[0] // interval), times[-1] // interval + 1) * interval
        first = max(int(times.searchsorted(times[-1] // interval * interval, "right")) - 1, 0)
        self._unfinished = Block(channel.name, times[first:], watts[first:])
        if len(edges) < 2:
            return
        steps = np.diff(times)
        late_s = _LATEST_FRAME_S if channel.fixed_rate else _JITTER_S + min(block.width_s, _USUAL_REQUEST_S)
        holes = steps > clock.nanoseconds(1.5 * channel.interval_s + late_s)
        levels = watts[1:] if channel.kind == "mean" else (watts[1:] + watts[:-1]) / 2
        energy, missing = (
            np.diff(np.interp(edges - times[0], times - times[0], np.append(0.0, np.cumsum(rate * steps))))
            for rate in (levels, holes)
        )
        whole = (missing == 0) & (edges[1:] > self._done)
        self._done = int(edges[-1])
        means = Block.joined(channel.name, [self.means, Block.of("", edges[1:][whole], energy[whole] / interval)])
        self.means = Block(channel.name, means.times[-_MOST_WAITING:], means.values[-_MOST_WAITING:])

    def give(self, times: NDArray[np.int64]) -> NDArray[np.float64]:
        """The means at those times. They, and all before them, are forgotten."""
        places = self.means.times.searchsorted(times)
        given, rest = self.means.values[places], slice(places[-1] + 1, None)
        self.means = Block(self.channel.name, self.means.times[rest], self.means.values[rest])
        return given


class Sum:
    """Adds several rails' traces into one. A span's figures are added up from the members' own."""

    class Settings(InstrumentSettings):
        """Holds the lab file's keys for this driver."""

        of: list[str] = Field(min_length=1)
        interval: PositiveDuration = 0.01
        """The slowest member's, if that is longer."""

        def members(self) -> list[str]:
            return self.of

    def __init__(self, settings: Settings, device: DeviceAccess) -> None:
        self._settings = settings
        self._rails: dict[str, _MemberPower] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def combine(self, members: Sequence[Channel]) -> None:
        interval_s = max(self._settings.interval, *(member.interval_s for member in members))
        lag_s = max(member.lag_s for member in members)
        ratings = [member.accuracy for member in members if member.accuracy is not None]
        accuracy = max(ratings) if len(ratings) == len(members) else None
        self._channel = Channel("power", "power", "mean", interval_s, accuracy=accuracy, lag_s=lag_s)
        # Each is delayed to match the latest, whose lag is then the sum's.
        self._rails = {
            member.name: _MemberPower(member, clock.nanoseconds(interval_s), clock.nanoseconds(lag_s - member.lag_s))
            for member in members
        }

    def take(self, block: Block) -> None:
        if rail := self._rails.get(block.channel):
            with self._lock:
                rail.take(block)

    def open(self) -> Description:
        return Description([self._channel])

    def read(self) -> list[Block]:
        self._closed.wait(_READ_S)
        with self._lock:
            times = reduce(np.intersect1d, (rail.means.times for rail in self._rails.values()))
            if not len(times):
                return []
            return [Block.of("power", times, sum(rail.give(times) for rail in self._rails.values()))]

    def close(self) -> None:
        self._closed.set()
