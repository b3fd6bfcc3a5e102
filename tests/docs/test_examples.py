"""Every example is claimed by a test that runs or validates it. The smaller ones are checked here."""

import json
import re
import sys
from fnmatch import fnmatch
from importlib.metadata import EntryPoint, EntryPoints
from types import SimpleNamespace

import pytest
from pydantic import SecretStr

from labd.host import entry_points
from labd.host.hints import usb_denied
from labd.markers.scanner import MarkerScanner
from labd.model.errors import InputError
from labd.model.records import RunRecord
from labd.model.scan import Seen, SerialPort
from labd.runner.webhook import post_end
from labd.service.replies import refusal
from labd.spec import plug_ins
from labd.spec.experiment import parse_experiment
from labd.spec.lab import load_lab
from labd.spec.links import link_settings
from labd_drivers.lm35 import decode_own
from tests.docs.long import test_running  # noqa: F401  It claims examples as it is imported.
from tests.docs.manual import CLAIMED, README, Example, claims, examples, page_name
from tests.logs.importing import Importer, power_log
from tests.rigs.needs import ROOT
from tests.rigs.webhook import webhook

CHECKED_WHATEVER_THEY_HOLD = {"yaml", "sh", "python", "c"}
"""By test_yaml.py, test_commands.py and long/test_running.py."""
INSTALLED_BY = {
    "docs/drivers.md": "tests/install/test_plug_in.py",
    "docs/formats.md": "tests/logs/test_plug_ins.py",
    "docs/links.md": "tests/target/test_plug_in_link.py",
}
"""The tests that make a package of the files that a page names."""


def is_checked(example):
    if example.file_name and (test := INSTALLED_BY.get(page_name(example.page))):
        return page_name(example.page) in (ROOT / test).read_text()
    return example.language in CHECKED_WHATEVER_THEY_HOLD or example in CLAIMED


@pytest.mark.parametrize("example", examples(), ids=str)
def test_some_test_checks_each_example(example):
    assert is_checked(example), "write a test for it, with @claims"


@pytest.mark.parametrize("language", ["", "text", "console", "json", "ini"])
def test_a_new_kind_of_example_would_fail(language):
    assert not is_checked(Example(README, 1, language, "anything\n"))


def test_the_example_of_scan_finds_its_meter_alone(tmp_path):
    (example,) = [each for each in examples("python") if "def scan(" in each.text]
    exec(example.text, defined := {})
    ports = [SerialPort("/dev/ttyUSB0", "Other", "0403:6001"), SerialPort("/dev/ttyUSB1", "Acme", "1234:5678")]
    (match,) = defined["AcmeMeter"].scan(Seen([], ports, [], tmp_path))
    assert match.keys == {"port": "/dev/ttyUSB1"}


def refusal_of_repeats(line):
    with pytest.raises(InputError) as refused:
        parse_experiment("run: x" + "\n" * (line - 1) + "repeats: 3", "experiment.yaml")
    return str(refused.value)


@claims("text", r"experiment.yaml:\d+: unknown key")
def test_a_refused_key_is_worded_so(example):
    assert example.text.strip() == refusal_of_repeats(int(example.text.split(":")[1]))


@claims("json", r'\{"detail"')
def test_the_api_refuses_so(example):
    shown = json.loads(example.text)
    assert json.loads(refusal(422, refusal_of_repeats(shown["problems"][0]["line"])).body) == shown


@claims("text", r"lab.yaml:\d+: the link")
def test_a_broken_link_is_reported_so(example, tmp_path, monkeypatch, request):
    broken = EntryPoints([EntryPoint("docker", "labd_docker:Link", "labd.links")])
    monkeypatch.setattr(entry_points, "_entry_points", lambda _: broken)
    monkeypatch.delitem(sys.modules, "labd_docker", raising=False)
    link_settings.cache_clear()
    entry_points.notice_new_packages()
    request.addfinalizer(entry_points.notice_new_packages)
    (tmp_path / "lab.yaml").write_text("benches:\n  box:\n    device:\n      docker: {container: box}\n")
    with pytest.raises(InputError) as refused:
        load_lab(tmp_path / "lab.yaml").benches["box"].resolve({})
    assert str(refused.value) == f"{tmp_path}/{example.text.strip()}"


@claims("json", r'\{"event"')
def test_the_webhook_is_sent_that(example):
    shown = json.loads(example.text)
    run = RunRecord(**dict.fromkeys(RunRecord.__dataclass_fields__, False) | shown["run"])
    with webhook() as (url, posts):
        bench = SimpleNamespace(name=run.bench, settings=SimpleNamespace(webhook=SecretStr(url)), explain=str)
        post_end(bench, run, run.status, run.error)
    assert posts == [shown]


@claims("text", "@labd ")
def test_each_line_is_read_as_a_marker(example):
    scanner = MarkerScanner(parse_experiment("run: x", "experiment.yaml"))
    scanner.feed("serial", 0, example.text.encode())
    scanner.conclude()
    assert [marker.kind for marker in scanner.markers] == re.findall(r"^@labd (\w+)", example.text, re.M)


@claims("text", "LM35 ")
def test_the_thermometers_line_is_read(example):
    code, reference_mv = map(float, re.search(r"code=(\S+) vref_mv=(\S+)", example.text).groups())
    assert decode_own(example.text.strip()).celsius == pytest.approx(code / 1024 * reference_mv / 10)


@claims("text", "name,start,stop")
def test_the_table_of_windows_is_imported(example, tmp_path):
    header, *rows = (line.split(",") for line in example.text.splitlines())
    spans = Importer(tmp_path).run(power_log(), windows=example.text)["spans"]
    assert len(spans) == len(rows)
    for span, (name, start, stop, ops, *params) in zip(spans, rows, strict=True):
        assert (span["name"], span["ops"], span["params"]) == (
            name,
            int(ops),
            dict(zip(header[4:], params, strict=True)),
        )
        assert span["duration_s"] == pytest.approx(float(stop) - float(start))


@claims("udev", "")
def test_a_udev_rule_is_the_one_that_labd_advises_for_that_driver(example):
    (rule,) = [line for line in example.text.splitlines() if not line.startswith("#")]
    usb_id = plug_ins.load_driver(example.page.stem).Settings().usb_id
    assert fnmatch(usb_denied(usb_id), f"*: {rule}")
