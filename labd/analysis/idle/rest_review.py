import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from labd.analysis.idle.baseline import measure_idle, resting_samples
from labd.analysis.idle.rests import Rest, measure_rests
from labd.analysis.record import SampleSource
from labd.analysis.stretch import StretchRequest
from labd.analysis.trace import margin_s
from labd.analysis.witnesses.meter_checks import CLEAR_LOAD, still_s
from labd.model.clock import SECOND, nanoseconds
from labd.model.records import BenchSnapshot

_SMALL = 0.008  # of the load
_NEAR_THE_TOP = 0.7
_LOAD_SEEN_S = 10.0
_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class RestVerdict:
    """Says whether one stretch of rest gives idle power well enough, and if not, why."""

    excess: float
    """The doubt about idle power, as a multiple of what is allowed. The rest is long enough at 1 or less."""
    step: Literal["up", "down"] | None = None
    """Idle power is not what it was before the command."""
    has_tail: bool = False
    """The rest is furthest from its final level at its beginning, as it is after a load."""


class RestReview:
    """Judges a rest while it goes on. It reads only the rests and the end of one span, however long the trial."""

    def __init__(self, samples: SampleSource, rig: BenchSnapshot, *, is_stated: bool) -> None:
        """If the baseline's length `is_stated`, its own noise is accepted, and does not lengthen the rest after."""
        self._samples, self._meters, self._headline, self._is_stated = samples, rig.meters, rig.meter, is_stated
        self._origin = 0
        self._before: dict[str, Rest] = {}
        self._loads_w: dict[str, float] = {}
        self._unanswered_w: float | None = None
        self._has_waited_for_an_answer = False

    def of_first(self, start: int, end: int) -> RestVerdict:
        """Judges the rest before a command. Until a load has been seen, idle power stands in for it."""
        assert self._headline
        self._origin = start
        idle = measure_idle(*(rest := self._rest(self._headline, start, end)))
        if idle.power_w is None:
            return RestVerdict(math.inf)
        # The rest after the command will bring as many samples again.
        excess = _excess(idle.error_w / math.sqrt(2), self._loads_w.get(self._headline, abs(idle.power_w)))
        return RestVerdict(excess, None, _has_tail(rest))

    def take(self, before: tuple[int, int], span: tuple[int, int]) -> None:
        """Notes the load of a command that has ended, given the rest before it and its longest span."""
        self._origin, self._before, self._unanswered_w = before[0], {}, None
        for name in self._meters:
            rest = self._rest(name, *before)
            trace, *ends = self._rest(name, max(span[0], span[1] - nanoseconds(_LOAD_SEEN_S)), span[1])
            idle, watts = measure_idle(*rest), trace.values[trace.around(*ends)]
            if idle.power_w is None or not len(watts):
                continue
            self._loads_w[name] = float(np.abs(watts - idle.power_w).mean())
            if name == self._headline or self._loads_w[name] > CLEAR_LOAD * idle.flicker_w(trace):
                self._before[name] = rest
            # A meter that refreshes seldom shows the load only afterwards. One long wait in a run finds that out.
            is_still = name == self._headline and still_s(trace, (ends[0], ends[1]), (ends[0], ends[1]))
            if is_still and not self._has_waited_for_an_answer:
                self._unanswered_w, self._has_waited_for_an_answer = float(watts[0]), True

    def of_second(self, start: int, end: int) -> RestVerdict:
        """Judges the rest after the command that `take` was last given."""
        verdicts = (self._of_meter(name, self._rest(name, start, end)) for name in self._before)
        return max(verdicts, key=lambda each: each.excess, default=RestVerdict(0.0))

    def _of_meter(self, name: str, after: Rest) -> RestVerdict:
        before, load_w = self._before[name], self._loads_w[name]
        idle = measure_rests(before, after).at((before.end + after.start) / 2)
        is_unanswered = name == self._headline and (resting_samples(*after)[1] == self._unanswered_w).all()
        if is_unanswered or not idle.is_two_sided:
            return RestVerdict(math.inf)
        noise_w = max(idle.error_w - measure_idle(*before).error_w, 0.0) if self._is_stated else idle.error_w
        excess = _excess(noise_w + abs(idle.disputed_w), load_w)
        if _excess(abs(idle.disputed_w), load_w) <= 1:
            # A tail's last sample hardly moves this mean, but would make the rest a noisy one for the next trial.
            is_cut_too_early = max(_first_sample_off_w(after), _surely_higher_w(before, after)) > _SMALL * load_w / 2
            return RestVerdict(max(excess, 2.0 * is_cut_too_early), None, is_cut_too_early or _has_tail(after))
        return RestVerdict(excess, "up" if idle.stepped_w > 0 else "down", _has_tail(after))

    def _rest(self, name: str, start: int, end: int) -> Rest:
        channel = self._meters[name]
        margin = nanoseconds(margin_s(channel))
        trace = self._samples.trace(StretchRequest(channel, start - margin, end + margin, self._origin))
        return Rest(trace, (start - self._origin) / SECOND, (end - self._origin) / SECOND)


def _first_sample_off_w(rest: Rest) -> float:
    """Gives how far the rest's first sample stands above all the others, beyond their own range."""
    watts = resting_samples(*rest)[1]
    return float(watts[0] - watts[1:].max() - np.ptp(watts[1:])) - rest.trace.step_w if len(watts) > 3 else 0.0


def _surely_higher_w(before: Rest, after: Rest) -> float:
    """Gives the rise between rests beyond the first one's noise. In the second, a tail would pass for noise."""
    earlier, watts = resting_samples(*before)[1], resting_samples(*after)[1]
    noise_w = _STANDARD_ERRORS * earlier.std() * math.sqrt(1 / len(watts) + 1 / len(earlier))
    return float(watts.mean() - earlier.mean() - noise_w) - after.trace.step_w


def _has_tail(rest: Rest) -> bool:
    """Tells whether the rest begins with a load's tail. A later spike is the idle device's own, and no tail."""
    watts = resting_samples(*rest)[1]
    if len(watts) < 3:
        return False
    apart = np.abs(watts - np.median(watts[3 * len(watts) // 4 :]))
    return bool(apart[0] >= _NEAR_THE_TOP * apart.max())


def _excess(doubt_w: float, load_w: float) -> float:
    # Sums of equal readings differ in their last digits.
    return doubt_w / (_SMALL * load_w + 1e-9)
