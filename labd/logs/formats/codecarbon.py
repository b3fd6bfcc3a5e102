import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from labd.logs.log_format import Rows
from labd.logs.programs.end_to_end import StampedRows, StretchLog
from labd.logs.programs.table_log import first_named
from labd.logs.table.header import LogColumn
from labd.logs.table.sheet import Sheet

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SLACK_S = 2.0  # its stamps are whole seconds


class _Totals(NamedTuple):
    duration_s: float
    energy: float
    stamp_s: float


class CodeCarbon(StretchLog):
    """Reads CodeCarbon's emissions.csv. A row holds the totals of its run so far, and runs are appended."""

    title = "CodeCarbon"
    reads = "`emissions.csv`, or a file of tasks: `energy_consumed` and `duration`, added over its runs."
    was_tried_on_real_files = True
    signature = ("energy.consumed", "duration", "emissions")
    units = (("energy.consumed|(cpu|gpu|ram).energy", "kWh"),)
    whole = ("energy.consumed",)

    def series(self, sheet: Sheet) -> LogColumn | None:
        """Tasks share a run, but each row of them holds only its own."""
        return None if first_named(sheet, ["task.name"]) else first_named(sheet, ["run.id"])

    def stretches(self, sheet: Sheet, stamped: StampedRows) -> Iterator[Rows]:
        key = self.series(sheet)
        has_uuids = key and any(map(_UUID.fullmatch, sheet.first_cells(key)))
        latest: dict[str, _Totals] = {}
        for rows, stamps in stamped:
            dates = pd.to_datetime(stamps, format="ISO8601", utc=True, errors="coerce")
            seconds = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
            lengths, energies, is_readable = rows.times.copy(), rows.values.copy(), rows.readable
            for at, run in enumerate(() if rows.series is None else rows.series):
                if not is_readable[at] or pd.isna(run) or run in ("", "nan", "None"):
                    continue
                if has_uuids and not _UUID.fullmatch(run):
                    energies[at] = np.inf
                    continue
                now = _Totals(lengths[at], energies[at], seconds[at])
                lengths[at], energies[at] = _since(latest.get(run), now)
                latest[run] = now
            yield replace(rows, times=lengths, values=energies)


def _since(before: _Totals | None, now: _Totals) -> tuple[float, float]:
    """A tracker that is started again keeps its run and its energy, but counts its duration from 0."""
    if not before or now.energy < before.energy:
        return now.duration_s, now.energy
    longer_s, later_s = now.duration_s - before.duration_s, now.stamp_s - before.stamp_s
    is_restarted = longer_s < 0 or (later_s > longer_s + _SLACK_S and later_s > now.duration_s - _SLACK_S)
    return now.duration_s if is_restarted else longer_s, now.energy - before.energy
