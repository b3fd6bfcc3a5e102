import subprocess

from tests.rigs.bluez import Radio
from tests.rigs.testbed import Testbed
from tests.rigs.user import LABD

RADIOS = [
    Radio("TC66C", "C4:A9:B8:3A:5D:01"),
    Radio("UD18-BLE", "C4:A9:B8:3A:5D:02"),
    Radio("Phone\nevil: {driver: command}\x1b[2J", "C4:A9:B8:3A:5D:03"),
]


def full_host():
    host = Testbed()
    host.usb(1, "5fc9:0063", product="KM003C")
    host.tty(1, "ttyACM5", 1, "usb-KM003C-if01")
    for port in (2, 3):
        host.usb(port, "0483:5750")
    host.usb(4, "1915:c00a", product="PPK2", serial="E1")
    host.tty(4, "ttyACM0", 3, "usb-Nordic_PPK2_E1-if03")
    host.tty(4, "ttyACM1", 1, "usb-Nordic_PPK2_E1-if01")
    host.usb(5, "28e9:018a")
    host.tty(5, "ttyACM2", 0, "usb-RuiDeng_TC66-if00")
    for port, name, by_id in ((6, "ttyACM3", "usb-Clone-if00"), (7, "ttyACM4", None)):
        host.usb(port, "1a86:55d3", product="Clone")
        host.tty(port, name, 0, by_id)
    host.usb(8, "046d:c077", product="Mouse")
    host.usb(9, "1ab1:0e11", (0xFE, 3), product="DP832", serial="DP8C1")

    for folder, name in {"0": "package-0", "0/intel-rapl:0:0": "dram"}.items():
        files = {"name": name, "energy_uj": 5, "max_energy_range_uj": 262143999938}
        host.add(f"virtual/powercap/intel-rapl:{folder}", "powercap", files)
    rails = {"name": "ina3221", "in1_label": "VDD_GPU", "in2_label": "CPU, SoC: #2"}
    rails |= {f"{kind}{number}_input": 1000 for kind in ("in", "curr") for number in (1, 2)}
    host.add("i2c/1-0040/hwmon/hwmon0", "hwmon", rails)
    for number, device in enumerate(("1-0041", "1-0044"), start=1):
        files = {"name": "ina226", "power1_input": 3100000}
        host.add(f"i2c/{device}/hwmon/hwmon{number}", "hwmon", files, [f"L: device=../../../{device}"])
    for number, kind in enumerate(("acpitz", "acpitz", "x86_pkg_temp")):
        host.add(f"virtual/thermal/thermal_zone{number}", "thermal", {"type": kind, "temp": 48312})
    return host


def labd_on(host, user, bus, *arguments, through=()):
    command = [*host.command(user.folder), *through, LABD, *arguments]
    env = user.env | {"DBUS_SYSTEM_BUS_ADDRESS": bus}
    done = subprocess.run(command, cwd=user.folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def before_labd_starts(user, code):
    (user.folder / "site").mkdir(exist_ok=True)
    (user.folder / "site/sitecustomize.py").write_text(code)
    user.env["PYTHONPATH"] = str(user.folder / "site")
