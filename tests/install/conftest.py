import subprocess
import sys

import pytest

from tests.rigs.needs import ROOT


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """Built from the source archive, so that it proves both."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True, cwd=folder)
    return next(folder.glob("*.whl"))
