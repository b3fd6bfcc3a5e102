"""Dates and times of day, as seconds."""

import re
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from labd.model.samples import Floats

DAY_S, HOUR_S = 86400.0, 3600.0
ORDERS = ("dmy", "mdy")

_CLOCK = r"([0-9]{1,5}):([0-9]{1,2})(?::([0-9]{1,2}))?(?:[.,:]([0-9]+))?\s*(?:([AaPp])\.?[Mm]\.?)?"
CLOCK = re.compile(rf"^\s*{_CLOCK}\s*$")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
PACKED = re.compile(r"^\s*([12][0-9]{3})([01][0-9])([0-3][0-9])[_T-]([0-9]{2})([0-9]{2})([0-9]{2})(?:[._]([0-9]+))?")
"""As in `20250314_095950`."""
DATE = re.compile(
    rf"(?<![0-9.])[0-9]{{1,4}}([./-])[0-9]{{1,2}}\1[0-9]{{1,4}}(?![0-9.])|\b{_MONTH}\b.*[0-9]{{2}}|{PACKED.pattern}",
    re.I,
)
_UNPACKED = r"\1-\2-\3 \4:\5:\6.\g<7>0"
_DATED = re.compile(rf"^\s*(.{{4,40}}?)(?:[ Tt_,:-]{{1,3}}{_CLOCK}\s*(.{{0,40}}?))?\s*$")
_DASHED_CLOCK = re.compile(r"(?<=[0-9][ T_])([0-9]{2})-([0-9]{2})-([0-9]{2})(?![0-9])")  # as in a file's name
_ISO = re.compile(r"\s*[0-9]{4}-[0-9]{2}-[0-9]{2}")
_YEAR_LAST = re.compile(r"(?<![0-9./-])([0-9]{1,2})([./-])([0-9]{1,2})\2[0-9]{2,4}")
_ZONE = re.compile(r":[0-9.,]+\s*(?:[ap]m\s*)?(?:z|utc|gmt|[-+][0-9]{2})", re.I)
# "CST" is three different zones, so a date with such a name counts as having none.
_ZONE_NAME = re.compile(r"\(.*\)|\b(?:UTC|GMT)(?=[-+])|\b(?!UTC|GMT)[A-Z]{2,4}T\b")


def clock_seconds(cells: "pd.Series[Any]") -> Floats:
    """Of `H:MM:SS`. Two parts are taken as `H:MM`. NaN for anything else."""
    return _seconds(cells.astype(str).str.extract(CLOCK))


class Dates:
    """Reads one column's dates in the order of the file. Raises ValueError if day and month cannot be told apart."""

    def __init__(self, cells: "pd.Series[Any]", order: str | None, zone: ZoneInfo | None) -> None:
        texts = cells.dropna().astype(str)
        example = next(text for text in texts if DATE.search(text))
        self._is_packed = bool(PACKED.match(example))
        example = PACKED.sub(_UNPACKED, example)
        self._is_iso = bool(_ISO.match(example))
        self._has_zone = bool(_ZONE.search(example))
        self._zone = None if self._has_zone else zone
        self.zoned = self._has_zone or zone is not None
        year_last = _YEAR_LAST.search(example)
        self.order = order or ("ymd" if not year_last else "dmy" if year_last[2] == "." else None)
        """None while the dates so far fit both."""
        self._first: str | None = None
        self._first_s = self._latest = self._put_back = -np.inf
        if self.order is None:
            self._settle_order(texts)

    def read(self, cells: "pd.Series[Any]") -> Floats:
        """NaN for what is no date."""
        if self._is_packed:
            cells = cells.astype(str).str.replace(PACKED, _UNPACKED, regex=True)
        if self._is_iso:
            seconds = _unix(pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce", cache=False))
            if (odd := np.isnan(seconds)).any():
                seconds[odd] = self._spelt_out(cells[odd])
        else:
            seconds = self._spelt_out(cells)
        return self._in_zone(seconds) if self._zone else seconds

    def _settle_order(self, texts: "pd.Series[str]") -> None:
        days = texts.str.extract(_YEAR_LAST).dropna().drop_duplicates()
        if (days[0].astype(int) > 12).any():
            self.order = "dmy"
        elif (days[2].astype(int) > 12).any():
            self.order = "mdy"
        elif len(days) > 1:
            # One way, midnight is a step like any other. The other way, it is a month.
            longest = {order: np.nanmax(np.abs(np.diff(Dates(texts, order, None).read(texts)))) for order in ORDERS}
            self.order = min(longest, key=longest.__getitem__)
            if longest[self.order] >= DAY_S:
                raise ValueError(f'"{texts.iloc[0]}" is ambiguous: the day or the month may come first')

    def _spelt_out(self, cells: "pd.Series[Any]") -> Floats:
        """Each day is parsed once, and the times of day are added."""
        parts = cells.astype(str).str.replace(_DASHED_CLOCK, r"\1:\2:\3", regex=True).str.extract(_DATED)
        zones = parts[6].fillna("").str.replace(_ZONE_NAME, "", regex=True)
        codes, days = pd.factorize(parts[0] + " 00:00:00 " + zones)
        known = [day if DATE.search(day) else "" for day in days]
        seconds = np.where(parts[1].isna(), 0, _seconds(parts.iloc[:, 1:6]))
        found: Floats = np.append(self._midnights(known), np.nan)[codes] + seconds
        return found

    def _midnights(self, days: list[str]) -> Floats:
        self._first = self._first or next(filter(None, days), None)
        texts = pd.Series([*days, self._first or ""])
        ways = {
            order: _unix(pd.to_datetime(texts, format="mixed", dayfirst=order == "dmy", utc=True, errors="coerce"))
            for order in ([self.order] if self.order else ["mdy", "dmy"])
        }
        reach = {order: np.nansum(np.abs(each - each[-1])) for order, each in ways.items()}
        order = min(reach, key=reach.__getitem__)
        if len(set(reach.values())) > 1:
            self.order = order
        if not np.isfinite(self._first_s):
            self._first_s = ways[order][-1]
        # Where the order is settled only now, time still goes on from the first day as that was read.
        midnights: Floats = ways[order][:-1] - ways[order][-1] + self._first_s
        return midnights

    def _in_zone(self, local: Floats) -> Floats:
        """An hour that comes twice is summer time until the clock is seen to go back."""
        known = np.isfinite(local)
        stamps = pd.to_datetime(np.floor(local[known]), unit="s")
        summer, winter = (
            _unix(stamps.tz_localize(self._zone, ambiguous=np.full(len(stamps), is_summer), nonexistent="NaT"))
            for is_summer in (True, False)
        )
        steps = np.diff(local[known], prepend=self._latest)
        is_hourly = len(steps) > 2 and np.median(steps[1:]) >= HOUR_S
        goes_back = (steps < -60) | ((steps == 0) & is_hourly)
        put_back = np.maximum.accumulate(np.append(self._put_back, np.where(goes_back, local[known], -np.inf)))
        self._latest, self._put_back = np.append(self._latest, local[known])[-1], put_back[-1]
        seconds = local.copy()
        seconds[known] = np.where(local[known] - put_back[1:] < HOUR_S, winter, summer) + local[known] % 1
        return seconds


def _seconds(parts: pd.DataFrame) -> Floats:
    hours, minutes, seconds, fraction, half = (parts[name] for name in parts.columns)
    whole = hours.astype(float).where(half.isna(), hours.astype(float) % 12 + 12 * half.isin(["p", "P"]))
    rest = (seconds.fillna("0") + "." + fraction.fillna("0")).astype(float)
    # With two parts, a fraction belongs to the second.
    rest = rest.where(seconds.notna(), rest * 60)
    return np.array(whole * HOUR_S + minutes.astype(float) * 60 + rest, np.float64)


def _unix(stamps: "pd.Series[pd.Timestamp] | pd.DatetimeIndex") -> Floats:
    since_epoch = pd.DatetimeIndex(stamps).tz_convert(None).to_numpy() - np.datetime64(0, "s")
    return np.array(since_epoch / np.timedelta64(1, "s"))
