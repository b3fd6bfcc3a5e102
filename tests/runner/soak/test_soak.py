"""A night in a bad lab: one first attempt in five meets a fault."""

import json
import os
import random
import shutil
import time
from collections import Counter

import pytest

from labd.virtual.board import Board
from labd.virtual.emulators.lindy import LindyEmulator
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from tests.cli.long.test_bench import GOVERNOR
from tests.cli.test_energy import device
from tests.rigs.sshd import sshd
from tests.runner.long.test_resume import runner_of

TRIALS, SEED = int(os.environ.get("LABD_SOAK_TRIALS", 500)), 1
SETTLED = TRIALS // 10
WORK = r"""
fault=none
[ ! -e $faults/$n ] || { read -r fault < $faults/$n; rm $faults/$n; }
echo '@labd start work'
echo $n $fault >> $faults/log
labd-load 4 0.5
case $fault in
    intruder) printf '@labd stop work ops=10[   12.345678] usb 1-1: reset\n00\n';;
    garbled) echo '@labd stop work ops=100 *22';;
    none | hole | lost-byte | stall | freeze | fan) echo '@labd stop work ops=1000';;
    leftover) echo '@labd stop work ops=1000'; labd-load 1 300 & ;;
    *) sleep 300;;
esac
"""


class Saboteur:
    """One method for each fault that the workload cannot play by itself."""

    def __init__(self, board, server, wall, pdu):
        self._board, self._server, self._wall = board, server, wall
        self.process = None
        pdu.on_switch = lambda on: server.listen() if on else self.reboot()

    def cut(self):
        self._server.cut()

    def stranded(self):
        self._server.strand()

    def silence(self):
        self._server.freeze()

    def reboot(self):
        (self._board.sysfs / GOVERNOR).write_text("ondemand\n")
        shutil.rmtree(self._board.workdir, ignore_errors=True)
        self._server.cut()

    def hang(self):
        self._server.refuse()
        self._server.freeze()

    def lost_meter(self):
        self._wall.vanish()
        time.sleep(0.5)
        self._wall.reappear()

    def hole(self):
        self._wall.silent = True
        time.sleep(0.3)
        self._wall.silent = False

    def lost_byte(self):
        time.sleep(0.2)
        self._wall.lose_byte()

    def stall(self):
        runner = runner_of(self.process)
        runner.suspend()
        time.sleep(1.5)
        runner.resume()

    def freeze(self):
        time.sleep(0.2)
        self._wall.frozen = True
        time.sleep(2)
        self._wall.frozen = False

    def fan(self):
        self._board.fan_w = 0.5 - self._board.fan_w


SILENT = ["stall", "freeze", "fan", "leftover"]
KINDS = ["cut", "stranded", "silence", "reboot", "hang", "lost-meter", "hole", "lost-byte", "intruder", "garbled"]
KINDS += SILENT


def usage(runner):
    """The least over a moment, which leaves out what is opened only briefly."""
    looks = [
        (time.sleep(0.05), runner.memory_info().rss / 2**20, runner.num_threads(), runner.num_fds())[1:]
        for _ in range(8)
    ]
    return [min(column) for column in zip(*looks, strict=True)]


@pytest.mark.timeout(3000)
def test_every_trial_is_present_and_right_and_nothing_leaks(user):
    faults = user.folder / "faults"
    faults.mkdir()
    (faults / "log").touch()
    draw = random.Random(SEED)
    # Usage is measured in the quiet trials that are left at both ends.
    struck = draw.sample([n for n in range(1, TRIALS - 1) if abs(n - SETTLED) > 1], TRIALS // 5)
    planned = {n: KINDS[at % len(KINDS)] for at, n in enumerate(sorted(struck))}
    for n, kind in planned.items():
        (faults / str(n)).write_text(f"{kind}\n")
    (user.folder / "work.sh").write_text(WORK)

    with (
        Board() as board,
        sshd(board.env, relayed=True) as server,
        PowerSpyEmulator(board, periods_per_second=48.3, jitter_s=0.002, noise_w=0.005) as wall,
        LindyEmulator(board) as pdu,
        (faults / "log").open() as log,
        (user.folder / "out").open("w") as out,
        (user.folder / "err").open("w") as err,
    ):
        user.write_lab(
            device(board, ssh=server.ssh, patience="3s"),
            {
                "wall": {"driver": "powerspy2", "port": wall.port, "interval": "40ms"},
                "soc": {"driver": "thermal-zone"},
                "pdu": {"driver": "lindy", "url": pdu.url, "switch_outlet": 1},
            },
            switch="pdu",
            recovery={"reconnect": "2s", "off": "200ms"},
        )
        user.write_experiment(
            matrix={"n": list(range(1, TRIALS + 1))},
            vars={"faults": faults, "governor": "performance"},
            order="listed",
            upload="work.sh",
            run=f"grep -q performance {board.sysfs / GOVERNOR}; sh work.sh $n",
        )
        saboteur, usages, unfinished = Saboteur(board, server, wall, pdu), {}, ""
        process = saboteur.process = user.start("run", "experiment.yaml", "--json", stdout=out, stderr=err)
        try:
            while process.poll() is None:
                time.sleep(0.02)
                # A line that crosses a page of the file can be seen half written.
                *lines, unfinished = (unfinished + log.read()).split("\n")
                for n, kind in map(str.split, lines):
                    getattr(saboteur, kind.replace("-", "_"), lambda: None)()
                    if int(n) in (SETTLED, TRIALS):
                        usages[int(n)] = usage(runner_of(process))
        finally:
            process.kill()
        assert (board.sysfs / GOVERNOR).read_text().strip() == "ondemand"
    assert process.returncode == 0, (user.folder / "err").read_text()[-3000:]

    spans = json.loads((user.folder / "out").read_text())["spans"]
    assert [(span["trial"], span["ops"]) for span in spans] == [(n, 1000) for n in range(1, TRIALS + 1)]
    assert [path.name for path in faults.iterdir()] == ["log"]
    timelines = {
        n: json.loads(text) for n, text in user.sql("SELECT trial, timeline FROM attempts WHERE status = 'done'")
    }
    loads, errors, shares = [load for load in board.loads if load.cores == 4], {}, {}
    for span in spans:
        timeline = timelines[span["trial"]]
        (load,) = (load for load in loads if timeline["quiet_from"] < load.start < timeline["command_end"])
        errors[span["trial"]] = abs(span["net_energy_j"] - load.net_joules) / span["uncertainty_j"]
        shares[span["trial"]] = abs(span["net_energy_j"] / load.net_joules - 1)
    untouched = [span for span in spans if span["trial"] not in planned]
    print("faults:", Counter(planned.values()), "attempts:", len(user.sql("SELECT 1 FROM attempts")))
    print("flags on untouched trials:", Counter(flag for span in untouched for flag in span["flags"]))
    print("worst unflagged error, in uncertainties:", max(errors[span["trial"]] for span in spans if not span["flags"]))
    print("MiB, threads and open files:", usages)
    assert [span["trial"] for span in spans if errors[span["trial"]] > 3 and not span["flags"]] == []
    assert [n for n, kind in planned.items() if kind in SILENT and shares[n] > 0.03 and errors[n] > 1.5] == []
    assert sum(bool(span["flags"]) for span in untouched) <= 0.05 * len(untouched)
    (memory, threads, files), (memory_then, threads_then, files_then) = usages[TRIALS], usages[SETTLED]
    assert (memory <= 1.05 * memory_then, threads <= threads_then, files <= files_then) == (True, True, True)
