"""Secrets are planted in every place that a lab file has, and sought in all that labd keeps and says."""

import io
import json
import shlex
import socket
import zipfile
from urllib.parse import quote

import pytest

from tests.rigs.daemon import daemon
from tests.rigs.user import eventually
from tests.rigs.webhook import webhook
from tests.spec.secrets.planting import Planter

CARELESS_DRIVER = """
import time
from pydantic import SecretStr
from labd.model.errors import BenchError
from labd.model.instrument import Description, InstrumentSettings

class Careless:
    class Settings(InstrumentSettings):
        community: str
        password: SecretStr
        headers: dict[str, list[str]]
        pin: int
        fails: bool = False

    def __init__(self, settings, device):
        self.fails = settings.fails
        self.said = f"{settings!r} {settings.password.get_secret_value()}"

    def open(self):
        if self.fails:
            raise BenchError(f"refused {self.said}")
        return Description([], {"opened": self.said})

    def read(self):
        time.sleep(0.1)
        return []

    def close(self):
        pass
"""
VARIABLES = ("wifi_psk", "db_auth", "door", "colour")
# A short, plain variable that is typed under a harmless name is not stored, but a console is not searched for it.
WORKLOAD = """
unset unused
set -x
env; export -p
printf '%s\\n' "$wifi_psk" "$db_auth" "$door" "$colour"
echo "@labd start join-$word"
echo "@labd value rate 91234 $word"
echo "@labd stop join-$word ops=1234"
printf '1234,91234\\n\\377\\000' > "table-$word.csv"
printf '%s\\n' "$wifi_psk" "$db_auth" "$door" "$colour"
[ "$outcome" = done ]
"""


def install_careless_driver(user):
    package = user.folder / "site" / "careless-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: careless\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[labd.drivers]\ncareless = careless:Careless\n")
    (package.parent / "careless.py").write_text(CARELESS_DRIVER)
    user.env["PYTHONPATH"] = str(package.parent)


def plant_lab(user, planter, hook, closed_port):
    """One bench works. The others fail, each in a way that quotes its settings."""
    secret = planter.secret

    def from_environment(name, value):
        user.env[name] = value
        return f"${{{name}}}"

    def either(place, **shape):
        value = secret(place, **shape)
        return planter.random.choice([value, from_environment(place.upper(), value)])

    def command(place):
        header, login = (secret(f"{place} {part}", parts=(0, 1, 3), joined_by="'\"$:") for part in ("header", "login"))
        return f"set -x; : -H {shlex.quote(f'Authorization: Bearer {header}')} -u {shlex.quote(f'me:{login}')}"

    def careless(place):
        headers = {"X-Site": [either(f"{place}_header", parts=(1, 2, 3))]}
        settings = {"community": either(f"{place}_community", parts=(1, 2, 5)), "headers": headers}
        return {"driver": "careless", "password": either(f"{place}_password"), "pin": 73829164, **settings}

    def ssh(place):
        logins = {key: either(f"{place}_{key}") for key in ("password", "passphrase", "key", "known_hosts", "user")}
        return {"host": from_environment(f"{place}_HOST", secret(f"{place} host")), **logins}

    meter = {"driver": "command", "unit": "W", "interval": "100ms"}
    works = {
        "device": {
            "local": True,
            "sudo": {"password": either("sudo")},
            "workdir": f"work/{from_environment('FOLDER', secret('workdir', parts=(0, 1)))}",
        },
        "instruments": {
            "wall": meter
            | {"run": f"({command('run')}) 2>/dev/null; echo 2", "on": command("on"), "off": command("off")},
            "other": careless("driver"),
        },
        "vars": {
            "wifi_psk": secret("wifi_psk"),
            "db_auth": either("db_auth"),
            "door": from_environment("PIN", secret("PIN", parts=(0,))),
            "colour": secret("a variable of any name", parts=(1, 2, 300)),
            "unused": secret("a short variable of any name", parts=(0,)),
            "word": from_environment("WORD", secret("a span's name", parts=(0, 2), joined_by="'\"")),
        },
    }
    url = f"socket://me:{quote(secret('URL', parts=(0, 1, 3)), safe='')}@127.0.0.1:{closed_port}"
    firmware = {"serial": {"port": url, "shell": False}, "flash": command("flash"), "reset": command("reset")}
    console = {"port": str(user.folder / "absent"), "user": secret("user"), "password": either("console")}
    benches = {
        user.bench: works,
        f"{user.bench}-meter": {
            "device": {"local": True},
            "instruments": {
                "wall": meter | {"run": f"{command('failing run')}; exit 127"},
                "other": careless("failing_driver") | {"fails": True},
            },
        },
        f"{user.bench}-firmware": {"device": firmware},
        "unserved": {"device": {"serial": console, "ssh": ssh("unserved")}},
    }
    hook += f"/{quote(secret('webhook', parts=(1, 3)), safe='')}"
    user.write("lab.yaml", {"benches": benches, "machines": {"server": {"ssh": ssh("machine")}}, "webhook": hook})
    with (user.folder / "lab.yaml").open("a") as lab:
        lab.write(f"\n# {secret('comment')}\n")
    user.env["UNRELATED"] = secret("the host's environment")
    return list(benches)[:3]


def unpacked(content):
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return b"".join(name.encode() + archive.read(name) for name in archive.namelist())


@pytest.mark.parametrize("seed", range(2))
def test_no_secret_of_a_lab_file_is_stored_exported_logged_or_served(user, seed):
    planter, seen = Planter(seed), {}
    install_careless_driver(user)
    experiment = {"bench": user.bench, "baseline": "none", "matrix": {"outcome": ["done", "failed"]}}
    experiment |= {"order": "listed", "run": WORKLOAD, "download": "table-*.csv", "retries": 0}
    with webhook() as (hook, posts), socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        benches = plant_lab(user, planter, hook, closed.getsockname()[1])
        with daemon(user, "--local", *(f"--bench={name}" for name in benches)) as served:
            served.reaches(user.bench, "idle")
            with served.events(f"/api/benches/{user.bench}/live") as events:
                run = served.finished(served.submit(json.dumps(experiment)))
                streamed = []
                while "join-" not in json.dumps(streamed[-1:]):
                    streamed.append(next(events))
            errors = [eventually(lambda name=name: served.bench(name)["error"]) for name in benches[1:]]
            eventually(lambda: posts)
            seen |= {"stream": json.dumps(streamed), "webhook": json.dumps(posts), "errors": json.dumps(errors)}
            for route in (
                "benches",
                "runs",
                "runs/1",
                "runs/1/console",
                "runs/1/export?format=db",
                "runs/1/export",
                "runs/1/table",
            ):
                reply = served.get(f"/api/{route}")
                assert reply.ok, route
                seen[route] = unpacked(reply.content)
            (download,) = run["files"]
            assert served.get(f"/api/runs/1/files/{quote(download['path'])}").content == b"1234,91234\n\xff\0"
            seen["store in use"] = b"".join(
                path.read_bytes() for path in user.folder.glob("labd.db*") if path.is_file()
            )
    seen |= {"store": user.store.read_bytes(), "log": (user.folder / "daemon.log").read_text()}

    assert [trial["status"] for trial in run["trials"]] == ["done", "failed"]
    (span,) = run["spans"]
    assert (span["name"], span["ops"], download["path"]) == ("join-${word}", 1234, "trial-1/table-${word}.csv")
    assert b"@labd value rate 91234 ***" in seen["runs/1/console"]
    assert {where: places for where, content in seen.items() if (places := planter.found_in(content))} == {}
    assert [where for where, content in seen.items() if "73829164" in str(content)] == []
