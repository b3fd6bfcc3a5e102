"""`labd import --url`, and the route behind it."""

import asyncio
import base64
import gzip
import subprocess
import tempfile

import psutil
import pytest
from fastapi import HTTPException
from pytest import approx

from labd.model.import_options import MOST_UNPACKED_AT_A_DAEMON
from labd.model.upload_names import MOST_SENT_BYTES
from labd.service import import_routes
from labd.service.context import ServiceContext
from tests.logs.importing import console, power_log
from tests.logs.test_import_rails import tegrastats
from tests.rigs.daemon import daemon
from tests.rigs.user import User


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("host"))
    user.write("lab.yaml", {"benches": {}})
    (user.folder / "tmp").mkdir()
    user.env["TMPDIR"] = str(user.folder / "tmp")
    with daemon(user) as user.served:
        yield user


@pytest.fixture(autouse=True)
def leaves_no_file(host, user):
    user.env["LABD_TOKEN"] = host.env["LABD_TOKEN"]
    yield
    assert not list((host.folder / "tmp").iterdir())


def sent(name, content):
    return {"name": name, "content": base64.b64encode(content).decode()}


def test_the_output_is_the_same_as_without_a_daemon(host, user):
    (user.folder / "logs").mkdir()
    (user.folder / "logs/power.csv.gz").write_bytes(gzip.compress(power_log().encode()))
    (user.folder / "logs/uart.log").write_text(console(lambda time, text: f"[{time:.6f}] {text}"))
    words = "import", "logs/power.csv.gz", "--console=logs/uart.log", "--offset=0", "--idle=0:8", "--tag=build=O2"
    here, there = user.json(*words), user.json(*words, f"--url={host.served.url}")
    assert there["summary"][0]["net_energy_j"]["mean"] == approx(2 * 10, rel=0.01)
    own = dict.fromkeys(("id", "created_at", "started_at", "ended_at", "sittings"))
    assert there | own == here | own
    assert "@labd start" in host.served.get(f"/api/runs/{there['id']}/console").text


def test_a_refusal_is_the_same_too(host, user):
    (user.folder / "logs").mkdir()
    (user.folder / "logs/power.csv").write_text(power_log())
    (user.folder / "logs/windows.csv").write_text("start,stop\n1,2\n9,8\n")
    words = "import", "logs/power.csv", "--windows=logs/windows.csv"
    there = user.labd(*words, f"--url={host.served.url}", status=2).stderr
    assert there.startswith("logs/windows.csv:3: ")
    assert there == user.labd(*words, status=2).stderr


def test_standard_input_goes_to_the_daemon_of_the_environment(host, user):
    user.env["LABD_URL"] = host.served.url
    with user.start("import", "-", stdin=subprocess.PIPE) as process:
        out, _ = process.communicate(tegrastats())
    assert "Imported from standard input (tegrastats)" in out
    (run,) = host.served.json("/api/runs", name="standard input")
    assert set(host.served.json(f"/api/runs/{run['id']}/samples", channel="log.VDD_CPU")["mean"]) == {2}
    assert not user.store.exists()


@pytest.mark.parametrize("name", ["{folder}/own.csv", "../../../own.csv"])
def test_a_name_is_only_a_label(host, name):
    (own := host.folder / "own.csv").write_text("the host's")
    reply = host.served.post("/api/imports", json={"log": sent(name.format(folder=host.folder), tegrastats().encode())})
    assert (reply.status_code, reply.json()["instruments"]["log"]["file"]) == (201, "own.csv")
    assert own.read_text() == "the host's"


@pytest.mark.parametrize(
    ("log", "status", "message"),
    [
        (lambda: sent("my/x.csv", b"no log\n"), 422, "my/x.csv: "),
        (lambda: {"name": "x.csv", "content": "?"}, 422, "x.csv: its content is not base64"),
        (lambda: sent("x.csv", bytes(MOST_SENT_BYTES + 1)), 413, "x.csv: a daemon takes 64 MiB"),
        (lambda: sent("x.gz", gzip.compress(b"0" * 2**20) * (MOST_UNPACKED_AT_A_DAEMON // 2**20 + 1)), 422, "x.gz: "),
    ],
)
def test_a_bad_log_is_refused_by_its_name(host, log, status, message):
    before = host.served.json("/api/runs")
    reply = host.served.post("/api/imports", json={"log": log()})
    assert (reply.status_code, reply.json()["detail"][: len(message)]) == (status, message)
    assert host.served.json("/api/runs") == before


def test_an_import_that_takes_too_long_is_ended(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(import_routes, "_LONGEST_S", 0.1)
    submission = import_routes.ImportSubmission(log=sent("x.log", tegrastats().encode()))
    before = psutil.Process().children()
    with pytest.raises(HTTPException, match=r"413: x\.log: the daemon did not get through it"):
        asyncio.run(import_routes.import_log(ServiceContext(None, (), None), submission))
    assert (psutil.Process().children(), list(scratch.iterdir())) == (before, [])
