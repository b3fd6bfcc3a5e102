"""A client and a server, as two local benches of one lab. Each has an emulated meter, and its true energy is known."""

from contextlib import contextmanager
from types import SimpleNamespace

import yaml

from tests.rigs.stage import Stage


@contextmanager
def client_and_server(user, **of_server):
    """Gives their two stages. The server idles at 4 W, and a load of 1 adds 3 W."""
    benches, stages = {}, []
    for role in ("client", "server"):
        (folder := user.folder / role).mkdir()

        def write_lab(_, instruments, name=f"{role}-{user.bench}", **keys):
            benches[name] = {"device": {"local": True}, "instruments": instruments, **keys}

        stages.append(Stage(SimpleNamespace(folder=folder, write_lab=write_lab), "fast"))
        stages[-1].name = f"{role}-{user.bench}"
    client, server = stages
    server.idle_w, server.load_w = 4.0, 3.0
    server.on(0)
    with client.set_up(), server.set_up(**of_server):
        (user.folder / "lab.yaml").write_text(yaml.safe_dump({"benches": benches}))
        yield client, server
