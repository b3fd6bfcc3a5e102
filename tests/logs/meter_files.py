"""One known load in the files of meters for low power, and the figures of an opened log."""

import json
import struct
from dataclasses import dataclass

import numpy as np
import pyjls

from tests.logs.made_up import RAMP, UNIX, counted, date, table
from tests.logs.test_wrapping import zipped

# The ramp as a current: from 2 mA to 6 mA in 40 s, at 3 V.
COULOMBS, VOLTS = 0.16, 3.0
AMPERES = np.array([each / 1000 for _, each in RAMP])


@dataclass
class Figures:
    samples: int
    duration_s: float
    coulombs: float | None
    peak_a: float | None
    joules: float | None
    flags: list[str]


def figures(log):
    blocks, traces = list(log.blocks(0)), {}
    for channel in log.channels:
        own = [block for block in blocks if block.channel == channel.name]
        times = np.concatenate([each.times for each in own]) / 1e9
        values = np.concatenate([each.values for each in own]).astype(float)
        total = np.diff(times) @ values[1:] if channel.kind == "mean" else np.trapezoid(values, times)
        traces[channel.quantity] = total, values.max()
    joules, peak_w = traces.get("power", (None, None))
    volts = log.channel.supply_v
    coulombs, peak_a = (joules / volts, peak_w / volts) if volts else traces.get("current", (None, None))
    return Figures(len(times), times[-1] - times[0], coulombs, peak_a, joules, [each.flag for each in log.doubts()])


def ppk2(amperes=AMPERES, words=0x5555, tail=b"", **metadata):
    samples = np.empty(len(amperes), "<f4,>u2")
    samples["f0"], samples["f1"] = amperes * 1e6, words
    said = {"metadata": {"samplesPerSecond": 2, "startSystemTime": UNIX * 1000}, "formatVersion": 2} | metadata
    return zipped(**{"metadata.json": json.dumps(said), "session.raw": samples.tobytes() + tail, "minimap.raw": "{}"})


def jls(path, *signals):
    """A signal is its name, its samples, and optionally its rate, its first sample's number and its source."""
    with pyjls.Writer(str(path)) as writer:
        for source in 1, 2:
            writer.source_def(source, name=f"JS220-{source}", vendor="", model="", version="", serial_number="")
        for number, (name, values, *own) in enumerate(signals, 1):
            rate, first, source = *own, *(2, 0, 1)[len(own) :]
            unit = {"current": "A", "voltage": "V", "power": "W"}[name]
            writer.signal_def(number, source, sample_rate=rate, name=name, units=unit)
            writer.fsr_f32(number, first, np.asarray(values, np.float32))
    return path.read_bytes()


def dlog(*outputs, minmax=0, interval="0.5", before_trigger=0):
    """An output is its volts, or None, and its amperes. The samples from before the trigger go last, uncounted."""
    header = '<?xml version="1.0" encoding="UTF-8"?>\n<dlog>\n'
    for at, (volts, _) in enumerate(outputs, 1):
        senses = f"<sense_volt>{volts is not None:d}</sense_volt>\n<sense_curr>1</sense_curr>"
        header += f'<channel id="{at}">\n<ident><option><1ua>0</1ua></option></ident>\n{senses}\n</channel>\n'
    header += f"<frame>\n<sense_minmax>{minmax}</sense_minmax>\n<tint>{interval}</tint>\n</frame>\n</dlog>\n"
    columns = np.broadcast_arrays(*(each for output in outputs for each in output if each is not None))
    records = np.roll(np.column_stack(columns), -before_trigger, axis=0).astype(">f4")
    return header.encode() + struct.pack(">Q", len(records) - before_trigger) + records.tobytes()


def otii(*columns):
    cells = {
        "Arc Main Current (A)": lambda t, ma: f"{ma / 1000:.5f}",
        "Arc Main Voltage (V)": lambda t, ma: "" if t % 2 else "3.0",
        "Arc Main Power (W)": lambda t, ma: f"{3 * ma / 1000:.5f}",
        "Arc Main Energy (J)": lambda t, ma: f"{3 * counted(t) / 1000:.7f}",
        "Arc ADC Current (A)": lambda t, ma: "" if t % 2 else "0.5",
        "Arc ADC Voltage (V)": lambda t, ma: "" if t % 2 else "1.8",
    }
    names = [name for each in columns for name in cells if each in name]
    header = ",".join(f'"{name}"' for name in ["Timestamp (S)", *names])
    return table(header, lambda t, ma: ",".join([f'"{t:g}"', *(f'"{cells[name](t, ma)}"' for name in names)]))


def keithley(times, spell, reading=lambda ma: f"{ma / 1000:.5f},Amp DC", source=None):
    above = "Style,Standard\nAppend Mode,1\nFill Mode,1\nCapacity,100000\nCount,81\nBase Time Seconds,1741946390\n"
    names, cells = ("Value,Unit,Source Limit,", lambda ma: f"{source(ma)},F,") if source else ("", lambda ma: "")
    return table(
        f"{above}Base Time Fractional,.250000000\nIndex,Reading,Unit,Range Digits,Math,Origin,{names}{times}",
        lambda t, ma: f"{2 * t + 1:.0f},{reading(ma)},0.01,F,Main,{cells(ma)}{spell(t)}",
    )


def fraction(t):
    return f"{(t + 0.25) % 1:.9f}"[1:]


N6705_TITLE = (
    'N6705C exported datalog\n\n"Sample interval: 0.5"\n"Trigger sample: 0"\n"Date: Mon Mar  4 09:00:00 2024"\n\n'
)


def n6705(names='"Volt avg 1","Curr avg 1"', cells="3.0,{:.5f}", above=N6705_TITLE):
    return table(f"{above}Sample,{names}", lambda t, ma: f"{2 * t:.0f},{cells.format(ma / 1000)}")


def nordic(names="", pins=lambda t: ""):
    return table(f"Timestamp(ms),Current(uA){names}", lambda t, ma: f"{t * 1000 + 70:g},{ma * 1000:.3f}{pins(t)}")


def raw_file(samples):
    return table(None, lambda t, ma: f"{t * 1000};{ma * 1000:.1f}", samples)


ENERGYTRACE = table(
    "Time (ns),Current (nA),Voltage (mV),Energy (uJ)",
    lambda t, ma: f"{t * 1e9:.0f},0,3000,{3000 * counted(t):.1f}",
    [row for at, row in enumerate(RAMP) if at not in (30, 31, 32)],
)
ALONE = {
    "Nordic .ppk2: plain": ppk2(),
    "Nordic .ppk2: in a zip archive": zipped(inner=ppk2()),
    "Nordic CSV: plain": nordic(),
    "Nordic CSV: pins that toggle": nordic(",D0-D7,D0,D1", lambda t: f",{t % 1 > 0:d}0000000,{t % 1 > 0:d},0"),
    "Nordic CSV: pins that were not recorded": nordic(",D0-D7", lambda t: ","),
    "Otii: beside another output's voltage": otii("Main Current", "ADC Voltage"),
    "ST PowerShield: LPM01A-lib": table(
        "####\n# Number of values: 81\n####\nCurrent (uA),rx timestamp (us),board timestamps (ms)",
        lambda t, ma: f"{ma * 1000:.2f},{t * 1e6 + 300:.0f},{281000 + t // 15 * 1000:.0f}",
    ),
    "ST PowerShield: .stpm": zipped(
        **{"a_rawfile_10.csv": raw_file(RAMP[40:]), "a_rawfile_9.csv": raw_file(RAMP[:40]).strip(), "a.txt": "x"}
    ),
    "Keithley buffer: dates": keithley(
        "Date,Time,Fractional Seconds", lambda t: f"{date(t + 0.25, '%m/%d/%Y,%H:%M:%S')},{fraction(t)}"
    ),
    "Keithley buffer: raw": keithley("Seconds,Fractional Seconds", lambda t: f"{int(UNIX + t + 0.25)},{fraction(t)}"),
    "Keithley buffer: relative": keithley("Relative Time", lambda t: f"{t:.6f}"),
    "Keithley buffer: stamps": keithley("Timestamp", lambda t: date(t, "%m/%d/%Y %H:%M:%S.%f000")),
    "Keysight N6705 CSV: current": n6705('"Curr avg 2"', "{:.5f}"),
    "Keysight N6705 .dlog: current": dlog((None, AMPERES)),
}
WITH_WATTS = {
    "Otii: voltage in one row of four": otii("Main Current", "Main Voltage", "Main Energy"),
    "Otii: two outputs": otii("ADC", "Main Current", "Main Voltage"),
    "Otii: lines of the UART": otii("Main Current", "Main Voltage")
    .replace("\n", ',""\n')
    .replace('(V)",""', '(V)","Arc UART (TXT)"')
    .replace('\n"20",', '\n"19.7","","","sent 3, of 4"\n"20",'),
    "Otii: power": otii("Main Current", "Main Power"),
    "Keithley buffer: a source of voltage": keithley("Relative Time", str, source=lambda ma: "3.0,Volt DC"),
    "Keithley buffer: a source of current": keithley(
        "Relative Time", str, lambda ma: "3.0,Volt DC", lambda ma: f"{ma / 1000:.5f},Amp DC"
    ),
    "Keysight N6705 CSV: plain": n6705(),
    "Keysight N6705 CSV: a title with no quotes": n6705(above="N6705 log\n\nSample interval: 0.5\n\n\n\n"),
    "Keysight N6705 CSV: extremes, and another voltage": n6705(
        '"Volt avg 1","Volt avg 2","Curr avg 2","Curr min 2","Curr max 2"', "5.0,3.0,{:.5f},0.001,0.9"
    ),
    "Keysight N6705 .dlog: plain": dlog((VOLTS, AMPERES)),
    "Keysight N6705 .dlog: samples from before the trigger": dlog((VOLTS, AMPERES), before_trigger=7),
    "Keysight N6705 .dlog: no count": dlog((VOLTS, AMPERES), before_trigger=len(AMPERES)),
    "TI EnergyTrace: commas": ENERGYTRACE,
    "TI EnergyTrace: semicolons": ENERGYTRACE.replace(",", ";").replace(".", ","),
}
