from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from labd.logs.table.numbers import numbers
from labd.logs.times.dates import CLOCK, DATE, DAY_S, HOUR_S, ORDERS, Dates, clock_seconds
from labd.logs.units import SI, HeaderUnit, unit_of
from labd.model.samples import Floats

Reader = Callable[["pd.Series[Any]"], Floats]
_UNIX_S = 0.9e9, 4.2e9  # 1998 to 2103
_LIKELY_UNIX_S = 1.26e9, 2.2e9  # 2010 to 2039
_SPREADSHEET_DAYS = 36526, 73051  # 2000 to 2100
_SPREADSHEET_EPOCH_DAYS = 25569
_DIGITS_OF_A_DATE = 1.99e13, 2.1e13
_LOOKED_AT = 50


class AmbiguousTime(ValueError):
    """Says that a column of times can be read in several ways, and which units would settle it."""

    def __init__(self, cause: str, *units: str) -> None:
        super().__init__(cause)
        self.units = units
        """Those that would settle it."""


@dataclass(frozen=True)
class TimeSpelling:
    """A `TimeSpelling` says how a column writes its times, and how to read them as seconds."""

    name: str
    reader: Callable[[], Reader]
    """Each reader is for one pass through the file. It gives seconds, or NaN."""
    absolute: bool = False
    zoned: bool = False
    unit: str | None = None
    """What makes `parse_times` read other cells the same way."""
    is_number: bool = False
    is_guess: bool = False
    """Numbers with no unit, taken for seconds."""
    note: str | None = None
    """Follows the column's name."""


def parse_times(cells: Sequence[str], unit: str | None = None) -> tuple[Floats, TimeSpelling]:
    """Cells of one spelling, in any order: numbers in `unit`, Unix time, `H:MM:SS` or dates. Raises ValueError."""
    texts = pd.Series(list(cells), dtype=str).str.strip()
    spelling = spelling_of(texts, numbers, None, unit, in_order=False)
    seconds = spelling.reader()(texts) if spelling else np.full(len(texts), np.nan)
    if not spelling or not np.isfinite(seconds).all():
        odd = f'"{texts[~np.isfinite(seconds)].iloc[0]}"' if len(texts) else "an empty cell"
        raise ValueError(f"{odd} is not a time. Write them all alike: 12.5, 0:00:12.5 or 2025-01-31 09:00:12.5.")
    return seconds, spelling


def spelling_of(
    cells: "pd.Series[Any]", as_numbers: Reader, stated: HeaderUnit | None, typed: str | None, in_order: bool = True
) -> TimeSpelling | None:
    """From a column's first cells, its header's unit and the user's. Raises ValueError."""
    unit, order, zone = _understood(typed)
    texts = [] if cells.dtype.kind in "iuf" else cells.dropna().head(_LOOKED_AT).astype(str).tolist()
    if 2 * sum(bool(DATE.search(text)) and not _is_number(text) for text in texts) > len(texts):
        return _dates(cells, order, zone)
    clocks = [found for text in texts if (found := CLOCK.match(text))]
    if 2 * len(clocks) > len(texts):
        scale = 1.0
        if not any(found[3] or found[5] for found in clocks):
            if not unit and not any(found[4] for found in clocks):
                raise AmbiguousTime(f'"{clocks[0][0]}" is ambiguous: it may end in seconds or in minutes', "s", "min")
            scale = (unit.factor if unit else 1.0) / 60
        reader = partial(_Clock, scale, in_order)
        return TimeSpelling("M:SS" if scale < 1 else "H:MM:SS", reader, unit=typed)
    values = as_numbers(cells)
    values = values[np.isfinite(values)]
    return _numeric(values, as_numbers, stated, unit) if len(values) else None


def _is_number(text: str) -> bool:
    return bool(np.isfinite(numbers(pd.Series([text]))[0])) if ":" not in text else False


def _understood(typed: str | None) -> tuple[HeaderUnit | None, str | None, ZoneInfo | None]:
    unit, order, zone = None, None, None
    for part in typed.split(",") if typed else ():
        if (found := unit_of(part)) and found.role == "time":
            unit = found
        elif part.lower() in (*ORDERS, "ymd"):
            order = part.lower()
        else:
            try:
                zone = ZoneInfo("UTC" if part.lower() == "utc" else part)
            except (ZoneInfoNotFoundError, ValueError, OSError):
                known = "Use s, ms, us, ns, min, h or d; for dates, dmy, mdy or a zone such as Europe/Zurich"
                raise ValueError(f'"{part}" is not a unit of time. {known}') from None
    return unit, order, zone


def _dates(cells: "pd.Series[Any]", order: str | None, zone: ZoneInfo | None) -> TimeSpelling:
    try:
        dates = Dates(cells, order, zone)
    except ValueError as error:
        raise AmbiguousTime(str(error), *ORDERS) from None
    note = None
    if dates.order is None:
        note = "has dates that may begin with the day or the month. The month is assumed; no duration depends on it."
    name = {"dmy": "dates, day first", "mdy": "dates, month first"}.get(dates.order or "", "dates")
    name += f", {zone.key}" if zone else "" if dates.zoned else ", no zone"
    unit = ",".join(filter(None, [dates.order, zone.key if zone else None])) or None
    return TimeSpelling(name, lambda: copy(dates).read, True, dates.zoned, unit, note=note)


def _numeric(values: Floats, as_numbers: Reader, stated: HeaderUnit | None, typed: HeaderUnit | None) -> TimeSpelling:
    level, steps = float(np.median(values)), np.abs(np.diff(values))
    step = float(np.median(steps[steps > 0])) if steps.any() else 1.0
    unix = next((SI["time"].times(f) for f in (1, 1e-3, 1e-6, 1e-9) if _UNIX_S[0] < level * f < _UNIX_S[1]), None)
    unit, note = typed or stated or unix, None
    is_days = _SPREADSHEET_DAYS[0] < level < _SPREADSHEET_DAYS[1]
    if not unit and _DIGITS_OF_A_DATE[0] < level < _DIGITS_OF_A_DATE[1]:
        return TimeSpelling("dates, no zone", lambda: partial(_run_together, as_numbers), True, is_number=True)
    if not unit and is_days and step < 0.05 and abs(step * 1000 - round(step * 1000)) > 1e-4:
        cause = f"{values[0]:.12g} is ambiguous: it may be seconds, or a spreadsheet's count of days"
        raise AmbiguousTime(cause, "s", "d")
    is_odd_year = unix and not _LIKELY_UNIX_S[0] < level * unix.factor < _LIKELY_UNIX_S[1]
    if unix and is_odd_year and unix.factor < 1 and not (typed or stated):
        seen = f"as Unix time in {unix.symbol} it is in {1970 + level * unix.factor / DAY_S // 365.25:.0f}"
        cause = f"{values[0]:.0f} is ambiguous: {seen}, so it may count from the device's start"
        raise AmbiguousTime(cause, "ms", "us", "ns")
    if stated and not typed:
        if unix and stated.factor > unix.factor:
            unit, note = unix, f"is said to be in {stated.symbol}, but holds Unix time in {unix.symbol}: read as that."
        elif stated.symbol == "ms" and (unix == SI["time"] or step < 1e-3):
            raise AmbiguousTime(f"it is said to be in ms, but values such as {level:.13g} look like seconds", "s", "ms")
    if unit and unit.symbol == "d" and is_days:
        days = partial(_scaled, as_numbers, DAY_S, _SPREADSHEET_EPOCH_DAYS)
        return TimeSpelling("a spreadsheet's days", lambda: days, True, False, "d", True)
    if not unit:
        note = "has no unit: read as s."
    is_unix, read_as = unit is not None and unit == unix, unit or SI["time"]
    reader = partial(_scaled, as_numbers, read_as.factor, 0)
    name = "Unix " * is_unix + read_as.symbol
    return TimeSpelling(name, lambda: reader, is_unix, is_unix, read_as.symbol, True, not unit, note)


def _scaled(as_numbers: Reader, factor: float, zero: float, cells: "pd.Series[Any]") -> Floats:
    values = as_numbers(cells) - zero if zero else as_numbers(cells)
    # Dividing by 1000 is exact where multiplying by 0.001 is not.
    return values if factor == 1 else values / round(1 / factor) if factor < 1 else values * factor


def _run_together(as_numbers: Reader, cells: "pd.Series[Any]") -> Floats:
    values = as_numbers(cells)
    digits = pd.Series(np.nan_to_num(values, posinf=0, neginf=0).astype(np.int64)).astype(str)
    stamps = pd.to_datetime(digits, format="%Y%m%d%H%M%S", errors="coerce")
    return np.array((stamps - pd.Timestamp(0)).dt.total_seconds() + values % 1, np.float64)


class _Clock:
    """A time of day starts again at midnight, and minutes and seconds do on the hour."""

    def __init__(self, scale: float, in_order: bool) -> None:
        self._scale, self._in_order = scale, in_order
        self._period = HOUR_S if scale < 1 else DAY_S
        self._latest, self._turns = np.nan, 0

    def __call__(self, cells: "pd.Series[Any]") -> Floats:
        seconds = clock_seconds(cells) * self._scale
        known = np.isfinite(seconds)
        if self._in_order and known.any():
            own = seconds[known]
            before = np.append(self._latest, own[:-1])
            turns = self._turns + np.cumsum((before < self._period) & (own - before < -0.9 * self._period))
            self._latest, self._turns = own[-1], turns[-1]
            seconds[known] = own + turns * self._period
        return seconds
