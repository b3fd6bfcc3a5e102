"""The lowest version of each dependency that pyproject.toml allows, with every extra."""

import json
import re
import subprocess
import sys
import tomllib

import pytest

from tests.rigs.needs import ROOT

pytestmark = pytest.mark.timeout(900)

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = [each for name, extra in PROJECT["optional-dependencies"].items() if name != "dev" for each in extra]
REQUIRED = PROJECT["dependencies"] + EXTRAS


def uv(*arguments):
    return subprocess.check_output([sys.executable, "-m", "uv", "--quiet", *arguments])


def release(version):
    return re.sub(r"(\.0)+$", "", version)


def test_they_install_and_labd_works_on_them(wheel, tmp_path):
    python = tmp_path / "venv/bin/python"
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    install = ["pip", "install", "--no-cache", "--python", python, "--only-binary=:all:"]
    uv(*install, "--resolution=lowest-direct", wheel, *REQUIRED)
    uv(*install, "pytest", "pytest-timeout", "pytest-xdist", "hypothesis")

    # On a later Python the oldest have no wheels, and the oldest that do are tried.
    if PROJECT["requires-python"] == ">={}.{}".format(*sys.version_info):
        listed = json.loads(uv("pip", "list", "--python", python, "--format=json"))
        installed = {each["name"]: release(each["version"]) for each in listed}
        floors = dict(re.match(r"([\w-]+)(?:\[\w+\])?>=([\d.]+)", each).groups() for each in REQUIRED)
        assert {name: installed[name] for name in floors} == {name: release(floor) for name, floor in floors.items()}

    # Each driver reads a known load from its emulator, through the real pyserial, pyusb, bleak, requests or PyVISA.
    tests = ["tests/install/smoke.py", "tests/drivers", "-k", "smoke or known_load and not faulty"]
    subprocess.run([python, "-m", "pytest", "-n3", "-p", "no:cacheprovider", *tests], cwd=ROOT, check=True)
