"""Runners and daemons that start afresh, on each database."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.rigs.daemon import TOKEN, daemon
from tests.rigs.user import eventually
from tests.rigs.webhook import webhook
from tests.service.support import experiment, hanging_run, is_dead, trial_statuses, unplugged


def test_one_idempotency_key_gives_one_run_even_at_once_and_after_a_restart(user, address):
    user.env["LABD_DB"] = address
    user.write_lab(unplugged(user))

    def post(key):
        body = {"experiment": experiment(user.bench)}
        return served.post("/api/runs", json=body, headers={"Idempotency-Key": key})

    with daemon(user) as served, ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(post, ["a"] * 8 + ["b"] * 8))
        assert {reply.status_code for reply in replies} == {202}
        a, b = replies[0].json()["id"], replies[-1].json()["id"]
        assert [reply.json()["id"] for reply in replies] == [a] * 8 + [b] * 8
    with daemon(user) as served:
        assert post("a").json()["id"] == a
        assert sorted(run["id"] for run in served.json("/api/runs")) == sorted([a, b])


def test_a_killed_runner_is_started_again(user, address):
    user.env["LABD_DB"] = address
    user.write_lab()
    with daemon(user, "--local", "--bench", user.bench) as served:
        cut, workload = hanging_run(served, user.bench, user.folder)
        following = served.submit(experiment(user.bench))
        (runner,) = served.runners()
        left = [workload, *runner.children(recursive=True)]
        runner.kill()
        assert served.finished(following)["status"] == "done"
        run = served.json(f"/api/runs/{cut}")
        eventually(lambda: all(map(is_dead, left)))
    assert (run["status"], trial_statuses(run)) == ("interrupted", ["done", "interrupted", "pending"])
    assert [span["trial"] for span in run["spans"]] == [1]


def test_a_run_killed_with_its_runner_reaches_the_webhook_once(user, address):
    user.env["LABD_DB"] = address
    with webhook() as (url, posts):
        user.write_lab(webhook=url)
        with daemon(user, "--local", "--bench", user.bench) as served:
            cut, _ = hanging_run(served, user.bench, user.folder)
            served.runners()[0].kill()
            (told,) = eventually(lambda: served.json(f"/api/runs/{cut}")["events"])
        with daemon(user, "--local", "--bench", user.bench) as served:
            following = served.submit(experiment(user.bench))
            eventually(lambda: len(posts) > 1)
    assert [(post["event"], post["run"]["id"], post["run"]["status"]) for post in posts] == [
        ("ended", cut, "interrupted"),
        ("ended", following, "done"),
    ]
    assert "labd was killed" in posts[0]["text"]
    assert f"labd resume {cut}" in told["message"]


def test_an_edited_lab_file_takes_effect_after_the_run_and_a_broken_one_holds_the_queue(user):
    user.write_lab(vars={"word": "old"})
    with daemon(user, "--local", "--bench", user.bench) as served:
        command = "echo $word >> ~/log; until [ -e ~/go ]; do sleep 0.05; done"
        first, second = (served.submit(experiment(user.bench, command, repeat=2)) for _ in range(2))
        eventually((user.folder / "log").exists)
        user.write_lab(vras={"word": "new"})
        (user.folder / "go").touch()
        assert served.finished(first)["status"] == "done"
        eventually(lambda: 'unknown key "vras"' in (user.folder / "daemon.log").read_text())
        cause = f'{user.bench}, which cannot be served: lab.yaml:8: unknown key "vras". Did you mean "vars"?'
        eventually(lambda: served.json(f"/api/runs/{second}/progress")["waiting_for"] == cause)
        user.write_lab(vars={"word": "new"})
        assert served.finished(second)["status"] == "done"
    assert (user.folder / "log").read_text().split() == ["old", "old", "new", "new"]


def test_the_demo_opens_a_signed_in_browser_and_idle_samples_last_15_minutes(user):
    browser = user.folder / "browser"
    browser.write_text('#!/bin/sh\necho "$1" > ~/opened\n')
    browser.chmod(0o755)
    user.env["BROWSER"] = str(browser)
    idle, of_the_run = (f"FROM chunks WHERE run_id {test}" for test in ("IS NULL", "= 1"))
    with daemon(user, "--demo") as served:
        eventually(lambda: served.json("/api/runs/1")["spans"])
        served.post("/api/runs/1/cancel")
        assert served.finished(1)["simulated"]
        eventually(lambda: len(user.sql(f"SELECT id {idle}")) >= 6)
    assert (user.folder / "opened").read_text() == f"{served.url}/#token={TOKEN}\n"

    kept, (young,), (old,) = user.sql(f"SELECT id {of_the_run}"), *user.sql(f"SELECT id {idle} LIMIT 2")
    with closing(sqlite3.connect(user.store)) as store, store:
        for minutes, which in ((13, f"id = {young}"), (16, f"id = {old} OR run_id = 1")):
            store.execute(f"UPDATE chunks SET last_time = last_time - {minutes * 60 * 10**9} WHERE {which}")
    with daemon(user):
        eventually(lambda: not user.sql(f"SELECT id {idle} AND id = {old}"))
    assert user.sql(f"SELECT id {idle} AND id = {young}")
    assert user.sql(f"SELECT id {of_the_run}") == kept != []
