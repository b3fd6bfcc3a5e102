"""Programs that run beside the workload."""

import psutil
import pytest

from tests.rigs.sshd import sshd

SINK = {
    "run": 'echo "listening for $size"; until [ -e sent ]; do sleep 0.05; done; rm sent; printf "got $size B"',
    "ready": "listening for 5",
    "wait": "60s",
}
VALUES = {"got": {"pattern": r"got (\d+)", "unit": "B"}}


def alive(mark):
    return [each for each in psutil.process_iter(["cmdline"]) if mark in (each.info["cmdline"] or ())]


def test_a_service_is_ready_first_sees_the_parameters_and_gives_values(user):
    user.write_lab()
    run = user.run(matrix={"size": [51, 52]}, services={"sink": SINK}, run="touch sent", values=VALUES)
    assert {row["params"]["size"]: row["values"]["got"]["mean"] for row in run["summary"]} == {"51": 51, "52": 52}
    assert {source for (source,) in user.sql("select source from console")} == {"service sink"}


def test_a_service_that_never_ends_is_ended_and_its_spans_are_not_the_devices(user):
    user.write_lab()
    script = "echo @labd start other; echo @labd value rtt 3 ms t=5; echo up; sleep 987.61"
    run = user.run(services={"sink": {"run": script, "ready": "up", "wait": "0s"}}, run="true", repeat=2)
    assert [(span["name"], list(span["values"])) for span in run["spans"]] == [("command", ["rtt"])] * 2
    assert not alive("987.61")


@pytest.mark.parametrize(
    ("service", "cause"),
    [
        ({"run": "echo port in use; exit 3", "ready": "up"}, "exit status 3. Its output ended:\n  | port in use"),
        ({"run": "true", "ready": "up"}, "it ended before its output matched ready (up)"),
        ({"run": "echo up; sleep 0.2; exit 4", "ready": "up"}, "exit status 4"),
    ],
)
def test_a_service_that_fails_fails_the_trial(user, service, cause):
    user.write_lab()
    (trial,) = user.run(services={"sink": service}, run="sleep 987.62", status=1)["trials"]
    assert trial["error"].startswith("services.sink: ")
    assert cause in trial["error"]


@pytest.fixture
def server():
    with sshd() as started:
        yield started


def test_a_service_runs_on_a_machine_with_its_own_upload(user, server):
    there = user.folder / "server"
    machines = {
        "server": {"ssh": server.ssh, "workdir": there},
        "unused": {"ssh": {"host": "unused.example.org", "password": "${NOT_SET}"}},
    }
    user.write("lab.yaml", {"benches": {user.bench: {"device": {"local": True}}}, "machines": machines})
    (user.folder / "sink.sh").write_text(SINK["run"])
    service = SINK | {"machine": "$host", "upload": "sink.sh", "run": "sh sink.sh"}
    keys = {"vars": {"size": 53, "host": "server"}, "run": "touch server/sent", "values": VALUES}
    run = user.run(services={"sink": service}, **keys)
    assert run["summary"][0]["values"]["got"]["mean"] == 53
    assert (there / "sink.sh").exists()
    refusal = user.labd("check", "experiment.yaml", "--set", "host=sever", status=2).stderr
    assert 'services: there is no machine "sever". Did you mean "server"?' in refusal
