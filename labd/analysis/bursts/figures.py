"""Works out the figures of a window from its bursts: period, sleep, average current and battery life."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from labd.analysis.bursts.runs import FoundBursts, Runs
from labd.analysis.bursts.walk import Walk
from labd.analysis.statistics.repetitions import student_t
from labd.analysis.trace import ROUNDING_S
from labd.model.flags import Doubt, Flag
from labd.model.samples import Floats
from labd.spec.sleeping import Battery

_Estimate = tuple[float | None, float | None]
"""A figure, and the half-width of its interval."""
_PAUSE = 3


class WindowFigures:
    """Holds what all the kinds of burst in a window have in common."""

    def __init__(self, walk: Walk, found: FoundBursts, battery: Battery | None) -> None:
        self._walk, self._found, self._battery = walk, found, battery
        self.all = Runs.together(found.by_name.values())
        self._holes = Runs.of_holes(walk)
        busy = Runs.together([self.all, found.neither, self._holes]).joined()
        opens = np.array([[walk.first_s, *busy.stop], [0.0, *busy.rows[3]]])
        closes = np.array([[*busy.start, walk.last_s], [*busy.rows[2], walk.total]])
        self._asleep = Runs(np.array([opens[0], closes[0], opens[1], closes[1], np.zeros(len(busy) + 1)]))
        self._asleep = self._asleep[self._asleep.duration > 0]
        self.sleep = _ratio(self._asleep.charge, self._asleep.duration)
        times, values = walk.thinned
        values = values[~busy.covers(times, times)]
        self._floor_a = float(np.median(values)) if len(values) else None

        # The kind that draws most sets the periods. Those of a lesser one would cut its bursts off unevenly.
        periodic = [runs for runs in found.by_name.values() if len(runs) > 1]
        self._periods = self._periods_of(max(periodic, key=lambda runs: runs.charge.sum(), default=Runs()))
        if not len(self._periods):
            self._periods = Runs(np.array([[walk.first_s], [walk.last_s], [0.0], [walk.total], [0.0]]))
        unseen = sum(self._unseen(runs) * len(self._in_the_periods(runs)) for runs in found.by_name.values())
        self._average = _widened(
            _ratio(self._periods.charge, self._periods.duration), unseen / self._periods.duration.sum()
        )

    def of(self, runs: Runs, joules: Floats | None) -> dict[str, Any]:
        """Gives the keys of `ActivityFigures` for these bursts, and `ci95`."""
        awake_s = self._in_the_periods(runs).joined().duration.sum()
        unseen, charge = self._unseen(runs), runs.charge.sum()
        volts = joules.sum() / charge if joules is not None and charge else 0.0
        figures: dict[str, _Estimate] = {
            "bursts": (len(runs), None),
            "period_s": _mean(self._periods_of(runs).duration),
            "duty_cycle": (float(awake_s / self._periods.duration.sum()), None),
            "charge_per_burst_coulomb": _widened(_mean(runs.charge), unseen),
            "energy_per_burst_j": (None, None) if joules is None else _widened(_mean(joules), unseen * volts),
            "sleep_current_a": self.sleep,
            "floor_current_a": (self._floor_a, None),
            "average_current_a": self._average,
            "battery_life_s": self._life(),
        }
        known = {key: half_width for key, (_, half_width) in figures.items() if half_width is not None}
        return {key: figure for key, (figure, _) in figures.items()} | {"ci95": known}

    def share_of(self, runs: Runs | None) -> float | None:
        """Gives the part of the average current that these bursts draw, or with None that sleep does."""
        inside = self._in_the_periods(self._asleep if runs is None else runs)
        return float(inside.charge.sum() / drawn) if (drawn := self._periods.charge.sum()) > 0 else None

    def doubts(self, by_name: Mapping[str, Runs]) -> Iterator[Doubt]:
        walk = self._walk
        for name in (name for name, runs in by_name.items() if self._battery and len(runs) == 1):
            seen = f'There is one "{name}" in {walk.last_s - walk.first_s:.3g} s'
            yield Doubt(Flag.FEW_BURSTS, f"{seen}, so battery life cannot know how often it comes: record for longer.")
        if len(self.all) < _PAUSE:
            return
        longest_s = float(np.diff(self.all.start).max())
        pauses = {"first": self.all.start[0] - walk.first_s, "last": walk.last_s - self.all.stop.max()}
        for side, mend in (("first", "if that is the boot, skip it"), ("last", "check that the firmware did not hang")):
            if pauses[side] > _PAUSE * longest_s:
                seen = f"The {side} {pauses[side]:.3g} s have no whole burst, and the average leaves them out"
                yield Doubt(Flag.BURSTS_PAUSE, f"{seen}: {mend}.")

    def _unseen(self, runs: Runs) -> float:
        """Readings in step with the bursts misplace each edge alike, which no scatter shows."""
        channel = self._walk.channel
        if channel.kind == "mean" or not len(runs) or np.ptp(runs.duration) > channel.interval_s / 2:
            return 0.0
        return float((runs.charge / runs.duration).mean()) * channel.interval_s

    def _periods_of(self, runs: Runs) -> Runs:
        """Gives the stretches from each start to the next. One with a hole may have lost a burst, and is left out."""
        before, after = runs.rows[:, :-1], runs.rows[:, 1:]
        periods = Runs(np.array([before[0], after[0], before[2], after[2], before[4]]))
        return periods[~self._holes.covers(periods.start, periods.stop)]

    def _in_the_periods(self, runs: Runs) -> Runs:
        return runs[self._periods.covers(runs.start, runs.start + ROUNDING_S)]

    def _life(self) -> _Estimate:
        (average_a, half_width), battery = self._average, self._battery
        if not battery or not average_a or average_a < 0:
            return None, None
        drain_a = average_a + battery.capacity * battery.self_discharge
        life_s = battery.capacity * battery.usable / drain_a
        return life_s, half_width and life_s * half_width / drain_a


def _widened(estimate: _Estimate, by: float) -> _Estimate:
    return estimate[0], None if estimate[1] is None else math.hypot(estimate[1], by)


def _mean(values: Floats) -> _Estimate:
    return _ratio(values, np.ones(len(values)))


def _ratio(amounts: Floats, lengths: Floats) -> _Estimate:
    """Gives the ratio of the totals, with Student's interval from how the single ratios scatter."""
    count, length = len(amounts), float(lengths.sum())
    if not length:
        return None, None
    ratio = float(amounts.sum()) / length
    if count < 2:
        return ratio, None
    return ratio, student_t(count - 1) * float((amounts - ratio * lengths).std(ddof=1)) * math.sqrt(count) / length
