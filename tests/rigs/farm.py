"""A real labgrid coordinator and exporter on loopback, from an environment of their own under build/."""

import json
import os
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from benchmarks.peers import pinned_python
from tests.rigs.needs import ROOT, missing, program
from tests.rigs.ports import free_port
from tests.rigs.user import eventually

USER, COLLEAGUE = "desk/ada", "bench7/grace"


class Farm:
    def __init__(self, programs, folder):
        self.programs, self.folder = programs, folder
        self.address = f"127.0.0.1:{free_port()}"

    def env(self, who=USER):
        """What someone who uses this farm has in their environment."""
        host, user = who.split("/")
        own = {"LG_COORDINATOR": self.address, "LG_HOSTNAME": host, "LG_USERNAME": user}
        return own | {"PATH": f"{os.environ['PATH']}:{self.programs}"}

    def client(self, *arguments, who=USER):
        command = [self.programs / "labgrid-client", *arguments]
        return subprocess.run(command, env=self.env(who), check=True, stdout=subprocess.PIPE, text=True).stdout

    def holder(self, place):
        lines = self.client("-p", place, "show").splitlines()
        (holder,) = [line.split()[1] for line in lines if line.startswith("  acquired: ")]
        return None if holder == "None" else holder


class Relay(HTTPServer):
    """What labgrid's power model `rest` talks to."""

    is_on = True

    def __init__(self, on_switch):
        super().__init__(("127.0.0.1", 0), _RelayRequest)
        self.on_switch, self.switched = on_switch, []
        self.resource = {"model": "rest", "host": f"http://127.0.0.1:{self.server_port}/{{index}}", "index": 1}


class _RelayRequest(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"%d" % self.server.is_on)

    def do_PUT(self):
        relay = self.server
        relay.is_on = self.rfile.read(1) == b"1"
        relay.switched.append(relay.is_on)
        threading.Thread(target=relay.on_switch, args=(relay.is_on,)).start()
        self.do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def relay(on_switch):
    with Relay(on_switch) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@contextmanager
def _running(command, port=None, **options):
    def listens():
        assert process.poll() is None, command
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            eventually(lambda: not port or listens())
            yield
        finally:
            process.kill()


@contextmanager
def ser2net(path, *, raw=False):
    """Serves a port as an exporter does, but on loopback alone. Gives its NetworkSerialPort."""
    port = free_port()
    lines = [
        f"connection: &con01#  accepter: {'' if raw else 'telnet(rfc2217,mode=server),'}tcp,127.0.0.1,{port}",
        f"  connector: serialdev(nouucplock=true),{path},115200n81,local",
        "  options:",
        "    max-connections: 10",
    ]
    with _running([program("ser2net"), "-d", "-n", *(word for line in lines for word in ("-Y", line))], port):
        yield {"host": "127.0.0.1", "port": port}


@contextmanager
def farm(folder, places):
    """`places` gives each one's resources, as an exporter's file does."""
    try:
        python = pinned_python(Path(__file__).with_name("labgrid.lock"), ROOT / "build" / "labgrid")
    except subprocess.CalledProcessError:
        missing("labgrid")
    made = Farm(python.parent, folder)
    (folder / "exported.yaml").write_text(json.dumps(places, indent=1))
    (folder / "places.yaml").write_text(
        json.dumps({name: {"matches": [{"exporter": "lab", "group": name, "cls": "*"}]} for name in places})
    )
    coordinator = [made.programs / "labgrid-coordinator", "--listen", made.address]
    exporter = [made.programs / "labgrid-exporter", "--name", "lab", "--hostname", "127.0.0.1", "exported.yaml"]
    with ExitStack() as stack:
        stack.enter_context(_running(coordinator, int(made.address.split(":")[1]), cwd=folder, env=made.env()))
        stack.enter_context(_running(exporter, cwd=folder, env=made.env()))
        eventually(lambda: len(made.client("resources").splitlines()) == sum(map(len, places.values())))
        yield made
