"""A use of each library that labd depends on. `test_lowest_versions.py` runs this where the oldest are installed."""

from importlib.metadata import entry_points

import pandas as pd
import pytest

from labd.virtual.emulators.scpi import ScpiEmulator
from labd.virtual.emulators.source import Steady
from tests.rigs.daemon import daemon
from tests.rigs.sshd import make_key, sshd


def test_every_driver_loads():
    drivers = entry_points(group="labd.drivers")
    assert "scpi" in drivers.names
    assert all(each.load().Settings.model_fields for each in drivers)


def test_a_run_over_ssh_then_its_report_and_export(user):
    with sshd() as server, ScpiEmulator(Steady(3)) as supply:
        (server.folder / "authorized_keys").write_text(make_key(user.folder / "key", "open sesame"))
        meter = {"driver": "scpi", "resource": supply.resource, "profile": "supply", "interval": "100ms"}
        user.write_lab({"ssh": server.ssh | {"key": "key", "passphrase": "open sesame"}}, {"supply": meter})
        run = user.run(run="echo took 5; sleep 1", repeat=2, baseline="1000 mW", values={"took": r"took (\d+)"})
    assert [span["mean_power_w"] for span in run["spans"]] == pytest.approx([3, 3], rel=0.01)
    assert "mJ" in user.labd("show", "last", "--unit=mJ").stdout
    for name, opening in (("report.html", b"<!"), ("report.pdf", b"%PDF")):
        user.labd("report", "last", "-o", name)
        assert (user.folder / name).read_bytes().startswith(opening)
    user.labd("export", "last", "-o", "data", "--format=parquet")
    assert list(pd.read_parquet(user.folder / "data/spans.parquet")["mean_power_w"]) == pytest.approx([3, 3], rel=0.01)


def test_a_log(user):
    rows = "".join(f"2026-01-01 12:00:{second:02},2\n" for second in range(11))
    (user.folder / "log.csv").write_text(f"time,power (W)\n{rows}")
    assert user.json("energy", "log.csv")["gross_energy_j"] == pytest.approx(20)


def test_the_daemon_on_postgresql(user, postgresql_server):
    user.env["LABD_DB"] = postgresql_server.new_database()
    user.write_lab()
    with daemon(user, "--local", "--bench", user.bench) as served:
        assert served.finished(served.submit(f"bench: {user.bench}\nrun: 'true'"))["status"] == "done"
        for path in ("/", "/metrics", "/openapi.json", "/bokeh/bokeh.min.js"):
            assert served.get(path).ok, path
