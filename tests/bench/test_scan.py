"""`labd scan`, with the real libusb, pyserial and bleak on a made-up host."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labd.bench.scan.lab_text import entry
from labd.spec.document import Document
from tests.bench.support import RADIOS, before_labd_starts, full_host, labd_on
from tests.rigs.bluez import bluez

NOTE_OPENED_NODES = """
import sys
sys.addaudithook(lambda event, what: event == "open" and "/dev/" in str(what[0]) and print("opened", what[0]))
"""


def test_it_finds_each_instrument_and_opens_no_port(user):
    before_labd_starts(user, NOTE_OPENED_NODES)
    with bluez(*RADIOS) as bus:
        printed = labd_on(full_host(), user, bus, "scan", "--listen", "1s", "--json").stdout
    assert "opened /dev/" not in printed.replace("opened /dev/null", "")
    found = json.loads(printed[printed.index("{") :])
    assert [each["settings"] for each in found["instruments"] if each["complete"]] == [
        {"driver": "km001", "usb_port": "1-2"},
        {"driver": "km001", "usb_port": "1-3"},
        {"driver": "km003c"},
        {"driver": "ppk2", "port": "/dev/serial/by-id/usb-Nordic_PPK2_E1-if01", "voltage": "1.8 V"},
        {"driver": "tc66c", "port": "/dev/serial/by-id/usb-RuiDeng_TC66-if00"},
        {"driver": "atorch", "address": "C4:A9:B8:3A:5D:02"},
        {"driver": "tc66c", "address": "C4:A9:B8:3A:5D:01"},
        {"driver": "rapl", "zone": "package-0"},
        {"driver": "rapl", "zone": "package-0/dram"},
        {"driver": "hwmon", "name": "ina3221", "label": "VDD_GPU"},
        {"driver": "hwmon", "name": "ina3221", "label": "CPU, SoC: #2"},
        {"driver": "hwmon", "name": "ina226", "label": "power1", "address": "1-0041"},
        {"driver": "hwmon", "name": "ina226", "label": "power1", "address": "1-0044"},
        {"driver": "thermal-zone", "zone": "thermal_zone0"},
        {"driver": "thermal-zone", "zone": "thermal_zone1"},
        {"driver": "thermal-zone", "zone": "x86_pkg_temp"},
    ]
    assert [each["settings"] for each in found["instruments"] if not each["complete"]] == [
        {"driver": "scpi", "resource": "USB::0x1AB1::0x0E11::DP8C1::INSTR"}
    ]
    assert [each.get("port") or each.get("address") or each["name"] for each in found["unidentified"]] == [
        "/dev/serial/by-path/usb-0:6:1.0",
        "/dev/serial/by-path/usb-0:7:1.0",
        "Mouse",
        "C4:A9:B8:3A:5D:03",
    ]


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0", max_codepoint=0xFFFF), min_size=1))
def test_any_label_is_read_back_from_its_line(label):
    assert Document(entry("gpu", {"label": label}), "lab.yaml").content == {"gpu": {"label": label}}


@pytest.mark.parametrize(("listen", "message"), [("5 W", "wrong unit"), ("1h", "from 0 to 120 s")])
def test_a_bad_time_is_refused(user, listen, message):
    assert message in user.labd("scan", "--listen", listen, status=2).stderr
