"""Compares a column of power with the voltage and the current beside it, row by row."""

import numpy as np

from labd.logs.table.header import LogColumn
from labd.logs.table.power_columns import MAINS_V, agrees, in_si, level
from labd.logs.table.sheet import Sheet
from labd.model.samples import Floats

_CLOSE, _APART, _FAR_APART = 0.01, 0.03, 0.25
_AVERAGE = {"avg", "ave", "average", "averaged", "mean"}


def is_running_mean(sheet: Sheet, power: LogColumn, voltage: LogColumn, current: LogColumn) -> bool:
    """Whether each row holds the mean of the product so far, whatever the column is called."""
    watts, product = _both(sheet, power, voltage, current)
    so_far = np.cumsum(product) / np.arange(1, len(product) + 1)
    size = level(product)
    # A steady power is also near the mean so far of a noisy product, but does not move with it.
    return level(watts - product) > _APART * size and level(watts - so_far) < min(_CLOSE * size, float(watts.std()) / 2)


def disagreement(sheet: Sheet, power: LogColumn, voltage: LogColumn, current: LogColumn) -> str | None:
    """A warning, where their units are not at fault. On mains the two may differ."""
    watts, product = _both(sheet, power, voltage, current)
    if not (size := level(product)) or level(in_si(sheet, voltage)) > MAINS_V:
        return None
    witness, mend = f"{voltage.label} times {current.label}", f"{current.flag()} uses those."
    if _AVERAGE & set(power.words) and level(watts - product) > _APART * size:
        return f"{power.label} does not follow {witness}: if it is a running average, the energy is wrong. {mend}"
    if not agrees(level(watts), size, _FAR_APART):
        return f"{power.label} is {level(watts) / size:.3g} times {witness}: it may be another power. {mend}"
    return None


def _both(sheet: Sheet, power: LogColumn, voltage: LogColumn, current: LogColumn) -> tuple[Floats, Floats]:
    watts, product = np.abs(in_si(sheet, power)), np.abs(in_si(sheet, voltage) * in_si(sheet, current))
    known = np.isfinite(watts + product)
    return watts[known], product[known]
