"""Holds a bench's channels to their limits."""

from collections.abc import Iterable, Sequence

from labd.model import clock
from labd.model.errors import BenchError, InputError, LimitError
from labd.model.markers import Marker
from labd.model.samples import UNITS, Block, Channel
from labd.spec.bench import Limit
from labd.spec.spelling import suggest

_SILENT_INTERVALS, _SILENT_S = 3, 2.0


def silence_s(channel: Channel) -> float:
    """A channel with no sample for this long is silent, and not merely late."""
    return _SILENT_INTERVALS * channel.interval_s + _SILENT_S


class Guard:
    def __init__(self) -> None:
        self.limits: dict[str, tuple[Channel, float]] = {}
        """By the channel's full name."""
        self._named: dict[str, Channel] = {}
        self._looked = self._awake_since = 0
        self._heard: dict[str, int] = {}
        self._breach: str | None = None

    def arm(self, limits: Iterable[tuple[str, Limit]], channels: Sequence[Channel]) -> None:
        """An instrument's name means its main channel. Of two limits on one channel, the lower holds."""
        named = {channel.name.partition(".")[0]: channel for channel in reversed(channels)}
        named |= {channel.name: channel for channel in channels}
        armed: dict[str, tuple[Channel, float]] = {}
        for name, limit in limits:
            if name not in named:
                raise InputError(f'limits: there is no channel "{name}". {suggest(name, named)}')
            channel = named[name]
            if (unit := UNITS[channel.quantity]) != limit.unit:
                raise InputError(f"limits: {name} reads {unit}, and its limit is in {limit.unit}. Give it in {unit}.")
            armed[channel.name] = channel, min(limit.value, armed.get(channel.name, (channel, limit.value))[1])
        self.limits, self._named = armed, named

    def forget_breach(self) -> None:
        self._breach = None

    def see(self, block: Block) -> None:
        """Called from the instrument's thread."""
        self._heard[block.channel] = clock.now()
        if self._breach or not (guarded := self.limits.get(block.channel)):
            return
        channel, limit = guarded
        highest = max(channel.calibrated(block.values.min()), channel.calibrated(block.values.max()))
        if highest > limit:
            unit = UNITS[channel.quantity]
            self._breach = f"{channel.name} read {highest:.4g} {unit}, past its limit of {limit:g} {unit}"

    def see_in_band(self, sample: Marker) -> None:
        """A `sample` marker under a guarded channel's name counts as its reading."""
        channel = self._named.get(sample.name)
        if channel and UNITS[channel.quantity] == sample.unit:
            self.see(Block.of(channel.name, sample.time, sample.number or 0.0))

    def check(self) -> None:
        if self._breach:
            raise LimitError(f"{self._breach}. Cool the device, or lighten the load.")

    def check_heard(self, channel: Channel, failure: BenchError | None, since: int) -> None:
        # After a stall of labd's own, the readings that came meanwhile have yet to be read.
        if clock.now() - self._looked > clock.SECOND:
            self._awake_since = clock.now()
        self._looked = clock.now()
        silent_s = (clock.now() - max(self._heard.get(channel.name, since), self._awake_since)) / clock.SECOND
        if failure or silent_s > silence_s(channel):
            cause = failure or f"no reading for {silent_s:.0f} s. Check the sensor and its link."
            raise LimitError(f"{channel.name} has a limit, and went silent: {cause}")
