"""Turns rows of energy into the mean power between them."""

import numpy as np

from labd.logs.log import Chunk, Finding
from labd.logs.row_order import RowPace, strays
from labd.logs.tally import Tally
from labd.model.flags import Flag
from labd.model.samples import Floats
from labd.model.text import count

# In the counter's own unit. RAPL counts microjoules, and wraps just short of a power of two in joules.
_RANGES = np.unique([*10.0 ** np.arange(2, 19), *np.outer(2.0 ** np.arange(8, 65), [1, 1e3, 1e6]).flat])
_NEIGHBOURS = 5
_MOST_FALLS, _FEW_FALLS = 0.2, 3


class IntervalEnergy:
    """Turns the energy of each row's interval into its mean power."""

    def __init__(self, joules: float, pace: RowPace) -> None:
        self._joules, self._pace = joules, pace
        self._latest_s = self._carried = 0.0
        self._is_first = True

    def take(self, times: Floats, energies: Floats) -> Chunk:
        # Rows that share a stamp are one interval, and those at the log's very start lie before it.
        stamps, firsts = np.unique(times, return_index=True)
        sums = np.add.reduceat(energies, firsts)
        if stamps[0] <= self._latest_s:
            self._carried += 0.0 if stamps[0] == 0 else sums[0]
            stamps, sums = stamps[1:], sums[1:]
        if not len(stamps):
            return stamps, sums
        sums[0] += self._carried
        steps = np.diff(stamps, prepend=self._latest_s)
        # The row after a hole holds only its own interval's energy.
        watts = sums / np.where(steps > self._pace.longest_s, self._pace.interval_s, steps) * self._joules
        is_first, self._is_first, self._latest_s, self._carried = self._is_first, False, stamps[-1], 0.0
        return (np.append(0.0, stamps), np.append(watts[0], watts)) if is_first else (stamps, watts)


class EnergyCounter:
    """Turns a running total of energy into the mean power between readings, or raises ValueError if it is none."""

    def __init__(self, joules: float, may_fall: bool) -> None:
        """`joules` is what one count is worth."""
        self._joules, self._may_fall = joules, may_fall
        self._last: Chunk = np.empty(0), np.empty(0)
        self._rates = np.empty(0)
        self._wraps, self._resets, self._strays = Tally(Flag.COUNTER_WRAP), Tally(Flag.GAP), Tally(Flag.GAP)
        self._smallest, self._has_stood = np.inf, False

    @property
    def step_j(self) -> float:
        """The counter's resolution, where it is seen to stand still between readings; else 0."""
        return self._smallest * self._joules if self._has_stood else 0.0

    def take(self, times: Floats, counts: Floats) -> Chunk:
        is_first = not len(self._rates)
        times, counts = np.append(self._last[0], times), np.append(self._last[1], counts)
        # Of rows with one stamp the first counts, and the next interval takes up the rest.
        later = np.diff(times, prepend=-np.inf) > 0
        if not self._may_fall and np.count_nonzero(np.diff(counts) < 0) > max(_FEW_FALLS, _MOST_FALLS * len(counts)):
            mend = "If each row holds the energy of its own interval, name that column with --energy COL."
            if not (np.diff(counts) > 0).any():
                mend = "If it is what a battery has left, save the first value less each one instead."
            raise ValueError(f"the counter keeps falling, so it is no running total. {mend}")
        times, counts = self._without_strays(times[later], counts[later])
        self._last = times[-1:], counts[-1:]
        if len(times) < 2:
            return times[:0], counts[:0]
        steps, rises = np.diff(times), np.diff(counts)
        self._smallest = min(self._smallest, float(rises.min(where=rises > 0, initial=np.inf)))
        self._has_stood |= not rises.all()
        falls = np.flatnonzero((rises < 0) & (not self._may_fall))
        rates = np.append(self._rates, rises / steps)
        for at in falls:
            place = at + len(self._rates)
            near = rates[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS + 1]
            rises[at] = self._across(times[at : at + 2], counts[at : at + 2], near[near >= 0] * steps[at])
        self._rates = rates[-_NEIGHBOURS:]
        watts = rises / steps * self._joules
        return (times, np.append(watts[0], watts)) if is_first else (times[1:], watts)

    def findings(self) -> list[Finding]:
        wraps, resets, odd = self._wraps, self._resets, self._strays
        return [
            *wraps.findings(f"The counter wraps {count(wraps.count, 'time')}, first {wraps.first}, and is added back."),
            *resets.findings(
                f"The counter is reset {count(resets.count, 'time')}, first {resets.first}. "
                "That interval is given the power of its neighbours."
            ),
            *odd.findings(f"Counter readings that are out of order are left out: {odd.count:,}, from {odd.first} on."),
        ]

    def _without_strays(self, times: Floats, counts: Floats) -> Chunk:
        odd = np.flatnonzero(strays(counts))
        if self._may_fall or not len(odd):
            return times, counts
        self._strays.add(times[odd - 1], times[odd + 1], f"{times[odd[0]]:.6g} s")
        return np.delete(times, odd), np.delete(counts, odd)

    def _across(self, times: Floats, counts: Floats, near: Floats) -> float:
        """What was counted while the counter fell. `near` is what its neighbours' rates would give."""
        usual = float(near.mean()) if len(near) else 0.0
        ranges = _RANGES[counts[0] < _RANGES]
        rises = ranges - counts[0] + counts[1]
        seen = f"at {times[1]:.6g} s, from {counts[0]:.15g} to {counts[1]:.15g}"
        if len(near) and len(rises) and rises.min() <= 3 * near.max():
            best = np.abs(rises - usual).argmin()
            self._wraps.add(times[0], times[1], f"{seen}. Its range is taken to be {ranges[best]:.15g}")
            return float(rises[best])
        self._resets.add(times[0], times[1], seen)
        return usual
