"""What battery life, or the average current, would be if the bursts came more or less often."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

import numpy as np
from matplotlib.lines import Line2D

from labd.model.samples import Floats
from labd.model.text import count
from labd.report.figures.canvas import Canvas, Chart, line_style, point_style
from labd.report.figures.cells import MOST_SERIES
from labd.report.figures.rows import part_name, part_note
from labd.report.figures.sleepers import NEGLIGIBLE, Sleeper
from labd.report.numbers import prefixed_unit

_REACH = 100
_DAY_S = 86400


@dataclass(frozen=True)
class _Pace:
    """Holds what a cell draws, split into the kind of burst whose period is varied and all that stays."""

    cell: Sleeper
    name: str
    period_s: float
    duration_s: float
    net_coulomb: float
    steady_a: float

    def average_a(self, periods_s: Floats) -> Floats:
        return self.steady_a + self.net_coulomb / periods_s

    def life_s(self, periods_s: Floats) -> Floats:
        battery = next(iter(self.cell.trials.values()))
        return (battery.usable_charge_coulomb or 0.0) / (self.average_a(periods_s) + (battery.self_discharge_a or 0.0))


def battery_charts(cells: Sequence[Sleeper]) -> Iterator[Chart]:
    paces = [pace for cell in cells if (pace := _pace(cell))]
    has_battery = all(pace.cell.figure("battery_life_s").mean for pace in paces)
    name, title = ("battery-life", "Battery life") if has_battery else ("average-current", "Average current")
    parts = [paces[first : first + MOST_SERIES] for first in range(0, len(paces), MOST_SERIES)]
    for at, part in enumerate(parts, 1):
        caption = f"{title} against the period of the bursts.{part_note(at, len(parts))}"
        draw = partial(_curves, part, title, len(cells) - len(paces), has_battery=has_battery)
        yield Chart(part_name(name, at), caption, draw, part=at, marks=len(paces))


def _pace(cell: Sleeper) -> _Pace | None:
    """None where a curve would mislead: with no period, no sleep current above zero, or spans that overlap."""
    shares, sleep_a = cell.shares(), cell.figure("sleep_current_a").mean
    periods = {name: period for name in cell.names if (period := cell.figure("period_s", name).mean)}
    if not (shares and periods and sleep_a and sleep_a > 0) or sum(shares.values()) > 1 + NEGLIGIBLE:
        return None
    name = max(periods, key=lambda name: shares[name])
    duration_s, charge = (
        cell.rows[name].duration_s.mean or 0.0,
        cell.figure("charge_per_burst_coulomb", name).mean or 0.0,
    )
    others_a = max(1 - shares[None] - shares[name], 0) * (cell.figure("average_current_a").mean or 0.0)
    busy = fmean(sum(kind.duty_cycle or 0.0 for kind in own.kinds if kind.name != name) for own in cell.trials.values())
    return _Pace(cell, name, periods[name], duration_s, charge - sleep_a * duration_s, sleep_a * (1 - busy) + others_a)


def _curves(paces: Sequence[_Pace], title: str, left_out: int, canvas: Canvas, *, has_battery: bool) -> None:
    key = "battery_life_s" if has_battery else "average_current_a"
    unit, scale = ("days", 1 / _DAY_S) if has_battery else prefixed_unit([each.steady_a for each in paces], "A")
    shortest_s, longest_s = min(each.period_s for each in paces) / _REACH, max(each.period_s for each in paces) * _REACH
    for at, pace in enumerate(paces):
        periods_s = np.geomspace(max(shortest_s, pace.duration_s), longest_s, 200)
        curve = pace.life_s(periods_s) if has_battery else pace.average_a(periods_s)
        canvas.axes.plot(periods_s, curve * scale, **line_style(at))
        measured = pace.cell.figure(key)
        mean, half_width = (scale * (each or 0.0) for each in (measured.mean, measured.ci95))
        canvas.axes.errorbar(pace.period_s, mean, half_width, elinewidth=0.7, zorder=3, **point_style(at))
        canvas.legend.append((Line2D([], [], **line_style(at) | point_style(at)), pace.cell.legend(pace.name)))
        canvas.flags.update(pace.cell.flags)
    names = " or ".join(f'"{name}"' for name in dict.fromkeys(pace.name for pace in paces))
    canvas.notes.append("Points: measured, with 95 % intervals.")
    canvas.notes.append(f"Lines: worked out, if only the period of {names} changed, and each took the same charge.")
    canvas.notes += ["The battery's ageing is left out."] * has_battery
    if left_out:
        why = "a curve needs a period in every trial, a sleep current above zero, and spans that do not overlap"
        canvas.notes.append(f"{count(left_out, 'cell')} left out: {why}.")
    canvas.axes.set(xscale="log", yscale="log")
    canvas.label("x", "Period (s)", log=True)
    canvas.label("y", f"{title} ({unit})", log=True)
