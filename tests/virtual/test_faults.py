"""`labd-fault` as seen from the wires, with no runner."""

import time
from pathlib import Path

import pytest
import serial

from labd.virtual.bench import virtual_bench
from labd.virtual.faults import FaultTurns, parse
from tests.virtual.test_bench import ask, console
from tests.virtual.test_board import wait_for


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "KIND is one of cut, "),
        ("flood", "KIND is one of cut, "),
        ("cut 1 2", "use: labd-fault"),
        ("cut nan", "For cut, give 0 to 3600"),
        ("cut 5s", 'SECONDS is "5s"'),
        ("hole 60", "For hole, give 0 to 2"),
        ("garble 1", "takes no SECONDS"),
    ],
)
def test_bad_arguments(words, message):
    with pytest.raises(ValueError, match=message):
        parse(words.split())


def test_each_fault_of_a_command_strikes_once_and_again_in_a_later_trial():
    turns = FaultTurns()
    first_to_strike = [
        next((kind for kind in ("cut", "meter") if turns.strikes(f"attempt {number}", (kind, 1))), None)
        for number in range(6)
    ]
    assert first_to_strike == ["cut", "meter", None] * 2


def test_a_cut_leaves_the_shell_and_a_reboot_leaves_nothing():
    with virtual_bench() as bench:
        port, upload = Path(bench.device.links["serial"].port), Path(bench.device.workdir, "upload")
        governor = Path(bench.device.sysfs, "devices/system/cpu/cpufreq/policy0/scaling_governor")
        governor.write_text("powersave\n")
        upload.touch()
        with console(str(port)) as line:
            assert "KIND is one of" in ask(line, "labd-fault flood; echo end$?", "(.*)end2")
            shell = ask(line, "echo pid=$$.", r"pid=(\d+)\.")
            with pytest.raises((serial.SerialException, OSError)):
                ask(line, "labd-fault cut 0.2", "(never)")
        time.sleep(0.2)
        wait_for(port.exists)
        with console(str(port)) as line:
            assert ask(line, "labd-fault cut 0.2; echo pid=$$.", r"spared.*pid=(\d+)\.") == shell
            ask(line, "labd-fault reboot 0.1", r"(Booting Linux).*virtual\$ ")
            assert ask(line, "echo pid=$$.", r"pid=(\d+)\.") != shell
        assert (governor.read_text(), upload.exists()) == ("ondemand\n", False)
