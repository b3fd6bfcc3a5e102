import json
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labd.testing import CHECKS, Rig
from labd.virtual.emulators.ppk2 import Ppk2Emulator
from labd.virtual.emulators.source import Steady
from labd_drivers._ppk2_protocol import Ppk2Calibration, SwitchFilter, WordStream, pins, readings
from labd_drivers._sample_clock import Batch, SampleClock
from labd_drivers.ppk2 import Decoder, Ppk2
from tests.drivers.support import opened, refusal
from tests.rigs.needs import outside_data

MS = 1_000_000


def captured(name):
    return outside_data(f"captures/ppk2/{name}").read_text()


def captured_words(name):
    rows = [json.loads(line) for line in captured(name).splitlines()]
    return np.frombuffer(bytes.fromhex("".join(row["word"] for row in rows)), "<u4"), rows


def microamperes(words, metadata="metadata-a.txt", volts=3.3):
    return Ppk2Calibration(captured(metadata)).amperes(volts)[readings(words)] * 1e6


def stream(count, levels=0):
    """Each word's code is its place."""
    places = np.arange(count)
    return (places % 2**14 | 2 << 14 | places % 64 << 18 | levels << 24).astype("<u4").tobytes()


@pytest.mark.parametrize("name", ["recovered-samples.jsonl", "constructed-range-sweep.jsonl"])
def test_words_decode_as_nordics_program_has_them(name):
    words, rows = captured_words(name)
    assert microamperes(words) == pytest.approx([row["expect"]["current_ua"] for row in rows], abs=1e-6, rel=1e-8)
    assert pins(words).tolist() == [row["expect"]["logic"] for row in rows]


def test_a_second_units_calibration():
    assert microamperes(np.array([0x1B], np.uint32), "metadata-b.txt", 3.741) == pytest.approx([0.02145488], abs=1e-8)
    assert not Ppk2Calibration(captured("metadata-b.txt")).lacking


@pytest.mark.parametrize(("last", "applied"), [(0.9, 1.05), (1.1, 1.05), (0.89, 1), (1.11, 1), (-1, 1)])
def test_one_user_gain_out_of_range_resets_them_all(last, applied):
    typed = Ppk2Calibration(f"Calibrated: 0\nUG0: 1.05\nUG4: {last}\nEND")
    assert typed.amperes(3.3)[1000] == pytest.approx(applied * Ppk2Calibration("").amperes(3.3)[1000])


@pytest.mark.parametrize("size", [1, 2, 5, 48])
def test_the_filter_agrees_with_nordics_however_the_words_are_cut_up(size):
    words, rows = captured_words("constructed-range-sweep.jsonl")
    raw, smoother = microamperes(words), SwitchFilter()
    filtered = np.concatenate([smoother.apply(words[at : at + size], raw[at : at + size]) for at in range(0, 48, size)])
    assert filtered == pytest.approx([row["expect"]["filtered_ua"] for row in rows], abs=1e-6, rel=1e-6)


@given(st.integers(200, 1000), st.integers(1, 200), st.integers(30, 700), st.integers(0, 255))
def test_after_lost_bytes_each_word_is_whole_and_keeps_its_number(place, lost, size, levels):
    whole = stream(500, levels)
    data, words = whole[:place] + whole[place + lost :], WordStream()
    numbers, found = map(
        np.concatenate, zip(*(words.feed(data[at : at + size]) for at in range(0, len(data), size)), strict=True)
    )
    assert found.tolist() == np.frombuffer(whole, "<u4")[numbers].tolist()
    assert len(found) >= 500 - lost // 4 - 6


def timed(arrival, seconds=30, lost_from=None, lost=0):
    """The true and the given times of batches of 50 ms. `arrival` says when a batch that ends at a true time came."""
    sample_clock, true, given_times = SampleClock(10_000), [], []
    for first in range(0, seconds * 100_000, 5000):
        numbers = np.arange(first, first + 5000)
        places = numbers + lost * (numbers >= (lost_from or 0))
        batch = Batch(10**15 + int(arrival(places[-1] * 10_000)), numbers, places.astype(np.uint32))
        for times, words in sample_clock.take(batch):
            true.append(words.astype(np.int64) * 10_000)
            given_times.append(times - 10**15)
    return np.concatenate(true), np.concatenate(given_times)


@pytest.mark.parametrize("drift", [-200e-6, 0, 200e-6])
def test_the_meters_clock_is_kept_in_step_with_no_gap(drift):
    random = np.random.default_rng(1)
    true, stamped = timed(lambda time: time * (1 + drift) + random.exponential(2 * MS))
    assert np.abs(stamped - true * (1 + drift)).max() < 3 * MS
    assert (np.diff(true) == 10_000).all()
    assert np.abs(np.diff(stamped) - 10_000).max() <= 5


def test_a_backlog_is_no_loss():
    true, stamped = timed(lambda time: max(time, 7000 * MS) if time > 4000 * MS else time, 10)
    assert (np.diff(true) == 10_000).all()
    assert np.abs(stamped - true).max() < MS


def test_a_slow_start_does_not_make_the_stamps_late():
    true, stamped = timed(lambda time: time + max(0, 180 * MS - 0.18 * time), 5)
    assert np.abs(stamped - true).max() < 5 * MS


@pytest.mark.parametrize("lost", [64 * 10, 64 * 1000])
def test_a_loss_that_the_counter_hides_is_a_gap_in_its_place(lost):
    true, stamped = timed(lambda time: time, 10, lost_from=402_345, lost=lost)
    assert np.abs(stamped - true).max() < MS
    assert true[-1] > 9000 * MS


def test_a_span_whose_edges_fall_in_gaps_takes_them_in():
    places = np.arange(200_000)
    data = np.frombuffer(stream(len(places), (places >= 150_010) & (places < 160_010)), "<u4")
    kept = np.delete(places, [*range(150_000, 150_020), *range(160_000, 160_020)]).reshape(-1, 40)
    decoder = Decoder(Ppk2Calibration(""), Ppk2.Settings(port="/dev/null", voltage="3.3 V", spans={"d0": "work"}))
    for batch in np.array_split(kept, 40):
        decoder.feed(10**15 + int(batch[-1, -1]) * 10_000, data[batch.ravel()].tobytes())
    start, stop = (round((marker.time - 10**15) / 10_000) for marker in decoder.markers)
    assert 149_995 < start < 150_000
    assert 160_018 < stop < 160_025


def test_samples_on_their_way_keep_the_voltage_that_they_were_taken_at():
    """Nordic's parser gives 101,457.2 µA for this word at 3.3 V, and 105,563.02 µA at 5 V."""
    places = np.arange(200_000)
    data = (0x810100A0 | places % 64 << 18).astype("<u4")
    decoder = Decoder(Ppk2Calibration(captured("metadata-a.txt")), Ppk2.Settings(port="/dev/null", voltage="3.3 V"))
    decoder.change_voltage(change := 10**15 + 1512 * MS, 5.0)
    batches = np.array_split(places, 40)
    blocks = [block for at in batches for block in decoder.feed(10**15 + int(at[-1]) * 10_000, data[at].tobytes())]
    assert {block.supply_v for block in blocks} == {3.3, 5.0}
    for block in blocks:
        volts, amperes = (3.3, 0.1014572) if block.times[0] < change else (5.0, 0.10556302)
        assert (block.times[-1] < change, block.supply_v) == (volts == 3.3, volts)
        assert block.values == pytest.approx(volts * amperes, rel=1e-6)


@contextmanager
def rig(load):
    with Ppk2Emulator(load) as meter:
        settings = Ppk2.Settings(port=meter.port, voltage="5 V")
        yield Rig(
            lambda: Ppk2(settings, None),
            meter.lose_byte,
            meter.vanish,
            leave_streaming=meter.stream,
            at_rest=lambda: not meter.streaming,
            noise=0.015,
        )


@pytest.mark.parametrize("check", CHECKS)
def test_the_common_checks(check):
    check(rig)


def test_it_sets_the_supply_and_owns_up_to_a_missing_calibration():
    with (
        Ppk2Emulator(Steady(0.01), calibrated=False) as meter,
        opened(Ppk2, port=meter.port, voltage="1800 mV") as (instrument, description),
    ):
        while not instrument.read():
            pass
        assert (meter.mode, meter.millivolts, meter.powered) == (2, 1800, True)
    assert "no calibration for R0" in description.channels[0].uncalibrated


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"voltage": "12 V"}, "0.8 to 5 V"),
        ({"spans": {"D8": "work"}}, 'no pin "D8"'),
        ({"spans": {"D0": "work", "D1": "work"}}, "a span of its own"),
        ({"interval": "1ms"}, "every 10 us"),
    ],
)
def test_refusals(keys, cause):
    assert cause in refusal(Ppk2, **{"port": "/dev/ttyACM0", "voltage": "3.3 V", **keys})
