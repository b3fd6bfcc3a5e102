"""The files of meters for low power."""

import json
import random
import tracemalloc
import zlib

import numpy as np
import pytest
from pytest import approx

from labd.logs import text_blocks, wrapping
from labd.logs.log import LogOptions
from labd.logs.programs import records
from labd.logs.reader import open_log
from labd.model.errors import InputError
from tests.logs.made_up import RAMP, UNIX, plain, table
from tests.logs.meter_files import (
    ALONE,
    AMPERES,
    COULOMBS,
    ENERGYTRACE,
    VOLTS,
    WITH_WATTS,
    dlog,
    figures,
    jls,
    keithley,
    n6705,
    nordic,
    otii,
    ppk2,
)
from tests.logs.test_table_formats import damaged
from tests.logs.test_wrapping import zipped
from tests.rigs.needs import outside_data

SHAPES = ALONE | WITH_WATTS
TEXTS = [name for name, content in SHAPES.items() if isinstance(content, str)]
CHARGE, ENERGY = approx(COULOMBS, rel=1e-6), approx(COULOMBS * VOLTS, rel=1e-6)
REAL = {
    "ppk2-ibeacon.ppk2": "Nordic .ppk2",
    "ppk2-thread-wake.csv": "Nordic CSV",
    "otii-lora-listen.csv": "Otii",
    "joulescope-ble-advert.jls": "Joulescope .jls",
    "powershield-wake.csv": "ST PowerShield",
    "keithley-lora-node.csv": "Keithley buffer",
}


@pytest.mark.parametrize("name", REAL)
def test_a_real_file_gives_what_numpy_does(name):
    expected = json.loads(outside_data("low-power/expected.json").read_text())[name]
    log = open_log(outside_data(f"low-power/{name}"), LogOptions())
    found = figures(log)
    assert (log.format, found.samples, found.flags, log.notes) == (REAL[name], expected["samples"], [], [])
    keys = "duration_s", "gross_charge_coulomb", "peak_current_a", "gross_energy_j"
    own = found.duration_s, found.coulombs, found.peak_a, found.joules
    assert own == tuple(approx(expected[key], rel=1e-5) if key in expected else None for key in keys)


def test_a_real_otii_s_falling_energy_is_no_reset():
    found = figures(open_log(outside_data("low-power/otii-lora-listen.csv"), LogOptions(counter="4")))
    assert (found.joules, found.flags) == (approx(0.1299204), [])


@pytest.mark.parametrize("name", SHAPES)
def test_each_shape_gives_the_known_load(folder, name):
    found = figures(log := folder.open(SHAPES[name]))
    assert (log.format, found.flags, len(log.notes)) == (name.partition(":")[0], [], "stpm" in name), log.notes
    assert (found.duration_s, found.coulombs) == (approx(40), CHARGE)
    assert found.joules == (ENERGY if name in WITH_WATTS else None)


@pytest.mark.parametrize("name", ALONE)
def test_a_voltage_gives_a_current_its_watts(folder, name):
    found = figures(log := folder.open(ALONE[name], voltage="3V"))
    assert (found.joules, found.coulombs, str(log.used[-1])) == (ENERGY, CHARGE, "voltage: 3 V, as given")
    assert not any("not used" in note for note in log.notes)


def outcome(folder, content):
    """None if labd doubts the file."""
    try:
        found = figures(log := folder.open(content))
    except InputError as error:
        assert "failed on it" not in str(error) and "\n" not in str(error)
        return None
    return None if found.flags or any("bridges" in note for note in log.notes) else (found.coulombs, found.joules)


@pytest.mark.parametrize("name", TEXTS)
def test_a_damaged_row_gives_a_flag_an_error_or_the_same_figure(folder, name):
    for text, whole in damaged(SHAPES[name], random.Random(name)):
        # A row that loses only digits of its last cell is still a row, with another number.
        is_still_a_row = text.endswith("\n") and len(text) < len(whole) and text.count(",") == whole.count(",")
        if not is_still_a_row and (found := outcome(folder, text)):
            assert found == approx(outcome(folder, whole)), text


@pytest.mark.parametrize("kind", ["ppk2", "stpm", "jls"])
def test_a_cut_or_changed_binary_file_never_gives_another_figure_in_silence(folder, tmp_path, kind):
    whole = {"ppk2": ppk2(), "stpm": ALONE["ST PowerShield: .stpm"]}.get(kind)
    whole, rng = whole or jls(tmp_path / "made.jls", ("current", AMPERES)), random.Random(kind)
    for at in rng.sample(range(8, len(whole)), 40):
        assert outcome(folder, whole[:at]) is None
        changed = whole[:at] + bytes([whole[at] ^ rng.randrange(1, 256)]) + whole[at + 1 :]
        assert outcome(folder, changed) in (None, (CHARGE, None)), at
        assert (tmp_path / "log.csv").read_bytes() == changed


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (ppk2()[:300], "cut off"),
        (ppk2(formatVersion=3), 'version "3"'),
        (ppk2(metadata={}), "samplesPerSecond"),
        (ppk2(metadata={"samplesPerSecond": 0}), "0 samples a second"),
        (ppk2(AMPERES[:0]), "no reading"),
        (zipped(**{"session.raw": bytes(60)}), "no metadata.json"),
        (zlib.compress(b"\x99\0\0\0\x10samplesPerSecond\0" + bytes(99), wbits=-15), "older .ppk"),
        (b"\xd3tagfmt \r\n \n  \x1a\x1c" + bytes(99), "version 1"),
        (b"jlsfmt\r\n" + bytes(19) + b"\2" + bytes(99), "later version"),
        (dlog((VOLTS, AMPERES))[:150], "header is cut off"),
        (dlog((VOLTS, AMPERES), minmax=1), "minima and maxima"),
        (keithley("Relative Time", str, lambda ma: f"{ma},Volt DC"), "in Volt DC"),
        (keithley("Relative Time", str, lambda ma: f"{ma},Amp AC"), "in Amp AC"),
    ],
    ids=lambda each: each if isinstance(each, str) and len(each) < 30 else "",
)
def test_what_cannot_be_read_is_refused_with_its_cause(folder, content, words):
    assert words in folder.refusal(content)


@pytest.mark.parametrize("name", ["ppk2", "joulescope", "n6705-dlog", "n6705-csv", "otii", "keithley", "nordic-csv"])
def test_a_format_that_is_named_for_another_log_refuses_it(folder, name):
    assert "failed on it" not in folder.refusal(plain(), format=name)


@pytest.mark.parametrize(
    ("content", "words", "choices"),
    [
        (n6705(above=""), "--time INTERVAL", {"time": "500ms"}),
        (n6705('"Curr avg 1","Volt avg 2","Curr avg 2"', "0.7,3.0,{:.5f}"), "--current COL", {"current": "4"}),
        (dlog((5.0, 0.7), (VOLTS, AMPERES)), "--where output=1", {"where": {"output": "2"}}),
        (table("Current(uA)", lambda t, ma: f"{ma * 1000:.3f}"), "--time INTERVAL", {"time": "0.5s", "voltage": "3V"}),
    ],
    ids=["no interval", "two outputs", "two outputs in a dlog", "no time"],
)
def test_a_doubt_is_refused_with_the_option_that_settles_it(folder, content, words, choices):
    assert words in folder.refusal(content)
    assert figures(folder.open(content, **choices)).joules == ENERGY


@pytest.mark.parametrize("before_trigger", [0, 7, 32, 70])
def test_a_dlog_at_its_fastest_rate_gives_its_samples_in_the_order_of_time(folder, monkeypatch, before_trigger):
    monkeypatch.setattr(records, "AT_ONCE", 16)
    blocks = list(folder.open(dlog((None, AMPERES), interval="2.048e-05", before_trigger=before_trigger)).blocks(0))
    assert np.concatenate([each.times for each in blocks]) == approx(np.arange(81) * 20_480)
    assert np.concatenate([each.values for each in blocks]) == approx(AMPERES)


@pytest.mark.parametrize("lost_bytes", [3, 8, 80])
def test_a_dlog_with_fewer_samples_than_it_counts_is_flagged(folder, lost_bytes):
    assert figures(folder.open(dlog((VOLTS, AMPERES))[:-lost_bytes])).flags == ["cut-off"]


def test_a_ppk2_that_unpacks_past_the_limit_is_refused(folder, monkeypatch):
    monkeypatch.setattr(wrapping, "MOST_UNPACKED_BYTES", 400)
    assert "over the limit" in folder.refusal(ppk2())


def test_a_ppk2_is_dated_and_flags_lost_and_cut_samples(folder):
    origin = folder.open(ppk2()).origin
    assert (origin.seconds, origin.absolute, origin.zoned) == (UNIX, True, True)
    lost = figures(folder.open(ppk2(np.where(np.arange(81) // 10 == 3, 0.2e-6, AMPERES))))
    assert (lost.coulombs, lost.flags) == (CHARGE, ["gap"])
    assert figures(folder.open(ppk2(tail=b"\1\2"))).flags == ["cut-off"]


def test_a_long_ppk2_is_read_in_flat_memory_and_a_short_burst_is_no_cause_for_doubt(folder):
    amperes = np.where(np.arange(6_000_000) % 100_000 == 7, 0.01, 2e-6)
    log = folder.open(ppk2(amperes, metadata={"samplesPerSecond": 100_000, "startSystemTime": UNIX * 1000}))
    tracemalloc.start()
    ends = [block.times[-1] for block in log.blocks(0)]
    _, most_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (ends[-1], log.doubts()) == (59_999_990_000, [])
    assert most_bytes < amperes.nbytes / 2


def levels(t):
    """D0 is high from 10 s to 20 s, and has both levels at 10 s. D6 is always high."""
    return ("X" if t == 10 else "1" if 10 < t < 20 else "0") + "000001-"


@pytest.mark.parametrize(
    "content",
    [
        ppk2(words=[sum("-01X".index(level) << 2 * pin for pin, level in enumerate(levels(t))) for t, _ in RAMP]),
        nordic(",D0-D7", lambda t: f",{levels(t)}"),
        nordic(",D0,D1,D2,D3,D4,D5,D6,D7", lambda t: f",{','.join(levels(t))}"),
    ],
    ids=["ppk2", "string", "columns"],
)
def test_pins_are_timed_as_the_samples_are(folder, monkeypatch, content):
    monkeypatch.setattr(text_blocks, "BLOCK", 400)
    times, bits = map(np.concatenate, zip(*folder.open(content).pins(), strict=True))
    assert times == approx([t for t, _ in RAMP])
    assert (bits.dtype, bits.tolist()) == (np.uint8, [64 + (10 <= t < 20) for t, _ in RAMP])


def test_a_log_with_no_pins_has_none(folder):
    assert folder.open(nordic()).pins is None
    assert folder.open(ALONE["Nordic CSV: pins that were not recorded"]).pins is None


def test_an_otii_with_no_voltage_gives_its_energy_and_its_charge(folder):
    found = figures(folder.open(otii("Main Current", "Main Energy")))
    # Each current counts for the interval before it, as the energy does, and the ramp rises by 4 mA.
    assert (found.joules, found.coulombs, found.flags) == (ENERGY, approx(COULOMBS + 0.004 * 0.5 / 2), [])


def test_energy_that_an_otii_takes_back_is_subtracted(folder):
    text = table('"Timestamp","Value"', lambda t, _: f"{t},{min(t, 50 - t)}")
    assert folder.joules(text, name="Main energy - Ace.csv") == approx(10)


def test_a_keithley_row_in_another_unit_is_refused_or_a_gap(folder, monkeypatch):
    text = ALONE["Keithley buffer: raw"].replace("0.00400,Amp", "3.30000,Volt")
    assert "in Amp DC and Volt DC" in folder.refusal(text)
    monkeypatch.setattr(text_blocks, "BLOCK", 900)
    found = figures(folder.open(text))
    assert (found.coulombs, found.flags) == (CHARGE, ["gap"])


def test_a_table_whose_current_is_0_while_its_counter_rises_is_warned_of(folder):
    assert "uses the counter" in folder.open(ENERGYTRACE, format="table").notes[-1]


@pytest.mark.parametrize(
    ("signals", "joules"),
    [
        ([("current", AMPERES)], None),
        ([("current", AMPERES), ("voltage", [VOLTS] * 81)], ENERGY),
        ([("current", AMPERES), ("voltage", [9] * 81), ("power", AMPERES * VOLTS)], ENERGY),
        ([("current", AMPERES, 2, 1000), ("voltage", [9] * 8 + [VOLTS] * 90, 2, 992)], ENERGY),
        ([("current", AMPERES, 2, 1000), ("voltage", [9] * 4 + [VOLTS] * 41 + [9], 1, 496)], ENERGY),
    ],
    ids=["current", "voltage", "power", "a voltage that starts earlier", "a slower voltage"],
)
def test_a_joulescope_s_signals_are_lined_up(folder, tmp_path, signals, joules):
    found = figures(folder.open(jls(tmp_path / "made.jls", *signals)))
    assert (found.samples, found.coulombs, found.joules, found.flags) == (81, CHARGE, joules, [])


def test_a_jls_of_two_meters_or_of_no_current_is_refused(folder, tmp_path):
    two = jls(tmp_path / "two.jls", ("current", AMPERES * 7), ("current", AMPERES, 2, 0, 2))
    assert "--where source=1" in folder.refusal(two)
    assert figures(folder.open(two, where={"source": "2"})).coulombs == CHARGE
    assert "no current or power" in folder.refusal(jls(tmp_path / "none.jls", ("voltage", [VOLTS] * 81)))


def test_a_cut_jls_is_refused_and_left_as_it_is(folder, tmp_path):
    whole = jls(tmp_path / "made.jls", ("current", np.full(200_000, 0.004), 1000))
    for cut in whole[:400_000], whole[:-4] + bytes(4):
        assert "cut off" in folder.refusal(cut)
        assert (tmp_path / "log.csv").read_bytes() == cut
