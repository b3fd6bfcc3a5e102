"""The driver `command`, fed with lines in the shapes of known programs."""

from contextlib import closing
from types import SimpleNamespace

import pytest
from pytest import approx

from labd.model.errors import BenchError, MisconfiguredError
from labd_drivers.command import Command
from tests.drivers.support import refusal

SECOND, MILLISECOND = 10**9, 10**6
QUERY = "nvidia-smi --query-gpu=index,power.draw --format=csv,noheader"


def tegrastats(at, rails=("VDD_GPU_SOC 2000mW/1mW", "VDD_CPU_CV 500mW/1mW", "VIN_SYS_5V0 3000mW/1mW")):
    return [f"RAM 51/305MB (lfb 3x4MB) CPU [25%@1728,off] cpu@48.5C {' '.join(rails)}"]


def turbostat(at):
    return ["Core\tCPU\tPkgWatt\tRAMWatt", "-\t-\t30.00\t6.00", "0\t0\t20.00\t4.00", "1\t1\t10.00\t2.00"]


def perf(at):
    return [f"  {at / 2:.9f}   {joules} Joules power/energy-{name}/" for name, joules in (("pkg", 6.25), ("ram", 1.25))]


def powermetrics(at):
    heading = f"*** Sampled system activity (Fri Mar 14 09:00:{at:02} 2025 +0100) (1000.00ms elapsed) ***"
    return [heading, "", "CPU Power: 1200 mW", "GPU Power: 300 mW", "Combined Power (CPU + GPU + ANE): 1500 mW"]


def dmon(at):
    return ["# gpu pwr gtemp", "# Idx W C"] * (at == 1) + ["0 57 52", "1 30 52"]


def cards(at):
    return ["0, 57.50 W", "1, 30.25 W"]


def ipmitool(at):
    return [
        "    Instantaneous power reading:      138 Watts",
        "    Maximum during sampling period:   455 Watts",
        f"    IPMI timestamp:                   Fri Mar 14 09:00:{at:02} 2025",
        "    Power reading state is:           activated",
    ]


def tasmota(at):
    return [f'{{"StatusSNS":{{"Time":"2025-03-14T09:00:{at:02}","ENERGY":{{"Total":4.2,"Power":13,"Voltage":231}}}}}}']


def read(poll, polls=6, **keys):
    """Poll n is printed from second n on, a line each millisecond. Gives the description, and each time and value."""
    settings = Command.Settings.model_validate({"run": "meter", "where": "device"} | keys)
    lines = []
    for at in range(1, polls + 1):
        own = poll(at) if settings.is_stream else ["@command began", *poll(at), "@command ended 0."]
        lines += [*((at * SECOND + line * MILLISECOND, text) for line, text in enumerate(own)), None]
    lines.append((100 * SECOND, "@command ended 0."))
    stream = SimpleNamespace(read=lambda timeout: lines.pop(0), close=lambda: None)
    with closing(Command(settings, SimpleNamespace(stream=lambda script: stream))) as driver:
        description, blocks = driver.open(), driver.read()
        while len(lines) > 1:
            blocks += driver.read()
    return description, [int(each.times[0]) for each in blocks], [float(each.values[0]) for each in blocks]


@pytest.mark.parametrize(
    ("poll", "keys", "watts", "kind", "last_line"),
    [
        (tegrastats, {"format": "tegrastats"}, 5.5, "instant", 0),
        (tegrastats, {"format": "tegrastats", "power": "vdd_cpu_cv"}, 0.5, "instant", 0),
        (turbostat, {"format": "turbostat"}, 30, "mean", 1),
        (turbostat, {"format": "turbostat", "power": "RAMWatt"}, 6, "mean", 1),
        (perf, {"format": "perf"}, 12.5, "mean", 0),
        (perf, {"format": "perf", "power": "power/energy-ram/"}, 2.5, "mean", 1),
        (powermetrics, {"format": "powermetrics"}, 1.5, "mean", 4),
        (dmon, {"format": "nvidia-smi-dmon"}, 87, "unknown", 1),
        (dmon, {"format": "nvidia-smi-dmon", "power": "GPU 0", "kind": "instant"}, 57, "instant", 0),
        (cards, {"format": "nvidia-smi", "run": f"{QUERY} -lms 1000"}, 87.75, "unknown", 1),
        (cards, {"format": "nvidia-smi", "run": f"{QUERY} -l 1", "power": "GPU 1"}, 30.25, "unknown", 1),
        (
            lambda _: ["power.draw [W], name", "57.50, A10"],
            {"format": "nvidia-smi", "streams": True},
            57.5,
            "unknown",
            1,
        ),
        (tasmota, {"format": "tasmota", "run": "mosquitto_sub -t tele/plug/SENSOR"}, 13, "instant", 0),
    ],
)
def test_a_stream_is_stamped_when_its_poll_is_complete(poll, keys, watts, kind, last_line):
    description, times, values = read(poll, **keys)
    assert times == [at * SECOND + last_line * MILLISECOND for at in range(3, 7)]
    assert values == approx([watts] * 4)
    assert [(each.name, each.kind) for each in description.channels] == [("power", kind)]


@pytest.mark.parametrize(
    ("poll", "keys", "watts"),
    [
        (ipmitool, {"format": "ipmitool"}, 138),
        (tasmota, {"format": "tasmota"}, 13),
        (cards, {"format": "nvidia-smi", "run": QUERY}, 87.75),
    ],
)
def test_a_program_that_prints_once_is_run_for_each_reading(poll, keys, watts):
    assert read(poll, **keys)[2] == [watts] * 6


@pytest.mark.parametrize("run", [QUERY, f"{QUERY} -l 1"])
@pytest.mark.parametrize(
    "damaged", [["0, 57.50 W"], ["1, 30.25 W"], ["0, [N/A]", "1, 30.25 W"], ["0, 5?", "1, 30.25 W"]]
)
def test_a_poll_that_lacks_a_card_is_no_reading(run, damaged):
    _, times, values = read(lambda at: damaged if at == 4 else cards(at), format="nvidia-smi", run=run)
    assert set(values) == {87.75}
    assert [time // SECOND for time in times][-3:] == [3, 5, 6]


def test_a_first_poll_that_lacks_a_rail_does_not_shrink_the_sum():
    description, _, values = read(
        lambda at: tegrastats(at, ["VDD_GPU_SOC 2000mW/1mW"]) if at == 1 else tegrastats(at), format="tegrastats"
    )
    assert values == approx([5.5] * 4)
    assert description.identity["rails"] == "VDD_GPU_SOC + VDD_CPU_CV + VIN_SYS_5V0"


def test_a_card_that_begins_to_report_later_is_not_left_out_in_silence():
    with pytest.raises(BenchError, match=r"now GPU 0 \+ GPU 1, but was GPU 0"):
        read(
            lambda at: cards(at) if at > 3 else ["0, 57.50 W", "1, [N/A]"], 9, format="nvidia-smi", run=f"{QUERY} -l 1"
        )


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize(("loop", "message"), [("", "several readings"), ("-l 1", "the command ended")])
def test_cards_with_no_index_give_no_reading(count, loop, message):
    with pytest.raises(BenchError, match=message):
        read(lambda _: ["57.50 W"] * count, format="nvidia-smi", run=f"nvidia-smi --query-gpu=power.draw {loop}")


def test_a_bmc_whose_readings_are_deactivated_gives_no_zero():
    off = ["Instantaneous power reading:   0 Watts", "Power reading state is:   deactivated"]
    _, times, values = read(lambda at: off if at in (1, 4) else ipmitool(at), format="ipmitool")
    assert ([time // SECOND for time in times], set(values)) == ([2, 3, 5, 6], {138})


def test_a_lone_part_must_be_named():
    poll = ["Busy%\tPkgWxtt\tCorWatt", "5.00\t12.00\t4.00"]
    with pytest.raises(MisconfiguredError, match="Give power: CorWatt"):
        read(lambda _: poll, format="turbostat")
    assert set(read(lambda _: poll, format="turbostat", power="CorWatt")[2]) == {4}


def test_a_wrong_rail_shows_on_opening():
    with pytest.raises(MisconfiguredError, match=r'power: .*Did you mean "VDD_CPU_CV"'):
        read(tegrastats, format="tegrastats", power="VDD_CPU")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"format": "hwinfo"}, "cannot be read live. Use one of: ipmitool, nvidia-smi, nvidia-smi-dmon, perf,"),
        ({"format": "scaphandre"}, "cannot be read live"),
        ({"format": "tegra"}, 'no format "tegra"'),
        ({"format": "perf", "unit": "W"}, "Remove unit"),
        ({"format": "perf", "pattern": "(.*)"}, "Remove pattern"),
        ({"format": "perf", "kind": "instant"}, "Remove kind"),
        ({"format": "perf", "streams": False}, "Remove streams"),
        ({"unit": "W", "power": "VDD_IN"}, "Add format"),
    ],
)
def test_bad_settings(keys, message):
    assert message in refusal(Command, run="meter", **keys)
