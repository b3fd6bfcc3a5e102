"""Makes a log of any format's rows: puts them in order, turns them into watts, and notes what is doubtful."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from labd.logs.counter import EnergyCounter, IntervalEnergy
from labd.logs.log import Chunk, Finding, Log, Readings
from labd.logs.log_format import LogContents
from labd.logs.plausibility import PlausibilityCheck
from labd.logs.row_order import Ordering, RowPace, Rows, StatedTotal
from labd.model.errors import InputError
from labd.model.flags import Doubt, Flag
from labd.model.samples import Floats
from labd.model.text import count

_PACE_ROWS = 20_000
_MOST_BACKWARDS, _FEW = 0.25, 3
_SHARED_STAMPS, _MANY = 0.4, 10
_TOTALS_AGREE, _SAMPLED_TOTALS_AGREE = 0.01, 0.1


def make_log(path: Path, title: str, found: LogContents) -> Log:
    if found.current == "alone" and found.supply_v:
        found = replace(found, rows=partial(_as_watts, found), current="none")
    if found.current == "beside" and found.kind in ("held", "energy"):
        found = replace(found, current="none")
    if found.first_length_s:
        found = replace(found, rows=partial(_with_first_interval, found))
    times, values = _first_readings(path, found)
    steps = np.diff(times)
    if np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0) * 9:
        found = _reversed(path, found)
        times, values = _first_readings(path, found)
        steps = np.diff(times)
    if np.count_nonzero(steps < 0) > max(_FEW, _MOST_BACKWARDS * len(steps)):
        mend = "Sort the rows by time, pick one series with --where COL=VALUE, or name another column with --time."
        raise InputError(f"{path}: time runs backwards on {np.count_nonzero(steps < 0):,} rows. {mend}")
    pace, first_s, notes = RowPace.of(times), float(times[0]), list(found.notes)
    origin = replace(found.clock, seconds=found.clock.seconds + first_s)
    ordering = partial(Ordering, origin, first_s, pace, found.time_flag)
    is_shared = (
        len(steps) >= _MANY and np.mean(steps == 0) >= _SHARED_STAMPS and found.kind not in ("counter", "energy")
    )
    # Pairs of rows with one stamp may instead draw the upright edges of steps.
    draws_steps = not np.diff(values)[steps > 0].any() and np.all(steps[1:] + steps[:-1])
    if is_coarse := bool(is_shared and not draws_steps):
        notes.append("Several rows share each time stamp, so their mean is used.")

    if found.kind == "energy" and not found.first_length_s:
        notes.append("Nothing says when the first row's interval began, so its energy is left out.")

    def chunks() -> Iterator[Readings]:
        with _refusing(path):
            yield from _chunks(found, ordering(), pace, is_coarse, log)

    def pins() -> Iterator[tuple[Floats, NDArray[np.uint8]]]:
        with _refusing(path):
            kept = map(ordering().take, found.pins() if found.pins else ())
            yield from ((rows.times, rows.values.astype(np.uint8)) for rows in kept if len(rows.times))

    kind = "mean" if found.kind == "held" or found.kind == "counter" or found.kind == "energy" else found.kind
    log = Log(path, title, found.used, origin, kind, pace.interval_s, chunks, notes, rails=found.rails)
    log.current, log.supply_v, log.pins = found.current, found.supply_v, pins if found.pins else None
    log.is_total = kind != found.kind or found.is_gapless
    return log


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _chunks(found: LogContents, ordering: Ordering, pace: RowPace, is_coarse: bool, log: Log) -> Iterator[Readings]:
    check, no_current = PlausibilityCheck(pace, found.current == "alone", found.has_real_spikes), 0
    counter = EnergyCounter(found.joules_per_count, found.may_fall)
    intervals = IntervalEnergy(found.joules_per_count, pace)
    total = _TotalCheck(is_sampled=log.kind != "mean")
    held: Floats = np.empty(0)
    for rows in found.rows():
        kept = ordering.take(rows)
        if found.kind not in ("counter", "energy") and found.current != "alone":
            kept = check.without_wraps(kept)
        times, values, amperes = kept.times, kept.values, kept.amperes if found.current == "beside" else None
        total.stated = rows.total or total.stated
        if not len(times):
            continue
        if found.kind == "held":
            values, held = np.append(held if len(held) else values[0], values[:-1]), values[-1:]
        elif not found.is_gapless:
            check.for_holes(times)
        if found.kind in ("counter", "energy"):
            times, values = (counter if found.kind == "counter" else intervals).take(times, values)
            amperes = None if amperes is None else np.interp(times, kept.times, amperes)
        elif is_coarse:
            times, firsts, sizes = np.unique(times, return_index=True, return_counts=True)
            values = np.add.reduceat(values, firsts) / sizes
            amperes = None if amperes is None else np.add.reduceat(amperes, firsts) / sizes
        if len(times):
            check.for_values(times, values)
            total.add(times, values)
            no_current += 0 if amperes is None else int(np.count_nonzero(~np.isfinite(amperes)))
            yield Readings(times, values, amperes)
    log.findings = [*found.findings, *ordering.findings(), *counter.findings(), *check.findings(), *total.findings()]
    log.step_j = counter.step_j
    note = f"The current cannot be read in {count(no_current, 'row')}, which the charge bridges."
    log.notes += [note] * (no_current > 0 and note not in log.notes)
    # Only a counter goes on adding up through a hole.
    if found.kind in ("energy", "mean") and any(each.doubt.flag == Flag.GAP for each in log.findings):
        log.is_total = False


class _TotalCheck:
    """Adds the rows up, to compare them with the program's own total."""

    def __init__(self, is_sampled: bool) -> None:
        self.stated: StatedTotal | None = None
        self._is_sampled = is_sampled
        self._joules = self._latest_s = self._latest_w = 0.0

    def add(self, times: Floats, watts: Floats) -> None:
        steps = np.diff(times, prepend=self._latest_s)
        self._joules += float((steps * watts).sum())
        if self._is_sampled:
            self._joules -= float((steps * np.diff(watts, prepend=self._latest_w)).sum()) / 2
        self._latest_s, self._latest_w = times[-1], watts[-1]

    def findings(self) -> list[Finding]:
        stated, share = self.stated, _SAMPLED_TOTALS_AGREE if self._is_sampled else _TOTALS_AGREE
        if not stated or abs(self._joules - stated.joules) <= share * stated.joules + stated.step_j:
            return []
        seen = f"The log's rows give {self._joules:.6g} J, but {stated.source} says {stated.joules:.6g} J"
        mend = "log more often, as the rows miss part of the load" if self._is_sampled else "check that none is missing"
        return [Finding(Doubt(Flag.TOTAL_DIFFERS, f"{seen}: {mend}."))]


def _as_watts(found: LogContents) -> Iterator[Rows]:
    return (replace(rows, values=rows.values * (found.supply_v or 1.0)) for rows in found.rows())


def _with_first_interval(found: LogContents) -> Iterator[Rows]:
    """Adds a row at the start of the first row's interval."""
    assert found.first_length_s
    parts = found.rows()
    for rows in parts:
        if len(good := np.flatnonzero(rows.readable)):
            at = good[0]
            yield replace(
                rows,
                times=np.insert(rows.times, at, rows.times[at] - found.first_length_s),
                values=np.insert(rows.values, at, 0.0 if found.kind in ("counter", "energy") else rows.values[at]),
                lines=np.insert(rows.lines, at, rows.lines[at]),
                amperes=None if rows.amperes is None else np.insert(rows.amperes, at, rows.amperes[at]),
            )
            break
        yield rows
    yield from parts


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
    back = rows.only(slice(None, None, -1))
    turned = replace(rows, times=back.times, values=back.values, lines=back.lines, amperes=back.amperes)
    note = "The newest row comes first, so the rows are read from the end."
    return replace(found, rows=lambda: iter([turned]), pins=None, notes=[*found.notes, note])
