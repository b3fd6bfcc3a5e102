"""Pasting what `labd scan` prints, and hosts that lack something."""

import json
import os

import pytest

from tests.bench.support import RADIOS, before_labd_starts, full_host, labd_on
from tests.rigs.bluez import bluez, private_bus
from tests.rigs.needs import program
from tests.rigs.testbed import Testbed

NO_LIBUSB = "import ctypes.util; ctypes.util.find_library = lambda name: None"


def paste(user, lines):
    head = f"benches:\n  {user.bench}:\n    device: {{local: true}}\n    instruments:\n"
    (user.folder / "lab.yaml").write_text(head + lines)
    user.write_experiment(run="true")


def test_all_that_it_prints_can_be_pasted(user):
    with bluez(*RADIOS) as bus:
        printed = labd_on(full_host(), user, bus, "scan", "--listen", "1s", "--all").stdout
    assert "#   C4:A9:B8:3A:5D:03  Phone evil: {driver: command} [2J\n" in printed
    assert sum(not line.lstrip().startswith("#") for line in printed.splitlines()) == 16
    paste(user, printed)
    user.labd("check", "experiment.yaml")


def test_each_line_for_sysfs_opens_its_own_sensor(user):
    host = full_host()
    with private_bus() as bus:
        found = json.loads(labd_on(host, user, bus, "scan", "--json").stdout)["instruments"]
        # This host's energy counters stand still.
        lines = [each["line"] for each in found if each["settings"]["driver"] in ("hwmon", "thermal-zone")]
        paste(user, "".join(f"      {line}\n" for line in lines))
        # A local device's shell has a plain environment, so umockdev cannot redirect its /sys.
        lab = user.folder / "lab.yaml"
        lab.write_text(lab.read_text().replace("local: true", 'local: true, sysfs: "${UMOCKDEV_DIR}/sys"'))
        checked = json.loads(labd_on(host, user, bus, "check", "experiment.yaml", "--connect", "--json").stdout)
    readings = checked["connected"]["readings"]
    assert [each["value"] for each in readings.values()] == pytest.approx([1, 1, 3.1, 3.1, *[48.312] * 3])


def test_with_no_libusb_and_no_bluez_the_rest_is_found(user):
    before_labd_starts(user, NO_LIBUSB)
    with private_bus() as bus:
        done = labd_on(full_host(), user, bus, "scan")
    assert "sudo apt install libusb-1.0-0" in done.stderr
    assert "sudo apt install bluez" in done.stderr
    assert "driver: ppk2" in done.stdout
    assert "driver: rapl" in done.stdout


@pytest.mark.parametrize(
    ("state", "message"), [({"adapter": False}, "no Bluetooth LE adapter"), ({"powered": False}, "power on")]
)
def test_an_empty_host_with_no_radio(user, state, message):
    with bluez(**state) as bus:
        done = labd_on(Testbed(), user, bus, "scan")
    assert done.stdout.strip() == "# No instrument was found."
    assert message in done.stderr


def test_what_may_not_be_opened_comes_with_its_mend(user):
    nodes = "dev/bus/usb/001/002 dev/ttyACM1 sys/class/powercap/intel-rapl:0/energy_uj"
    lock = ["sh", "-c", f'(cd "$UMOCKDEV_DIR" && chmod 0 {nodes}) && exec "$@"', "sh"]
    if is_root := os.geteuid() == 0:
        lock[2] = f'(cd "$UMOCKDEV_DIR/dev" && chown nobody:dialout ttyACM2 && chmod 660 ttyACM2) && {lock[2]}'
        # Root too must then go by a file's mode.
        lock += [program("setpriv"), "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
    with private_bus() as bus:
        warnings = labd_on(full_host(), user, bus, "scan", "--listen", "0", through=lock).stderr
    assert 'SUBSYSTEM=="usb", ATTR{idVendor}=="5fc9", ATTR{idProduct}=="0063", GROUP="plugdev"' in warnings
    assert 'SUBSYSTEM=="tty", ATTRS{idVendor}=="1915", ATTRS{idProduct}=="c00a"' in warnings
    assert "only root may read /sys/class/powercap/intel-rapl:0/energy_uj" in warnings
    assert ("sudo usermod -aG dialout" in warnings) == is_root
    assert "0483" not in warnings


def test_a_plug_in_is_asked_too_and_a_broken_one_hides_nothing(user):
    before_labd_starts(user, "")
    (user.folder / "site/acme.py").write_text(
        "from labd.model.instrument import InstrumentSettings\n"
        "from labd.model.scan import Match\n"
        "class Good:\n"
        "    Settings = InstrumentSettings\n"
        "    scan = lambda seen: [Match({}, each) for each in seen.usb if each.name == 'Mouse']\n"
        "class Bad(Good):\n"
        "    scan = lambda seen: 1 / 0\n"
    )
    (about := user.folder / "site/acme-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[labd.drivers]\ngood = acme:Good\nbad = acme:Bad\n")
    with private_bus() as bus:
        done = labd_on(full_host(), user, bus, "scan", "--listen", "0")
    assert "good: {driver: good}\n" in done.stdout
    assert "bad was not looked for: ZeroDivisionError" in done.stderr
