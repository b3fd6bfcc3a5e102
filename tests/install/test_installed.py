"""labd as a user gets it: installed outside the checkout."""

import json
import subprocess
import venv
import zipfile

import pytest

from tests.rigs.needs import ROOT, program

pytestmark = pytest.mark.timeout(900)


def test_the_wheel_holds_every_source_file(wheel):
    places = {"labd/": "labd/", "drivers/": "", "migrations/": "labd/migrations/", "experiments/": "labd/experiments/"}
    places["web/"] = "labd/web/"
    tracked = subprocess.check_output([program("git"), "ls-files", *places], cwd=ROOT, text=True).split()
    expected = {
        path.replace(top, place, 1) for path in tracked for top, place in places.items() if path.startswith(top)
    }
    assert expected - set(zipfile.ZipFile(wheel).namelist()) == set()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_then_run(source, wheel, user):
    venv.create(user.folder / "venv", with_pip=True)
    programs = user.folder / "venv/bin"
    subprocess.run(
        [programs / "pip", "install", "--quiet", wheel if source == "wheel" else f"git+{ROOT.as_uri()}"], check=True
    )
    del user.env["LABD_DB"]
    subprocess.run([programs / "labd", "init"], cwd=user.folder, env=user.env, check=True)
    printed = subprocess.check_output(
        [programs / "labd", "run", "experiment.yaml", "--json"], cwd=user.folder, env=user.env
    )
    assert [cell["energy_per_op_j"]["n"] for cell in json.loads(printed)["summary"]] == [3, 3]
