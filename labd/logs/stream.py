"""Makes a log of any format's rows: puts them in order, turns them into watts, and notes what is doubtful."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from labd.logs.counter import EnergyCounter
from labd.logs.log import Chunk, Log
from labd.logs.log_format import LogContents
from labd.logs.plausibility import PlausibilityCheck
from labd.logs.row_order import Ordering, RowPace
from labd.model.errors import InputError
from labd.model.samples import Floats

_PACE_ROWS = 20_000
_MOST_BACKWARDS, _FEW = 0.25, 3
_SHARED_STAMPS, _MANY = 0.4, 10


def make_log(path: Path, title: str, found: LogContents) -> Log:
    times, values = _first_readings(path, found)
    steps = np.diff(times)
    if np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0) * 9:
        found = _reversed(path, found)
        times, values = _first_readings(path, found)
        steps = np.diff(times)
    if np.count_nonzero(steps < 0) > max(_FEW, _MOST_BACKWARDS * len(steps)):
        mend = "Sort the rows by time, pick one series with --where COL=VALUE, or name another column with --time."
        raise InputError(f"{path}: time runs backwards on {np.count_nonzero(steps < 0):,} rows. {mend}")
    pace, origin, notes = RowPace.of(times), replace(found.clock, seconds=float(times[0])), list(found.notes)
    is_shared = len(steps) >= _MANY and np.mean(steps == 0) >= _SHARED_STAMPS and found.kind != "counter"
    # Pairs of rows with one stamp may instead draw the upright edges of steps.
    draws_steps = not np.diff(values)[steps > 0].any() and np.all(steps[1:] + steps[:-1])
    if is_coarse := bool(is_shared and not draws_steps):
        notes.append("Several rows share each time stamp, so their mean is used.")

    def chunks() -> Iterator[Chunk]:
        try:
            yield from _chunks(found, pace, is_coarse, log)
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None

    kind = "mean" if found.kind == "held" or found.kind == "counter" else found.kind
    log = Log(path, title, found.used, origin, kind, pace.interval_s, chunks, notes, is_total=kind != found.kind)
    return log


def _chunks(found: LogContents, pace: RowPace, is_coarse: bool, log: Log) -> Iterator[Chunk]:
    ordering, counter = Ordering(log.origin, pace, found.time_flag), EnergyCounter(found.joules_per_count)
    check = PlausibilityCheck(pace)
    held: Floats = np.empty(0)
    for rows in found.rows():
        times, values = ordering.take(rows)
        if not len(times):
            continue
        if found.kind == "held":
            values, held = np.append(held if len(held) else values[0], values[:-1]), values[-1:]
        else:
            check.for_holes(times)
        if found.kind == "counter":
            times, values = counter.take(times, values)
        elif is_coarse:
            times, firsts, sizes = np.unique(times, return_index=True, return_counts=True)
            values = np.add.reduceat(values, firsts) / sizes
        if len(times):
            check.for_values(times, values)
            yield times, values
    log.findings = [*found.findings, *ordering.findings(), *counter.findings(), *check.findings()]
    log.step_j = counter.step_j


def _first_readings(path: Path, found: LogContents) -> Chunk:
    times, values = np.empty(0), np.empty(0)
    for rows in found.rows():
        good = rows.readable
        times, values = np.append(times, rows.times[good]), np.append(values, rows.values[good])
        if len(times) > 1 and np.ptp(times):
            return times[:_PACE_ROWS], values[:_PACE_ROWS]
        times, values = times[-_PACE_ROWS:], values[-_PACE_ROWS:]
    seen = "all its readings have one time" if len(times) > 1 else f"it has {'one' if len(times) else 'no'} reading"
    raise InputError(f"{path}: {seen}. Energy takes readings at two times or more.")


def _reversed(path: Path, found: LogContents) -> LogContents:
    parts = found.rows()
    rows = next(parts)
    if next(parts, None):
        raise InputError(f"{path}: time runs backwards, as the newest row comes first. Sort it, oldest first.")
    turned = replace(rows, times=rows.times[::-1], values=rows.values[::-1], lines=rows.lines[::-1])
    note = "The newest row comes first, so the rows are read from the end."
    return replace(found, rows=lambda: iter([turned]), notes=[*found.notes, note])
