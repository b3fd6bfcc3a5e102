"""EEMBC EnergyRunner's trace, as MLPerf Tiny keeps it: a version byte, the rate, then microjoules per sample."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from labd.logs.log import ColumnRole
from labd.logs.row_order import Rows
from labd.logs.stream import Format

_HEADER, _VERSION = struct.Struct("<Bf"), 0xF1
_SAMPLE = np.dtype("<f4")
_AT_ONCE = 2**17
_RATES_HZ = 1, 1e7


def sample_rate(start: bytes) -> float | None:
    """In Hz, if a file that starts so is such a trace."""
    version, rate = _HEADER.unpack_from(start.ljust(_HEADER.size, b"\0"))
    return rate if version == _VERSION and _RATES_HZ[0] <= rate <= _RATES_HZ[1] else None


def read_energyrunner(path: Path, rate: float) -> Format:
    used = [ColumnRole("time", None, f"{rate:g} samples a second"), ColumnRole("power", "each sample's energy", "µJ")]
    return Format("EnergyRunner", used, lambda: _rows(path, rate), "instant")


def _rows(path: Path, rate: float) -> Iterator[Rows]:
    with path.open("rb") as file:
        file.seek(_HEADER.size)
        done = 0
        while data := file.read(_AT_ONCE * _SAMPLE.itemsize):
            whole, rest = divmod(len(data), _SAMPLE.itemsize)
            with np.errstate(invalid="ignore"):
                microjoules = np.frombuffer(data, _SAMPLE, whole).astype(np.float64)
            places, done = np.arange(done, done + whole), done + whole
            yield Rows(places / rate, microjoules * rate / 1e6, places + 1, done + 1 if rest else None)
