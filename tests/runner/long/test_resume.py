"""Runs that are killed, and taken up again."""

import resource
import time
from contextlib import nullcontext

import psutil
import pytest

from labd.virtual.board import Board
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from tests.cli.long.test_bench import GOVERNOR, is_dead
from tests.cli.test_energy import LIKE_A_REAL_METER, assert_true_energy, device, marked
from tests.rigs.daemon import daemon
from tests.rigs.postgresql import postgresql
from tests.rigs.sshd import sshd
from tests.rigs.user import eventually
from tests.runner.support import executions, finished, hanging, hangs, kinds, logs


def runner_of(process):
    (runner,) = psutil.Process(process.pid).children()
    return runner


def kill_all_of(process):
    runner_of(process).kill()
    process.kill()
    process.communicate()


def test_six_trials_through_a_cut_a_kill_and_a_resume(user):
    folder = user.folder
    with Board() as board, sshd(board.env) as server, PowerSpyEmulator(board, **LIKE_A_REAL_METER) as wall:
        meter = {"driver": "powerspy2", "port": wall.port}
        user.write_lab(device(board, ssh=server.ssh), {"wall": meter})
        (folder / "work.sh").write_text(marked(2))
        user.write_experiment(
            matrix={"n": [1, 2, 3, 4, 5, 6]},
            vars={"governor": "performance"},
            order="listed",
            baseline="1s",
            upload="work.sh",
            run=f"{logs(folder)}; case $count in 2|5) {hangs(folder)};; esac; . ./work.sh",
        )
        process = user.start("run", "experiment.yaml")
        orphan = hanging(folder)
        server.cut()
        second_orphan = hanging(folder)
        assert is_dead(orphan)
        eventually(lambda: user.sql("SELECT 1 FROM attempts WHERE trial = 4"))
        kill_all_of(process)
        assert (board.sysfs / GOVERNOR).read_text().strip() == "performance"
        before = user.json("show", "1")
        assert "Missing: trial 4 to 6." in user.labd("show", "1").stderr

        for gone in (folder / "experiment.yaml", folder / "work.sh", board.workdir / "work.sh"):
            gone.unlink()
        user.write_lab(device(board, ssh=server.ssh), {"wall": meter | {"calibration": {"gain": 1.001}}})
        run = user.json("resume", "1")
        assert is_dead(second_orphan)
        assert (board.sysfs / GOVERNOR).read_text().strip() == "ondemand"
    assert executions(folder) == list("12234456")
    assert_true_energy(run["spans"], board.loads, within=0.02)
    assert (before["status"], run["spans"][:3]) == ("interrupted", before["spans"])
    assert [trial["attempts"] for trial in run["trials"]] == [1, 2, 1, 2, 1, 1]
    assert "ssh: the link was lost" in run["trials"][1]["uncounted"][0]["error"]
    assert kinds(run) == ["fault", "recovery", "resume"]
    assert "changed before the run was resumed" in run["warnings"][0]
    assert user.json("analyze", "1") == run == user.json("resume", "1")


def test_a_sweep_killed_in_trial_20_of_36_is_resumed_in_its_order_at_a_daemon(user):
    user.write_lab()
    user.write_experiment(
        matrix={"n": list(range(12))}, repeat=3, run=f"{logs(user.folder)}; [ $count != 20 ] || {hangs(user.folder)}"
    )
    process = user.start("run", "experiment.yaml")
    orphan = hanging(user.folder)
    kill_all_of(process)
    before = user.json("show", "1")
    with daemon(user, "--local", f"--bench={user.bench}") as server:
        assert server.post("/api/runs/1/resume").status_code == 202
        run = server.finished(1)
        assert server.post("/api/runs/1/resume").status_code == 409
    assert (run["status"], len(run["spans"]), run["spans"][:19]) == ("done", 36, before["spans"])
    order = [trial["params"]["n"] for trial in before["trials"]]
    assert executions(user.folder) == order[:20] + order[19:]
    assert is_dead(orphan)


def test_whoever_uses_the_bench_next_restores_it_even_with_another_store(user):
    with Board() as board:
        user.write_lab(device(board, local=True))
        user.write_experiment(vars={"governor": "powersave"}, run=hangs(user.folder))
        process = user.start("run", "experiment.yaml")
        hanging(user.folder)
        kill_all_of(process)
        assert (board.sysfs / GOVERNOR).read_text().strip() == "powersave"
        user.run("--db=sqlite:///other.db", run=f"grep ondemand {board.sysfs / GOVERNOR}")


@pytest.mark.parametrize("fault", ["disk", "database"])
def test_a_run_carries_on_when_its_store_comes_back(user, fault):
    carries_on(user, fault, away_s=3)


def carries_on(user, fault, away_s):
    user.write_lab()
    gate = f"[ $n != 3 ] || until [ -e {user.folder}/go ]; do sleep 0.1; done"
    user.write_experiment(
        matrix={"n": [1, 2, 3, 4, 5]}, order="listed", run=f"{logs(user.folder)}; {gate}; echo @labd value n $n"
    )
    with postgresql() if fault == "database" else nullcontext() as server:
        if server:
            user.env["LABD_DB"] = server.new_database()
        process = user.start("run", "experiment.yaml", "--json")
        eventually(lambda: len(executions(user.folder)) == 3)
        runner, unlimited = runner_of(process), resource.getrlimit(resource.RLIMIT_FSIZE)
        server.stop() if server else runner.rlimit(resource.RLIMIT_FSIZE, (0, unlimited[1]))
        (user.folder / "go").touch()
        time.sleep(away_s)
        server.start() if server else runner.rlimit(resource.RLIMIT_FSIZE, unlimited)
        run = finished(process)
    assert [span["values"]["n"]["mean"] for span in run["spans"]] == [1, 2, 3, 4, 5]
    assert executions(user.folder) == list("12345")
    assert "The store is back" in run["events"][0]["message"]
