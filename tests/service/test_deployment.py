"""The deployment files, as far as they can be checked with no container engine."""

import os
import re
import subprocess
import tomllib

import pytest
import yaml

from tests.rigs.needs import ROOT, program
from tests.rigs.user import LABD

SECRETS = {"POSTGRES_PASSWORD": "p@ss/word", "LABD_TOKEN": "t0ken"}


def compose_config(folder, variables):
    # A copy, so that no .env beside the file is read.
    (folder / "docker-compose.yml").write_text((ROOT / "docker-compose.yml").read_text())
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), **variables}
    return subprocess.run([program("docker-compose"), "config"], cwd=folder, env=env, capture_output=True, text=True)


def test_compose_accepts_the_file_and_both_services_get_the_password(tmp_path):
    result = compose_config(tmp_path, SECRETS)
    assert result.returncode == 0, result.stderr
    services = yaml.safe_load(result.stdout)["services"]
    assert services["labd"]["environment"]["PGPASSWORD"] == "p@ss/word"
    assert services["db"]["environment"]["POSTGRES_PASSWORD"] == "p@ss/word"


def test_the_container_reaches_the_hosts_bluez(tmp_path):
    volumes = yaml.safe_load(compose_config(tmp_path, SECRETS).stdout)["services"]["labd"]["volumes"]
    # Versions of Compose print a volume as text or as a mapping. Both name its source and its target.
    assert 2 in [str(volume).count("/run/dbus") for volume in volumes]


@pytest.mark.parametrize("steps", ["Dockerfile", "docs/daemon.md"])
def test_a_deployment_installs_all_that_a_driver_or_an_export_needs(steps):
    text = (ROOT / steps).read_text()
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"].keys() - {"dev"}
    assert set(re.search(r"/opt/labd/bin/pip install .*\[(.*)\]", text)[1].split(",")) == extras
    assert "libusb-1.0-0" in text


@pytest.mark.parametrize("name", SECRETS)
def test_no_secret_has_a_default(tmp_path, name):
    result = compose_config(tmp_path, {key: value for key, value in SECRETS.items() if key != name})
    assert (result.returncode != 0, "set it in .env" in result.stderr) == (True, True)


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "labd.service"
    unit.write_text((ROOT / "deploy/labd.service").read_text().replace("/opt/labd/bin/labd", LABD))
    result = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    # It only warns of a key or value that it does not know.
    assert (result.returncode, "labd.service" in result.stderr) == (0, False), result.stderr
