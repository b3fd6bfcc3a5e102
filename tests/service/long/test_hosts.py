"""Several daemons on one PostgreSQL."""

import signal
import time
from contextlib import ExitStack

import psutil
import psycopg

from tests.service.support import board, experiment, hanging_run, host, is_dead, trial_statuses


def test_200_runs_through_two_daemons_each_run_once_and_never_two_on_a_bench(tmp_path, postgresql_server):
    address, names = postgresql_server.new_database(), ["a", "b", "both"]
    with ExitStack() as stack:
        a, b, both = (board(stack, tmp_path) for _ in names)
        daemons = [
            stack.enter_context(host(tmp_path / "one", address, {"a": a, "both": both})),
            stack.enter_context(host(tmp_path / "two", address, {"b": b, "both": both})),
        ]
        for name in names:
            daemons[0].submit(experiment(name, "until [ -e go ]; do sleep 0.1; done"))
        for n in range(200):
            log = f"{names[n % 3]}.log"
            daemons[n % 2].submit(experiment(names[n % 3], f"echo +{n} >> {log}; sleep 0.02; echo -{n} >> {log}"))
        assert sum(bench["queued"] for bench in daemons[1].json("/api/benches")) >= 200
        (tmp_path / "go").touch()
        for last in (201, 202, 203):
            daemons[0].finished(last, timeout=200)
        for served in daemons:
            assert [run["status"] for run in served.json("/api/runs", limit=1000)] == ["done"] * 203
    for first, name in enumerate(names):
        expected = [f"{sign}{n}" for n in range(first, 200, 3) for sign in "+-"]
        assert (tmp_path / f"{name}.log").read_text().split() == expected


def test_a_dead_hosts_benches_are_offline_and_their_runs_wait_for_it(tmp_path, postgresql_server):
    address = postgresql_server.new_database()
    with ExitStack() as stack:
        living = stack.enter_context(host(tmp_path / "one", address, {"a": board(stack, tmp_path)}))
        dying = stack.enter_context(host(tmp_path / "two", address, {"b": board(stack, tmp_path)}))
        living.reaches("b", "idle")
        frozen = [psutil.Process(dying.process.pid), *dying.runners()]
        try:
            for process in frozen:
                process.send_signal(signal.SIGSTOP)
            living.reaches("b", "offline")
            assert living.bench("a")["state"] == "idle"
            assert 'labd_bench_up{bench="b"} 0' in living.get("/metrics").text
            run_id = living.submit(experiment("b"))
            assert living.json(f"/api/runs/{run_id}/progress")["waiting_for"] == "b, which is offline"
        finally:
            for process in frozen:
                process.send_signal(signal.SIGCONT)
        assert living.finished(run_id)["status"] == "done"
        living.reaches("b", "idle")


def test_a_runner_that_loses_its_database_takes_its_bench_back_and_carries_on(tmp_path, postgresql_server):
    address = postgresql_server.new_database()
    with ExitStack() as stack:
        served = stack.enter_context(host(tmp_path / "one", address, {"a": board(stack, tmp_path)}))
        cut, workload = hanging_run(served, "a", tmp_path)
        following = served.submit(experiment("a"))
        with psycopg.connect(address) as connection:
            others = "datname = current_database() AND pid <> pg_backend_pid()"
            connection.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
        time.sleep(5)
        assert not is_dead(workload)
        assert served.post(f"/api/runs/{cut}/cancel").json()["status"] == "running"
        assert served.finished(following)["status"] == "done"
        run = served.json(f"/api/runs/{cut}")
    assert (run["status"], trial_statuses(run)) == ("cancelled", ["done", "cancelled", "pending"])
