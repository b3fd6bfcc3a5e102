"""Words the doubts about a span's energy. Each says what was seen and what to do, with a number if there is one."""

import math

from labd.model.flags import Doubt, Flag

NO_BASELINE = Doubt(
    Flag.NO_BASELINE,
    "Idle power is not subtracted: set `baseline` to auto or 10s, or to between if the device never rests.",
)


def gap(seen: str, interval_s: float, delivered_s: float = 0.0) -> Doubt:
    """Advises on missing samples. `delivered_s` is the usual time between those that did come."""
    slower = rounded_up(delivered_s if delivered_s > 1.5 * interval_s else 2 * interval_s)
    return Doubt(Flag.GAP, f"{seen}: check the meter's link, or lengthen its interval to {slower} s.")


def short_span(duration: float, enough_s: float) -> Doubt:
    advice = f"A span of {duration:.3g} s holds too few samples: make it at least {rounded_up(enough_s)} s"
    advice += ", by repeating the work in a loop between the markers, with the count as `ops`."
    return Doubt(Flag.FEW_SAMPLES, advice)


def short_baseline(enough_s: float) -> Doubt:
    advice = f"The baseline holds too few samples to give a net energy: make it at least {math.ceil(enough_s)} s."
    return Doubt(Flag.FEW_SAMPLES, advice)


def left_out(joules: float, pause_s: float) -> Doubt:
    return busy_edges(f"{roughly(joules)} J near a marker may or may not belong to the span, and is left out", pause_s)


def busy_edges(seen: str, pause_s: float) -> Doubt:
    mend = f"leave the device idle for {rounded_up(pause_s)} s before and after the span, or sample faster"
    return Doubt(Flag.BUSY_EDGES, f"{seen}: {mend}.")


def unknown_kind(apart_j: float) -> Doubt:
    seen = f"labd cannot tell whether the readings are instants or means, which leaves {roughly(apart_j)} J in doubt"
    return Doubt(Flag.UNEVEN_LOAD, f"{seen}: run 5 trials or more, with the device idle after each stop marker.")


def uneven_load(unseen_j: float, duration: float) -> Doubt:
    seen = f"The load changes faster than the meter reads, which leaves about {roughly(unseen_j)} J in doubt"
    mend = f"sample faster, or repeat the work in a span of {rounded_up(5 * duration)} s"
    return Doubt(Flag.UNEVEN_LOAD, f"{seen}: {mend}.")


def unstable_baseline(wander_w: float, baseline_s: float) -> Doubt:
    pause = f"a pause of {rounded_up(2 * baseline_s)} s"
    mend = f"stop background work, or end `setup` with {pause}. In a log, choose a quieter --idle"
    return Doubt(Flag.UNSTABLE_BASELINE, f"Idle power moved by {wander_w:.3g} W during the baseline: {mend}.")


def coarse_meter(net_w: float, step_w: float, fewest_steps: int) -> Doubt:
    seen = f"The load of {net_w:.3g} W is under {fewest_steps} of the meter's {step_w:.3g} W steps"
    mend = f"use a finer meter, or a load of at least {fewest_steps * step_w:.3g} W"
    return Doubt(Flag.BELOW_RESOLUTION, f"{seen}: {mend}.")


def within_noise(net_w: float, noise_w: float, longer_s: float) -> Doubt:
    seen = f"The load of {net_w:.3g} W is within the noise of {roughly(noise_w)} W"
    mend = f"to halve the noise, make the span and the baseline {rounded_up(longer_s)} s each"
    return Doubt(Flag.BELOW_RESOLUTION, f"{seen}: {mend}.")


def negative_energy(power_w: float, idle_w: float | None) -> Doubt:
    if idle_w is None or power_w < 0:
        mend = "check the meter's polarity, and that it reads 0 W unloaded"
        return Doubt(Flag.NEGATIVE_ENERGY, f"The span's power is {power_w:.3g} W: {mend}.")
    seen = f"The span draws {power_w:.3g} W, less than the idle power of {idle_w:.3g} W"
    return Doubt(Flag.NEGATIVE_ENERGY, f"{seen}: measure idle power with `baseline: 10s`, with no background work.")


def stale(frozen_s: float, interval_s: float, enough_s: float) -> Doubt:
    seen = f"The meter was read every {interval_s:.3g} s, but its value stood still for {frozen_s:.3g} s"
    return Doubt(Flag.STALE, f"{seen}: make it refresh faster, or make the span at least {rounded_up(enough_s)} s.")


def idle_moved(stepped_w: float, disputed_j: float) -> Doubt:
    way = "higher" if stepped_w > 0 else "lower"
    seen = f"Idle power was {abs(stepped_w):.3g} W {way} after the command than before"
    mend = "find what started or stopped, such as a fan or a service, and keep it in one state"
    return Doubt(Flag.UNSTABLE_BASELINE, f"{seen}, which leaves {roughly(abs(disputed_j))} J in doubt: {mend}.")


def frozen(reading_w: float, lasted_s: float) -> Doubt:
    seen = f"The reading froze at {reading_w:.4g} W for {lasted_s:.3g} s"
    return Doubt(Flag.STALE, f"{seen}: restart the meter, or check that the load ends when the command does.")


def runs_on(after_s: float) -> Doubt:
    seen = f"The reading stayed at the load's level for {roughly(after_s)} s after the span"
    mend = "check that the work ends at the stop marker, and with `labd calibrate` whether the meter lags or froze"
    return Doubt(Flag.BUSY_EDGES, f"{seen}: {mend}.")


def missed_load(still_s: float, load_w: float) -> Doubt:
    seen = f"The reading stood still for {still_s:.3g} s, though other trials of this cell drew {load_w:.3g} W"
    return Doubt(Flag.STALE, f"{seen}: restart the meter, or make it refresh faster.")


def no_answer(still_s: float) -> Doubt:
    seen = f"The reading did not change in {still_s:.3g} s, so the meter is too coarse for the load, or does not see it"
    mend = "use a finer meter, or check that it is on this device and refreshes as often as it is read"
    return Doubt(Flag.BELOW_RESOLUTION, f"{seen}: {mend}.")


DOUBTFUL_METER = Doubt(
    Flag.DOUBTFUL_METER,
    "The power rises well after the start marker, and falls well before the stop: "
    "check that the meter is on this device. If the work really waits at both ends, the figure is right.",
)


def rounded_up(seconds: float) -> str:
    """Rounds up to two significant digits."""
    unit = 10.0 ** (math.floor(math.log10(seconds)) - 1)
    return f"{math.ceil(round(seconds / unit, 6)) * unit:g}"


def roughly(figure: float) -> str:
    """Rounds to two significant digits, and writes a few hundred with no exponent."""
    return f"{float(f'{figure:.2g}'):g}"
