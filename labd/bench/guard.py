import threading
from collections.abc import Callable, Sequence

from labd.model import clock
from labd.model.errors import BenchError, InputError, LimitError
from labd.model.markers import Marker
from labd.model.samples import CPU_UNITS, UNITS, Block, Channel
from labd.spec.bench import Limit
from labd.spec.spelling import suggest

_SILENT_INTERVALS, _SILENT_S = 3, 2.0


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
        # The least and the greatest raw value, since a calibration may be negative.
        self._unchecked: dict[str, tuple[float, float]] = {}
        self._newest: dict[str, tuple[float, float]] = {}
        self._lock = threading.Lock()

    @property
    def limits(self) -> dict[str, tuple[Channel, float]]:
        """By the full name of each channel that is known so far. Of two limits on one channel, the lower holds."""
        wanted = sorted(self._wanted(), key=lambda each: -each[1].value)
        named = self._named() if wanted else {}
        return {
            channel.name: (channel, limit.value)
            for name, limit in wanted
            if (channel := named.get(name)) and UNITS[channel.quantity] == limit.unit
        }

    def verify(self) -> None:
        """Once every instrument is open: raises InputError for a limit that guards nothing."""
        named = self._named()
        for name, limit in self._wanted():
            if name not in named:
                raise InputError(f'limits: there is no channel "{name}". {suggest(name, named)}')
            if (quantity := named[name].quantity) in CPU_UNITS:
                raise InputError(f"limits: {name} reads the CPU's {quantity}, which takes no limit. Remove it.")
            if (unit := UNITS[quantity]) != limit.unit:
                raise InputError(f"limits: {name} reads {unit}, and its limit is in {limit.unit}. Give it in {unit}.")

    def forget_breach(self) -> None:
        with self._lock:
            self._breach, self._unchecked = None, {}

    def see(self, block: Block) -> None:
        """Called from the instrument's thread."""
        instrument = block.channel.partition(".")[0]
        if any(name in (instrument, block.channel) for name, _ in self._wanted()):
            self._newest[block.channel] = newest = float(block.values.min()), float(block.values.max())
            with self._lock:
                seen = (*newest, *self._unchecked.get(block.channel, ()))
                self._unchecked[block.channel] = min(seen), max(seen)
        self._heard[block.channel] = clock.now()

    def see_in_band(self, sample: Marker) -> None:
        """A `sample` marker under a guarded channel's name counts as its reading."""
        channel = self._named().get(sample.name)
        if channel and UNITS[channel.quantity] == sample.unit:
            self.see(Block.of(channel.name, sample.time, sample.number or 0.0))

    def check(self) -> None:
        """Raises LimitError if any sample since `forget_breach` was past its limit."""
        for channel, limit in self.limits.values():
            with self._lock:
                extremes = self._unchecked.pop(channel.name, ())
            highest = max(map(channel.calibrated, extremes), default=limit)
            if highest > limit and not self._breach:
                unit = UNITS[channel.quantity]
                self._breach = f"{channel.name} read {highest:.4g} {unit}, past its limit of {limit:g} {unit}"
        if self._breach:
            raise LimitError(f"{self._breach}. Cool the device, or lighten the load.")

    def past_limit_now(self) -> dict[Channel, float]:
        """The newest readings that are past their limit, of the channels that are still heard."""
        return {
            channel: reading
            for name, (channel, limit) in self.limits.items()
            if (reading := max(map(channel.calibrated, self._newest.get(name, ())), default=limit)) > limit
            and clock.now() - self._heard.get(name, 0) < clock.nanoseconds(silence_s(channel))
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

    def _named(self) -> dict[str, Channel]:
        """An instrument's name means its main channel."""
        channels = self._channels()
        mains = {channel.name.partition(".")[0]: channel for channel in reversed(channels)}
        return mains | {channel.name: channel for channel in channels}
