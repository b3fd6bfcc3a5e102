import logging
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np

from labd.logs.log import Role
from labd.logs.log_format import ColumnRole, LogContents, LogFile, LogFormat, LogOptions, Rows
from labd.logs.programs.records import AT_ONCE
from labd.logs.units import SI
from labd.model.samples import Floats

_VERSION_1, _VERSION_2 = b"\xd3tagfmt", b"jlsfmt\r\n"
_FILE_HEADER = struct.Struct("<16xQ3xB")  # the file's length, and the major version of its layout
_LAST_CHUNK, _END = struct.Struct("<16xB11xI"), 0xFF  # its tag, and the checksum of the bytes before that checksum
_MOST_LEFT_OUT = 0.01


@dataclass(frozen=True)
class _Signal:
    """Describes one quantity of a recording. Its samples are numbered on the meter's clock, from `first` on."""

    role: Role
    number: int
    rate_hz: int
    first: int
    length: int

    def extent(self, rate_hz: int) -> tuple[int, int]:
        """The numbers of the samples at that rate that it covers."""
        return -(-self.first * rate_hz // self.rate_hz), (self.first + self.length) * rate_hz // self.rate_hz

    def read(self, reader: Any, start: int, stop: int, rate_hz: int) -> Floats:
        """A slower signal is held."""
        low, high = (each * self.rate_hz // rate_hz for each in (start, stop - 1))
        values: Floats = reader.fsr(self.number, low - self.first, high - low + 1).astype(np.float64)
        if rate_hz == self.rate_hz:
            return values
        return values[(start * self.rate_hz % rate_hz + np.arange(stop - start) * self.rate_hz) // rate_hz]


class Joulescope(LogFormat):
    """Reads a Joulescope's recording with pyjls, its maker's library."""

    title = "Joulescope .jls"
    reads = "A recording of version 2: `power`, or else `current` times `voltage`. `--where source=2` picks a meter."
    was_tried_on_real_files = True
    takes = ("where",)

    def recognises(self, file: LogFile) -> bool:
        return file.start.startswith((_VERSION_1, _VERSION_2))

    def read(self, file: LogFile, options: LogOptions) -> LogContents:
        _refuse_unless_whole(file)
        with _opened(file) as reader:
            found = _signals(reader, options)
        current, power = found.get("current"), found.get("power")
        # The meter multiplies before it averages, so its own power is the better one.
        if power:
            signals = [power, current] if current and current.rate_hz == power.rate_hz else [power]
        else:
            signals = [found[role] for role in ("current", "voltage") if role in found]
        main = signals[0]
        starts, stops = zip(*(each.extent(main.rate_hz) for each in signals), strict=True)
        start, stop = max(starts), min(stops)
        is_trimmed = stop - start < (1 - _MOST_LEFT_OUT) * main.length
        notes = [f"Only {(stop - start) / main.length:.0%} of it is read, where all its signals have samples."]
        used = [ColumnRole("time", None, f"{main.rate_hz} samples a second")]
        used += [ColumnRole(each.role, f'"{each.role}"', SI[each.role].symbol) for each in signals]
        return LogContents(
            used,
            partial(_rows, file, signals, start, stop),
            notes=notes * is_trimmed,
            current="beside" if len(signals) > 1 else "none" if power else "alone",
            has_real_spikes=True,
        )


def _refuse_unless_whole(file: LogFile) -> None:
    """pyjls tries to mend a file that was not closed. That rewrites the user's recording, and may never end."""
    if file.start.startswith(_VERSION_1):
        raise ValueError("it is a .jls of version 1. Open it in the Joulescope app, and export it as version 2.")
    if not file.start.startswith(_VERSION_2):
        raise ValueError("it does not begin as a .jls does. Leave --format out.")
    length, layout = _FILE_HEADER.unpack_from(file.start.ljust(_FILE_HEADER.size, b"\0"))
    if layout > 1:
        raise ValueError("it is a .jls of a later version than 2. Export it as version 2 or CSV in the Joulescope app.")
    with file.path.open("rb") as data:
        size = data.seek(0, os.SEEK_END)
        data.seek(max(size - _LAST_CHUNK.size, 0))
        last = data.read().ljust(_LAST_CHUNK.size, b"\0")
    if size != length or _LAST_CHUNK.unpack(last) != (_END, _crc32c(last[:-4])):
        mend = "Fetch it again. Or try a copy of it in the Joulescope app, and export what that shows."
        raise ValueError(f"the recording is cut off, or was never closed. {mend}")


def _crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


@contextmanager
def _opened(file: LogFile) -> Iterator[Any]:
    import pyjls  # only when it is needed, since every format is loaded for every log

    logging.getLogger("pyjls.c").disabled = True  # it logs each error that it raises
    try:
        with pyjls.Reader(str(file.path)) as reader:
            yield reader
    except (RuntimeError, UnicodeDecodeError) as error:
        raise ValueError(f"the recording is damaged ({' '.join(str(error).split())}). Copy it again.") from None


def _signals(reader: Any, options: LogOptions) -> dict[str, _Signal]:
    """Those of one meter, by their names."""
    meters: dict[str, dict[str, _Signal]] = {}
    for each in reader.signals.values():
        role = cast(Role, each.name.casefold())
        if role in ("power", "current", "voltage") and each.length > 0 and each.sample_rate > 0:
            if each.units not in ("", SI[role].symbol):
                raise ValueError(f'its {role} is in "{each.units}", and not in {SI[role].symbol}. Export it as CSV.')
            signal = _Signal(role, each.signal_id, each.sample_rate, each.sample_id_offset, each.length)
            meters.setdefault(str(each.source_id), {})[role] = signal
    meters = {source: own for source, own in meters.items() if own.keys() != {"voltage"}}
    if not meters:
        raise ValueError("it holds no current or power. If it is an .anno.jls, name the recording beside it.")
    chosen = [own for source, own in meters.items() if not options.where or options.where == {"source": source}]
    if len(chosen) != 1:
        listed = ", ".join(f"{each} ({reader.sources[int(each)].name})" for each in meters)
        raise ValueError(f"it holds the meters {listed}. Pick one, such as --where source={next(iter(meters))}.")
    return chosen[0]


def _rows(file: LogFile, signals: list[_Signal], start: int, stop: int) -> Iterator[Rows]:
    rate_hz = signals[0].rate_hz
    with _opened(file) as reader:
        for low in range(start, stop, AT_ONCE):
            high = min(low + AT_ONCE, stop)
            own = {each.role: each.read(reader, low, high, rate_hz) for each in signals}
            values = own["power"] if "power" in own else own["current"] * own.get("voltage", 1.0)
            places = np.arange(low - start, high - start)
            yield Rows(places / rate_hz, values, places + 1, amperes=own.get("current"))
