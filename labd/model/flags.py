"""The closed list of doubts that a result can carry."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class Flag(StrEnum):
    """Names a doubt about a result. Each docstring says what was seen, what becomes of the figure, and what to do."""

    GAP = "gap"
    """Samples are missing from the span, its guard band or over a quarter of its baseline, or a log has a hole, an
    unreadable row or a counter's reset there. The hole is bridged. Energy is null if over a quarter of a span is
    missing, or a log's window lies inside the hole. Check the meter's link, or lengthen its `interval`.
    """
    FEW_SAMPLES = "few-samples"
    """The span has under 2 readings or shares its means with other work, or the baseline has under 2 samples (3, in a
    log). Energy is null, or its share of the means with a wide interval; with a short baseline, only net energy is
    null. Repeat the work in a loop, for as long as the advice says.
    """
    BUSY_EDGES = "busy-edges"
    """There seems to be other work just outside a marker, or another span shares a sample with this one. That work is
    left out of the figure and put in its interval. Leave the device idle around the span, or sample faster.
    """
    NOT_SEPARABLE = "not-separable"
    """Spans, or gaps between points, are shorter than the meter's samples and always come in the same mix. Each has no
    energy, and labd gives their total. Run them in a random order, or each in a loop of its own.
    """
    UNEVEN_LOAD = "uneven-load"
    """A lone reading stands far above its neighbours, or the meter's kind is unknown and that leaves over 2 % of an
    uneven load in doubt. Sample faster, lengthen the span, or run more trials.
    """
    NO_BASELINE = "no-baseline"
    """The experiment has `baseline: none`, so net energy equals gross energy. Set `baseline`."""
    UNSTABLE_BASELINE = "unstable-baseline"
    """Idle power moved within a rest by a quarter of itself or a tenth of the load, or it stepped between the two
    rests. A step is in the interval. Stop background work, let set-up die down, and keep any fan in one state.
    """
    BELOW_RESOLUTION = "below-resolution"
    """The load is under 10 steps of the meter or counter, never changes the reading, or is within 1.5 times the 95 %
    bound of idle noise. The figure keeps its sign. Use a finer meter, a heavier load, or a longer span and baseline.
    """
    NEGATIVE_ENERGY = "negative-energy"
    """Net energy is below zero by over 1.5 times its uncertainty. Measure the baseline, and check the meter's polarity.
    """
    STALE = "stale"
    """The meter froze, or repeats a value for 4 intervals or more without following the markers. Energy is null if it
    froze, or the span is no longer than one refresh. Make it refresh faster, or the span 8 refreshes long.
    """
    OVER_RANGE = "over-range"
    """A reading reached the meter's full scale, so the figure may be too low. Use a meter for higher currents."""
    UNCALIBRATED = "uncalibrated"
    """The meter lacks its factory calibration, so nominal constants were used. Check it against a known load."""
    LATE_MARKERS = "late-markers"
    """A marker's witnesses disagree, markers with `t=` arrived in one burst with no `clock` marker, or both markers
    arrived together. The disagreement is in the interval. Use the marker helpers, print less, and do not pipe the
    output.
    """
    DOUBTFUL_OPS = "doubtful-ops"
    """`ops` names a value that the span printed never or several times, or `until` stopped work whose `ops` was fixed.
    Energy is right, but energy per operation may not be. Print one count for each span.
    """
    RAISED = "raised"
    """An exception ended a span that a program opened with `labd.record`. The span keeps its figures, and is left out
    of its cell's summary, since its work may be unfinished. Catch the exception inside the block to count the span.
    """
    OVERLAP = "overlap"
    """A program's threads or tasks had spans open side by side. Each has all that the device drew in its time, so their
    work is counted more than once. Open one span around them all, and give it `ops`.
    """
    NOT_LINEAR = "not-linear"
    """With `ops_variable`, an operation costs over 3 % more or less at the larger counts than at the smaller, and noise
    does not explain that. The difference is in the intervals. Make every operation do the same work.
    """
    DOUBTFUL_METER = "doubtful-meter"
    """In most of the run's spans, the load lies in the middle and steps at neither marker. The figure is right if the
    work waits at both ends. Check that the meter is on this device.
    """
    DOUBTFUL_OFFSET = "doubtful-offset"
    """In an imported run, the load steps elsewhere than the spans do, or `t=` steps back. The figure is for the spans
    as they were placed. Import again with the time that the advice names.
    """
    SHORT_WINDOW = "short-window"
    """The span ended over 1 % before its `window` did, or a log ends before `--to` or `--idle`. The energy covers only
    the part of the window that ran. Lengthen the span.
    """
    NO_BURSTS = "no-bursts"
    """No whole burst was found. Sleep and average current are those of the window. Check that the firmware runs, and
    lower `above` or `peak`.
    """
    FEW_BURSTS = "few-bursts"
    """A kind of burst came once, or only in a part of the window, so nothing shows how often it comes. The average
    takes it to come as often as in the window. Record for longer, or skip a boot with `after`.
    """
    MIXED_BURSTS = "mixed-bursts"
    """One kind holds bursts that plainly differ, so its mean describes none of them. Use `auto`, or list the kinds."""
    BURSTS_PAUSE = "bursts-pause"
    """The bursts begin late or end early, by over three times their longest interval, or the window cuts a far larger
    one. The average leaves that time out. Skip a boot with `after`, and check that the firmware did not hang.
    """
    THROTTLED = "throttled"
    """The kernel's throttle counters or a CPU cooling device were active, `scaling_max_freq` changed, the CPU ran below
    its `cpu_frequency`, or a Raspberry Pi reported throttling or under-voltage. Cool the device, or check its supply.
    """
    CPU_DIFFERS = "cpu-differs"
    """The CPU ran above its `cpu_frequency`, or something replaced the cell's `governor`. Stop what sets them."""
    NOT_COOLED = "not-cooled"
    """The `cooldown` timed out, and the trial ran all the same. Wait longer, or allow a higher temperature."""
    OUTLIER = "outlier"
    """In a cell of 4 trials or more, one lies over 2 % from the others, and further than their scatter explains
    (Grubbs' test at 0.5 %). It is still counted. This flag and the next two stand on the summary, not on a span.
    """
    SLOW_FIRST = "slow-first"
    """The outlier is the cell's first trial, and it took more than the others. Add `warmup: 1`."""
    DRIFT = "drift"
    """The figure moved by over 2 % along the run, and by more than noise explains. Add a `cooldown` or warm-ups."""
    TIME_BACKWARDS = "time-backwards"
    """One row of a log is out of order, and is left out. Or the log's clock was set back, and what follows is joined on
    one interval later.
    """
    COUNTER_WRAP = "counter-wrap"
    """A log's counter fell from near a power of 2 or 10, so that range was added."""
    CUT_OFF = "cut-off"
    """A log's last line has no line end and is shorter than those before, so it is left out."""
    TOTAL_DIFFERS = "total-differs"
    """A log's rows add up to another energy than its own footer or counter gives. The figure is the rows'. Check that
    no rows are missing, and that the file holds one recording.
    """
    IMPLAUSIBLE = "implausible"
    """A log has over 100 kW, 200 A or 1,500 V, a lone reading 30 times the rest, or a mains voltage 1.5 times its usual
    value. The reading is counted. Check the units.
    """


@dataclass(frozen=True)
class Doubt:
    """Pairs a flag with the advice for the case that raised it."""

    flag: Flag
    advice: str
    """One sentence: what was seen and what to do, with a number where there is one."""


def merged(doubts: Iterable[Doubt]) -> tuple[Doubt, ...]:
    """Gives one doubt for each flag, with all the different advice that it came with."""
    said: dict[Flag, list[str]] = {}
    for doubt in dict.fromkeys(doubts):
        said.setdefault(doubt.flag, []).append(doubt.advice)
    return tuple(Doubt(flag, " ".join(advice)) for flag, advice in said.items())


def advice_by_flag(doubts: Iterable[Doubt]) -> dict[str, str]:
    return {doubt.flag.value: doubt.advice for doubt in doubts}
