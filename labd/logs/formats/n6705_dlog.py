import os
import re
from collections.abc import Iterator

import numpy as np

from labd.logs.log_format import ColumnRole, LogContents, LogFile, LogFormat, LogOptions, Rows
from labd.logs.programs.records import Records, record_rows
from labd.model.samples import Floats

_END, _COUNT_BYTES = b"</dlog>\n", 8
_MOST_HEADER = 2**20
_MOST_READING = 1e6
_EXPORT = "Export it as CSV on the instrument."


class N6705Dlog(LogFormat):
    """Reads a Keysight N6705's data log: a header that is nearly XML, then each output's volts and amperes in turn.

    A count of the samples from the trigger on follows the header. Those from before the trigger are stored last.
    """

    title = "Keysight N6705 .dlog"
    reads = "A data log without minima and maxima: one output's current times its voltage. `--where output=2` picks it."
    takes = ("where",)

    def recognises(self, file: LogFile) -> bool:
        return file.start.lstrip().startswith(b"<") and b"<dlog>" in file.start

    def read(self, file: LogFile, options: LogOptions) -> LogContents:
        with file.path.open("rb") as data:
            start, end, _ = data.read(_MOST_HEADER).partition(_END)
        header = start.decode(errors="replace")
        stated = re.search(r"<tint>\s*([0-9]*\.?[0-9]+(?:[eE][-+]?0*[0-9])?)\s*</tint>", header)
        if not (end and stated and (interval_s := float(stated[1]))):
            raise ValueError(f"its header is cut off, or gives no time between samples. {_EXPORT}")
        if _is_on("minmax", header):
            raise ValueError(f"it holds minima and maxima too, which labd cannot tell from the means. {_EXPORT}")
        outputs = dict(re.findall(r'<channel id="([0-9])">(.*?)</channel>', header, re.S))
        names = [f"{each} {at}" for at, own in outputs.items() for each in ("volt", "curr") if _is_on(each, own)]
        output = _output([name[-1] for name in names if name.startswith("curr")], options)
        current, voltage = f"curr {output}", f"volt {output}"
        is_alone = voltage not in names

        def amperes(records: Records) -> Floats:
            return _valid(records[current])

        def watts(records: Records) -> Floats:
            return amperes(records) * _valid(records[voltage])

        def rows() -> Iterator[Rows]:
            record, values = np.dtype([(name, ">f4") for name in names]), amperes if is_alone else watts
            with file.path.open("rb") as data:
                data.seek(len(start) + len(_END))
                counted, first_byte = int.from_bytes(data.read(_COUNT_BYTES), "big"), data.tell()
                stored, rest = divmod(data.seek(0, os.SEEK_END) - first_byte, record.itemsize)
                before = max(stored - counted, 0)
                for skipped, samples in (stored - before, range(before)), (0, range(before, stored)):
                    data.seek(first_byte + skipped * record.itemsize)
                    yield from record_rows(data, record, 1 / interval_s, values, amperes, samples)
            if rest or stored < counted:
                yield Rows(np.empty(0), np.empty(0), np.empty(0, np.int64), stored + 1, amperes=np.empty(0))

        used = [ColumnRole("time", None, f"{interval_s:g} s a sample"), ColumnRole("current", f"output {output}", "A")]
        used += [] if is_alone else [ColumnRole("voltage", f"output {output}", "V")]
        return LogContents(used, rows, current="alone" if is_alone else "beside", has_real_spikes=True)


def _is_on(sense: str, header: str) -> bool:
    return bool(re.search(rf"<sense_{sense}>\s*1\s*<", header))


def _output(logged: list[str], options: LogOptions) -> str:
    if not logged:
        raise ValueError("it holds no current. Turn on an output's current trace, and log again.")
    chosen = [each for each in logged if not options.where or options.where == {"output": each}]
    if len(chosen) != 1:
        raise ValueError(f"it holds the outputs {', '.join(logged)}. Pick one, such as --where output={logged[0]}.")
    return chosen[0]


def _valid(readings: Records) -> Floats:
    return np.where(np.abs(readings) < _MOST_READING, readings.astype(np.float64), np.nan)
