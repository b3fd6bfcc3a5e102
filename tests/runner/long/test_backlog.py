"""Samples that come while the store takes none."""

import resource
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest

from labd.virtual.processes import is_alive
from tests.rigs.daemon import daemon
from tests.rigs.needs import ROOT
from tests.rigs.user import eventually
from tests.runner.long.test_resume import runner_of
from tests.runner.support import executions, finished, hanging, hangs, logs
from tests.service.support import experiment

PPK2_RATE = 100_000


@pytest.fixture
def flood(user):
    package = user.folder / "plug-ins/flood-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: flood\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[labd.drivers]\nflood = tests.runner.long.flood:Flood\n")
    user.env["PYTHONPATH"] = f"{package.parent}:{ROOT}"
    user.write_lab(instruments={"meter": {"driver": "flood", "request": user.folder / "request"}})


@pytest.fixture
def running(user, flood):
    """A run in the middle of its second trial, and that trial's workload."""
    script = f"{logs(user.folder)}; [ $count != 2 ] || {hangs(user.folder)} || :"
    user.write_experiment(matrix={"n": [1, 2, 3]}, order="listed", baseline="1 W", retries=1, run=script)
    return user.start("run", "experiment.yaml", "--json"), hanging(user.folder)


def pour(user, seconds):
    (user.folder / "draft").write_text(str(seconds))
    request = (user.folder / "draft").rename(user.folder / "request")
    eventually(lambda: not request.exists())


@contextmanager
def flooded(user, seconds):
    """The store is locked until the block ends."""
    with closing(sqlite3.connect(user.store, timeout=60)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        pour(user, seconds)
        yield


def saved(user):
    """Only the flood's samples read 1 A."""
    return round(user.sql("SELECT total(count * mean) FROM chunks WHERE channel = 'meter.fast'")[0][0])


def test_over_a_minute_of_a_ppk2_is_held_each_time_and_nothing_is_lost(user, running):
    process, workload = running
    for total_s in (70, 140, 210):
        with flooded(user, 70):
            pass
        eventually(lambda total_s=total_s: saved(user) == total_s * PPK2_RATE)
    workload.kill()
    assert [span["trial"] for span in finished(process)["spans"]] == [1, 2, 3]
    assert executions(user.folder) == list("123")


def test_past_the_limit_the_run_stops_with_its_cause_and_can_be_resumed(user, running):
    process, workload = running
    with flooded(user, 200):
        eventually(lambda: not is_alive(workload))
    run = finished(process, status=1)
    assert "samples came faster than they could be saved" in run["error"]
    assert 'go on with "labd resume 1"' in run["error"]
    assert [span["trial"] for span in run["spans"]] == [1]
    assert 150 * PPK2_RATE < saved(user) < 256 * 2**20 / 16
    assert [span["trial"] for span in user.json("resume", "1")["spans"]] == [1, 2, 3]
    assert executions(user.folder) == list("1223")


def test_an_outage_that_passes_the_limit_costs_only_the_trial_in_hand(user, running):
    process, workload = running
    runner, unlimited = runner_of(process), resource.getrlimit(resource.RLIMIT_FSIZE)
    runner.rlimit(resource.RLIMIT_FSIZE, (0, unlimited[1]))
    # A real meter takes minutes to reach the limit, so a write has long failed by then.
    pour(user, 1)
    time.sleep(3)
    for _ in range(20):
        pour(user, 10)
    runner.rlimit(resource.RLIMIT_FSIZE, unlimited)
    workload.kill()
    run = finished(process)
    assert ([span["trial"] for span in run["spans"]], executions(user.folder)) == ([1, 2, 3], list("1223"))
    assert "the store was away" in run["trials"][1]["uncounted"][0]["error"]


def test_what_piles_up_on_an_idle_bench_is_dropped_and_does_not_fail_the_next_run(user, flood):
    with daemon(user, "--local", "--bench", user.bench) as served:
        served.reaches(user.bench, "idle")
        with flooded(user, 200):
            pass
        run = served.finished(served.submit(experiment(user.bench, "sleep 1", baseline="1 W", retries=0)))
    assert run["status"] == "done"
    assert saved(user) < 32 * 2**20 / 16
    assert user.sql("SELECT max(maximum) FROM chunks WHERE channel = 'meter.fast' AND run_id = 1") == [(0,)]
