"""The webhook hears of a run that was killed, once, from whoever finds out."""

import pytest

from labd.virtual.processes import is_alive
from tests.rigs.webhook import webhook
from tests.runner.long.test_resume import kill_all_of, runner_of
from tests.runner.support import finished, hanging, hangs


@pytest.fixture
def running(user):
    with webhook() as (url, posts):
        user.env["LAB_WEBHOOK"] = url
        user.write_lab(webhook="${LAB_WEBHOOK}")
        user.write_experiment(run=hangs(user.folder))
        process = user.start("run", "experiment.yaml", "--json")
        workload = hanging(user.folder)
        yield process, posts
        if is_alive(workload):
            workload.kill()


def told(posts):
    return [(post["event"], post["run"]["id"], post["run"]["status"]) for post in posts]


def test_the_command_tells_when_its_measuring_process_is_killed(user, running):
    process, posts = running
    runner_of(process).kill()
    assert "was killed" in finished(process, status=1)["error"]
    assert told(posts) == [("ended", 1, "failed")]


def test_whoever_reads_the_store_next_tells_and_no_one_after(user, running):
    process, posts = running
    kill_all_of(process)
    user.labd("list")
    assert told(posts) == [("ended", 1, "interrupted")]
    user.run(run="true")
    assert told(posts)[1:] == [("ended", 2, "done")]


def test_the_next_run_tells_if_the_reader_did_not_know_the_address(user, running):
    process, posts = running
    kill_all_of(process)
    url = user.env.pop("LAB_WEBHOOK")
    assert (user.json("list")[0]["status"], posts) == ("interrupted", [])
    user.env["LAB_WEBHOOK"] = url
    user.run(run="true")
    assert told(posts) == [("ended", 1, "interrupted"), ("ended", 2, "done")]
