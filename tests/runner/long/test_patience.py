"""Silence and starvation at their real length, with the default patience."""

import time

import pytest

from tests.cli.long.test_bench import is_dead
from tests.rigs.sshd import sshd
from tests.rigs.terminal import terminal
from tests.rigs.user import eventually
from tests.runner.support import executions, finished, hanging, hangs, kinds, logs


def test_a_link_that_goes_silent_is_noticed_and_its_trial_repeated(user):
    with sshd() as server:
        user.write_lab({"ssh": server.ssh, "workdir": user.folder})
        user.write_experiment(vars={"n": 1}, run=f"{logs(user.folder)}; [ $count != 1 ] || {hangs(user.folder)}")
        process = user.start("run", "experiment.yaml", "--json")
        orphan = hanging(user.folder)
        server.freeze()
        frozen = time.time()
        run = finished(process)
        eventually(lambda: is_dead(orphan))
    ((noticed,),) = user.sql("SELECT time FROM events WHERE kind = 'fault'")
    print(f"noticed after {noticed / 1e9 - frozen:.1f} s")
    assert "no answer for 12 s" in run["events"][0]["message"]
    assert (executions(user.folder), kinds(run)) == (["1", "1"], ["fault", "recovery"])


def test_a_normal_world_starved_for_a_minute_is_not_dead_while_markers_come(user):
    with sshd() as server, terminal() as port:
        user.write_lab({"ssh": server.ssh, "serial": {"port": port}, "workdir": user.folder})
        user.write_experiment(run="touch began; until [ -e over ]; do sleep 0.1; done")
        process = user.start("run", "experiment.yaml", "--json")
        eventually((user.folder / "began").exists)
        server.freeze()
        port.log(b"M/TA: @labd start primes\n")
        for _ in range(12):
            time.sleep(5)
            port.log(b"M/TA: @labd sample core 70 degC\n")
        port.log(b"M/TA: @labd stop primes ops=20000\n")
        server.thaw()
        (user.folder / "over").touch()
        run = finished(process)
    (span,) = run["spans"]
    assert (run["events"], span["ops"], span["duration_s"]) == ([], 20000, pytest.approx(60, abs=3))
    assert span["temperatures"]["core"]["max_c"] == 70
