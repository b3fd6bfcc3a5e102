"""A local device with the stand-ins that macOS needs, here on Linux."""

import os
import shutil

import pytest

from labd.host import stand_ins
from labd.model.errors import TrialError
from labd.target.links import local
from tests.rigs.needs import program
from tests.target.conftest import alive
from tests.target.test_commands import STUBBORN


def test_programs_are_uploaded_noticed_and_ended(connect, tmp_path, monkeypatch):
    program("shasum")
    # macOS's sh is bash. With a grep that finds nothing, the agent's own search of /proc would not do.
    (tmp_path / "sh").symlink_to(program("bash"))
    (tmp_path / "grep").symlink_to(shutil.which("false"))
    environment = stand_ins.install(tmp_path, {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    monkeypatch.setattr(local, "with_stand_ins", lambda _: environment)
    board = connect(local=True)
    board.wait(board.device.upload("serve", b"#!/bin/sh\nsleep 300 & echo $!", True))
    board.wait(board.device.leftovers())
    server = int(board.run("./serve", exports="keep")[1])
    assert board.wait(board.device.leftovers()) == {server: "sleep"}
    with pytest.raises(TrialError, match="timed out"):
        board.run(STUBBORN, timeout=1)
    children = board.console.split(b"started")[0].split()
    assert children and not any(map(alive, children)) and alive(server)
    board.close()
    assert not alive(server)
