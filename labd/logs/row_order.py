"""From rows as they stand in a file to readings in the order of time."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from labd.logs.log import Finding, TimeOrigin
from labd.logs.tally import Tally
from labd.logs.times.dates import DAY_S, HOUR_S
from labd.model.flags import Flag
from labd.model.samples import Floats
from labd.model.text import count

_OVERFLOW = 1e30  # instruments write 9.9e37 for "no reading"
_NIGHT_S = 5 * HOUR_S


@dataclass(frozen=True)
class StatedTotal:
    """A `StatedTotal` is the program's own figure for the whole log, which labd's is checked against."""

    joules: float
    source: str
    """Such as "its footer"."""
    step_j: float = 0.0
    """How far it may be off for being rounded."""


@dataclass(frozen=True)
class Rows:
    """`Rows` holds a block of a log's rows. NaN stands for what could not be read; a row that is all NaN is no row."""

    times: Floats
    values: Floats
    lines: NDArray[np.int64]
    cut_line: int | None = None
    odd_lines: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    """Rows whose voltage cannot be true."""
    ragged_lines: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    """Rows with too few cells or too many."""
    total: StatedTotal | None = None
    series: NDArray[np.object_] | None = None
    """Which card or run each row is of, for a format that goes on to add them up."""
    amperes: Floats | None = None
    """The current beside each row's watts, where `LogContents.current` is `beside`."""

    def only(self, chosen: NDArray[np.bool_] | slice) -> "Rows":
        amperes = None if self.amperes is None else self.amperes[chosen]
        return Rows(self.times[chosen], self.values[chosen], self.lines[chosen], amperes=amperes)

    def checked(self) -> "Rows":
        arrays = self.times, self.values, self.lines, self.values if self.amperes is None else self.amperes
        if any(each.shape != (len(self.lines),) for each in arrays):
            raise TypeError("times, values and lines must be flat arrays of one length")
        return self

    def with_damaged(self, lines: list[int]) -> "Rows":
        """Adds those lines, as rows that could not be read."""
        places = self.lines.searchsorted(lines := sorted(lines))
        times, values = np.insert(self.times, places, np.nan), np.insert(self.values, places, np.inf)
        amperes = None if self.amperes is None else np.insert(self.amperes, places, np.nan)
        numbers = np.insert(self.lines, places, lines)
        return replace(self, times=times, values=values, lines=numbers, series=None, amperes=amperes)

    @property
    def readable(self) -> NDArray[np.bool_]:
        return (np.abs(self.times) < _OVERFLOW) & (np.abs(self.values) < _OVERFLOW)


@dataclass(frozen=True)
class RowPace:
    """A `RowPace` says how far apart in time a log's rows usually are."""

    interval_s: float
    longest_s: float
    """A longer step is a hole."""

    @classmethod
    def of(cls, times: Floats) -> "RowPace":
        steps = np.diff(times).round(9)
        if not len(steps := steps[steps > 0]):
            return cls(1.0, np.inf)
        usual, slow = (float(each) for each in np.quantile(steps, [0.5, 0.9], method="lower"))
        # Rows that arrive in bursts are not far apart; many long steps are holes, however many.
        slow = usual if slow > max(3 * usual, 0.25) else slow
        # Stamps in whole seconds cannot tell a missed reading from a pace of 1.01 s.
        slack = 1.0 if not (steps % 1).any() else min(3 * (slow - usual), slow)
        return cls(usual, 1.75 * slow + slack)


def strays(values: Floats) -> NDArray[np.bool_]:
    """Single values that are out of order between two that are in order."""
    before, own, after = values[:-2], values[1:-1], values[2:]
    found = np.zeros(len(values), bool)
    found[1:-1] = (before <= after) & ((own < before) | (own > after))
    return found


class Ordering:
    """Puts rows in the order of time and notes those left out. Raises ValueError at a daylight-saving change."""

    def __init__(self, origin: TimeOrigin, first_s: float, pace: RowPace, time_flag: str) -> None:
        """`first_s` is the first reading's time, as its row gives it."""
        self._origin, self._first_s, self._pace, self._time_flag = origin, first_s, pace, time_flag
        self._unread, self._cut, self._odd = Tally(Flag.GAP), Tally(Flag.CUT_OFF), Tally(Flag.IMPLAUSIBLE)
        self._strays, self._back = Tally(Flag.TIME_BACKWARDS), Tally(Flag.TIME_BACKWARDS)
        self._ragged = Tally(Flag.GAP)
        self._stamp = self._highest = self._shift = self._shift_before = 0.0

    def take(self, rows: Rows) -> Rows:
        """Gives the rows that are kept, with their times counted from the log's first sample."""
        good, latest, times = rows.readable, self._stamp + self._shift, rows.times - self._first_s
        if self._origin.absolute and self._first_s == self._origin.seconds:
            times = times.round(6)  # all that Unix time holds in a float
        kept = replace(rows, times=times)
        if not (is_clean := good.all()):
            kept = kept.only(good)
        if len(kept.times):
            kept = self._forward(kept)
        times, lines = kept.times, kept.lines
        if not is_clean:
            damaged = ~good & ~(np.isnan(rows.times) & np.isnan(rows.values))
            self._place(self._unread, rows.lines[damaged], lines, np.append(latest, times))
            self._place(self._ragged, rows.ragged_lines, lines, np.append(latest, times))
        if len(rows.odd_lines):
            self._place(self._odd, rows.odd_lines, lines, np.append(latest, times))
        if rows.cut_line:
            self._cut.add(self._stamp + self._shift - self._pace.interval_s / 2, np.inf, str(rows.cut_line))
        return kept

    def findings(self) -> list[Finding]:
        unread, odd, strays, back = self._unread, self._odd, self._strays, self._back
        return [
            *unread.findings(f"Rows with no readable time or reading are left out: {_rows(unread)}."),
            *self._ragged.findings(
                f"Rows with a cell too few or too many are left out, as their values may be in the wrong columns: "
                f"{_rows(self._ragged)}."
            ),
            *self._cut.findings(f"Line {self._cut.first}, the last, seems cut off, and is left out."),
            *odd.findings(f"The voltage is far above the supply's in {_rows(odd)}. --from and --to can leave it out."),
            *strays.findings(f"Rows that are out of order in time are left out: {_rows(strays)}."),
            *back.findings(
                f"Time runs backwards {count(back.count, 'time')}, first {back.first}. "
                "What follows is joined on one interval later, as if the clock had been set back."
            ),
        ]

    def _place(self, tally: Tally, odd: NDArray[np.int64], lines: NDArray[np.int64], times: Floats) -> None:
        """`times` are those of `lines`, after one from before them."""
        if len(odd):
            way = -1 if len(lines) and lines[0] > lines[-1] else 1
            before, interval = (way * lines).searchsorted(way * odd), self._pace.interval_s
            ends = np.append(times, times[-1] + 2 * interval)[before + 1]
            tally.add(times[before] - interval / 2, np.maximum(ends, times[before] + interval), str(odd[0]))

    def _forward(self, rows: Rows) -> Rows:
        times, lines = rows.times, rows.lines
        steps = np.diff(times, prepend=self._stamp)
        stray_lines = lines[:0]
        if steps.min() < 0:
            # Unless its neighbours are level, as when a clock is set back by two intervals.
            stray = strays(times) & (np.roll(times, 1) != np.roll(times, -1))
            rows, stray_lines = rows.only(~stray), lines[stray]
            times, lines = rows.times, rows.lines
            steps = np.diff(times, prepend=self._stamp)
        if self._origin.absolute and not self._origin.zoned:
            self._refuse_summer_time(times, steps, lines)
        latest, stamp = self._stamp + self._shift, float(times[-1])
        if steps.min() < 0 or times[0] < self._highest:
            times = self._joined_on(times, steps, lines)
        else:
            self._highest = stamp
            times = times + self._shift if self._shift else times
        self._stamp = stamp
        self._place(self._strays, stray_lines, lines, np.append(latest, times) if len(stray_lines) else times)
        return replace(rows, times=times)

    def _joined_on(self, times: Floats, steps: Floats, lines: NDArray[np.int64]) -> Floats:
        highest = np.maximum.accumulate(np.append(self._highest, times))
        back, interval, before = steps < 0, self._pace.interval_s, np.append(self._stamp, times[:-1])
        # A clock that comes back from the past leaves no hole.
        returns = (steps > self._pace.longest_s) & (before < highest[:-1]) & (times > highest[:-1])
        changes, shift = np.zeros(len(times)), self._shift
        for at in np.flatnonzero(back | returns):
            if back[at] and before[at] == highest[at]:
                self._shift_before = shift
            changes[at] = interval - steps[at] if back[at] else max(self._shift_before - shift, -steps[at])
            shift += changes[at]
        shifts = self._shift + np.cumsum(changes)
        joined: Floats = np.maximum.accumulate(times + shifts)
        self._highest, self._shift = float(highest[-1]), float(joined[-1] - times[-1])
        if back.any():
            first = f"by {-steps[back][0]:.6g} s on line {lines[back][0]}"
            self._back.add(joined[back] - interval, np.inf, first)
        return joined

    def _refuse_summer_time(self, times: Floats, steps: Floats, lines: NDArray[np.int64]) -> None:
        interval = self._pace.interval_s
        slack = min(max(self._pace.longest_s - interval, 2.0), HOUR_S / 4)
        for at in np.flatnonzero(np.abs(np.abs(steps - interval) - HOUR_S) <= slack):
            stamp = times[at] + self._origin.seconds
            is_on_the_hour = stamp % HOUR_S <= interval + slack and stamp % DAY_S < _NIGHT_S
            if steps[at] < 0 or (is_on_the_hour and times[at] > 0 and interval < DAY_S):
                way, day = "forward" if steps[at] > interval else "back", datetime.fromtimestamp(stamp, UTC)
                raise ValueError(
                    f"line {lines[at]}: the time jumps {way} an hour, to {day:%Y-%m-%d %H:%M:%S}, as local time does "
                    f"at a daylight-saving change. Give {self._time_flag}:ZONE with the log's time zone, such as "
                    "Europe/Zurich, or UTC if it has no such change."
                )


def _rows(tally: Tally) -> str:
    return f"line {tally.first}" + (f" and {tally.count - 1:,} more" if tally.count > 1 else "")
