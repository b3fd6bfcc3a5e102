"""Files as people type them give what a clean file gives, or a message that names the cause."""

import itertools
import re

import pytest

from labd.analysis.printed_values import in_one_unit
from labd.model.markers import parse_marker
from labd.model.quantities import parse
from labd.spec.experiment import parse_experiment
from labd.spec.lab import load_lab
from tests.spec.test_experiment import refusal

EXPERIMENT = """\
bench: pi3
vars:
  Repeat: 2
matrix:
  Size: [1,2,4]
repeat: 5
order: listed
baseline: 10 s
tail: 0.5 s
window: {skip: 1.5 s, length: 4 s}
until: 8000 ms
cooldown: {chip: 45 degC, timeout: 2 min}
values:
  Rate:
    pattern: (\\d+)
run: |
  ./work $Size
  sync
"""
LAB = """\
benches:
  pi3:
    device:
      ssh: {host: pi3.example.org, password: hunter2}
    instruments:
      wall: {driver: powerspy2, port: /dev/rfcomm0, interval: 0.5 s}
      chip:
        driver: lm35
        port: /dev/ttyACM0
        calibration: {gain: 1.02}
    limits: {wall: 860 mW}
    vars: {Arch: arm64, token: t0ken-t0ken}
"""
ANYWHERE = {
    "capitals": lambda text: re.sub(r"\b(?!pi3|wall|chip|token)[a-z]+:", lambda key: key[0].capitalize(), text),
    "all capitals": lambda text: re.sub(r"\b(?!pi3|wall|chip|token)[a-z]+:", lambda key: key[0].upper(), text),
    "words in capitals": lambda text: re.sub(r"\b(listed|lm35|s|min|degC)\b", lambda word: word[0].upper(), text),
    "decimal commas": lambda text: re.sub(r"(\d)\.(\d)", r"\1,\2", text),
    "indented by tabs": lambda text: text.replace("  ", "\t"),
    "one entry indented by tabs": lambda text: (
        text.replace("  Repeat", "\tRepeat") + "machines:\n\t# none\n" * ("benches" in text)
    ),
    "a tab after each colon": lambda text: text.replace(": ", ":\t"),
    "tabs on empty lines and before comments": lambda text: text.replace("\n", "\t\n\t\n\t# a note\n", 1),
    "a line twice": lambda text: re.sub(r"(?m)^ *(repeat|port): .*\n", r"\g<0>\g<0>", text),
    "msec": lambda text: text.replace(" ms", " msec").replace("mW", "mw"),
}


def bench_of(folder, text):
    (folder / "lab.yaml").write_text(text)
    entry = load_lab(folder / "lab.yaml").benches["pi3"]
    return *entry.resolve({}), entry.redacted_text


@pytest.mark.parametrize("change", ANYWHERE)
def test_an_experiment_reads_as_the_clean_one(change):
    typed = ANYWHERE[change](EXPERIMENT)
    assert typed != EXPERIMENT
    read = parse_experiment(typed, "e.yaml")
    assert read.model_dump() == parse_experiment(EXPERIMENT, "e.yaml").model_dump()
    assert (read.repeat, read.baseline.duration_s, read.tail, read.window.skip) == (5, 10, 0.5, 1.5)
    assert (read.vars, list(read.matrix["Size"]), list(read.values)) == ({"Repeat": "2"}, ["1", "2", "4"], ["Rate"])


@pytest.mark.parametrize("change", ANYWHERE)
def test_a_lab_reads_as_the_clean_one_and_keeps_its_secrets(tmp_path, change):
    typed = ANYWHERE[change](LAB)
    assert typed != LAB
    bench, secrets, stored = bench_of(tmp_path, typed)
    assert (bench, secrets) == bench_of(tmp_path, LAB)[:2]
    assert (bench.instruments["wall"].settings.interval, bench.limits["wall"].value) == (0.5, 0.86)
    assert bench.instruments["chip"].settings.calibration.gain == 1.02
    assert "hunter2" not in stored
    assert "t0ken" not in stored


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("repeat: 2\nrepeat: 3", 'e.yaml:3: the key "repeat" is given twice, first on line 2'),
        ("repeat: 2\nRepeat: 3", 'e.yaml:3: the key "repeat" is given twice, first on line 2'),
        ("window:\n  skip: 1\n\tlength: 2", "e.yaml:4: YAML does not allow a tab here"),
        ("setup: |\n\tcat <<-END\n\t\tEND", "tab"),
        ("tail: 1,000 s", "Write 1000 or 1.000"),
        ("window: {skip: 1,000 s}", "Write 1000 or 1.000"),
        ("matrix: {pause: [0,5 s]}", "a comma between digits"),
        ("matrix: {share: [0,5, 1,5]}", "a comma between digits"),
        ("matrix: {size: [1,000]}", "a comma between digits"),
        ("tail: 10 MS", 'Did you mean "10 ms"'),
        ("limits: {wall: 860 MW}", 'Did you mean "860 mW"'),
        ("limits: {wall: '1,000 mW'}", "ambiguous"),
        ("```", "Markdown"),
    ],
)
def test_what_is_ambiguous_is_named(lines, cause):
    assert cause in refusal(f"run: x\n{lines}\n")


@pytest.mark.parametrize("unit", ["s", "W", "V", "A"])
def test_milli_and_mega_are_never_confused(unit):
    for base in (unit.lower(), unit.upper()):
        assert parse(f"5 m{base}", unit) == 0.005
        with pytest.raises(ValueError, match=f'Did you mean "5 m{unit}"'):
            parse(f"5 M{base}", unit)


def test_nor_in_markers():
    for unit, base in itertools.product("WVA", (str.lower, str.upper)):
        assert parse_marker(f"@labd sample rail 5 m{base(unit)}".encode(), 0).number == 0.005
        with pytest.raises(ValueError, match="m means milli"):
            parse_marker(f"@labd sample rail 5 M{base(unit)}".encode(), 0)
    printed = [("power", 1, "mW"), ("power", 1, "MW"), ("time", 1, "ms"), ("time", 1, "MS")]
    assert in_one_unit(printed) == {"power": ("mW", [1, 1e9]), "time": ("ms", [1]), "time (MS)": ("MS", [1])}


def test_through_the_command(user):
    (user.folder / "e.yaml").write_text("Bench: virtual\nRepeat:\t3\nBaseline: 10 S\nWindow:\n\tSkip: 0,5 s\nRun: x\n")
    plan = user.json("check", "e.yaml")
    assert len(plan["trials"]) == 3
    assert 30 <= plan["least_duration_s"] < 60
    assert len(user.json("check", "e.yaml", "--with", "repeat=2")["trials"]) == 2
    assert '"860 mW"' in user.labd("check", "e.yaml", "--with", "baseline=860 MW", status=2).stderr
    assert '"860 mW"' in user.labd("analyze", "last", "--baseline", "860MW", status=2).stderr
