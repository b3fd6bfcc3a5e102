"""For programs that log stretches of work, and nothing between them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from labd.logs.log_format import LogContents, Rows, TimeOrigin


def end_to_end(contents: LogContents, stretches: Callable[[], Iterator[Rows]]) -> LogContents:
    """Each row of `stretches` has its length for a time, and its energy for a value."""

    def rows() -> Iterator[Rows]:
        end_s = 0.0
        for own in stretches():
            is_good = own.readable & (own.times > 0)
            is_idle = (own.times == 0) & (own.values == 0)
            ends = end_s + np.cumsum(np.where(is_good, own.times, 0))
            end_s = ends[-1] if len(ends) else end_s
            with np.errstate(all="ignore"):
                watts = np.where(is_good, own.values * contents.joules_per_count / own.times, np.inf)
            is_no_row = is_idle | (np.isnan(own.times) & np.isnan(own.values))
            yield replace(own, times=np.where(is_good, ends, np.nan), values=np.where(is_no_row, np.nan, watts))

    first_s = next((float(own.times[own.readable][0]) for own in rows() if own.readable.any()), None)
    note = "Its stretches are laid end to end, since the time between them was not measured."
    return replace(
        contents,
        rows=rows,
        kind="mean",
        clock=TimeOrigin(0),
        notes=[*contents.notes, note],
        first_length_s=first_s,
        is_gapless=True,
    )
