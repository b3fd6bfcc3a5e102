"""A window of a log as a span: its energy, less idle, and what is doubtful about it."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import pairwise

import numpy as np

from labd.analysis.rules import INTERPOLATE
from labd.logs.integral import Integral, Outline, overlapping
from labd.logs.log import Log
from labd.model.errors import InputError
from labd.model.flags import Doubt, Flag
from labd.model.result import Result
from labd.model.spans import (
    SpanResult,
)
from labd.model.text import count

_FEWEST_SAMPLES, _FEWEST_STEPS = 3, 10
_MOST_WANDER = 0.25  # of the idle power
_ROUNDING = 1e-4  # of a window, whose end is often typed from a rounded figure


@dataclass(frozen=True)
class Question:
    """Times are seconds from the first sample."""

    start: float = 0.0
    stop: float = math.inf
    idle: tuple[float, float] | None = None
    idle_power_w: float | None = None
    ops: float | None = None


class UsedColumn(Result):
    """A column that was read, and its unit."""

    role: str
    column: str | None
    unit: str


class LogSpan(SpanResult):
    """A window of a log, and how the log was read. It belongs to no trial."""

    trial: None = None  # type: ignore[assignment]
    file: str
    format: str
    columns: list[UsedColumn]
    warnings: list[str]


def measure(log: Log, asked: Question, outline: Outline | None = None) -> LogSpan:
    """Raises InputError."""
    window, idle = Integral(asked.start, asked.stop), Integral(*asked.idle or (0, 0))
    quarters = [Integral(*ends) for ends in pairwise(np.linspace(idle.start, idle.stop, 5))]
    end = 0.0
    for times, watts, new in overlapping(log):
        for each in [window, idle, *quarters] if asked.idle else [window]:
            each.add(times, watts, log.kind == "mean", new)
        if outline:
            outline.add(times[new:], watts[new:])
        end = float(times[-1])
    for flag, each in [("--from", window), *[("--idle", idle)] * bool(asked.idle)]:
        if not each.seconds:
            mend = "Times count in seconds from the first sample."
            raise InputError(
                f"{log.path}: {flag}: {each.start:g} s is not before the log's end, at {end:.9g} s. {mend}"
            )

    idle_w = idle.joules / idle.seconds if asked.idle else asked.idle_power_w
    net, ops = window.joules - (idle_w or 0.0) * window.seconds, asked.ops or 1
    doubts = [*log.doubts(window.start, window.start + window.seconds), *_of_stretch("window", window, log, end)]
    is_unseen = not window.samples and any(doubt.flag == Flag.GAP for doubt in doubts)
    if asked.idle:
        doubts += [*log.doubts(idle.start, idle.start + idle.seconds), *_of_stretch("idle stretch", idle, log, end)]
        doubts += _of_idle(idle, quarters)
    doubts += _of_result(asked, window, idle_w, net)
    advice: dict[str, str] = {}
    for doubt in dict.fromkeys(doubts):
        advice[doubt.flag.value] = f"{advice.get(doubt.flag.value, '')} {doubt.advice}".lstrip()
    energies = {
        "mean_power_w": window.joules / window.seconds,
        "gross_energy_j": window.joules,
        "net_energy_j": net,
        "energy_per_op_j": net / ops,
    }
    is_whole = asked.start == 0 and asked.stop == math.inf
    return LogSpan.model_validate(
        {
            "trial": None,
            "params": {},
            "name": log.path.name,
            "meter": "log",
            "start_s": window.start,
            "duration_s": window.seconds,
            "ops": int(ops) if ops == int(ops) else ops,
            "window": None if is_whole else {"skip_s": window.start, "length_s": window.seconds},
            "cut_short": False,
            "samples": window.samples,
            "rule": INTERPOLATE,
            "idle_power_w": idle_w,
            **(dict.fromkeys(energies) if is_unseen else energies),
            **dict.fromkeys(["uncertainty_j", "uncertainty", "rated_accuracy"]),
            "temperatures": {},
            "values": {},
            "points": [],
            "advice": advice,
            "file": str(log.path),
            "format": log.format,
            "columns": [asdict(used) | {"column": used.column and used.column.replace('"', "")} for used in log.used],
            "warnings": log.notes,
        }
    )


def _of_stretch(what: str, stretch: Integral, log: Log, end: float) -> Iterator[Doubt]:
    if math.inf > stretch.stop > end + _ROUNDING * stretch.seconds:
        advice = f"The log ends at {end:.9g} s, before the {what} does, at {stretch.stop:g} s: only that part counts."
        yield Doubt(Flag.SHORT_WINDOW, advice)
    if stretch.samples < _FEWEST_SAMPLES:
        seen = f"The {what} holds {count(stretch.samples, 'sample')}"
        yield Doubt(Flag.FEW_SAMPLES, f"{seen}: make it at least {_FEWEST_SAMPLES * log.interval_s:.3g} s.")
    if log.step_j == math.inf:
        yield Doubt(
            Flag.BELOW_RESOLUTION, "The counter never moves: see that it is a running total, or log for longer."
        )
    elif abs(stretch.joules) < _FEWEST_STEPS * log.step_j:
        seen = f"The {what} holds under {_FEWEST_STEPS} of the counter's {log.step_j:.3g} J steps"
        yield Doubt(Flag.BELOW_RESOLUTION, f"{seen}: make it longer, or read a column of power.")


def _of_idle(idle: Integral, quarters: list[Integral]) -> Iterator[Doubt]:
    wander = float(np.ptp([each.joules / each.seconds for each in quarters if each.seconds]))
    if wander > _MOST_WANDER * abs(idle.joules / idle.seconds):
        advice = f"Power moves by {wander:.3g} W within --idle: pick a stretch where the device is at rest."
        yield Doubt(Flag.UNSTABLE_BASELINE, advice)


def _of_result(asked: Question, window: Integral, idle_w: float | None, net: float) -> Iterator[Doubt]:
    if asked.ops and idle_w is None:
        yield Doubt(Flag.NO_BASELINE, "Energy per op includes idle power: give --idle A:B or --idle-power W.")
    if net < -1e-9 * abs(window.joules):
        power = window.joules / window.seconds
        advice = f"The mean power is {power:.3g} W: check the meter's polarity."
        if power >= 0:
            advice = f"The window draws {power:.3g} W, less than the idle power of {idle_w:.3g} W: check both."
        yield Doubt(Flag.NEGATIVE_ENERGY, advice)
