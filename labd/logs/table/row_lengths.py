"""For tables whose rows say how long they lasted, and not when."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from labd.logs.log_format import LogContents, Rows, TimeOrigin
from labd.logs.table.sheet import Sheet
from labd.logs.times.time_column import NoTime, TimeColumn, find_timing, timing_of
from labd.logs.units import symbols
from labd.model.errors import InputError

_LENGTHS = {"duration", "dt", "interval"}


def timing_or_lengths(sheet: Sheet, typed: str | None) -> tuple[TimeColumn, bool]:
    """And whether its column holds each row's length. Its `seconds` are then their running total."""
    try:
        timing = find_timing(sheet, typed)
    except NoTime:
        found = (timing_of(sheet, (each,), None) for each in sheet.columns if _LENGTHS & set(each.words))
        if len(lengths := [each for each in found if each and _holds_lengths(each)]) != 1:
            raise
        (timing,) = lengths
    if not _holds_lengths(timing):
        return timing, False
    if timing.spelling.is_guess:
        mend = f"Give --time {timing.columns[0].index + 1}:UNIT, with one of {symbols('time')}."
        raise InputError(f"{sheet.file}: {timing.label} seems to say how long each row lasted, but has no unit. {mend}")
    return replace(timing, seconds=np.nancumsum(timing.seconds)), True


def _holds_lengths(timing: TimeColumn) -> bool:
    """One that never falls, and does rise, may be the time so far."""
    is_named = len(timing.columns) == 1 and timing.spelling.is_number and _LENGTHS & set(timing.columns[0].words)
    return bool(is_named and ((timing.steps < 0).mean() > 0.1 if timing.steps.any() else len(timing.steps)))


def laid_end_to_end(contents: LogContents, stretches: Callable[[], Iterator[Rows]]) -> LogContents:
    """Each of the `stretches` has its own length for a time."""

    def rows() -> Iterator[Rows]:
        end_s = 0.0
        for own in stretches():
            # An energy below 0 comes from a counter that wrapped.
            is_good = own.readable & (own.times > 0) & ((own.values >= 0) | (not is_energy))
            is_no_row = ((own.times == 0) & (own.values == 0)) | (np.isnan(own.times) & np.isnan(own.values))
            ends = end_s + np.cumsum(np.where(is_good, own.times, 0))
            end_s = ends[-1] if len(ends) else end_s
            with np.errstate(all="ignore"):
                watts = own.values * contents.joules_per_count / own.times if is_energy else own.values
            watts = np.where(is_no_row, np.nan, np.where(is_good, watts, np.inf))
            yield replace(own, times=np.where(is_good, ends, np.nan), values=watts)

    is_energy = contents.kind in ("energy", "counter")
    return replace(
        contents,
        rows=rows,
        kind="mean",
        clock=TimeOrigin(0),
        notes=[*contents.notes, "Its stretches are laid end to end, since the time between them was not measured."],
        first_length_s=next((float(own.times[own.readable][0]) for own in rows() if own.readable.any()), None),
        is_gapless=True,
    )
