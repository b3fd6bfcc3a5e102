"""The rapl driver, with the sampler and the counter that it shares with hwmon."""

import os
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labd.model import clock
from labd.model.samples import Block
from labd.testing import LocalDevice
from labd.virtual.emulators.rapl import RaplEmulator
from labd.virtual.emulators.source import Steady
from labd_drivers import _sysfs_sampler
from labd_drivers._deadlines import Deadline
from labd_drivers._sysfs_sampler import UPTIME_TICK, CounterPower, LineStamper, SampledLine, decode
from labd_drivers.rapl import Rapl
from tests.drivers.support import collect, failure_to_open, failure_to_read, opened, refusal
from tests.rigs.needs import program

ZONES = {"0": "package-0", "0:0": "core", "0:1": "dram", "1": "package-1", "1:0": "dram", "2": "psys"}


def watts_by_second(joules_by_second, range_j=1000):
    counter = CounterPower(1.0, round(range_j * 1e6))
    blocks = []
    for second, joules in dict(joules_by_second).items():
        blocks += counter.take(SampledLine(second * clock.SECOND, second * clock.SECOND, (round(joules * 1e6),)))
    return {block.times[0] / clock.SECOND: pytest.approx(block.values[0]) for block in blocks}


@pytest.mark.parametrize(
    ("joules", "watts"),
    [
        pytest.param([980, 990, 10, 20], {1: 10, 2: 20, 3: 10}, id="a wrap, and 40 J in all"),
        pytest.param([995, 5, 15], {1: 10, 2: 10}, id="a wrap at once"),
        pytest.param([980, 981, 31, 81], {1: 1, 2: 50, 3: 50}, id="a wrap as a load begins"),
        pytest.param([480, 490, 5, 15], {1: 10, 3: 10}, id="a reset"),
        pytest.param([490, 5, 15], {2: 10}, id="a reset at once"),
        pytest.param([480, 490, 8, 5, 15], {1: 10, 4: 10}, id="two resets"),
    ],
)
def test_wraps_and_resets(joules, watts):
    assert watts_by_second(enumerate(joules)) == watts


def test_a_real_range():
    assert watts_by_second(enumerate([262_138, 262_143, 4]), 262_143.999938) == {1: 5, 2: 4.999938}


def test_a_leap_that_no_processor_could_make_is_a_gap():
    assert watts_by_second(enumerate([0, 5, 200_000, 200_005]), 262_144) == {1: 5, 3: 5}


def test_a_silence_is_a_gap_if_it_could_hide_a_wrap():
    readings = {0: 0, 1: 10, 11: 110, 12: 120}
    assert watts_by_second(readings, 1000) == {1: 10, 12: 10}
    assert watts_by_second(readings, 262_144) == {1: 10, 11: 10, 12: 10}


STEPS = st.tuples(st.floats(20, 50), st.floats(0.1, 0.11), st.floats(0, 0.03) | st.floats(0, 2))


@given(st.lists(STEPS, min_size=2, max_size=60), st.booleans())
def test_late_lines_neither_lose_nor_move_energy(steps, has_uptime):
    watts, lengths, delays = np.array([(30, 0.1, 0), (30, 0.1, 0), *steps]).T
    times, joules = np.cumsum(lengths), np.cumsum(watts * lengths)
    range_uj = 17_000_000 if has_uptime else 0
    stamps, counter, blocks, readings = LineStamper(0.1), CounterPower(0.1, range_uj), [], {}
    for time, arrival, used in zip(times, accumulate(times + delays, max), joules, strict=True):
        arrived = clock.nanoseconds(1000 + arrival)
        taken = clock.nanoseconds(time) // UPTIME_TICK * UPTIME_TICK if has_uptime else arrived
        stamp = stamps.of(arrived, taken)
        readings.setdefault(stamp, used)
        blocks += counter.take(SampledLine(stamp, taken, (round(used * 1e6) % (range_uj or 10**18),)))
        assert not has_uptime or abs(stamp / 1e9 - 1000 - time) < 0.021
    samples = Block.joined("power", blocks)
    counted = np.sum(samples.values * np.diff(samples.times, prepend=min(readings)) / 1e9)
    assert counted == pytest.approx(readings[samples.times[-1]] - joules[0])
    assert not has_uptime or len(samples.times) == len(times) - 1


@given(st.integers(0, 40), st.integers(0, 3), st.text(max_size=3))
def test_a_line_damaged_in_one_place_gives_no_other_value(place, lost, stray):
    line = " 470.24 48312 -612 470.24 48312 -612"
    assert decode(line, 2) == (470_240_000_000, (48312, -612))
    assert decode(line[:place] + stray + line[place + lost :], 2) in (None, decode(line, 2))


def test_a_device_need_not_tell_its_uptime():
    assert decode("none 5 none 5", 1) == (None, (5,))
    assert decode("470.24 none 470.24 none", 1) is None


@pytest.mark.parametrize("shell", [["dash"], ["bash"], ["bash", "--posix"], ["busybox", "sh"]], ids=" ".join)
def test_it_reads_under_each_shell_and_starts_a_process_only_under_dash(tmp_path, shell):
    (tmp_path / "sleep").write_text(f'#!/bin/sh\n: > {tmp_path}/slept; exec {program("sleep")} "$@"\n')
    (tmp_path / "sleep").chmod(0o755)
    sysfs = tmp_path / "it's $sys"
    device = LocalDevice(sysfs, [program(shell[0]), *shell[1:]], {"PATH": str(tmp_path)})
    with RaplEmulator(Steady(10), sysfs), opened(Rapl, device, interval="100ms") as (driver, description):
        times, watts = collect(driver, 7)
    assert np.median(watts) == pytest.approx(10, rel=0.25)
    assert times[-1] - times[0] > 0.5 * clock.SECOND
    assert (tmp_path / "slept").exists() == (shell == ["dash"])
    assert description.channels[0].kind == "mean"


@pytest.fixture
def server(tmp_path):
    for folder, name in ZONES.items():
        with RaplEmulator(Steady(), tmp_path, zone=f"intel-rapl:{folder}", name=name):
            pass
    RaplEmulator(Steady(), tmp_path, zone="intel-rapl-mmio:0")
    return LocalDevice(tmp_path)


@pytest.mark.parametrize(
    ("zone", "found"),
    [
        ("package-0", "package-0"),
        ("core", "package-0/core"),
        *[(z, "package-1/dram") for z in ("package-1/dram", "intel-rapl:1:0")],
    ],
)
def test_a_zone_by_name_or_folder(server, zone, found):
    with opened(Rapl, server, zone=zone) as (_, description):
        assert description.identity == {"zone": found, "range_j": 262_143.999938}


@pytest.mark.parametrize(
    ("zone", "message"),
    [
        (None, "has 2 packages. Set zone to one of: package-0, package-1"),
        ("dram", "Set zone to one of: package-0/dram, package-1/dram"),
        ("gpu", 'no RAPL zone "gpu"'),
    ],
)
def test_a_zone_is_never_guessed(server, zone, message):
    assert message in failure_to_open(Rapl, device=server, zone=zone)


def test_a_device_with_no_zones(tmp_path):
    assert "modprobe" in failure_to_open(Rapl, device=LocalDevice(tmp_path))


def test_a_counter_that_only_root_may_read(server, tmp_path):
    (tmp_path / "class/powercap/intel-rapl:2/energy_uj").chmod(0)
    without_privileges = [program("setpriv"), "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []
    message = failure_to_open(Rapl, device=LocalDevice(tmp_path, [*without_privileges, "sh"]), zone="psys")
    assert "Add sudo: true" in message


def test_a_package_whose_counter_stands_still_is_an_error_and_a_part_of_one_is_off(server, monkeypatch):
    monkeypatch.setattr(_sysfs_sampler, "patience", lambda _: Deadline(0))
    with opened(Rapl, server, zone="package-0", interval="50ms") as (driver, _):
        assert "no longer gives a rising count" in failure_to_read(driver)
    with opened(Rapl, server, zone="core", interval="50ms") as (driver, _):
        assert set(collect(driver, 1)[1]) == {0}


def test_an_interval_that_could_miss_a_wrap_is_refused():
    assert "30s or less" in refusal(Rapl, interval="5min")


@pytest.mark.parametrize("zone", ["core", "intel-rapl:0:0"])
def test_amds_core_is_refused_as_one_core_only(server, tmp_path, zone):
    # arch/x86/include/asm/processor.h: X86_VENDOR_INTEL is 0, and X86_VENDOR_AMD is 2.
    modalias = tmp_path / "devices/system/cpu/modalias"
    modalias.parent.mkdir(parents=True)
    modalias.write_text("cpu:type:x86,ven0000fam0006mod008E:feature:,0000,0002\n")
    with opened(Rapl, server, zone=zone) as (_, description):
        assert description.identity["zone"] == "package-0/core"
    modalias.write_text("cpu:type:x86,ven0002fam0019mod0021:feature:,0000,0002\n")
    assert "one core only. Set zone to package-0" in failure_to_open(Rapl, device=server, zone=zone)
