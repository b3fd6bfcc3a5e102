"""A bench that runs another's services, with a meter of its own."""

import json
import os

import pytest

from labd.model import clock
from tests.rigs.daemon import daemon
from tests.rigs.served import client_and_server
from tests.rigs.user import eventually

SERVER_J = 7.5


def experiment(user, client, server, before=":", after=":", work="later(2.5, on, 0)", **keys):
    """The client works for 1.5 s. The server draws 3 W more for 2.5 s, and so works on after the client has stopped."""
    request = user.folder / "request"
    if not request.exists():
        os.mkfifo(request)
    script = f"echo up; read _ < {request}; {before}; {server.cue(f'on(1), {work}')}; {after}"
    run = f"echo > {request}; echo @labd start send; {client.work(1.5)}; echo @labd stop send ops=10"
    service = {"machine": server.name, "run": script, "ready": "up"} | keys
    user.write("experiment.yaml", {"bench": client.name, "baseline": "1s", "services": {"sink": service}, "run": run})


def by_meter(run):
    return {span["meter"]: span for span in run["spans"]}


def test_a_server_is_measured_between_its_own_markers_and_added_to_the_client(user):
    with client_and_server(user) as (client, server):
        experiment(user, client, server, "echo @labd start serve", "sleep 2.55; echo @labd stop serve", wait="20s")
        began = clock.now()
        shown = user.labd("run", "experiment.yaml").stdout
        ended = clock.now()
        run = user.json("show", "last")
    client_j = (client.energy(began, ended) - client.idle_w * (ended - began) / clock.SECOND) / run["trials"][0][
        "attempts"
    ]
    own, served, total = run["spans"]
    assert [(span["meter"], span["name"]) for span in run["spans"]] == [
        ("wall", "send"),
        (f"{server.name}.wall", "serve"),
        (f"wall+{server.name}.wall", "total"),
    ]
    assert served["start_s"] + served["duration_s"] > own["start_s"] + own["duration_s"] + 0.5
    assert served["net_energy_j"] == pytest.approx(SERVER_J, rel=0.02)
    assert (own["idle_power_w"], served["idle_power_w"]) == pytest.approx((client.idle_w, server.idle_w), abs=0.02)
    assert total["net_energy_j"] == pytest.approx(SERVER_J + client_j, rel=0.02)
    assert total["energy_per_op_j"] == pytest.approx(total["net_energy_j"] / 10)
    assert total["uncertainty_j"] > max(own["uncertainty_j"], served["uncertainty_j"])
    assert f"Meter {server.name}.wall" in shown
    assert user.json("analyze", "last")["spans"] == run["spans"]
    assert user.json("analyze", "last", "--baseline=0.5W")["spans"][1] == served


def test_an_unmarked_server_that_works_beyond_its_wait_loses_nothing(user):
    with client_and_server(user) as (client, server):
        experiment(user, client, server, after="sleep 987", wait="0s")
        shown = user.labd("run", "experiment.yaml").stdout
    served = by_meter(user.json("show", "last"))[f"{server.name}.wall"]
    assert (served["name"], served["net_energy_j"]) == ("service", pytest.approx(SERVER_J, rel=0.02))
    assert "printed no markers" in shown


def test_a_servers_limit_stops_the_run(user):
    with client_and_server(user, limits={"wall": "6 W"}) as (client, server):
        experiment(user, client, server, after="sleep 987")
        error = user.json("run", "experiment.yaml", "--with", "baseline=none", status=1)["error"]
    assert f"machine {server.name}: wall.power read" in error
    assert error.endswith("The workload was stopped.")


def needing(own, other, run):
    services = {"sink": {"machine": other.name, "run": "true"}} if other else {}
    return json.dumps({"bench": own.name, "baseline": "none", "services": services, "run": run})


def test_a_daemon_lends_a_bench_and_takes_crossed_runs_in_their_order(user):
    go = user.folder / "go"
    with (
        client_and_server(user) as (client, server),
        daemon(user, "--local", "--lab=lab.yaml", f"--bench={client.name}", f"--bench={server.name}") as api,
    ):
        first = api.submit(needing(client, server, f"until [ -e {go} ]; do sleep 0.2; done"))
        assert api.reaches(server.name, "lent")["lent_to"]["id"] == first
        later = [api.submit(needing(*pair, "sleep 0.3")) for pair in ((server, client), (client, None))]
        awaited = f"{server.name}, which is lent to run {first}, and for {client.name}, which is busy with run {first}"
        eventually(lambda: api.json(f"/api/runs/{later[0]}/progress")["waiting_for"] == awaited)
        go.touch()
        done = [api.finished(each) for each in (first, *later)]
        assert api.reaches(server.name, "idle")["instruments"]["wall"]["state"] == "ok"
    assert [(run["status"], len(run["spans"])) for run in done] == [("done", 3), ("done", 3), ("done", 1)]
    times = [run[key] for run in done for key in ("started_at", "ended_at")]
    assert times == sorted(times)
