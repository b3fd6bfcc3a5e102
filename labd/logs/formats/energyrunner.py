import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from labd.logs.log_format import ColumnRole, LogContents, LogFile, LogFormat, LogOptions, Rows
from labd.logs.programs.records import record_rows

_HEADER, _VERSION = struct.Struct("<Bf"), 0xF1
_SAMPLE = np.dtype("<f4")
_RATES_HZ = 1, 1e7


class EnergyRunner(LogFormat):
    """Reads EEMBC EnergyRunner's trace, as MLPerf Tiny keeps it: a version byte, the rate, then µJ per sample."""

    title = "EnergyRunner"
    reads = "EEMBC EnergyRunner's `.bin`: microjoules for each sample, at the rate in its header."
    was_tried_on_real_files = True

    def recognises(self, file: LogFile) -> bool:
        version, rate = _HEADER.unpack_from(file.start.ljust(_HEADER.size, b"\0"))
        return bool(version == _VERSION and _RATES_HZ[0] <= rate <= _RATES_HZ[1])

    def read(self, file: LogFile, options: LogOptions) -> LogContents:
        if not self.recognises(file):
            raise ValueError("it does not begin as EnergyRunner's trace does. Leave --format out.")
        _, rate = _HEADER.unpack_from(file.start)
        time = ColumnRole("time", None, f"{rate:g} samples a second")
        used = [time, ColumnRole("power", "each sample's energy", "µJ")]
        return LogContents(used, lambda: _rows(file.path, rate), "instant")


def _rows(path: Path, rate: float) -> Iterator[Rows]:
    with path.open("rb") as file:
        file.seek(_HEADER.size)
        yield from record_rows(file, _SAMPLE, rate, lambda microjoules: microjoules.astype(np.float64) * rate / 1e6)
