"""Several benches: side by side, by label, and reserved."""

import json
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from datetime import datetime
from xml.etree import ElementTree

import pytest

import labd
from tests.rigs.daemon import READ_TOKEN, TOKEN, daemon
from tests.rigs.sshd import sshd
from tests.rigs.user import User, eventually
from tests.service.support import experiment, unplugged

FOUR_CORES_W = 2.30


@contextmanager
def simulated_board(**keys):
    """A bench of a lab file, with a board and a meter of its own."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-m", "labd.virtual.host"], **pipes) as board:
        places = json.loads(board.stdout.readline())
        device = {"serial": {"port": places["console"], "baud": 4_000_000}, "sysfs": places["sysfs"]}
        meter = {"driver": "powerspy2", "port": places["wall"], "interval": 0.1}
        yield {"device": device | {"workdir": places["workdir"]}, "instruments": {"wall": meter}, **keys}


def local_pair(user, **first):
    """Two shells on this host with one label, each with an upload of its own."""
    names = [f"{user.bench}-{each}" for each in "ab"]
    benches = {}
    for name in names:
        (user.folder / name).mkdir()
        (user.folder / f"{name}.txt").write_text(name)
        device = {"local": True, "workdir": str(user.folder / name)}
        benches[name] = {"device": device, "labels": ["pair"], "vars": {"board": name}}
    benches[names[0]] |= first
    user.write("lab.yaml", {"benches": benches})
    return names


def test_one_file_on_two_benches_gives_two_runs_at_once_each_with_its_own_energy(tmp_path):
    user = User(tmp_path)
    with simulated_board(vars={"seconds": 3}) as pi, simulated_board(vars={"seconds": 4}) as nuc:
        user.write("lab.yaml", {"benches": {"pi": pi, "nuc": nuc}})
        user.write("e.yaml", {"benches": ["pi", "nuc"], "run": "labd-load 4 $seconds", "baseline": "2s"})
        done = user.labd("run", "e.yaml", "--json", "--junit=j.xml", "--budget=net_energy_j=8J", status=3)
    runs = json.loads(done.stdout)
    print(done.stderr, [run["spans"][0]["net_energy_j"] for run in runs])
    assert [run["bench"] for run in runs] == ["pi", "nuc"]
    for run, seconds in zip(runs, (3, 4), strict=True):
        assert run["spans"][0]["net_energy_j"] == pytest.approx(FOUR_CORES_W * seconds, rel=0.02)
    starts, ends = ([datetime.fromisoformat(run[key]) for run in runs] for key in ("started_at", "ended_at"))
    assert (min(ends) - max(starts)).total_seconds() > 3
    assert "1.3" in done.stderr
    failed = [case.get("name") for case in ElementTree.parse(tmp_path / "j.xml").iterfind(".//testcase[failure]")]
    assert [name.partition(":")[0] for name in failed] == ["nuc"]


def test_ctrl_c_stops_the_runs_on_all_the_benches(tmp_path):
    user = User(tmp_path)
    a, b = local_pair(user)
    user.write("e.yaml", {"run": "touch begun; sleep 100"})
    process = user.start("run", "e.yaml", "--bench", a, "--bench", b, "--json")
    eventually(lambda: all((tmp_path / name / "begun").exists() for name in (a, b)))
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=30)
    assert process.returncode == 130, err
    assert [run["status"] for run in json.loads(out)] == ["interrupted"] * 2


def test_with_no_daemon_a_run_passes_a_broken_bench_and_waits_out_a_reservation(tmp_path):
    user = User(tmp_path)
    a, b = local_pair(user, device=unplugged(user))
    where = {"lab": tmp_path / "lab.yaml", "db": user.env["LABD_DB"]}
    user.write("e.yaml", {"bench": {"any": "pair"}, "upload": "$board.txt", "run": "cp $board.txt seen"})
    labd.reserve(b, "1h", by="ann", **where)
    with pytest.raises(labd.InputError, match=f"{b} is reserved by ann until"):
        labd.run(tmp_path / "e.yaml", bench=b, **where)
    with pytest.raises(labd.InputError, match="reserved by ann"):
        labd.reserve(b, by="bob", **where)
    process = user.start("run", "e.yaml", "--json")
    assert f"{b} is reserved by ann" in process.stderr.readline()
    labd.reserve(b, 1, by="ann", **where)
    out, err = process.communicate(timeout=30)
    assert process.returncode == 0, err
    run = json.loads(out)
    assert (run["bench"], (tmp_path / b / "seen").read_text()) == (b, b)
    assert any(f"{a} could not begin the run" in event["message"] for event in run["events"])


def test_a_daemon_lets_go_of_a_reserved_bench_and_takes_lists_of_benches(tmp_path, monkeypatch):
    user = User(tmp_path)
    a, b = local_pair(user)
    user.write("e.yaml", {"benches": [a, b], "upload": "$board.txt", "run": "cp $board.txt seen"})
    with daemon(user, "--local", "--bench", a, "--bench", b) as served:
        served.reaches(a, "idle")
        reader = {"Authorization": f"Bearer {READ_TOKEN}"}
        assert served.post(f"/api/benches/{a}/reserve", json={}, headers=reader).status_code == 403
        assert "reserved by ann until" in user.labd("reserve", a, "--for=1h", "--by=ann", "--url", served.url).stdout
        assert served.bench(a)["state"] == "reserved"
        user.labd("check", "e.yaml", "--connect", "--bench", a)

        first, second = user.json("submit", "e.yaml", "--url", served.url)
        assert served.finished(second["id"])["status"] == "done"
        assert "reserved by ann" in served.json(f"/api/runs/{first['id']}/progress")["waiting_for"]
        monkeypatch.setenv("LABD_TOKEN", TOKEN)
        assert labd.release(a, url=served.url).released.holder == "ann"
        assert served.finished(first["id"])["status"] == "done"
        assert [(tmp_path / name / "seen").read_text() for name in (a, b)] == [a, b]

        body, key = {"experiment": "run: 'true'", "benches": [a, b]}, {"Idempotency-Key": "once"}
        twice = [[run["id"] for run in served.post("/api/runs", json=body, headers=key).json()] for _ in range(2)]
        assert twice == [[3, 4]] * 2
        assert not served.post("/api/runs", json=body | {"benches": [a, "nowhere"]}).ok
        assert len(served.json("/api/runs")) == 4


def test_twenty_runs_for_any_bench_run_once_avoid_a_reserved_one_and_end_when_one_fails(tmp_path, postgresql_server):
    address, log = postgresql_server.new_database(), tmp_path / "log"
    with ExitStack() as stack:
        servers = {name: stack.enter_context(sshd()) for name in ("sound", "held", "failing")}
        daemons = []
        for names in (["sound", "held"], ["failing"]):
            (tmp_path / names[0]).mkdir()
            user = User(tmp_path / names[0])
            user.env["LABD_DB"] = address
            shared = {"labels": ["nrf52"], "recovery": {"boot": 1}}
            benches = {
                name: {"device": {"ssh": servers[name].ssh, "workdir": tmp_path}, "vars": {"board": name}, **shared}
                for name in names
            }
            user.write("lab.yaml", {"benches": benches})
            daemons.append(stack.enter_context(daemon(user)))
        one = daemons[0]
        for name in servers:
            one.reaches(name, "idle")
        assert not one.post("/api/benches/held/reserve", json={"for": "1h"}).json()["in_use"]

        # The failing bench stops in the second trial of its third run, and the other waits for that after its third.
        command = """echo $job $board $n >> log
        if [ $(grep -c $board log) = 6 ]; then touch $board.there; until [ -e $board.on ]; do sleep 0.1; done; fi"""
        keys = {"matrix": {"n": [1, 2]}, "order": "listed"}
        ids = [
            daemons[job % 2].submit(experiment({"any": "nrf52"}, command, vars={"job": job}, **keys))
            for job in range(20)
        ]
        eventually((tmp_path / "failing.there").exists)
        servers["failing"].stop()
        (tmp_path / "sound.on").touch()
        runs = [one.finished(run_id) for run_id in ids]

    assert sorted((run["bench"], run["status"]) for run in runs) == (
        [("failing", "done")] * 2 + [("failing", "failed")] + [("sound", "done")] * 17
    )
    expected = [f"{job} {run['bench']} {n}" for job, run in enumerate(runs) for n in (1, 2)]
    assert sorted(log.read_text().splitlines()) == sorted(expected)


def test_a_daemon_that_is_stopped_gives_back_a_run_that_had_not_begun(tmp_path):
    user = User(tmp_path)
    with sshd() as server:
        user.write_lab({"ssh": server.ssh, "workdir": tmp_path}, labels=["arm"])
        with daemon(user) as served:
            served.reaches(user.bench, "idle")
            server.process.send_signal(signal.SIGSTOP)
            try:
                served.submit(experiment({"any": "arm"}))
                served.reaches(user.bench, "running")
                served.process.terminate()
                served.process.wait()
            finally:
                server.process.send_signal(signal.SIGCONT)
    assert user.sql("SELECT bench, status FROM runs") == [("any:arm", "queued")]
