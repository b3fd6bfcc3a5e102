import asyncio
import sys

import pytest

from labd.model.errors import MisconfiguredError
from labd.target.links.labgrid.installation import labgrid_python
from labd.target.links.labgrid.keeper_process import KeeperProcess


@pytest.fixture(autouse=True)
def bare_account(tmp_path, monkeypatch):
    for name in ("PATH", "HOME"):
        monkeypatch.setenv(name, str(tmp_path))


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("#!/opt/pipx/venvs/labgrid/bin/python -E\n", ["/opt/pipx/venvs/labgrid/bin/python", "-E"]),
        ("#!/bin/sh\n'''exec' \"/my lab/bin/python3\" \"$0\" \"$@\"\n' '''\n", ["/my lab/bin/python3"]),
    ],
)
def test_labgrids_python_is_the_one_that_runs_its_client(tmp_path, script, words):
    (tmp_path / "labgrid-client").write_text(script)
    (tmp_path / "labgrid-client").chmod(0o755)
    assert labgrid_python(None, tmp_path) == words


def test_a_missing_labgrid_is_named_with_the_command_that_installs_it(tmp_path):
    with pytest.raises(MisconfiguredError, match=r"not installed.*pipx install"):
        labgrid_python(None, tmp_path)
    keeper = KeeperProcess([sys.executable, "-S"], "unused", "unused")
    with pytest.raises(MisconfiguredError, match=r"lacks labgrid.*pipx install"):
        asyncio.run(keeper.ask("take"))
    asyncio.run(keeper.close())
