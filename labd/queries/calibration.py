"""What a stored run of load steps shows about one of its meters."""

import math
from dataclasses import replace

import numpy as np

from labd.analysis.idle.baseline import measure_idle
from labd.analysis.meters.fitness import compare_meters, measure_pace, seen_step_w, shortest_good_span
from labd.analysis.meters.step_response import Response, StepTiming, StepUnseen, measure_response
from labd.analysis.stretch import StretchRequest
from labd.analysis.trace import Trace, memory_s
from labd.model import clock
from labd.model.errors import LabdError
from labd.model.result import Result
from labd.model.samples import Channel, Floats
from labd.queries.records import StoredSamples
from labd.queries.stored_run import StoredRun

STEP = "load"
"""The name of each step's span."""

_MOST_MISSING = 0.01
_PLAIN_S = 0.05


class MatchingCalibration(Result):
    """Gives the lab file's `calibration` that would make the meter read as another does."""

    gain: float
    offset: float


class OtherMeter(Result):
    """Says how the meter's readings differ from those of another on the bench."""

    instrument: str
    load_w: float | None = None
    load_difference: float | None = None
    load_uncertainty: float | None = None
    idle_difference_w: float | None = None
    calibration: MatchingCalibration | None = None
    error: str | None = None


class MeterCalibration(Result):
    """Says what `labd calibrate` found out about a meter."""

    run: int
    bench: str
    simulated: bool
    instrument: str
    driver: str
    kind: str
    steps: int
    idle_power_w: float
    load_w: float
    rate_hz: float
    stated_rate_hz: float
    refresh_s: float | None
    missing: float
    noise_w: float
    noise_interval_s: float
    step_w: float | None
    stated_step_w: float | None
    lag_s: float
    lag_uncertainty_s: float
    lag_in_lab_file_s: float
    rise_s: float
    shortest_span_s: float | None
    shortest_span_limit: str
    others: list[OtherMeter]
    settings: dict[str, str]
    warnings: list[str]


def calibration(run: StoredRun, name: str) -> MeterCalibration:
    assert run.rig
    document, meters = run.document, run.rig.meters
    place = f"{run.run.bench}: {name}"
    if name not in meters:
        raise LabdError(f"{place} does not measure power. Name a power meter.")
    spans = [span for span in document.spans if (span.name, span.meter) == (STEP, name)]
    starts = np.array([span.start_s for span in spans])
    stops = starts + [span.duration_s for span in spans]
    baseline = document.trials[0].baseline_s
    assert baseline
    channel, trace = meters[name], _trace(run, meters[name], baseline[0])
    try:
        response = measure_response(trace, starts, stops)
    except StepUnseen as cause:
        raise LabdError(f"{place} does not show the load's steps: {cause} Run {run.run.id} has its trace.") from None

    seen_w, stated_w = seen_step_w(trace, response.load_w), trace.step_w or None
    step_w = max(seen_w or 0.0, stated_w or 0.0)
    trace = replace(trace, channel=replace(trace.channel, resolution=step_w / abs(channel.gain)))
    idle, pace, timing = measure_idle(trace, *baseline), measure_pace(trace, 2 * len(spans)), response.timing
    if idle.power_w is None:
        raise LabdError(f"{place} gave too few readings while the device was idle. Check its link and its interval.")
    shortest_s, limit = shortest_good_span(trace, idle, response, step_w)
    # The trace has the lab file's lag off already, so the timing is what remains.
    set_s = run.rig.instruments[name].lag_s
    lag_s = set_s + timing.lag_s
    rate_hz = _rate_hz(trace) or pace.rate_hz
    found = MeterCalibration(
        run=run.run.id,
        bench=run.run.bench,
        simulated=document.simulated,
        instrument=name,
        driver=run.rig.instruments[name].driver,
        kind=channel.kind,
        steps=len(response.loaded_w),
        idle_power_w=float(response.idle_w.mean()),
        load_w=response.load_w,
        rate_hz=rate_hz,
        stated_rate_hz=1 / channel.interval_s,
        refresh_s=pace.refresh_s,
        missing=_missing(trace) if trace.condensed else pace.missing,
        noise_w=idle.noise_w,
        noise_interval_s=trace.channel.interval_s,
        step_w=seen_w,
        stated_step_w=stated_w,
        lag_s=lag_s,
        lag_uncertainty_s=timing.lag_error_s,
        lag_in_lab_file_s=set_s,
        rise_s=timing.rise_s,
        shortest_span_s=shortest_s,
        shortest_span_limit=limit,
        others=[
            _against(other, _trace(run, own, baseline[0]), (starts, stops), response, channel, step_w)
            for other, own in meters.items()
            if other != name and not run.rig.instruments[other].of
        ],
        settings=_settings(channel, timing, lag_s, rate_hz),
        warnings=document.warnings,
    )
    found.warnings += _warnings(found, timing, channel)
    return found


def _trace(run: StoredRun, channel: Channel, from_s: float) -> Trace:
    """Its times are seconds from the start of the run."""
    origin = run.run.origin
    start, end = origin + clock.nanoseconds(from_s + channel.lag_s - channel.interval_s), run.run.ended_at
    assert end
    return StoredSamples(run.db, run.run.id).trace(StretchRequest(channel, start, end, origin))


def _missing(trace: Trace) -> float:
    return trace.missing_s(trace.times[0], trace.times[-1]) / float(np.ptp(trace.times))


def _rate_hz(trace: Trace) -> float | None:
    """Of a trace whose values are each the mean of several samples."""
    if not trace.condensed:
        return None
    return trace.count(trace.times[0], trace.times[-1]) / float(np.ptp(trace.times)) / (1 - _missing(trace))


def _against(
    name: str, other: Trace, steps: tuple[Floats, Floats], own: Response, channel: Channel, step_w: float
) -> OtherMeter:
    try:
        response = measure_response(other, *steps)
    except StepUnseen as cause:
        return OtherMeter(instrument=name, error=str(cause))
    found = compare_meters(own, response, (step_w, seen_step_w(other, response.load_w) or other.step_w))
    return OtherMeter(
        instrument=name,
        load_w=response.load_w,
        load_difference=found.load,
        load_uncertainty=found.load_error,
        idle_difference_w=found.idle_w,
        # In place of the lab file's, which the readings include.
        calibration=MatchingCalibration(
            gain=found.gain * channel.gain, offset=found.gain * channel.offset + found.offset_w
        ),
    )


def _settings(channel: Channel, timing: StepTiming, lag_s: float, rate_hz: float) -> dict[str, str]:
    """As typed in a lab file."""
    settings = {"lag": f"{round(1000 * lag_s) if lag_s > timing.lag_error_s else 0}ms"}
    needed_s = 1 / rate_hz if rate_hz * channel.interval_s < 1 / 1.25 else 0.0
    if channel.kind == "unknown" and timing.rise_s - timing.rise_error_s > memory_s(channel):
        needed_s = max(needed_s, (timing.rise_s + timing.rise_error_s) / 2)
    return settings | ({"interval": f"{math.ceil(1000 * needed_s)}ms"} if needed_s else {})


def _warnings(found: MeterCalibration, timing: StepTiming, channel: Channel) -> list[str]:
    plain_s = max(_PLAIN_S, channel.interval_s / 2)
    own_rise_s = {"instant": 0.0, "mean": channel.interval_s, "unknown": memory_s(channel)}[channel.kind]
    doubts = {
        f"{100 * found.missing:.2g} % of its readings are missing: check its link.": found.missing > _MOST_MISSING,
        "Its readings move before the markers come: the device's link is slower than the meter, which no lag mends.": (
            found.lag_s < -max(timing.lag_error_s, _PLAIN_S)
        ),
        f"The load's starts and stops show {abs(timing.lopsided_s):.2g} s apart, which widens the lag's uncertainty: "
        "use a load that starts at once, and the governor performance.": abs(timing.lopsided_s) > plain_s,
        f"Its readings take {timing.rise_s:.2g} s to settle, and labd allows for {own_rise_s:.2g} s, so short spans "
        "read low: lengthen its interval, or make it average less.": (
            timing.rise_s - timing.rise_error_s > own_rise_s + plain_s * (channel.kind != "unknown")
        ),
    }
    return [text for text, applies in doubts.items() if applies]
