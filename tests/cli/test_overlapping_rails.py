"""A sum that would count some power twice is refused."""

from contextlib import ExitStack

import pytest

from labd.model.errors import InputError
from labd.spec.lab import load_lab
from labd.virtual.emulators.hwmon import HwmonEmulator
from labd.virtual.emulators.rapl import RaplEmulator
from labd.virtual.emulators.source import Steady


def rapl(zone):
    return {"driver": "rapl", "zone": zone}


def hwmon(label, name="ina3221", **keys):
    return {"driver": "hwmon", "name": name, "label": label, **keys}


def outlet(number):
    return {"driver": "lindy", "url": "http://pdu.invalid", "outlet": number}


def write_sum(user, first, second):
    inner = {"driver": "sum", "of": ["b"]}
    instruments = {"a": first, "b": second, "inner": inner, "total": {"driver": "sum", "of": ["a", "inner"]}}
    user.write_lab({"local": True, "sysfs": user.folder / "sys"}, instruments, meter="total")
    user.write_experiment(run="touch ran")


def refusal(user, first, second):
    write_sum(user, first, second)
    try:
        load_lab(user.folder / "lab.yaml")
    except InputError as error:
        return str(error)
    return None


@pytest.mark.parametrize(
    ("whole", "part"),
    [
        (rapl("package-0"), rapl("core")),
        ({"driver": "rapl"}, rapl("uncore")),
        (rapl("package-1"), rapl("package-1/core")),
        (rapl("psys"), rapl("package-1")),
        (rapl("psys"), rapl("dram")),
        (hwmon("VDD_IN"), hwmon("VDD_CPU_GPU_CV")),
        (hwmon("POM_5V_IN"), hwmon("POM_5V_GPU")),
        (hwmon("VIN_SYS_5V0"), hwmon("VDDQ_VDD2_1V8AO")),
        (hwmon("VIN", "ina238"), hwmon("VDD_GPU")),
    ],
)
def test_a_part_is_not_added_to_its_whole(user, whole, part):
    assert ') is a part of "a" (' in refusal(user, whole, part)
    assert ') is a part of "b" (' in refusal(user, part, whole)


@pytest.mark.parametrize(("first", "second"), [(rapl("dram"), rapl("package-0/dram")), (outlet(1), outlet(1))])
def test_nor_is_one_sensor_added_to_itself(user, first, second):
    assert '"a" and "b" both measure' in refusal(user, first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (rapl("package-0"), rapl("dram")),
        (rapl("package-0"), rapl("package-1/core")),
        (rapl("core"), rapl("uncore")),
        (hwmon("VDD_GPU_SOC"), hwmon("VIN_SYS_5V0")),
        (hwmon("in1", address="1-0040"), hwmon("in1", address="1-0041")),
        (hwmon("VDD_IN"), hwmon("power1", "ina226")),
        (outlet(1), outlet(2)),
    ],
)
def test_rails_that_lie_side_by_side_are_added(user, first, second):
    assert refusal(user, first, second) is None


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (rapl("intel-rapl:0"), rapl("intel-rapl:0:0"), '"b" (package-0/core) is a part of "a" (package-0)'),
        (hwmon("in1"), hwmon("in3"), '"b" (VDD_SOC of ina3221 at 1-0040) is a part of "a" (VDD_IN)'),
    ],
)
def test_sensors_named_by_number_are_refused_before_any_trial(user, first, second, cause):
    sysfs = user.folder / "sys"
    with ExitStack() as stack:
        stack.enter_context(RaplEmulator(Steady(10), sysfs))
        stack.enter_context(RaplEmulator(Steady(6), sysfs, zone="intel-rapl:0:0", name="core"))
        stack.enter_context(HwmonEmulator(Steady(2), sysfs, "ina3221"))
        write_sum(user, first | {"interval": "100ms"}, second | {"interval": "100ms"})
        assert f"total (sum): of: {cause}" in user.labd("run", "experiment.yaml", status=1).stderr
    assert not (user.folder / "ran").exists()
