"""Tokens, limits, and what a submitter cannot reach."""

import base64
import http.client
import os
import re
import stat
from urllib.parse import urlsplit

import psutil
import pytest

from tests.rigs.daemon import READ_TOKEN, TOKEN, daemon
from tests.rigs.postgresql import PASSWORD
from tests.rigs.user import eventually
from tests.service.support import experiment, unplugged

MIB = 2**20


def guarded_routes(served):
    paths = served.json("/openapi.json")["paths"]
    routes = [(method, re.sub(r"\{\w+\}", "999999", path)) for path in paths for method in paths[path]]
    assert {("post", "/api/runs"), ("get", "/metrics"), ("get", "/api/live")} < set(routes)
    return [route for route in routes if route[1] != "/healthz"]


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer wrong", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é"])
def test_every_route_refuses_a_missing_or_wrong_token(served, header):
    for method, path in guarded_routes(served):
        reply = served.request(method, path, params={"token": TOKEN}, headers={"Authorization": header}, stream=True)
        assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer"), path


def test_the_read_only_token_reads_everything_and_writes_nothing(served):
    headers = {"Authorization": f"Bearer {READ_TOKEN}"}
    for method, path in guarded_routes(served):
        asked = {"runs": 999999} if "/compare" in path else {}
        with served.request(method, path, headers=headers, params=asked, stream=True) as reply:
            assert reply.status_code in ((200, 404) if method == "get" else (403,)), path
    assert served.get("/api/session", headers=headers).json()["may_write"] is False
    assert served.json("/api/session")["may_write"] is True


@pytest.mark.parametrize("path", ["/", "/healthz", "/openapi.json", "/bokeh/bokeh.min.js"])
def test_the_open_routes_need_no_token(served, path):
    assert served.get(path, headers={"Authorization": None}).status_code == 200


@pytest.mark.parametrize("path", ["/static/..%2f__init__.py", "/static/..%2fapi/runs"])
def test_an_open_folder_leads_nowhere_else(served, path):
    assert served.get(path, headers={"Authorization": None}).status_code == 404


def test_it_listens_on_loopback_alone(served):
    connections = psutil.Process(served.process.pid).net_connections()
    assert [each.laddr.ip for each in connections if each.status == psutil.CONN_LISTEN] == ["127.0.0.1"]


def test_a_body_that_announces_itself_as_too_large_is_refused_before_it_is_sent(served):
    connection = http.client.HTTPConnection(urlsplit(served.url).netloc, timeout=60)
    connection.request("POST", "/api/runs", headers={"Authorization": f"Bearer {TOKEN}", "Content-Length": 100 * MIB})
    assert connection.getresponse().status == 413
    connection.close()


def test_a_chunked_body_past_the_limit_is_refused(served):
    reply = served.post(
        "/api/runs", data=(b" " * MIB for _ in range(100)), headers={"Content-Type": "application/json"}
    )
    assert (reply.status_code, "64 MiB" in reply.json()["detail"]) == (413, True)


@pytest.mark.parametrize("name", ["../x", "a/../../x", "/tmp/x", "~/x", "..\\x", "..", ".", "a\nb", "a\0b", ""])
def test_a_file_name_that_leaves_its_folder_is_refused(served, owner, name):
    reply = served.post("/api/runs", json={"experiment": experiment(owner.bench), "files": {name: "eA=="}})
    assert (reply.status_code, "files" in reply.json()["detail"]) == (422, True)


def test_an_upload_comes_from_the_request_and_never_from_the_host(served, owner, tmp_path):
    private = tmp_path / "private"
    private.write_text("the host's")
    for path in (private, "lab.yaml", "~/lab.yaml"):
        reply = served.post("/api/runs", json={"experiment": experiment(owner.bench, upload=[path])})
        assert (reply.status_code, "was not sent" in reply.json()["detail"]) == (422, True)
    sent = {str(private).lstrip("/"): base64.b64encode(b"the sender's").decode()}
    run_id = served.submit(experiment(owner.bench, "cat private", upload=[private]), files=sent)
    assert served.finished(run_id)["status"] == "done"
    assert "the sender's" in served.get(f"/api/runs/{run_id}/console").text
    assert served.get(f"/api/runs/{run_id}/files/{private}").content == b"the sender's"
    assert served.get(f"/api/runs/{run_id}/files/{owner.folder}/lab.yaml").status_code == 404
    assert private.read_text() == "the host's"


def test_a_request_cannot_define_a_bench_or_read_the_environment(served, owner):
    mine = {"device": {"local": True}}
    for body in (
        {"experiment": experiment(mine)},
        {"experiment": experiment("mine", benches={"mine": mine})},
        {"experiment": experiment(owner.bench, **mine)},
        {"experiment": experiment(owner.bench), "lab": "lab.yaml"},
        {"experiment": experiment("${LABD_TOKEN}")},
        {"experiment": experiment(owner.bench, upload=["${LABD_TOKEN}"])},
    ):
        reply = served.post("/api/runs", json=body)
        assert (reply.status_code, TOKEN in reply.text) == (422, False), body
    run_id = served.submit(experiment(owner.bench, 'echo "<$word>"', vars={"word": "${LABD_TOKEN}"}))
    served.finished(run_id)
    assert "<${LABD_TOKEN}>" in served.get(f"/api/runs/{run_id}/console").text


def test_a_shell_on_the_host_is_served_only_with_local_and_by_its_own_daemon(served, owner, user):
    user.env["LABD_DB"] = owner.env["LABD_DB"]
    user.write("lab.yaml", {"benches": {"board": {"device": unplugged(user)}, user.bench: {"device": {"local": True}}}})
    assert "--local" in user.labd("serve", "--port=0", "--bench=virtual", status=2).stderr
    with daemon(user) as other:
        assert other.greeting.startswith("Serving board at")
        assert user.bench in other.process.stdout.readline()
        for bench, cause in ((user.bench, "no daemon serves"), ("virtual", "--local"), (owner.bench, "Submit to that")):
            reply = other.post("/api/runs", json={"experiment": experiment(bench)})
            assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)

        other.reaches("board", "failed")
        user.write("lab.yaml", {"benches": {"board": {"device": {"local": True}}}})
        other.reaches("board", "offline")
        run_id = other.submit(experiment("board"))
        eventually(lambda: "served only with --local" in (user.folder / "daemon.log").read_text())
        assert other.post(f"/api/runs/{run_id}/cancel").json()["started_at"] is None
    assert served.delete("/api/benches/board").status_code == 204
    assert served.delete(f"/api/benches/{owner.bench}").status_code == 409


def test_a_workload_inherits_no_token_database_or_password(user, postgresql_server):
    address = postgresql_server.new_database()
    user.env |= {"LABD_DB": address, "PGPASSWORD": PASSWORD, "BOARD_LOGIN": "b0ard-login", "OTHER": "unnamed"}
    board = {"serial": unplugged(user)["serial"] | {"user": "pi", "password": "${BOARD_LOGIN}"}}
    user.write("lab.yaml", {"benches": {"board": {"device": board}, user.bench: {"device": {"local": True}}}})
    with daemon(user, "--local", "--bench", user.bench, "--bench=virtual") as served:
        for bench in (user.bench, "virtual"):
            # To a file, since a console is scrubbed.
            served.finished(served.submit(experiment(bench, f"env > {user.folder}/{bench}.env")))
        seen = [(user.folder / name).read_text() for name in (f"{user.bench}.env", "virtual.env", "daemon.log")]
        seen += [" ".join(runner.cmdline()) for runner in served.runners()]
    assert f"HOME={user.folder}" in seen[0]
    for secret in (TOKEN, READ_TOKEN, PASSWORD, address.rpartition("/")[2], "b0ard-login", "unnamed"):
        assert secret not in "".join(seen)


def test_the_link_goes_to_a_terminal_only_and_the_token_is_kept(user):
    user.write("lab.yaml", {"benches": {}})
    with user.start("serve", "--port=0") as process:
        log = process.stdout.readline() + process.stdout.readline()
        process.terminate()
        log += "".join(process.communicate())
    assert process.returncode == 0
    files = [user.folder / ".local/share/labd" / name for name in ("token", "read-token")]
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600, 0o600]
    tokens = [file.read_text().strip() for file in files]
    assert str(files[0]) in log
    assert not any(token in log for token in tokens)

    screen, terminal = os.openpty()
    with user.start("serve", "--port=0", stdout=terminal) as process, os.fdopen(screen) as shown:
        os.close(terminal)
        try:
            url, *links = (shown.readline().split()[-1] for _ in range(3))
            assert links == [f"{url}/#token={token}" for token in tokens]
            assert user.json("list", "--url", url) == []
        finally:
            process.terminate()
