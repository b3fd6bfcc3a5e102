"""One figure against another, a point for each cell, with the Pareto front."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from matplotlib.lines import Line2D

from labd.analysis.statistics.pareto import pareto_front
from labd.model.errors import InputError
from labd.model.grouping import grouped
from labd.report.figure_keys import check_key, figure_keys, title_of, units_of
from labd.report.figures import curves
from labd.report.figures.canvas import Canvas, Chart, Style
from labd.report.figures.cells import RUN, SPAN, Cell, Cells, Measure
from labd.report.figures.rows import part_name, part_note
from labd.report.figures.symbols import Symbols
from labd.report.plot_choice import XY, FrontCell, PlotChoice

MOST_PANELS = 4

_HIGHER_IS_BETTER = ("ops", "ops_per_j", "battery_life_s")
_LINE: Style = {"color": "0.35", "linewidth": 0.7, "linestyle": (0, (4, 2))}
_RING: Style = {"marker": "o", "markersize": 9, "fillstyle": "none", "markeredgewidth": 0.5}


@dataclass(frozen=True)
class Axis:
    """An `Axis` holds a measure, and which way is better if that is to be said."""

    measure: Measure
    wants_most: bool | None = None

    @property
    def title(self) -> str:
        better = "" if self.wants_most is None else f", {'higher' if self.wants_most else 'lower'} is better"
        return self.measure.axis + better

    def cost(self, cell: Cell) -> float:
        return (self.measure.mean(cell) or 0.0) * (-1 if self.wants_most else 1)


class Tradeoff:
    """Sorts cells into panels of like work, and finds the front of each."""

    def __init__(self, cells: Cells, x: Axis, y: Axis, apart: Sequence[str], *, pareto: bool = False) -> None:
        self._cells, self._x, self._y, self._pareto = cells, x, y, pareto
        panels = grouped(cells.all, lambda cell: cell.label(apart))
        self._panels = {title: own for title, own in panels.items() if self._known(own)}
        self._empty = len(cells.all) - sum(map(len, self._panels.values()))
        places = [cell.place for own in self._panels.values() for cell in own]
        self._symbols = Symbols(places, [key for key in cells.ranked_keys if key not in apart])

    @classmethod
    def asked(cls, cells: Cells, choice: PlotChoice, unit: str | None) -> "Tradeoff":
        x, y = (_axis(cells, *each, unit, pareto=choice.pareto) for each in (("--x", choice.x), ("--y", choice.y)))
        if choice.panels is None:
            apart = default_panels(cells, ranked=choice.pareto)
        else:
            named = [] if choice.panels == "none" else [name.strip() for name in choice.panels.split(",")]
            for name in named:
                check_key("--panels", name, [*cells.names, "run", "bench", "none"], "parameter")
            apart = [name if name in cells.names else f"({name})" for name in named] + [SPAN] * (SPAN in cells.keys)
        found = cls(cells, x, y, apart, pareto=choice.pareto)
        if not found._panels:
            raise InputError(f"--x, --y: no cell has both {x.measure.key} and {y.measure.key}. Choose other figures.")
        return found

    def charts(self, name: str = XY) -> Iterator[Chart]:
        titles = list(self._panels)
        parts = math.ceil(len(titles) / MOST_PANELS)
        across = self._x.measure
        what = f"{self._y.measure.title} against {title_of(across.key, self._cells.all[0].entry.ops_unit)}"
        caption = f"{what}, a point for each cell{', with the Pareto front' * self._pareto}."
        for at in range(parts):
            size = math.ceil(len(titles) / parts)
            draw = partial(self._draw, {title: self._panels[title] for title in titles[at * size : (at + 1) * size]})
            yield Chart(part_name(name, at + 1), caption + part_note(at + 1, parts), draw, part=at + 1)

    def front(self) -> list[FrontCell]:
        def described(panel: str, cell: Cell) -> FrontCell:
            x, y = (axis.measure.statistics(cell) for axis in (self._x, self._y))
            assert x and y
            about = {"run": cell.place[RUN], "name": cell.entry.name, "label": self._cells.name_of(cell)}
            return FrontCell(panel=panel, params=cell.entry.params, x=x, y=y, flags=cell.entry.flags, **about)

        return [described(title, cell) for title, own in self._panels.items() for cell in self._front_of(own)]

    def _known(self, cells: Sequence[Cell]) -> list[Cell]:
        return [cell for cell in cells if self._x.measure.statistics(cell) and self._y.measure.statistics(cell)]

    def _front_of(self, cells: Sequence[Cell]) -> list[Cell]:
        known = self._known(cells)
        return [known[at] for at in pareto_front([(self._x.cost(cell), self._y.cost(cell)) for cell in known])]

    def _draw(self, panels: Mapping[str, Sequence[Cell]], canvas: Canvas) -> None:
        across, up = self._x.measure, self._y.measure
        for title in canvas.panels(list(panels)):
            own = self._known(panels[title])
            curves.scatter(across, up, [(self._symbols.style(cell.place), cell) for cell in own], canvas)
            if self._pareto:
                xs, ys = (curves.means(measure, self._front_of(own)) for measure in (across, up))
                # Steps, since nothing was measured on a slope between two cells.
                canvas.axes.plot(xs, ys, drawstyle="steps-post", zorder=1.8, **_LINE | _RING)
            canvas.axes.margins(0.07, 0.09)
            curves.label_measure(canvas, "x", across, own, title=self._x.title)
            curves.label_measure(canvas, "y", up, own, title=self._y.title)
        self._symbols.explain(canvas)
        if self._pareto:
            canvas.legend.append((Line2D([], [], **_LINE | _RING), "Pareto front"))
            each = "Each panel has its own scales and front. " * (len(self._panels) > 1)
            canvas.notes.append(
                f"{each}The front is that of the means: a point whose whiskers reach it may belong on it."
            )
        elif len(self._panels) > 1:
            canvas.notes.append("Each panel has its own scales.")
        lacking = [cell for own in self._panels.values() for cell in own if not self._known([cell])]
        canvas.flags.update(flag for cell in lacking for flag in cell.entry.flags)
        if missing := len(lacking) + self._empty:
            canvas.notes.append(f"No figure for {missing:,} of {len(self._cells.all):,} cells.")


def default_panels(cells: Cells, *, ranked: bool = False) -> list[str]:
    """Spans, and what colour and shape have no room for. If cells are `ranked`, also whatever sets the work."""
    keys = [key for key in cells.ranked_keys if key != SPAN]
    free = [key for key in keys if key in cells.parameters and key != cells.asked]
    work = [key for key in free if _sets_the_work(cells, key)]
    apart = work[:1] if len(keys) > (1 if ranked else 2) else []
    # Names, such as those of inputs, are more often unlike work than numbers are.
    spare = sorted((key for key in reversed(keys) if key not in apart), key=cells.is_numeric)
    spare.sort(key=next((key for key in keys if key not in apart), "").__eq__)
    return [*apart, *spare[:-2], *[SPAN] * (SPAN in cells.keys)]


def trial_symbols(cells: Cells, run: str) -> Symbols:
    """For the trials in a trace of one run. They are those of its plot of energy against time."""
    keys = sorted((key for key in cells.ranked_keys if key != SPAN), key=default_panels(cells).__contains__)
    return Symbols([cell.place for cell in cells.all if cell.place[RUN] == run], keys)


def _sets_the_work(cells: Cells, key: str) -> bool:
    """Whether it alone fixes the count of operations, as the size of an input does."""
    counts = {
        (cell.place[SPAN], cell.place.get(key), ops)
        for cell in cells.all
        for ops in (cell.entry.ops.min, cell.entry.ops.max)
    }
    is_fixed = len(counts) == len({(span, level) for span, level, _ in counts})
    return is_fixed and len({(span, ops) for span, _, ops in counts}) > len(cells.levels(SPAN))


def _axis(cells: Cells, flag: str, typed: str, unit: str | None, *, pareto: bool) -> Axis:
    entries = [cell.entry for cell in cells.all]
    known = [*figure_keys(entries), *cells.names]
    key, colon, way = (typed, "", "") if typed in known or ":" not in typed else typed.rpartition(":")
    check_key(flag, key, known)
    if colon and way not in ("min", "max"):
        raise InputError(f'{flag}: "{way}" is no direction. Write {key}:max if higher is better, or {key}:min.')
    if key in cells.names and not cells.is_numeric(key):
        raise InputError(f'{flag}: the values of "{key}" are not numbers. Give it colours instead, with --by {key}.')
    base, *others = units_of(entries, key)
    if others:
        units = ", ".join(each or "none" for each in (base, *others))
        raise InputError(f"{flag}: the cells give {key} in different units ({units}). Print it in one unit.")
    ops_unit = next((entry.ops_unit for entry in entries if entry.ops_unit), None)
    title = title_of(key, ops_unit)
    title = title if "." in key or key in cells.names else title[0].upper() + title[1:]
    measure = Measure.of(cells.all, key, title, base, unit, ops_unit)
    if not any(map(measure.statistics, cells.all)):
        raise InputError(f'{flag}: no cell has a figure for {key}. "labd show" prints those that were measured.')
    return Axis(measure, way == "max" if way else key in _HIGHER_IS_BETTER if pareto else None)
