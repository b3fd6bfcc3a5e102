"""What `labd calibrate` found, on a terminal."""

from collections.abc import Iterator

from labd.analysis.energy.advice import rounded_up
from labd.model.text import printable
from labd.queries.calibration import MeterCalibration, OtherMeter
from labd.report.numbers import reading, with_interval

_LIMITS = {
    "samples": "its interval",
    "noise": "noise",
    "steps": "its step size",
    "markers": "the timing of the markers",
    "pace": "its uneven pace",
}


def print_calibration(found: MeterCalibration) -> None:
    bench = found.bench + (" (simulated)" if found.simulated else "")
    levels = f"{found.steps} steps of {_watts(found.load_w)} above {_watts(found.idle_power_w)}"
    lines = [f"{found.instrument} ({found.driver}) on {bench}: {levels}, stored as run {found.run}", ""]
    rows = [*_figures(found), *((f"against {other.instrument}", _against(other)) for other in found.others)]
    width = max(len(title) for title, _ in rows)
    lines += [f"{title:<{width}}  {text}" for title, text in rows]
    lines += ["", f"Paste under {found.instrument} in the lab file, in place of any such key:", ""]
    lines += [f"  {key}: {value}" for key, value in found.settings.items()]
    for other in found.others:
        if (keys := other.calibration) and abs(other.load_difference or 0) > (other.load_uncertainty or 0):
            lines += [
                f"  # Only if {other.instrument} measures the same rail, and is the one to trust:",
                f"  # calibration: {{gain: {keys.gain:.5g}, offset: {keys.offset:.4g}}}",
            ]
    print(printable("\n".join(lines)))


def _figures(found: MeterCalibration) -> Iterator[tuple[str, str]]:
    rate = f"{_rate(found.rate_hz)} samples a second ({_rate(found.stated_rate_hz)} stated)"
    yield "rate", rate + (f"; a new value every {found.refresh_s:.2g} s" if found.refresh_s else "")
    over = found.noise_interval_s
    each = f"means over {reading(over, 's')}" if over * found.stated_rate_hz > 1.5 else "readings"
    yield "noise", f"{_watts(found.noise_w)}, the standard deviation of idle {each}"
    seen = _watts(found.step_w) if found.step_w else "none seen"
    yield "step size", seen + (f" ({_watts(found.stated_step_w)} stated)" if found.stated_step_w else "")
    lag = f"{with_interval(found.lag_s, found.lag_uncertainty_s, 1000)} ms"
    known = found.lag_in_lab_file_s
    yield "lag", lag + (f" in all; the lab file has {1000 * known:g} ms" if known else "")
    yield "settling", f"{1000 * found.rise_s:.0f} ms from one level to the other"
    span, limit = found.shortest_span_s, _LIMITS[found.shortest_span_limit]
    if span:
        yield "shortest span", f"{rounded_up(span)} s for 1 % under this load, limited by {limit}"
    else:
        yield "shortest span", f"none reaches 1 % under this load, because of {limit}"


def _against(other: OtherMeter) -> str:
    if other.load_difference is None or other.idle_difference_w is None:
        return f"not compared: {other.error}"
    load = with_interval(abs(other.load_difference), other.load_uncertainty, 100)
    idle = other.idle_difference_w
    return f"the load reads {load} % {_side(other.load_difference)}, and idle {_watts(abs(idle))} {_side(idle)}"


def _side(difference: float) -> str:
    return "lower" if difference < 0 else "higher"


def _rate(hertz: float) -> str:
    return f"{hertz:,.0f}" if hertz >= 1000 else f"{hertz:.3g}"


def _watts(power: float) -> str:
    return reading(power, "W")
