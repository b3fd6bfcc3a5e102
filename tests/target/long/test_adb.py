"""The ADB link against a real adbd, on mksh and toybox."""

import random

import psutil
import pytest

from labd.model.errors import BenchError, MisconfiguredError
from labd.target.cpu.configuration import CpuNote
from labd.target.links.adb_terminal import without_added_returns
from labd.virtual.board import Board
from labd.virtual.emulators.battery import BatteryEmulator
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from tests.cli.long.test_bench import GOVERNOR
from tests.rigs.adbd import adbd
from tests.rigs.needs import program
from tests.rigs.user import eventually
from tests.runner.support import executions, finished, hanging, hangs, logs
from tests.target.conftest import alive
from tests.target.test_commands import (  # noqa: F401
    test_a_failing_command_never_harms_the_shell,
    test_a_timeout_ends_every_child_but_spares_setup,
    test_any_output_is_delivered_whole,
    test_cancelling_ends_every_child,
    test_exports_pass_from_setup_to_run_only,
    test_nothing_is_left_after_closing,
    test_unflushed_lines_arrive_while_the_command_runs,
    test_uploads,
    test_values_arrive_as_typed,
)


@pytest.fixture(scope="module")
def phone(tmp_path_factory):
    with adbd(tmp_path_factory.getbasetemp()) as phone:
        yield phone


@pytest.fixture
def board(phone, connect):
    return connect(adb=phone.adb)


def test_labds_own_scripts_need_only_what_android_has(phone, connect):
    board = connect(adb=phone.adb, workdir=None)
    device, content = board.device, random.Random(1).randbytes(10_000)
    assert board.run("[ ! -w /tmp ]; pwd; echo ${KSH_VERSION%% *}") == (0, b"/data/local/tmp/labd\n@(#)MIRBSD\n")
    assert board.run("sh -c 'exit 3' | cat")[0] == 3
    assert board.run("grep Cpus_allowed_list /proc/self/status", cpus=frozenset({0}))[1].split()[1] == b"0"

    board.wait(device.upload("data", content, False))
    assert board.wait(device.download(["data"], 2**20)) == {"data": content}
    assert " 10000 " in board.wait(device.stamps(names=["data"]))["data"]

    pid = int(board.run("sleep 300 & echo $!")[1])
    assert list(board.wait(device.leftovers())) == [pid]

    note, settings = CpuNote(device), {"policy0": {"scaling_governor": "schedutil"}}
    board.wait(note.write(settings))
    assert board.wait(note.read()) == settings


def test_a_signal_to_the_idle_shell_does_not_run_its_last_command_again(board):
    board.run("echo ran >> log")
    psutil.Process(board.device.executor).terminate()
    board.run("true")
    board.run("echo ran >> log")
    board.close()
    assert (board.workdir / "log").read_text() == "ran\n" * 2


def test_what_is_wrong_is_named(phone, board, connect):
    with pytest.raises(BenchError, match=r"'absent' not found.*`adb devices`"):
        connect(adb=phone.adb | {"serial": "absent"})
    with pytest.raises(BenchError, match="Connection refused"):
        connect(adb=phone.adb | {"serial": "127.0.0.1:9"})
    with pytest.raises(MisconfiguredError, match=r"cannot be run.*set program"):
        connect(adb=phone.adb | {"program": "tools/adb"})
    with pytest.raises(BenchError, match=r"was not uploaded.*Read-only"):
        board.wait(board.device.upload("/tmp/file", b"x", False))


def test_windows_line_ends_are_undone_wherever_a_read_ends():
    printed = b"a\r\nb\r\r\nc\rd\r\n"
    for at in range(len(printed)):
        assert b"".join(without_added_returns([printed[:at], printed[at:]])) == b"a\nb\r\nc\rd\n"


def test_a_trial_that_is_cut_is_repeated_and_not_counted(user):
    with (
        Board((1, 3)) as board,
        PowerSpyEmulator(board, noise_w=0.005) as wall,
        BatteryEmulator(board, board.sysfs, "reversed"),
        adbd(user.folder, board.folder) as phone,
    ):
        meters = {
            "wall": {"driver": "powerspy2", "port": wall.port, "interval": "40ms"},
            "cell": {"driver": "battery", "interval": "50ms", "response": "50ms"},
        }
        user.write_lab({"adb": phone.adb, "sysfs": board.sysfs}, meters)
        # mksh would not hear the board's signal that the load is done.
        start = f"echo '@labd start work'; {program('dash')} {board.folder}/bin/labd-load 4"
        cut_short = f"{start} 0.3; {hangs(user.folder)}"
        user.write_experiment(
            matrix={"n": [1, 2]},
            order="listed",
            vars={"governor": "performance"},
            baseline="1s",
            run=f"{logs(user.folder)}; [ $count != 2 ] || {{ {cut_short}; }}; {start} 2; echo '@labd stop work'",
        )
        process = user.start("run", "experiment.yaml", "--json")
        eventually(lambda: (user.folder / "pid").exists() or process.poll() is not None)
        assert process.poll() is None, process.communicate()
        orphan = hanging(user.folder)
        phone.cut()
        phone.start()
        run = finished(process)
        assert not alive(orphan.pid)
        assert (board.sysfs / GOVERNOR).read_text().strip() == "ondemand"
    assert executions(user.folder) == list("122")
    assert [trial["status"] for trial in run["trials"]] == ["done", "done"]
    assert {load.governor for load in board.loads} == {"performance"}
    first, _, last = (load.net_joules for load in board.loads)
    for meter, within in (("wall", 0.02), ("cell", 0.05)):
        energies = [span["net_energy_j"] for span in run["spans"] if span["meter"] == meter]
        assert energies == pytest.approx([first, last], rel=within)
