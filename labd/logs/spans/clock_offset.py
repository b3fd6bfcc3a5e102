import math
from dataclasses import dataclass

import numpy as np

from labd.logs.log import TimeOrigin
from labd.logs.spans.marked import MarkedSpans
from labd.logs.units import unit_of
from labd.model.clock import SECOND, nanoseconds
from labd.model.errors import InputError

_DAY = 86400 * SECOND
_ZONES_S = range(-14 * 3600, 14 * 3600 + 1, 900)
_EARLIEST_TIME_OF_DAY_S = 60  # a log whose own clock starts sooner counts from its start
_BY_EYE = "or --first-span-at with the seconds from the first sample to the first span (labd energy --plot shows them)"


@dataclass(frozen=True)
class Alignment:
    """An `Alignment` places spans on a power log's clock, with a note of what was assumed."""

    shift: int
    """Added to a span's time, it gives nanoseconds from the first sample."""
    note: str | None = None


class Aligner:
    """Relates the spans' clock to the power log's, or says why the user must give the offset."""

    def __init__(self, spans: MarkedSpans, origin: TimeOrigin, length_s: float) -> None:
        self._spans, self._origin, self._length_s = spans, origin, length_s
        self._first = min(each.span.start for each in spans.marked)
        self._middles = np.array([(each.span.start + each.span.stop) / 2 - self._first for each in spans.marked])
        self._extent_s = (max(each.span.stop for each in spans.marked) - self._first) / SECOND

    def align(self, offset_s: float | None, first_at_s: float | None) -> Alignment:
        """Raises InputError where no span would lie in the log, or where they could lie in several places."""
        if first_at_s is not None:
            shifts = [nanoseconds(first_at_s) - self._first]
        else:
            shifts = [base + nanoseconds(offset_s or 0) for base in self._bases(is_told=offset_s is not None)]
        if not shifts:
            raise self._refusal(
                "nothing ties its clock to the power log's. "
                f"Give --offset with the seconds that turn its times into seconds from the first sample, {_BY_EYE}"
            )
        most = max(map(self._inside, shifts))
        shift, *others = (each for each in shifts if self._inside(each) == most)
        is_told = offset_s is not None or first_at_s is not None
        if not most:
            raise self._outside(min(shifts, key=lambda each: abs(self._first + each)), offset_s or 0, first_at_s)
        if others:
            places = " or ".join(f"{self._at_s(each):.10g} s" for each in (shift, others[0]))
            raise self._refusal(
                f"its times name no day, so the first span could start {places} after the first sample. "
                "Say which with --first-span-at"
            )
        if not is_told and not shift:
            return Alignment(shift, self._own_zero())
        if is_told or self._origin.zoned == (self._spans.clock == "zoned"):
            return Alignment(shift)
        return self._across_zones(shift, most)

    def _bases(self, *, is_told: bool) -> list[int]:
        """The shifts that the two files' own times suggest."""
        kind, origin = self._spans.clock, self._origin
        if kind in ("local", "zoned") and origin.absolute:
            return [-nanoseconds(origin.seconds)]
        is_elapsed = is_told or kind == "log" or (kind == "clock" and not self._spans.are_steps)
        bases = [0] if is_elapsed else []
        is_count = unit_of(origin.unit or "") or origin.seconds < _EARLIEST_TIME_OF_DAY_S
        if kind in ("clock", "local", "zoned") and (origin.absolute or not is_count):
            midnight = 0 if kind == "clock" else self._first - self._first % _DAY
            same_day = -midnight - nanoseconds(origin.seconds) % _DAY
            bases += [same_day + day * _DAY for day in range(-1, math.ceil(self._length_s / 86400) + 1)]
        return list(dict.fromkeys(bases))

    def _own_zero(self) -> str | None:
        """Windows may have been copied from the log's column of times, which need not start at 0."""
        zero_s, shortest = self._origin.seconds, min(each.span.stop - each.span.start for each in self._spans.marked)
        if not self._origin.would_shift(shortest / SECOND) or not self._inside(-nanoseconds(zero_s)):
            return None
        return (
            f"{self._spans.path.name}: its times count from the first sample, which the log stamps {zero_s:.10g} s. "
            f"If they are the log's own times, give --offset={-zero_s:.10g}."
        )

    def _across_zones(self, shift: int, most: int) -> Alignment:
        """One file names a zone, or has Unix time, and the other does not."""
        unzoned = "its times name" if self._origin.zoned else "the power log's times name"
        if any(zone and self._inside(shift + zone * SECOND) >= most for zone in _ZONES_S):
            raise self._refusal(
                f"{unzoned} no zone, and the spans fit the log in more than one. Give --offset with the hours that "
                "the log's clock is ahead, such as --offset=-2h, or --offset 0 if both are in UTC"
            )
        said = f"{self._spans.path.name}: {unzoned} no zone. UTC was taken, since no other puts the spans in the log."
        return Alignment(shift, said)

    def _outside(self, shift: int, offset_s: float, first_at_s: float | None) -> InputError:
        at_s = self._at_s(shift)
        seen = (
            f"no span lies in the power log: they run from {at_s:.10g} to {at_s + self._extent_s:.10g} s after its "
            f"first sample, and it lasts {self._length_s:.10g} s"
        )
        if self._extent_s > self._length_s or first_at_s is not None:
            return self._refusal(f"{seen}. Check the unit of the times, and that the two files belong together")
        zones = [zone for zone in _ZONES_S if self._inside(shift + zone * SECOND) == len(self._middles)]
        if zones and self._spans.clock in ("clock", "local", "zoned"):
            hours = (offset_s + min(zones, key=lambda zone: zone % 3600)) / 3600
            return self._refusal(f"{seen}. If the clocks are in different zones, --offset={hours:.10g}h fits")
        low, high = offset_s - at_s, offset_s - at_s + self._length_s - self._extent_s
        return self._refusal(f"{seen}. Give an --offset between {low:.3f} and {high:.3f}, {_BY_EYE}")

    def _at_s(self, shift: int) -> float:
        return round((self._first + shift) / SECOND, 6)

    def _inside(self, shift: int) -> int:
        middles = (self._middles + float(self._first + shift)) / SECOND
        return int(np.count_nonzero((middles >= 0) & (middles <= self._length_s)))

    def _refusal(self, text: str) -> InputError:
        return InputError(f"{self._spans.path}: {text}.")
