"""The files are written out as the kernel's ABI, ACPI's driver and Android's vendors give them."""

from contextlib import closing

import pytest

from labd.model.errors import BenchError, MisconfiguredError
from labd.model.scan import Seen
from labd.testing import LocalDevice, Steady
from labd.virtual.emulators.battery import BatteryEmulator
from labd_drivers.battery import Battery

PHONE = {
    "battery": {"type": "Battery", "status": "Discharging", "voltage_now": 4_000_000, "current_now": -500_000},
    "maxfg": {"type": "Battery", "status": "Discharging"},
    "usb": {"type": "USB_PD", "online": 0},
}
LAPTOP = {
    "AC": {"type": "Mains", "online": 0},
    "BAT0": {"type": "Battery", "status": "Discharging", "voltage_now": 12_000_000, "power_now": 7_500_000},
    "BAT1": {"type": "Battery", "present": 0},
    "hidpp_battery_0": {"type": "Battery", "scope": "Device", "status": "Discharging", "online": 1},
}
SECOND_BATTERY = {"BAT1": {"present": 1, "status": "Discharging"}}


def write(sysfs, *trees):
    for tree in trees:
        for name, files in tree.items():
            (folder := sysfs / "class/power_supply" / name).mkdir(parents=True, exist_ok=True)
            for file, text in files.items():
                (sysfs / "draft").write_text(f"{text}\n")
                (sysfs / "draft").replace(folder / file)


def battery(sysfs, **keys):
    return closing(Battery(Battery.Settings(interval=0.05, **keys), LocalDevice(sysfs)))


def watts(driver):
    while not (blocks := driver.read()):
        pass
    return blocks[0].values[0]


@pytest.mark.parametrize(
    ("device", "changes", "keys", "true_w"),
    [
        (PHONE, {}, {}, 2),
        (PHONE, {"current_now": 500_000}, {}, 2),
        (PHONE, {"current_now": -500, "voltage_now": 4000}, {"current_unit": "mA"}, 2),
        (PHONE, {"current_now": -5000}, {"current_unit": "uA"}, 0.02),
        (LAPTOP, {}, {}, 7.5),
    ],
)
def test_each_sign_and_unit_gives_the_power_drawn(tmp_path, device, changes, keys, true_w):
    write(tmp_path, device, {"battery": changes} if changes else {})
    with battery(tmp_path, **keys) as driver:
        assert "labd calibrate" in driver.open().channels[0].uncalibrated
        assert watts(driver) == pytest.approx(true_w)


@pytest.mark.parametrize(
    ("device", "changes", "keys", "kind", "said"),
    [
        (PHONE, {"battery": {"status": "Full"}}, {}, BenchError, "not discharging.*Unplug"),
        (PHONE, {"usb": {"online": 2}}, {}, BenchError, "charger usb is online"),
        (PHONE, {"battery": {"current_now": 0}}, {}, BenchError, "current_now reads 0"),
        (PHONE, {"battery": {"current_now": -500}}, {}, MisconfiguredError, "500 mA now, set current_unit: mA"),
        (PHONE, {}, {"current_unit": "mA"}, MisconfiguredError, "cannot be mA"),
        (LAPTOP, SECOND_BATTERY, {}, MisconfiguredError, "one of: BAT0, BAT1$"),
        (LAPTOP, SECOND_BATTERY, {"name": "BAT0"}, BenchError, "BAT1 feeds the device too"),
        ({}, {}, {}, MisconfiguredError, "no battery"),
    ],
)
def test_what_would_give_a_wrong_number_is_refused(tmp_path, device, changes, keys, kind, said):
    write(tmp_path, device, changes)
    with battery(tmp_path, **keys) as driver, pytest.raises(BenchError, match=said) as raised:
        driver.open()
    assert raised.type is kind


@pytest.mark.parametrize(
    "change", [{"usb": {"online": 1}}, {"battery": {"status": "Charging"}}, {"battery": {"current_now": 900_000}}]
)
def test_any_one_sign_of_a_charger_ends_the_readings(tmp_path, change):
    write(tmp_path, PHONE)
    with battery(tmp_path) as driver:
        driver.open()
        seen = [watts(driver)]
        write(tmp_path, change)
        with pytest.raises(BenchError, match="Unplug"):
            seen.extend(watts(driver) for _ in range(200))
    assert seen == pytest.approx([2] * len(seen))


@pytest.mark.parametrize("gauge", ["milli", "acpi-charge", "acpi-energy"])
def test_an_emulated_gauge_is_read_until_its_charger_comes(tmp_path, gauge):
    keys = {"current_unit": "mA"} if gauge == "milli" else {}
    with BatteryEmulator(Steady(watts=2.5), tmp_path, gauge) as cell, battery(tmp_path, **keys) as driver:
        driver.open()
        assert watts(driver) == pytest.approx(2.5, rel=0.002)
        cell.plugged_in = True
        with pytest.raises(BenchError, match="Unplug"):
            list(map(watts, [driver] * 200))


def test_a_timed_gauge_is_read_no_faster_than_it_follows(tmp_path):
    with pytest.raises(ValueError, match="Set interval to 8s"):
        Battery.Settings(response="8s")
    write(tmp_path, PHONE)
    with battery(tmp_path, response="50ms") as driver:
        assert driver.open().channels[0].uncalibrated is None


def test_scan_finds_the_laptops_own_battery(tmp_path):
    write(tmp_path, LAPTOP)
    assert [match.keys for match in Battery.scan(Seen([], [], [], tmp_path))] == [{"name": "BAT0"}]
