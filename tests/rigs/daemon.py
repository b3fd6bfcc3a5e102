"""`labd serve`, started as a user would."""

import json
import re
from contextlib import contextmanager

import psutil
import requests

from tests.rigs.user import eventually

TOKEN, READ_TOKEN = "full-t0ken", "read-t0ken"


class Daemon(requests.Session):
    """A signed-in client whose paths start at the daemon's root."""

    def __init__(self, process):
        super().__init__()
        self.process = process
        self.trust_env = False
        self.headers["Authorization"] = f"Bearer {TOKEN}"
        self.greeting = process.stdout.readline()
        assert "http://" in self.greeting, process.communicate()
        self.url = re.search(r"http://\S+", self.greeting)[0]

    def request(self, method, path, **options):
        return super().request(method, self.url + path, **{"timeout": 60} | options)

    def json(self, path, **params):
        reply = self.get(path, params=params)
        assert reply.ok, reply.text
        return reply.json()

    def submit(self, experiment, **keys):
        reply = self.post("/api/runs", json={"experiment": experiment, **keys})
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def finished(self, run_id, timeout=60):
        eventually(lambda: self.json(f"/api/runs/{run_id}/progress")["status"] not in ("queued", "running"), timeout)
        return self.json(f"/api/runs/{run_id}")

    def bench(self, name):
        return next(bench for bench in self.json("/api/benches") if bench["name"] == name)

    def reaches(self, name, state):
        """Waits for the bench to be in that state, and gives it."""
        return eventually(lambda: (bench := self.bench(name))["state"] == state and bench)

    def runners(self):
        return psutil.Process(self.process.pid).children()

    @contextmanager
    def events(self, path, **params):
        """The live stream, as pairs of kind and data."""
        with self.get(path, params=params, stream=True) as reply:
            assert reply.headers["Content-Type"].startswith("text/event-stream"), reply.text
            fields = (line.decode().partition(": ")[2] for line in reply.iter_lines(None) if line not in (b"", b":"))
            yield ((kind, json.loads(next(fields))) for kind in fields)


@contextmanager
def daemon(user, *arguments):
    """On a free port, unless the arguments name one. Its log is `user.folder / "daemon.log"`."""
    user.env |= {"LABD_TOKEN": TOKEN, "LABD_READ_TOKEN": READ_TOKEN}
    log = user.folder / "daemon.log"
    port = [] if any(str(each).startswith("--port") for each in arguments) else ["--port=0"]
    with log.open("a") as errors, user.start("serve", *port, *arguments, stderr=errors) as process:
        try:
            with Daemon(process) as client:
                yield client
        finally:
            process.terminate()
    assert "Traceback" not in log.read_text(), log.read_text()
