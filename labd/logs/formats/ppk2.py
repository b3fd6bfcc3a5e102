import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from zipfile import ZipFile, is_zipfile

import numpy as np

from labd.logs.log_format import ColumnRole, LogContents, LogFile, LogFormat, LogOptions, Rows, TimeOrigin
from labd.logs.programs.records import Records, record_rows
from labd.logs.wrapping import PPK2_SAMPLES, refusing_damaged_zip
from labd.model.samples import Floats

_SAMPLE = np.dtype([("microamperes", "<f4"), ("pins", ">u2")])
_VERSION = 2
_RATES_HZ = 0.001, 1e7
_LATEST_MS = 4e12
_MOST_METADATA = 2**16
_LOST = np.float32(0.2)  # what the app writes for a sample that did not arrive
_AGAIN = "Save it again in the Power Profiler app, or export it as CSV."


class Ppk2(LogFormat):
    """Reads a recording of Nordic's Power Profiler app straight from its zip archive."""

    title = "Nordic .ppk2"
    reads = "A recording of the Power Profiler app: the current, and the pins D0 to D7."
    was_tried_on_real_files = True

    def recognises(self, file: LogFile) -> bool:
        if not (file.start.startswith(b"PK") and is_zipfile(file.path)):
            return _is_older(file)
        with ZipFile(file.path) as archive:
            return PPK2_SAMPLES in archive.namelist()

    def read(self, file: LogFile, options: LogOptions) -> LogContents:
        if _is_older(file):
            raise ValueError("it is in the older .ppk format. Open it in the Power Profiler app, which writes a .ppk2.")
        if not self.recognises(file):
            raise ValueError(f"it is no zip archive with a {PPK2_SAMPLES}, as a .ppk2 is. Leave --format out.")
        rate_hz, clock = _metadata(file)
        used = [ColumnRole("time", None, f"{rate_hz:g} samples a second"), ColumnRole("current", PPK2_SAMPLES, "µA")]

        def rows(values: Callable[[Records], Floats]) -> Iterator[Rows]:
            with refusing_damaged_zip(), ZipFile(file.path) as archive, archive.open(PPK2_SAMPLES) as samples:
                yield from record_rows(samples, _SAMPLE, rate_hz, values)

        amperes, pins = partial(rows, _amperes), partial(rows, partial(_pins, _high_pins()))
        return LogContents(used, amperes, clock=clock, current="alone", pins=pins, has_real_spikes=True)


def _is_older(file: LogFile) -> bool:
    with suppress(zlib.error):
        return b"\x10samplesPerSecond\0" in zlib.decompressobj(-zlib.MAX_WBITS).decompress(file.start, _MOST_METADATA)
    return False


def _metadata(file: LogFile) -> tuple[float, TimeOrigin]:
    with refusing_damaged_zip(), ZipFile(file.path) as archive:
        try:
            with archive.open("metadata.json") as member:
                said = json.loads(member.read(_MOST_METADATA))
            if (version := said.get("formatVersion", _VERSION)) == _VERSION:
                rate_hz, start_ms = float(said["metadata"]["samplesPerSecond"]), said["metadata"].get("startSystemTime")
        except (KeyError, TypeError, AttributeError, ValueError, OverflowError):
            raise ValueError(f'it has no metadata.json that gives "samplesPerSecond". {_AGAIN}') from None
    if version != _VERSION:
        seen = f'metadata.json says that it is of version "{version!s:.20}", and labd reads version {_VERSION}'
        raise ValueError(f"{seen}. Export it as CSV in the Power Profiler app.")
    if not _RATES_HZ[0] <= rate_hz <= _RATES_HZ[1]:
        raise ValueError(f"metadata.json gives {rate_hz:g} samples a second, which cannot be. {_AGAIN}")
    is_dated = isinstance(start_ms, int | float) and 0 < start_ms < _LATEST_MS
    return rate_hz, TimeOrigin(start_ms / 1000, absolute=True, zoned=True) if is_dated else TimeOrigin(0)


def _amperes(samples: Records) -> Floats:
    amperes: Floats = samples["microamperes"].astype(np.float64)
    amperes[amperes == _LOST] = np.nan
    amperes *= 1e-6
    return amperes


def _high_pins() -> Floats:
    """For each word. A pin has two bits in it, of which the upper says that it was high at some time in the sample."""
    words = np.arange(2**16)
    return np.asarray(sum((words >> (2 * pin + 1) & 1) << pin for pin in range(8)), np.float64)


def _pins(high: Floats, samples: Records) -> Floats:
    return np.where(np.isfinite(_amperes(samples)), high[samples["pins"]], np.nan)
