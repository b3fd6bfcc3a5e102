import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from labd.logs.log_format import Rows, StatedTotal
from labd.logs.programs.line_scan import Damage
from labd.logs.programs.polls import Poll
from labd.logs.times.spellings import TimeSpelling

_AT_ONCE = 20_000
_LATE, _LATE_S = 1.5, 1e-3


@dataclass(frozen=True)
class PollRows:
    """`PollRows` says how one file's polls become rows."""

    rails: list[str]
    factor: float
    timing: TimeSpelling | float
    """How the stamps are written, or else the seconds from each poll to the next."""
    has_lengths: bool
    is_energy: bool

    def rows(self, found: Iterator[Poll | Damage], totals: Mapping[str, StatedTotal]) -> Iterator[Rows]:
        """`totals` is looked at once `found` has ended."""
        count, latest_s = 0, math.nan
        timing = self.timing.reader() if isinstance(self.timing, TimeSpelling) else self.timing
        for batch in iter(lambda: list(islice(found, _AT_ONCE)), []):
            polls = [each for each in batch if isinstance(each, Poll)]
            values = np.array([poll.sum_of(self.rails) for poll in polls]) * self.factor
            lines = np.array([poll.line for poll in polls], np.int64)
            damaged = [each.line for each in batch if isinstance(each, Damage) and not each.is_cut]
            if not callable(timing):
                times = (count + np.arange(len(polls), dtype=np.float64)) * timing
            else:
                times = timing(pd.Series([poll.stamp or "" for poll in polls], dtype=str)) if polls else np.empty(0)
            if self.has_lengths and polls:
                lengths = np.array([poll.length_s or np.nan for poll in polls])
                values = values / lengths if self.is_energy else np.where(np.isnan(lengths), np.nan, values)
                # A poll that comes much later than its length follows one that is missing.
                damaged += (lines[np.diff(times, prepend=latest_s) > _LATE * lengths + _LATE_S] - 1).tolist()
                latest_s = times[-1]
            count += len(polls)
            cut = next((each.line for each in batch if isinstance(each, Damage) and each.is_cut), None)
            yield Rows(times, np.where(np.isnan(values), np.inf, values), lines, cut).with_damaged(damaged)
        if all(rail in totals for rail in self.rails):
            own = [totals[rail] for rail in self.rails]
            total = replace(own[0], joules=sum(each.joules for each in own), step_j=sum(each.step_j for each in own))
            yield Rows(np.empty(0), np.empty(0), np.empty(0, np.int64), total=total)
