import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from labd.model.comparison import Comparison
from labd.model.figures import METRIC
from labd.model.grouping import grouped
from labd.model.quantities import convert
from labd.model.samples import Floats
from labd.queries.stored_run import StoredRun
from labd.report.figure_keys import figure_keys, title_of, units_of
from labd.report.figures import curves, marks
from labd.report.figures.battery import battery_charts
from labd.report.figures.canvas import Canvas, Chart
from labd.report.figures.cells import MOST_SERIES, RUN, SPAN, Cell, Cells, Measure, label_of
from labd.report.figures.flames import flame_charts
from labd.report.figures.overlay import overlay_charts
from labd.report.figures.rows import MOST_MARKS, Mark, part_name, part_note, row_charts
from labd.report.figures.shares import share_charts
from labd.report.figures.sleepers import sleepers
from labd.report.figures.symbols import Symbols
from labd.report.figures.traces import current_charts, trace_charts
from labd.report.figures.tradeoff import MOST_PANELS, Axis, Tradeoff, default_panels, trial_symbols

_FEWEST_IN_A_BOX = 3
_MOST_LINES = 4 * MOST_SERIES

_CellPainter = Callable[[Measure, Sequence[Cell], Canvas, Sequence[Mark[Cell]]], None]


class Catalogue:
    """Picks the figures that suit the data. Nothing is drawn until one is asked for."""

    def __init__(
        self, runs: Mapping[str, StoredRun], cells: Cells, comparison: Comparison | None, unit: str | None
    ) -> None:
        self._runs, self._cells, self._comparison = runs, cells, comparison
        self._unit, every = unit, cells.all
        per_op = " per op" * any({cell.entry.ops.min, cell.entry.ops.max} - {1, None} for cell in every)
        per_op = next((f" per {cell.entry.ops_unit}" for cell in every if cell.entry.ops_unit), per_op)
        self._energy = Measure.of(every, "energy_per_op_j", f"Net energy{per_op}", "J", unit)
        self._charge = Measure.of(every, "charge_per_op_coulomb", f"Net charge{per_op}", "C", unit)
        self._time = Measure.of(every, "duration_s", "Time", "s")
        self._headline = {"energy": self._energy, "time": self._time}
        self._nets = {"energy": Measure.of(every, "net_energy_j", "Net energy", "J", unit)}
        self._rates = {"power": Measure.of(every, "mean_power_w", "Mean power", "W")}
        has_charge_alone = any(cell.entry.mean_current_a.n and not cell.entry.mean_power_w.n for cell in every)
        if has_charge_alone or self._charge.unit == unit:
            self._headline = {"charge": self._charge} | self._headline
            self._nets["charge"] = Measure.of(every, "net_charge_coulomb", "Net charge", "C", unit)
            self._rates["current"] = Measure.of(every, "mean_current_a", "Mean current", "A")
        printed = dict.fromkeys((name, own.unit) for cell in every for name, own in cell.entry.values.items())
        self._values = [Measure.of(every, f"values.{name}", name, unit) for name, unit in printed]
        entries = [cell.entry for cell in every]
        metrics = [key for key in figure_keys(entries) if key.startswith(METRIC)]
        self._metrics = [
            Measure.of(every, key, title_of(key), base, unit) for key in metrics for base in units_of(entries, key)
        ]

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
        headline, asleep = self._headline, sleepers({label: run.document for label, run in self._runs.items()})
        suffixes = {label: f"-{at}" if len(self._runs) > 1 else "" for at, label in enumerate(self._runs, 1)}
        symbols = {label: trial_symbols(self._cells, label) for label in self._runs}
        for label, own in grouped(asleep, lambda cell: cell.run).items():
            yield from current_charts(self._runs[label], label, suffixes[label], symbols[label])
            yield from overlay_charts(self._runs[label], label, suffixes[label], own)
        yield from share_charts(asleep)
        yield from battery_charts(asleep)
        for name, measure in headline.items():
            yield from self._per_cell(name, measure, self._cells.all)
        for label, run in self._runs.items():
            yield from flame_charts(run.document, label, suffixes[label], self._unit)
        yield from self._ratios()
        for name, measure in headline.items():
            yield from self._lines(name, measure)
        for name, measure in self._nets.items():
            yield from self._against_time(name, measure)
        for label, run in self._runs.items():
            yield from () if run.document.activities else current_charts(run, label, suffixes[label], symbols[label])
            yield from trace_charts(run, label, suffixes[label], symbols[label])
        yield from self._stacks()
        for name, measure in (headline | self._rates).items():
            if any(len(measure.of_trials(cell)) >= _FEWEST_IN_A_BOX for cell in self._having(measure)):
                caption = f"{measure.title}: the spread of the trials."
                yield from self._rows(f"{name}-box", caption, measure, self._cells.all, marks.boxes)
        yield from self._of_the_user()

    def _of_the_user(self) -> Iterator[Chart]:
        for measure in self._metrics:
            yield from self._per_cell(f"metric-{measure.title}", measure, self._having(measure))
            yield from self._lines(f"metric-{measure.title}", measure)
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

    def _against_time(self, name: str, net: Measure) -> Iterator[Chart]:
        cells = self._cells
        if len(self._having(net)) > 1:
            apart = default_panels(cells)
            while len({cell.label(apart) for cell in self._having(net)}) > MOST_PANELS:
                apart.pop()
            yield from Tradeoff(cells, Axis(self._time), Axis(net), apart).charts(f"{name}-time")

    def _ratios(self) -> Iterator[Chart]:
        if not self._comparison or len(entries := self._comparison.comparisons) > MOST_MARKS:
            return
        by, reference = self._comparison.by, self._comparison.reference
        metric = self._comparison.metric
        what = {each.key: each.title for each in (self._energy, self._charge, self._time)}.get(metric, title_of(metric))
        is_one = all(entry.reference_series == reference for entry in entries)
        in_legend = len({(entry.series, entry.reference_series) for entry in entries}) <= MOST_SERIES and any(
            e.params for e in entries
        )

        def named(series: str) -> str:
            return series if by in ("run", "bench") else label_of({by: series})

        items = []
        for entry in entries:
            row = label_of(entry.params | ({SPAN: entry.name} if SPAN in self._cells.keys else {}))
            series = named(entry.series) + ("" if is_one else f" to {named(entry.reference_series)}")
            items.append((row, series, entry) if in_legend else (", ".join(filter(None, (series, row))), "", entry))
        title = f"{what}, as a ratio" + f" to {named(reference)}" * is_one
        yield from row_charts("comparison", f"{title}.", items, partial(marks.ratios, title, entries))

    def _stacks(self) -> Iterator[Chart]:
        cells = [cell for cell in self._cells.all if cell.entry.points]
        if 0 < len(cells) <= MOST_MARKS:
            has_energy = any(gap.share_of_energy is not None for cell in cells for gap in cell.entry.points)
            wholes = ["time", "energy"] if has_energy else ["time"]
            shares = [marks.Shares(cell, whole) for cell in cells for whole in wholes]
            items = [(self._cells.name_of(own.cell), "", own) for own in shares]
            caption = f"The {' and the '.join(wholes)} between trace points."
            yield from row_charts("points", caption, items, partial(marks.stacks, shares))

    def _distributions(self, measure: Measure) -> Iterator[Chart]:
        cells = self._having(measure)
        if all(own.count == own.n for own in (cell.entry.values[measure.title] for cell in cells)):
            return
        name, caption = f"distribution-{measure.title}", f"{measure.title}: the distribution of single figures."
        if len(cells) > MOST_SERIES:
            yield from self._rows(name, caption, measure, cells, marks.ranges)
        else:
            named = {self._cells.name_of(cell): cell for cell in cells}
            symbols = Symbols([cell.place for cell in cells], self._cells.ranked_keys)
            yield Chart(
                name, caption, partial(curves.distributions, measure, named, symbols, partial(self._figures, measure))
            )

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
