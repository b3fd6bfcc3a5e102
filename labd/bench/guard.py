import threading
from collections.abc import Callable, Sequence

from labd.model import clock
from labd.model.errors import BenchError, InputError, LimitError
from labd.model.markers import Marker
from labd.model.samples import CPU_UNITS, UNITS, Block, Channel
from labd.spec.bench import Limit
from labd.spec.spelling import suggest

_SILENT_INTERVALS, _SILENT_S = 3, 2.0

_Extremes = dict[float | None, tuple[float, float]]
"""The least and the greatest raw value, since a calibration may be negative, under each block's `supply_v`."""


def silence_s(channel: Channel) -> float:
    """A channel with no sample for this long is silent, and not merely late."""
    return _SILENT_INTERVALS * channel.interval_s + _SILENT_S


class LimitGuard:
    """Holds a bench's channels to their limits, each from its first sample."""

    def __init__(
        self, wanted: Callable[[], Sequence[tuple[str, Limit]]], channels: Callable[[], Sequence[Channel]]
    ) -> None:
        """Both change: a run brings limits of its own, and an instrument tells its channels when it is opened."""
        self._wanted, self._channels = wanted, channels
        self._looked = self._awake_since = 0
        self._heard: dict[str, int] = {}
        self._breach: str | None = None
        self._unchecked: dict[str, _Extremes] = {}
        self._newest: dict[str, _Extremes] = {}
        self._lock = threading.Lock()

    @property
    def limits(self) -> dict[str, tuple[Channel, float]]:
        """The lowest on each channel that is known so far, in the channel's unit and by its full name."""
        own = [(channel, limit.value * _per_unit(channel, limit)) for channel, limit in self._guarded()]
        return {channel.name: (channel, value) for channel, value in sorted(own, key=lambda each: -each[1])}

    def verify(self) -> None:
        """Once every instrument is open: raises InputError for a limit that guards nothing."""
        named = self._named()
        for name, limit in self._wanted():
            if _channel_for(name, limit, named):
                continue
            if name not in named:
                raise InputError(f'limits: there is no channel "{name}". {suggest(name, named)}')
            if (quantity := named[name].quantity) in CPU_UNITS:
                raise InputError(f"limits: {name} reads the CPU's {quantity}, which takes no limit. Remove it.")
            unit = UNITS[quantity]
            raise InputError(f"limits: {name} reads {unit}, and its limit is in {limit.unit}. Give it in {unit}.")

    def forget_breach(self) -> None:
        with self._lock:
            self._breach, self._unchecked = None, {}

    def see(self, block: Block) -> None:
        """Called from the instrument's thread."""
        instrument = block.channel.partition(".")[0]
        if any(name.partition(".")[0] == instrument for name, _ in self._wanted()):
            newest = float(block.values.min()), float(block.values.max())
            self._newest[block.channel] = {block.supply_v: newest}
            with self._lock:
                unchecked = self._unchecked.setdefault(block.channel, {})
                seen = (*newest, *unchecked.get(block.supply_v, ()))
                unchecked[block.supply_v] = min(seen), max(seen)
        self._heard[block.channel] = clock.now()

    def see_in_band(self, sample: Marker) -> None:
        """A `sample` marker under a guarded channel's name counts as its reading."""
        channel = self._named().get(sample.name)
        if channel and UNITS[channel.quantity] == sample.unit:
            self.see(Block.of(channel.name, sample.time, sample.number or 0.0))

    def check(self) -> None:
        """Raises LimitError if any sample since `forget_breach` was past its limit."""
        guarded = self._guarded()
        with self._lock:
            unchecked = {name: self._unchecked.pop(name, {}) for name in {channel.name for channel, _ in guarded}}
        for channel, limit in guarded:
            highest, unit = _highest(channel, limit, unchecked[channel.name]), limit.unit
            if highest > limit.value and not self._breach:
                self._breach = f"{channel.name} read {highest:.4g} {unit}, past its limit of {limit.value:g} {unit}"
        if self._breach:
            raise LimitError(f"{self._breach}. Cool the device, or lighten the load.")

    def past_limit_now(self) -> dict[Channel, float]:
        """The newest readings that are past their limit, of the channels that are still heard."""
        return {
            channel: reading * _per_unit(channel, limit)
            for channel, limit in self._guarded()
            if (reading := _highest(channel, limit, self._newest.get(channel.name, {}))) > limit.value
            and clock.now() - self._heard.get(channel.name, 0) < clock.nanoseconds(silence_s(channel))
        }

    def check_heard(self, channel: Channel, failure: BenchError | None, since: int) -> None:
        now = clock.now()
        # After a stall of labd's own, the readings that came meanwhile have yet to be read.
        if now - self._looked > clock.SECOND:
            self._awake_since = now
        self._looked = now
        silent_s = (now - max(self._heard.get(channel.name, 0), since, self._awake_since)) / clock.SECOND
        if failure or silent_s > silence_s(channel):
            cause = failure or f"no reading for {silent_s:.0f} s. Check the sensor and its link."
            raise LimitError(f"{channel.name} has a limit, and went silent: {cause}")

    def _guarded(self) -> list[tuple[Channel, Limit]]:
        """The lowest limit comes first."""
        wanted = sorted(self._wanted(), key=lambda each: each[1].value)
        named = self._named() if wanted else {}
        return [(channel, limit) for name, limit in wanted if (channel := _channel_for(name, limit, named))]

    def _named(self) -> dict[str, Channel]:
        """An instrument's name means its main channel."""
        channels = self._channels()
        mains = {channel.name.partition(".")[0]: channel for channel in reversed(channels)}
        return mains | {channel.name: channel for channel in channels}


def _channel_for(name: str, limit: Limit, named: dict[str, Channel]) -> Channel | None:
    """Amperes on a meter mean its current, or failing that its power at a fixed voltage."""
    if (channel := named.get(name)) and UNITS[channel.quantity] == limit.unit:
        return channel
    instrument = name.removesuffix(".current")
    if limit.unit != "A" or not (main := named.get(instrument)):
        return None
    return named.get(f"{instrument}.current") or (main if main.supply_v else None)


def _per_unit(channel: Channel, limit: Limit, supply_v: float | None = None) -> float:
    """What the channel reads for each unit of the limit."""
    return 1.0 if UNITS[channel.quantity] == limit.unit else supply_v or channel.supply_v or 1.0


def _highest(channel: Channel, limit: Limit, extremes: _Extremes) -> float:
    """In the limit's unit."""
    readings = (
        channel.calibrated(raw) / _per_unit(channel, limit, volts) for volts, both in extremes.items() for raw in both
    )
    return max(readings, default=limit.value)
