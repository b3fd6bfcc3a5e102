"""A board and a store that are away for minutes. These only wait, so they run beside the soak."""

import time

import pytest

from tests.rigs.daemon import daemon
from tests.rigs.postgresql import postgresql
from tests.rigs.sshd import sshd
from tests.rigs.user import eventually
from tests.rigs.webhook import webhook
from tests.runner.support import executions, finished, logs
from tests.service.support import experiment


@pytest.mark.timeout(900)
def test_seven_queued_runs_outlast_a_board_that_is_away_for_five_minutes(user):
    with sshd() as board, webhook() as (url, posts):
        user.write_lab({"ssh": board.ssh, "workdir": user.folder}, webhook=url)
        with daemon(user) as served:
            served.reaches(user.bench, "idle")
            board.stop()
            queued = [served.submit(experiment(user.bench, logs(user.folder), vars={"n": n})) for n in range(7)]
            for _ in range(10):
                time.sleep(30)
                assert [run["status"] for run in served.json("/api/runs")] == ["queued"] * 7
            board.listen()
            assert [served.finished(run_id)["status"] for run_id in queued] == ["done"] * 7
            eventually(lambda: len(posts) >= 8)
    assert executions(user.folder) == list("0123456")
    assert [post["event"] for post in posts] == ["attention"] + ["ended"] * 7


def test_a_run_and_the_one_behind_it_outlast_a_database_that_is_away_for_70_s(user):
    gate = f"[ $n != 2 ] || until [ -e {user.folder}/go ]; do sleep 0.1; done"
    with postgresql() as server, webhook() as (url, posts):
        user.env["LABD_DB"] = server.new_database()
        user.write_lab(webhook=url)
        user.write_experiment(
            matrix={"n": [1, 2, 3]}, order="listed", run=f"{logs(user.folder)}; {gate}; echo @labd value n $n"
        )
        with daemon(user, "--local", "--bench", user.bench) as served:
            served.reaches(user.bench, "idle")
            runners = served.runners()
            through_the_store = user.start("run", "experiment.yaml", "--json")
            eventually(lambda: len(executions(user.folder)) == 2)
            through_the_daemon = user.start("run", "experiment.yaml", "--json", "--url", served.url)
            assert "1 run ahead of it" in through_the_daemon.stderr.readline()
            server.stop()
            (user.folder / "go").touch()
            time.sleep(70)
            eventually(lambda: posts)
            server.start()
            for follower in through_the_store, through_the_daemon:
                assert any("is waiting for its store: postgresql://" in line for line in follower.stderr)
            first, second = finished(through_the_store), finished(through_the_daemon)
            assert served.runners() == runners
            eventually(lambda: len(posts) >= 3)
    for run in first, second:
        assert [span["values"]["n"]["mean"] for span in run["spans"]] == [1, 2, 3]
    assert executions(user.folder) == list("123123")
    assert [post["event"] for post in posts] == ["attention", "ended", "ended"]
    assert "with nothing lost" in first["events"][-1]["message"]
