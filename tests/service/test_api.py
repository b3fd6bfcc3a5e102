"""The queue, through the REST API."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.support import experiment, fuzz, hanging_run, is_dead, trial_statuses


def test_runs_go_by_priority_then_age_and_a_cancelled_one_never_starts(served, owner, tmp_path):
    first, workload = hanging_run(served, owner.bench, tmp_path)
    ids = {
        name: served.submit(experiment(owner.bench, f"echo {name} >> {tmp_path}/log"), priority=priority)
        for name, priority in {"last": -1, "older": 0, "urgent": 5, "newer": 0, "unwanted": 9}.items()
    }
    assert served.post(f"/api/runs/{ids['unwanted']}/cancel").json()["status"] == "cancelled"
    assert served.json(f"/api/runs/{ids['older']}/progress")["waiting_for"] == "2 runs ahead of it"
    bench = served.bench(owner.bench)
    assert (bench["state"], bench["run"]["id"], bench["run"]["trial"], bench["queued"]) == ("running", first, 2, 4)
    assert served.delete(f"/api/runs/{first}").status_code == 409

    served.post(f"/api/runs/{first}/cancel")
    run = served.finished(first)
    assert (run["status"], trial_statuses(run)) == ("cancelled", ["done", "cancelled", "pending"])
    assert is_dead(workload)
    served.finished(ids["last"])
    assert (tmp_path / "log").read_text().split() == ["urgent", "older", "newer", "last"]
    assert served.post(f"/api/runs/{ids['last']}/cancel").status_code == 409
    assert served.post(f"/api/runs/{ids['last']}/cancel", params={"status": "interrupted"}).json()["status"] == "done"


def test_one_idempotency_key_gives_one_run(served, owner):
    def post(priority):
        body = {"experiment": experiment(owner.bench, name="keyed"), "priority": priority}
        return served.post("/api/runs", json=body, headers={"Idempotency-Key": "build-4711"})

    with ThreadPoolExecutor(4) as pool:
        (run_id,) = {reply.json()["id"] for reply in pool.map(post, [0] * 4)}
    served.finished(run_id)
    assert (post(0).json()["id"], post(1).status_code) == (run_id, 409)
    assert [run["id"] for run in served.json("/api/runs", name="keyed")] == [run_id]


@pytest.mark.parametrize("path", ["/api/runs", "/api/check"])
@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("bench: BENCH\nrun: 'true'\nrepeats: 3\ntimeout: 5 parsecs\n", [3, 4]),
        ("run: 'true'\n\nbench: nowhere\n", [3]),
        ("bench: BENCH\nrun: a: b\n", [2]),
        ("bench: BENCH\nrun: 'true'\nupload: [absent]\n", [3]),
        ('bench: BENCH\nrun: "true"\nname: "a\\0b"\n', [3]),
        ('bench: BENCH\nrun: "true"\nname: "a\\ud800b"\n', [3]),
    ],
)
def test_an_error_carries_its_line_and_nothing_is_queued(served, owner, path, text, lines):
    before = served.json("/api/runs", limit=1)
    reply = served.post(path, json={"experiment": text.replace("BENCH", owner.bench), "file_name": "a:7: b.yaml"})
    assert reply.status_code == 422
    assert [problem["line"] for problem in reply.json()["problems"]] == lines
    assert served.json("/api/runs", limit=1) == before


def test_runs_are_filtered_searched_and_paged(served, owner):
    ids = [served.submit(experiment(owner.bench, name="paged"), tags={"branch": name}) for name in ("x%", "xy", "x%")]
    served.finished(ids[-1])

    def found(**query):
        return [run["id"] for run in served.json("/api/runs", **query)]

    assert found(name="paged", branch="x%") == found(search="PAGED x%") == [ids[2], ids[0]]
    page = served.get("/api/runs", params={"name": "paged", "limit": 2})
    assert [run["id"] for run in page.json() + served.json("/api/runs" + page.links["next"]["url"])] == ids[::-1]
    assert served.delete(f"/api/runs/{ids[1]}").ok
    assert found(name="paged") == [ids[2], ids[0]]


def test_generated_requests_get_no_server_error_and_replies_fit_the_schema(user):
    fuzz(user, user.env["LABD_DB"], "--seed=1", "--max-examples=8", "--phases=fuzzing")


def test_a_query_parameter_given_twice_is_refused(served):
    reply = served.get("/api/runs?bench=a&bench=b")
    assert (reply.status_code, "given twice" in reply.json()["detail"]) == (422, True)
