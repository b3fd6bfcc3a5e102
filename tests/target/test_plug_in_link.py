"""The example of docs/links.md, and worse links, each found as a package of its own."""

import json
import os
import subprocess
import sys

import pytest

from labd.host.entry_points import notice_new_packages
from labd.model.errors import BenchError, InputError, MisconfiguredError
from labd.spec.lab import load_lab
from labd.testing import Steady
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from tests.rigs.needs import ROOT
from tests.rigs.packages import add_package, add_package_of
from tests.rigs.terminal import terminal

PAGE = ROOT / "docs/links.md"
DOCKER = """#!/bin/sh
[ "$1 $3 $4 $5" = "exec --user root builder" ] || { echo "No such container: $5" >&2; exit 1; }
export INSIDE=$5; echo "$2" >>"$0.calls"; shift 5; exec "$@"
"""
OTHERS = """
import sys
from pydantic import SecretStr
from labd.target.link import BoardLink, LinkSettings, ProgramLink

class Plain(ProgramLink):
    class Settings(LinkSettings):
        safe_keys = ("slot",)
        program: str = sys.executable
        slot: int = 0
        ticket: str = ""
        code: SecretStr | None = None

    def command(self, script):
        return [self.settings.program, "-Ic", "import pty, sys; pty.spawn(sys.argv[1:])", "sh", "-c", script]

class Careless(Plain):
    async def open(self):
        raise KeyError("board")

class Farm(BoardLink):
    class Settings(LinkSettings):
        only_key, holds_board = "place", True
        place: str

        @classmethod
        def other_links(cls, device):
            return {"serial": {"port": "farm"}}

    async def acquire(self, links):
        (self.lab_folder / "held").touch()
        return {"serial": links["serial"].model_copy(update={"port": self.settings.place})}

    async def release(self):
        (self.lab_folder / "held").rename(self.lab_folder / "released")
"""
NAMES = {"plain": "other_links:Plain", "careless": "other_links:Careless", "farm": "other_links:Farm"}


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = add_package(tmp_path / "site", {"labd.links": NAMES | {"broken": "broken:Link", "odd": "os:getcwd"}})
    (site / "other_links.py").write_text(OTHERS)
    (site / "broken.py").write_text("raise RuntimeError('no licence')")
    monkeypatch.syspath_prepend(site)
    notice_new_packages()
    yield site
    notice_new_packages()


@pytest.fixture
def load(site, tmp_path):
    def load(text):
        (tmp_path / "lab.yaml").write_text(text)
        return load_lab(tmp_path / "lab.yaml")

    return load


def test_the_example_link_uploads_and_measures_a_span(user):
    site = add_package_of(PAGE, user.folder / "site")
    (site / "docker").write_text(DOCKER)
    (site / "docker").chmod(0o755)
    user.env |= {"PYTHONPATH": str(site), "PATH": f"{site}:{user.env['PATH']}"}
    script = 'echo "@labd start work"; sleep 1; echo "@labd stop work ops=${#INSIDE}"\n'
    (user.folder / "work.sh").write_text(script)
    with PowerSpyEmulator(Steady(watts=3.2)) as meter:
        device = {"docker": {"container": "builder", "user": "root"}, "workdir": user.folder / "there"}
        user.write_lab(device, {"wall": {"driver": "powerspy2", "port": meter.port, "interval": "100ms"}})
        (span,) = user.run(upload="work.sh", run="sh work.sh", baseline="0.7 W")["spans"]
    assert (span["name"], span["ops"]) == ("work", len("builder"))
    assert span["duration_s"] >= 0.9
    assert span["net_energy_j"] == pytest.approx(2.5 * span["duration_s"], rel=0.01)
    assert (user.folder / "there/work.sh").read_text() == script
    assert {*(site / "docker.calls").read_text().split()} == {"-it", "-i"}


def test_a_link_that_holds_a_board_leads_to_it_and_gives_it_back(site, user):
    user.env["PYTHONPATH"] = str(site)
    with terminal("dash") as port:
        user.write_lab({"farm": str(port), "workdir": user.folder})
        assert user.run(run="test -e held")["status"] == "done"
    assert (user.folder / "released").exists()


def test_with_only_a_command_it_uploads_answers_probes_and_reports_its_loss(site, connect):
    board = connect(plain={}, patience=1)
    content = os.urandom(100_000)
    board.wait(board.device.upload("data", content, False))
    assert (board.workdir / "data").read_bytes() == content
    assert board.run("sleep 1.5; echo alive") == (0, b"alive\n")
    with pytest.raises(BenchError, match=r"^plain: the link was lost \(\S+ ended\)"):
        board.run_and(board.device._shell.terminal._process.kill)


def test_a_link_that_cannot_open_says_why(site, connect):
    with pytest.raises(MisconfiguredError, match=r"^plain: absent cannot be run"):
        connect(plain={"program": "absent"})
    with pytest.raises(BenchError, match=r"^careless: the link failed \(KeyError: 'board'\)"):
        connect(careless={})


def test_only_the_values_that_it_declares_safe_are_stored_or_shown(load):
    text = "benches: {a: {device: {Plain: {SLOT: 31337, program: dash, ticket: abcd-efgh-ijkl, code: x7q}}}}"
    entry = load(text).benches["a"]
    assert "31337" in entry.redacted_text
    assert not [value for value in ("dash", "abcd", "x7q") if value in entry.redacted_text]
    assert entry.resolve({})[1].message("31337 refused abcd-efgh-ijkl x7q") == "31337 refused *** ***"
    assert load(text.replace("x7q", "new")).benches["a"].fingerprint({}).matches(entry.fingerprint({}).digest)


def test_a_machine_may_have_it(load):
    entry = load("benches: {a: {device: {local: true}}}\nmachines: {m: {plain: {slot: 3}}}").benches["a"]
    assert entry.resolve_machine({}, "m")[0].as_device().links["plain"].slot == 3


@pytest.mark.parametrize(
    ("device", "message"),
    [
        ("plain: {slto: 1}", ':3: unknown key "slto". Did you mean "slot"?'),
        ("plian: {}", ':3: unknown key "plian". Did you mean "plain"?'),
        ("plain: {slot: x}", ":3: plain.slot: expected a whole number"),
        ("plain: {}, ssh: {host: x}", ':3: device.plain: it does the same job as "ssh"'),
    ],
)
def test_a_mistake_in_its_keys_has_its_line(load, device, message):
    with pytest.raises(InputError) as caught:
        load(f"benches:\n  a:\n    device: {{{device}}}")
    (line,) = str(caught.value).splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("name", "cause"),
    [("broken", "cannot be loaded: no licence"), ("odd", "has no Settings"), ("jtag", "install its package")],
)
def test_a_broken_or_missing_link_fails_only_the_bench_that_has_it(load, name, cause):
    lab = load(f"benches:\n  a: {{device: {{local: true}}}}\n  b: {{device: {{{name}: {{x: y}}}}}}")
    good, bad = lab.benches.values()
    assert good.resolve({})[0].device.is_this_host
    for use in (lambda: bad.abilities, lambda: bad.resolve({})):
        with pytest.raises(InputError, match=rf'^\S+lab.yaml:3: .*"{name}".*{cause}[^\n]*$'):
            use()


def test_validating_a_lab_file_imports_no_library_of_a_link(tmp_path):
    device = {"ssh": {"host": "x"}, "serial": {"port": "x"}}
    (tmp_path / "lab.yaml").write_text(json.dumps({"benches": {"a": {"device": device}}}))
    script = (
        "import pathlib, sys; from labd.spec.lab import load_lab;"
        "load_lab(pathlib.Path('lab.yaml')).benches['a'].resolve({}); print({'asyncssh', 'serial'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "set()\n"
