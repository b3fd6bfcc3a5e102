"""The experiments of the MiniTEE study, shrunk, in QEMU. A cycle there is an instruction, whatever the host's load."""

import math
import shutil
import subprocess

import pytest

from tests.rigs.needs import ROOT, program

PERIODS = {"high": 100_000, "middle": 230_000, "low": 510_000}
PHASES = ["request", "enter", "dispatch", "service", "leave", "reply"]


def copy_experiments(folder):
    return shutil.copytree(ROOT / "experiments/minitee", folder / "experiments/minitee")


@pytest.fixture(scope="module")
def experiments(tmp_path_factory):
    program("aarch64-linux-gnu-gcc")
    program("qemu-system-aarch64")
    folder = tmp_path_factory.mktemp("minitee")
    subprocess.run([program("make"), "-C", ROOT, "firmware", f"OUT={folder}/build/bare-tee"], check=True)
    return copy_experiments(folder)


@pytest.fixture
def run(user, experiments):
    def in_qemu(name, *arguments, status=0):
        # A bench is locked host-wide by its name, and tests run side by side.
        lab = experiments / f"{user.bench}.lab"
        lab.write_text((experiments / "lab.yaml").read_text().replace("\n  qemu:", f"\n  {user.bench}:"))
        bench = ["--lab", lab, "--bench", user.bench]
        document = user.json("run", experiments / f"{name}.yaml", *bench, *arguments, status=status)
        assert document["simulated"]
        for span in document["spans"]:
            assert span["gross_energy_j"] is None
            assert {value["unit"] for value in span["values"].values()} == {"cycles"}
        return document

    return in_qemu


def response_bound(task, costs):
    """Joseph and Pandya's recurrence, for fixed priorities with preemption."""
    above = list(PERIODS)[: list(PERIODS).index(task)]
    response = costs[task]
    while (longer := costs[task] + sum(math.ceil(response / PERIODS[t]) * costs[t] for t in above)) > response:
        response = longer
    return response


def test_each_reset_boots_afresh_and_the_secure_world_reads_the_whole_image(run, experiments):
    boots = {"native": [], "blocking": []}
    for span in run("boot", "--with", "repeat=2")["spans"]:
        assert span["values"]["boot"]["n"] == 1
        boots[span["params"]["build"]].append(span["values"]["boot"]["max"])
    image = experiments / "../../build/bare-tee/virt/blocking.elf"
    image_bytes = int(subprocess.check_output(["aarch64-linux-gnu-size", image], text=True).splitlines()[1].split()[0])
    native, secure = boots["native"][0], boots["blocking"][0]
    assert boots == {"native": [native] * 2, "blocking": [secure] * 2}
    assert 0 < native < image_bytes < secure - native


def test_response_times_follow_scheduling_theory(run):
    # In 51 of its periods, the highest task meets the lowest at every offset.
    spans = run("response", "--set", "samples=51")["spans"]
    cells = {(span["params"]["build"], span["params"]["tick"]): span["values"] for span in spans}
    assert len(cells) == 8
    for values in cells.values():
        assert {task: figures["n"] for task, figures in values.items()} == dict.fromkeys(PERIODS, 51)

    # The shortest response of a task is its cost. All three start together, which is the worst case.
    for build in "native", "preemptible":
        values = cells[build, "off"]
        costs = {task: values[task]["min"] for task in PERIODS}
        for task in PERIODS:
            assert values[task]["max"] == pytest.approx(response_bound(task, costs), rel=0.03)

    # A call that masks interrupts holds the highest task up, by no more than the longest such call.
    for build, calls_of_low in ("blocking", 1), ("sliced", 32):
        values = cells[build, "off"]
        longest_call = values["low"]["min"] / calls_of_low
        assert longest_call / 2 < values["high"]["max"] - values["high"]["min"] < longest_call

    for build in "native", "blocking", "sliced", "preemptible":
        assert cells[build, "on"]["low"]["mean"] > cells[build, "off"]["low"]["mean"]


def test_a_call_has_six_phases_and_a_bad_command_fails_with_its_cause(run):
    document = run("call", "--set", "samples=200,10001", status=1)
    (span,) = document["spans"]
    values = span["values"]
    assert span["ops"] == 200
    assert {name: figures["n"] for name, figures in values.items()} == dict.fromkeys([*PHASES, "total"], 200)
    assert all(values[phase]["min"] > 0 for phase in PHASES)
    assert sum(values[phase]["mean"] for phase in PHASES) == pytest.approx(values["total"]["mean"])
    # A change of world stores 31 registers and loads 31, at most two an instruction.
    assert min(values["enter"]["min"], values["leave"]["min"]) > 32
    (failed,) = [trial for trial in document["trials"] if trial["error"]]
    assert failed["params"] == {"samples": "10001"}
    assert "1 to 10000 samples" in failed["error"]


@pytest.mark.parametrize("name", ["boot", "response", "call"])
def test_check_only_warns_that_nothing_is_built(user, name):
    warnings = user.labd("check", copy_experiments(user.folder) / f"{name}.yaml").stderr.splitlines()
    assert warnings
    assert all("Build it first" in warning for warning in warnings)
