"""A second run on the same equipment is refused, however its lab file spells it."""

from contextlib import contextmanager

import pytest

from labd.virtual.emulators.lindy import LindyEmulator
from labd.virtual.emulators.rapl import RaplEmulator
from labd.virtual.emulators.source import Steady
from tests.rigs.sshd import sshd
from tests.rigs.user import eventually

SPELLINGS = ("127.0.0.1", "localhost")


@contextmanager
def one_board(folder):
    with sshd() as server:
        yield [{"device": {"ssh": server.ssh | {"host": host}}} for host in SPELLINGS]


@contextmanager
def one_outlet(folder):
    with LindyEmulator(Steady(100)) as pdu:
        meters = [{"driver": "lindy", "url": f"http://{host}:{pdu.port}", "outlet": 1} for host in SPELLINGS]
        yield [{"device": {"local": True}, "instruments": {"pdu": meter}} for meter in meters]


@contextmanager
def one_processor(folder):
    with RaplEmulator(Steady(10), folder / "sys"):
        meter = {"driver": "rapl", "interval": "100ms"}
        yield [{"device": {"local": True, "sysfs": folder / "sys"}, "instruments": {"cpu": meter}}] * 2


@pytest.mark.parametrize("shared", [one_board, one_outlet, one_processor])
def test_the_second_is_refused_and_the_first_goes_on(user, shared):
    began, end, other = user.folder / "began", user.folder / "end", f"{user.bench}-too"
    with shared(user.folder) as (first, second):
        user.write("lab.yaml", {"benches": {user.bench: first, other: second}})
        user.write_experiment(baseline="none", run=f"echo >> {began}; until [ -e {end} ]; do sleep 0.1; done")
        running = user.start("run", "experiment.yaml")
        eventually(began.exists)
        refused = user.labd("run", "experiment.yaml", "--bench", other, status=1).stderr
        end.touch()
        printed = running.communicate()
    assert " is in use by " in refused
    assert (running.returncode, began.read_text()) == (0, "\n"), printed
