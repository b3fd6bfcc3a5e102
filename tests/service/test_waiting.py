"""Queued runs wait for a bench that is away, and not for one that is wrongly set up."""

import shutil

import pytest

from labd.virtual.emulators.lindy import LindyEmulator
from labd.virtual.emulators.source import Steady
from tests.rigs.daemon import daemon
from tests.rigs.sshd import make_key, sshd
from tests.rigs.user import eventually
from tests.rigs.webhook import webhook
from tests.service.support import experiment


def waiting_for(served, run_id):
    return served.json(f"/api/runs/{run_id}/progress")["waiting_for"] or ""


def test_runs_wait_for_a_board_that_goes_away_between_them_and_say_so(user):
    with sshd() as board, webhook() as (url, posts):
        user.write_lab({"ssh": board.ssh, "workdir": user.folder}, webhook=url)
        with daemon(user) as served:
            first = served.submit(experiment(user.bench, "touch began; until [ -e go ]; do sleep 0.05; done"))
            queued = [served.submit(experiment(user.bench, f"echo {n} >> log")) for n in range(7)]
            eventually((user.folder / "began").exists)
            board.refuse()
            (user.folder / "go").touch()
            eventually(lambda: len(posts) == 2)

            cause = f"{user.bench}, which is not ready: ssh: 127.0.0.1:{board.port} cannot be reached"
            assert waiting_for(served, queued[0]).startswith(cause)
            assert waiting_for(served, queued[6]).startswith(f"6 runs ahead of it, and for {cause}")
            assert f"Run {queued[0]} is waiting for {cause}" in user.labd("list").stderr
            assert f"Run {queued[0]} is waiting for {cause}" in user.labd("show", queued[0]).stderr
            runs = [served.json(f"/api/runs/{run_id}") for run_id in queued]
            assert [(run["status"], run["started_at"]) for run in runs] == [("queued", None)] * 7

            board.listen()
            assert [served.finished(run_id)["status"] for run_id in (first, *queued)] == ["done"] * 8
            eventually(lambda: len(posts) >= 9)
    assert (user.folder / "log").read_text().split() == list("0123456")
    assert [post["event"] for post in posts] == ["ended", "attention"] + ["ended"] * 7
    assert (posts[1]["run"]["id"], posts[1]["run"]["status"]) == (queued[0], "queued")


def test_a_run_waits_for_the_machine_of_its_service_and_holds_no_other_up_once_cancelled(user):
    with sshd() as board, sshd() as server:
        bench = {"device": {"ssh": board.ssh, "workdir": user.folder}}
        user.write("lab.yaml", {"benches": {user.bench: bench}, "machines": {"sink": {"ssh": server.ssh}}})
        server.refuse()
        with daemon(user) as served:
            needy = served.submit(experiment(user.bench, services={"sink": {"machine": "sink", "run": "sleep 100"}}))
            plain = served.submit(experiment(user.bench))
            eventually(lambda: "machine sink: ssh:" in waiting_for(served, needy))
            served.post(f"/api/runs/{needy}/cancel")
            assert [served.finished(run_id)["status"] for run_id in (needy, plain)] == ["cancelled", "done"]


@pytest.mark.parametrize("wrong", ["device", "meter"])
def test_a_refused_login_fails_each_run_at_once(user, wrong):
    with sshd() as board, LindyEmulator(Steady(5), login=("admin", "right")) as pdu:
        if wrong == "device":
            make_key(user.folder / "other")
            shutil.copyfile(user.folder / "other.pub", board.folder / "authorized_keys")
        meter = {
            "driver": "lindy",
            "url": pdu.url,
            "outlet": 1,
            "user": "admin",
            "password": "wr0ng" if wrong == "meter" else "right",
        }
        user.write_lab({"ssh": board.ssh, "workdir": user.folder}, {"pdu": meter})
        with daemon(user) as served:
            runs = [served.finished(served.submit(experiment(user.bench))) for _ in range(2)]
    assert [(run["status"], "refused the login" in run["error"]) for run in runs] == [("failed", True)] * 2
