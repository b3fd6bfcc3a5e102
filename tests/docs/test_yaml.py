"""Each YAML example is read by labd's own readers, as the file or the part of one that it is."""

from textwrap import indent

import pytest
import yaml

from labd.api.experiments.inputs import find_bench
from labd.intake.request import RunRequest
from labd.model.errors import InputError
from labd.model.records import ExperimentSource
from labd.spec import environment
from labd.spec.bench import Bench
from labd.spec.definition import BUILT_IN
from labd.spec.experiment import Experiment, parse_experiment
from labd.spec.lab import load_lab
from tests.docs.manual import examples
from tests.rigs.packages import add_package_of


def content(text):
    return yaml.load(text, yaml.BaseLoader)


def as_lab(text):
    """With what a fragment leaves out. None for an experiment."""
    typed = content(text)
    if all(isinstance(each, dict) and "driver" in each for each in typed.values()):
        return as_lab("instruments:\n" + indent(text, "  "))
    if "machines" in typed or isinstance(typed.get("benches"), dict):
        return text
    if typed.keys() <= Experiment.model_fields.keys():
        return None
    assert typed.keys() <= Bench.model_fields.keys(), "neither a lab file, a bench, instruments nor an experiment"
    device = "" if "device" in typed else "device: {local: true}\n"
    return "benches:\n  example:\n" + indent(device + text, "    ")


def check_lab(text, path):
    path.write_text(text)
    lab = load_lab(path)
    environ = dict.fromkeys(environment.names_in(content(text)), "https://example.org/secret")
    for bench in lab.benches.values():
        bench.resolve(environ)


def check_experiment(text, labs, path):
    """Also against its bench, if one of the `labs` has that."""
    bench = parse_experiment(text, "example.yaml").bench or "virtual"
    request = RunRequest.read(ExperimentSource("example.yaml", text, {}), bench)
    assert request.doubts == []
    own = [lab for lab in labs if bench in content(lab).get("benches", ())]
    if own:
        path.write_text(own[0])
    if own or bench in BUILT_IN:
        entry = find_bench(request, path)
        assert request.trials(entry.vars if entry else {}, seed=0)


def check(text, neighbours, path):
    if lab := as_lab(text):
        check_lab(lab, path)
    else:
        check_experiment(text, neighbours, path)


@pytest.mark.parametrize("example", examples("yaml"), ids=str)
def test_an_example_is_valid(example, tmp_path, monkeypatch):
    if example.page.name == "links.md":
        monkeypatch.syspath_prepend(add_package_of(example.page, tmp_path / "site"))
    neighbours = [each.text for each in examples("yaml", pages=[example.page])]
    check(example.text, neighbours, tmp_path / "lab.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "colour: blue",
        "wall: {driver: powerspy2, prot: /dev/rfcomm0}",
        "instruments: {soc: {driver: thermal-zone}}\nmeter: wall",
        "benches: {pi: {device: {}}}",
        "run: 'true'\nrepeat: often",
        "run: 'true'\nupload: $unset",
    ],
)
def test_a_wrong_example_would_fail(text, tmp_path):
    with pytest.raises((AssertionError, InputError)):
        check(text, [], tmp_path / "lab.yaml")
