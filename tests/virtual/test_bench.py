import re
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
import serial

from labd.spec.plug_ins import load_driver
from labd.virtual.bench import virtual_bench
from tests.drivers.support import LocalDevice, collect
from tests.virtual.test_board import wait_for

DETACH = "(trap '' HUP TERM; exec setsid sh -c 'echo \"pid=$$.\"; exec sleep 600') &"


def console(port):
    return serial.Serial(port, 4_000_000, timeout=0.05)


def ask(line, command, pattern):
    line.write(command.encode() + b"\n")
    text = ""
    give_up = time.monotonic() + 20
    while not (match := re.search(pattern, text, re.DOTALL)):
        assert time.monotonic() < give_up, text
        text += line.read(65536).decode()
    return match[1]


def gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def port_of(bench):
    return bench.device.links["serial"].port


def instrument(bench, name):
    entry = bench.instruments[name]
    return closing(load_driver(entry.driver)(entry.settings, LocalDevice(bench.device.sysfs)))


def test_the_thermometers_read_an_idle_board():
    with virtual_bench() as bench:
        for name, celsius in ("chip", 49), ("soc", 45):
            with instrument(bench, name) as thermometer:
                thermometer.open()
                assert collect(thermometer, 1, "temperature")[1] == pytest.approx(celsius, abs=0.5)


@pytest.mark.parametrize(("command", "watts"), [("labd-load 4 600", 3.05), ("while :; do :; done", 0.85)])
def test_work_on_the_console_shows_on_the_meter_until_ctrl_c(command, watts):
    ignored = signal.signal(signal.SIGINT, signal.SIG_IGN)  # as when labd is started in the background
    with (
        virtual_bench() as bench,
        instrument(bench, "wall") as meter,
        console(port_of(bench)) as line,
    ):
        signal.signal(signal.SIGINT, ignored)
        meter.open()
        ask(line, f"echo $((6 * 7)); {command}", r"(42)\r")
        wait_for(lambda: np.median(collect(meter, 3)[1]) > watts)
        line.write(b"\x03")
        wait_for(lambda: np.median(collect(meter, 3)[1]) < 0.8)


def test_the_shell_outlives_its_client_and_comes_back_after_exit():
    with virtual_bench() as bench:
        with console(port_of(bench)) as line:
            first = ask(line, "echo pid=$$.", r"pid=(\d+)\.")
        with console(port_of(bench)) as line:
            assert ask(line, "echo pid=$$.", r"pid=(\d+)\.") == first
            assert ask(line, "seq 20000; echo end$?", r"(1\r\n2\r\n.*)end0").split() == [*map(str, range(1, 20001))]
            assert ask(line, "exit\necho pid=$$.", r"pid=(\d+)\.") != first


def test_the_board_sees_no_secret(monkeypatch):
    for name in "LABD_TOKEN", "LABD_DB", "PDU_PASSWORD":
        monkeypatch.setenv(name, "hush")
    with virtual_bench() as bench, console(port_of(bench)) as line:
        variables = ask(line, "env; echo end$?", "(.*)end0")
    assert "PATH=" in variables
    assert "hush" not in variables


def test_leaving_ends_even_a_detached_program():
    with virtual_bench() as bench, console(port_of(bench)) as line:
        detached = psutil.Process(int(ask(line, DETACH, r"pid=(\d+)\.")))
    assert gone(detached)
    assert not Path(bench.device.workdir).parent.exists()


HOLD = """
from labd.virtual.bench import virtual_bench
with virtual_bench() as bench:
    print(bench.device.links["serial"].port, bench.device.workdir, flush=True)
    input()
"""


def test_the_board_ends_when_its_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", HOLD], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        port, workdir = parent.stdout.readline().decode().split()
        with console(port) as line:
            ask(line, DETACH, r"pid=(\d+)\.")
        family = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert len(family) >= 3
    wait_for(lambda: all(map(gone, family)))
    assert not Path(workdir).parent.exists()
