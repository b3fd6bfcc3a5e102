"""A chosen table as unrounded numbers in SI units."""

import pandas as pd

from labd.model.document import RunDocument
from labd.model.spans import Summary
from labd.report.chosen_table import TRIALS, Layout, TableChoice, layouts
from labd.report.figure_keys import statistics_of, units_of
from labd.report.frames import parameter_columns


def chosen_frame(run: RunDocument, choice: TableChoice) -> pd.DataFrame:
    """A figure has a column for its mean and one for `_ci95`. Pivoted, they end as in `duration_s[level=9]`."""
    frames = [_of_meter(run, meter, layout) for meter, layout in layouts(run, choice).items()]
    return pd.concat(frames, ignore_index=True)


def _of_meter(run: RunDocument, meter: str | None, layout: Layout) -> pd.DataFrame:
    columns: dict[str, object] = {"run": run.id, "simulated": run.simulated, "meter": meter}
    if layout.entries and (ops_unit := layout.entries[0].ops_unit):
        columns["ops_unit"] = ops_unit
    renamed, sides = parameter_columns(run), layout.sides()
    for key in layout.keys:
        if layout.is_name(key):
            columns[renamed.get(key, key)] = [layout.name(row[0], key) for row in layout.rows]
            continue
        units = units_of(layout.entries, key)
        for unit in units:
            name = f"{key} ({unit or 'no unit'})" if len(units) > 1 else key
            for suffix, part in {"": "mean"}.items() if key == TRIALS else {"": "mean", "_ci95": "ci95"}.items():
                for level, own in sides.items():
                    numbers = [entry and _number(entry, key, unit, part) for entry in own]
                    columns[name + suffix + (f"[{level}]" if level else "")] = pd.Series(numbers, dtype="float64")
    return pd.DataFrame(columns | {"flags": layout.flags()})


def _number(entry: Summary, key: str, unit: str | None, part: str) -> float | None:
    if key == TRIALS:
        return entry.n
    return getattr(own, part) if (own := statistics_of(entry, key)) and own.unit == unit else None
