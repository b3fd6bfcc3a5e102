"""`labd monitor` and `labd power`, and what `labd calibrate` refuses at once."""

import io
import os
import re
import signal

import pytest
from rich.console import Console

from labd.api.experiments.inputs import named_bench
from labd.bench.power import switch_bench
from labd.cli.main import app
from labd.cli.readings import PanelDisplay, sparkline
from labd.model.errors import InputError
from labd.runner.monitor import ChannelTurn
from labd.spec.plug_ins import load_driver
from labd.virtual.emulators.lindy import LindyEmulator
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from labd.virtual.emulators.ppk2 import Ppk2Emulator
from labd.virtual.emulators.source import Steady


def line_with(stream, pattern):
    for line in stream:
        if re.search(pattern, line):
            return line
    raise AssertionError(f"no line had {pattern}")


def interrupt(process):
    os.killpg(process.pid, signal.SIGINT)
    out, error = process.communicate()
    assert (process.returncode, "Traceback" in error) == (130, False)
    return out, error


def test_monitor_shows_the_hosts_meters_with_no_device_and_a_lost_one_as_lost_until_it_is_back(user):
    with PowerSpyEmulator(Steady(2)) as wall, LindyEmulator(Steady(5)) as pdu:
        instruments = {
            "wall": {"driver": "powerspy2", "port": wall.port, "calibration": {"gain": 2, "offset": 0.5}},
            "pdu": {"driver": "lindy", "url": pdu.url, "outlet": 1, "interval": "100ms"},
            "total": {"driver": "sum", "of": ["wall", "pdu"]},
            "soc": {"driver": "thermal-zone"},
        }
        user.write_lab({"serial": {"port": user.folder / "unplugged"}}, instruments, switch="pdu")
        process = user.start("monitor", user.bench, "--every=0.2s")
        everything = r"wall 4\.500 W .* pdu 5\.000 W .* total 9\.500 W  soc lost"
        line_with(process.stdout, everything)
        assert "labd monitor" in user.labd("power", user.bench, "off", status=1).stderr
        wall.vanish()
        line_with(process.stdout, r"wall lost  wall.voltage lost .* pdu 5\.000 W .* total lost")
        wall.reappear()
        line_with(process.stdout, everything)
        _, error = interrupt(process)
    assert "unplugged" in error
    assert "wall (powerspy2): " in error
    assert (pdu.switched, wall.streaming) == ([], False)


def test_monitor_stops_by_itself_and_labels_the_virtual_bench(user):
    title, *_, last = user.labd("monitor", "virtual", "--for=1s", "--every=0.5s").stdout.splitlines()
    assert title == "virtual (simulated)"
    assert re.match(r"[\d.]+ s  wall ", last)


def test_the_panel_gives_no_figure_for_a_lost_instrument_and_takes_no_text_for_markup():
    screen = io.StringIO()
    with PanelDisplay("pi3", Console(file=screen, width=80)) as panel:
        for watts in (1, 8):
            panel.show(
                0, [ChannelTurn("wall", "ok", "W", watts, (watts, watts)), ChannelTurn("usb", "ok", "W", 3, (2, 4))]
            )
        panel.show(1, [ChannelTurn("wall", "lost", cause="[bold]gone"), ChannelTurn("usb", "ok", "W", 3, (3, 3))])
    wall, usb, cause = screen.getvalue().splitlines()[2:]
    assert wall.split() == ["wall", "lost", "▁█"]
    assert usb.split() == ["usb", "3.000", "W", "2.000", "W", "4.000", "W", "▁▁▁"]
    assert cause == "[bold]gone"
    assert sparkline([0, None, 7, 3, 0]) == "▁ █▄▁"


def test_power_opens_only_the_switch_and_a_cycle_that_is_interrupted_ends_on(user):
    with LindyEmulator(Steady(5)) as pdu:
        instruments = {
            "pdu": {"driver": "lindy", "url": pdu.url, "outlet": 1},
            "wall": {"driver": "powerspy2", "port": user.folder / "unplugged"},
        }
        user.write_lab({"serial": {"port": user.folder / "off"}}, instruments, switch="pdu", recovery={"off": "10ms"})
        user.labd("power", user.bench, "cycle")
        process = user.start("power", user.bench, "cycle", "--off=5min")
        line_with(process.stdout, "off, through pdu")
        interrupt(process)
        assert pdu.switched == [False, True, False, True]
        pdu.fault = "error"
        assert f"{user.bench}: pdu (lindy): " in user.labd("power", user.bench, "off", status=1).stderr


def test_a_switch_that_powers_only_while_open_is_held_until_ctrl_c(user):
    with Ppk2Emulator(Steady(0.01)) as ppk:
        user.write_lab(instruments={"ppk": {"driver": "ppk2", "port": ppk.port, "voltage": "3.3 V"}}, switch="ppk")
        process = user.start("power", user.bench, "on")
        line_with(process.stdout, "until Ctrl-C")
        assert (ppk.powered, process.poll()) == (True, None)
        interrupt(process)
    assert not ppk.powered


def cycle_by_hand(user, say=print):
    with named_bench(user.bench, user.folder / "lab.yaml") as bench, pytest.raises(KeyboardInterrupt):
        switch_bench(bench, "cycle", 0.01, say)


@pytest.mark.parametrize("line", ["off,", "on,", "until Ctrl-C"])
def test_a_held_switch_ends_off_after_whichever_line_ctrl_c_comes(user, line):
    def say(message):
        if line in message:
            raise KeyboardInterrupt

    with Ppk2Emulator(Steady(0.01)) as ppk:
        user.write_lab(instruments={"ppk": {"driver": "ppk2", "port": ppk.port, "voltage": "3.3 V"}}, switch="ppk")
        cycle_by_hand(user, say)
    assert not ppk.powered


def test_a_cycle_ends_on_when_ctrl_c_comes_as_the_outlet_goes_off(user, monkeypatch):
    driver = load_driver("lindy")
    set_power = driver.set_power

    def interrupted(self, on):
        set_power(self, on)
        if not on:
            raise KeyboardInterrupt

    monkeypatch.setattr(driver, "set_power", interrupted)
    with LindyEmulator(Steady(5)) as pdu:
        user.write_lab(instruments={"pdu": {"driver": "lindy", "url": pdu.url, "outlet": 1}}, switch="pdu")
        cycle_by_hand(user)
    assert pdu.switched == [False, True]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["power", "board", "on"], "board has no switch"),
        (["monitor", "bord"], 'Did you mean "board"'),
        (["monitor", "board", "--for=5 W"], "--for: "),
        (["calibrate", "board", "wall", "--step=0.2s"], "Give 0.4s or more"),
        (["calibrate", "board", "chip"], "chip does not measure power. Name a power meter: wall"),
        (["calibrate", "board", "wall", "--load=yes"], "must run for $seconds"),
    ],
)
def test_bad_input_is_refused_before_anything_is_opened(user, monkeypatch, arguments, message):
    instruments = {"wall": {"driver": "powerspy2", "port": "unplugged"}, "chip": {"driver": "lm35", "port": "off"}}
    user.write("lab.yaml", {"benches": {"board": {"device": {"local": True}, "instruments": instruments}}})
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(InputError, match=re.escape(message)):
        app([*arguments, f"--lab={user.folder / 'lab.yaml'}"])
