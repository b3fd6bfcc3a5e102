import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from labd.analysis.statistics.comparison import Comparison
from labd.model.grouping import grouped
from labd.model.quantities import convert
from labd.model.samples import Floats
from labd.queries.stored_run import StoredRun
from labd.report.figures import curves, marks
from labd.report.figures.canvas import Canvas, Chart
from labd.report.figures.cells import MOST_SERIES, RUN, SPAN, Cell, Cells, Measure, label_of
from labd.report.figures.rows import MOST_MARKS, Mark, part_name, part_note, row_charts
from labd.report.figures.traces import trace_charts

_FEWEST_IN_A_BOX = 3
_MOST_LINES = 4 * MOST_SERIES

_CellPainter = Callable[[Measure, Sequence[Cell], Canvas, Sequence[Mark[Cell]]], None]


class Catalogue:
    """Picks the figures that suit the data. Nothing is drawn until one is asked for."""

    def __init__(
        self, runs: Mapping[str, StoredRun], cells: Cells, comparison: Comparison | None, unit: str | None
    ) -> None:
        self._runs, self._cells, self._comparison = runs, cells, comparison
        every = cells.all
        has_ops = any(cell.entry.ops.min != 1 or cell.entry.ops.max != 1 for cell in every)
        self._energy = Measure.of(every, "energy_per_op_j", "Net energy" + " per op" * has_ops, "J", unit)
        self._net = Measure.of(every, "net_energy_j", "Net energy", "J", unit)
        self._time = Measure.of(every, "duration_s", "Time", "s")
        self._power = Measure.of(every, "mean_power_w", "Mean power", "W")
        printed = dict.fromkeys((name, own.unit) for cell in every for name, own in cell.entry.values.items())
        self._values = [Measure.of(every, f"values.{name}", name, unit) for name, unit in printed]

    def charts(self) -> dict[str, Chart]:
        """By name, the most wanted first."""
        found: dict[str, Chart] = {}
        for chart in self._all():
            name = stem = re.sub(r"[^\w.-]+", "-", chart.name)
            while name in found:
                name = f"{stem}-{len(found)}" if name == stem else f"{name}-"
            found[name] = replace(chart, name=name)
        return found

    def _all(self) -> Iterator[Chart]:
        headline = {"energy": self._energy, "time": self._time}
        for name, measure in headline.items():
            yield from self._per_cell(name, measure, self._cells.all)
        yield from self._ratios()
        for name, measure in headline.items():
            yield from self._lines(name, measure)
        yield from self._energy_against_time()
        for at, (label, run) in enumerate(self._runs.items(), 1):
            yield from trace_charts(run, label, f"-{at}" if len(self._runs) > 1 else "")
        yield from self._stacks()
        for name, measure in (headline | {"power": self._power}).items():
            if any(len(measure.of_trials(cell)) >= _FEWEST_IN_A_BOX for cell in self._having(measure)):
                caption = f"{measure.title}: the spread of the trials."
                yield from self._rows(f"{name}-box", caption, measure, self._cells.all, marks.boxes)
        for measure in self._values:
            yield from self._per_cell(f"value-{measure.title}", measure, self._having(measure))
            yield from self._lines(f"value-{measure.title}", measure)
            yield from self._distributions(measure)

    def _having(self, measure: Measure) -> list[Cell]:
        return [cell for cell in self._cells.all if measure.statistics(cell)]

    def _rows(
        self, name: str, caption: str, measure: Measure, cells: Sequence[Cell], paint: _CellPainter
    ) -> Iterator[Chart]:
        if len(cells) <= MOST_MARKS:
            items = [(self._cells.row_of(cell), self._cells.series_of(cell), cell) for cell in cells]
            yield from row_charts(name, caption, items, partial(paint, measure, cells))

    def _per_cell(self, name: str, measure: Measure, cells: Sequence[Cell]) -> Iterator[Chart]:
        if self._having(measure):
            caption = f"{measure.title}: the mean of each cell."
            yield from self._rows(name, caption, measure, cells, marks.bars)
            if len(cells) > MOST_MARKS:
                yield Chart(name, caption, partial(curves.overview, measure, cells))

    def _lines(self, name: str, measure: Measure) -> Iterator[Chart]:
        cells = self._cells
        spans = {cell.place[SPAN] for cell in self._having(measure)}
        for parameter in cells.parameters if spans else ():
            if parameter == cells.by or not cells.is_numeric(parameter) or len(cells.levels(parameter)) < 3:
                continue
            groups: dict[str, list[Cell]] = defaultdict(list)
            for cell in cells.all:
                if cell.place[SPAN] in spans:
                    groups[cell.label(key for key in cells.keys if key != parameter)].append(cell)
            if len(groups) > _MOST_LINES:
                continue
            parts = math.ceil(len(groups) / MOST_SERIES)
            size = math.ceil(len(groups) / parts)
            for at in range(parts):
                yield Chart(
                    part_name(f"{name}-vs-{parameter}", at + 1),
                    f"{measure.title} against {parameter}.{part_note(at + 1, parts)}",
                    partial(curves.lines, measure, parameter, dict(list(groups.items())[at * size : (at + 1) * size])),
                    part=at + 1,
                )

    def _energy_against_time(self) -> Iterator[Chart]:
        cells = self._cells
        if len(self._having(self._net)) > 1:
            label = cells.name_of if len(cells.all) <= MOST_SERIES else cells.series_of
            draw = partial(curves.scatter, self._time, self._net, grouped(cells.all, label))
            yield Chart("energy-time", "Net energy against time, a point for each cell.", draw)

    def _ratios(self) -> Iterator[Chart]:
        if not self._comparison or len(entries := self._comparison.comparisons) > MOST_MARKS:
            return
        by, reference = self._comparison.by, self._comparison.reference
        measure = self._energy if self._comparison.metric == self._energy.key else self._time
        in_legend = len({entry.series for entry in entries}) <= MOST_SERIES and any(e.params for e in entries)

        def named(series: str) -> str:
            return series if by in ("run", "bench") else label_of({by: series})

        items = []
        for entry in entries:
            row = label_of(entry.params | ({SPAN: entry.name} if SPAN in self._cells.keys else {}))
            series = named(entry.series)
            items.append((row, series, entry) if in_legend else (", ".join(filter(None, (series, row))), "", entry))
        title = f"{measure.title}, as a ratio to {named(reference)}"
        yield from row_charts("comparison", f"{title}.", items, partial(marks.ratios, title, entries))

    def _stacks(self) -> Iterator[Chart]:
        cells = [cell for cell in self._cells.all if cell.entry.points]
        if 0 < len(cells) <= MOST_MARKS:
            items = [(self._cells.name_of(cell), "", cell) for cell in cells]
            yield from row_charts("points", "The time between trace points.", items, partial(marks.stacks, cells))

    def _distributions(self, measure: Measure) -> Iterator[Chart]:
        cells = self._having(measure)
        if all(own.count == own.n for own in (cell.entry.values[measure.title] for cell in cells)):
            return
        name, caption = f"distribution-{measure.title}", f"{measure.title}: the distribution of single figures."
        if len(cells) > MOST_SERIES:
            yield from self._rows(name, caption, measure, cells, marks.ranges)
        else:
            named = {self._cells.name_of(cell): cell for cell in cells}
            yield Chart(name, caption, partial(curves.distributions, measure, named, partial(self._figures, measure)))

    def _figures(self, measure: Measure, cell: Cell) -> Floats:
        """In the measure's base unit. Those in a unit of another kind are a measure of their own."""
        found = []
        key = cell.place[RUN], frozenset(cell.entry.params.items()), cell.place[SPAN]
        for name, unit, figures in self._printed[key]:
            if measure.title in (name, f"{name} ({unit or 'no unit'})"):
                with suppress(ValueError):
                    zero, one = (convert(each, unit or "", measure.base_unit or "") for each in (0, 1))
                    found.append(zero + (one - zero) * figures)
        return np.concatenate(found)

    @cached_property
    def _printed(self) -> dict[object, list[tuple[str, str | None, Floats]]]:
        printed: dict[object, list[tuple[str, str | None, Floats]]] = defaultdict(list)
        for label, run in self._runs.items():
            for each in run.values():
                key = label, frozenset(each.params.items()), each.span
                printed[key].append((each.name, each.unit, np.array(each.figures)))
        return printed
