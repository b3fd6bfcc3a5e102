import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labd.model.errors import InputError
from labd.spec.document import read_text
from labd.spec.experiment import parse_experiment
from labd.spec.plan import cells

FULL = """\
name: primes
bench: pi3
vars: {version: 1.10, turbo: off, mode: 010, size: 1e3, nothing: null, blank: ""}
matrix:
  governor: [ondemand, performance]
  world:
    tee: &tee {program: primes-ta, threads: 1}
    ree: {<<: *tee, program: primes}
exclude: [{world: tee, governor: ondemand}]
repeat: 5
warmup: 1
order: listed
seed: 7
baseline: 860 mW
upload: build/$program
setup: true
run: |
  echo one
  echo two
timeout: 2min
markers: {start: '^go (?P<name>\\w+)', stop: ^done}
values:
  rate: '(\\d+) ops/s'
  latency: {pattern: '(min|max) (?P<value>\\S+)', unit: us}
ops: rate
"""


def refusal(text, overrides=None):
    with pytest.raises(InputError) as caught:
        parse_experiment(text, "e.yaml", overrides or {})
    return str(caught.value)


def test_reads_every_key_and_keeps_spellings():
    experiment = parse_experiment(FULL, "e.yaml")
    assert experiment.model_dump() == {
        "benches": None,
        "services": {},
        **dict.fromkeys(("governor", "cpu_frequency", "pin_cpus", "supply_voltage")),
        "name": "primes",
        "bench": "pi3",
        "vars": {"version": "1.10", "turbo": "off", "mode": "010", "size": "1e3", "nothing": "null", "blank": ""},
        "matrix": {
            "governor": {"ondemand": {}, "performance": {}},
            "world": {"tee": {"program": "primes-ta", "threads": "1"}, "ree": {"program": "primes", "threads": "1"}},
        },
        "exclude": ({"world": "tee", "governor": "ondemand"},),
        "repeat": 5,
        "warmup": 1,
        "order": "listed",
        "seed": 7,
        "baseline": {"is_auto": False, "is_between": False, "duration_s": None, "power_w": 0.86, "current_a": None},
        **{"battery": None, "budgets": {}, "bursts": (), "profiler": None},
        "upload": ("build/$program",),
        "setup": "true",
        "run": "echo one\necho two\n",
        "teardown": None,
        "timeout": 120,
        "markers": {"start": r"^go (?P<name>\w+)", "stop": "^done"},
        "values": {
            "rate": {"pattern": r"(\d+) ops/s", "unit": None, "path": None, "file": None},
            "latency": {"pattern": r"(min|max) (?P<value>\S+)", "unit": "us", "path": None, "file": None},
        },
        "ops": "rate",
        **{"ops_unit": None, "metrics": {}, "prepare": None},
        **{"batch": 1, "ops_variable": None},
        **{"download": (), "window": None, "until": None, "cooldown": None, "tail": 0, "retries": 2, "limits": {}},
    }
    assert (experiment.place("upload"), experiment.place("teardown")) == ("e.yaml:15", "e.yaml")


def test_defaults():
    experiment = parse_experiment("run: x\nmatrix:\nsetup:\n", "folder/sieve.yaml")
    assert (experiment.name, experiment.repeat, experiment.warmup, experiment.order) == ("sieve", 1, 0, "shuffled")
    assert (experiment.baseline.is_auto, experiment.timeout, cells(experiment)) == (True, 600, [{}])


@pytest.mark.parametrize(
    ("typed", "duration", "power"), [("none", None, None), ("0,5 s", 0.5, None), ("2 W", None, 2), ("1min", 60, None)]
)
def test_baselines(typed, duration, power):
    baseline = parse_experiment(f"run: x\nbaseline: {typed}", "e.yaml").baseline
    assert (baseline.duration_s, baseline.power_w) == (duration, power)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "e.yaml"
    path.write_bytes(FULL.replace("\n", "\r\n").encode("utf-8-sig"))
    assert parse_experiment(read_text(path), "e.yaml") == parse_experiment(FULL, "e.yaml")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("run: x\n# é".encode("cp1252"), ":2: this is not UTF-8"),
        ("run: x".encode("utf-16"), ":1: this is not UTF-8"),
        (b"#" * (2**20 + 1), "1 MiB"),
    ],
    ids=["cp1252", "utf-16", "large"],
)
def test_unreadable_files(tmp_path, content, cause):
    (tmp_path / "e.yaml").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path / "e.yaml")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("repeats: 2", 'unknown key "repeats". Did you mean "repeat"?'),
        ("Repeats: 2", 'Did you mean "repeat"?'),
        ("repeats:", 'Did you mean "repeat"?'),
        ("markers: {start: a, stpo: b}", 'unknown key "stpo". Did you mean "stop"?'),
        ("values: {a: {pattern: a, units: s}}", 'Did you mean "unit"?'),
        ("markers: {start: a}", 'markers: the key "stop" is missing'),
        ("run: y", '"run" is given twice, first on line 1'),
        ("\tsetup: y", "tab"),
        ("setup: a\0b", "NUL"),
        ('setup: "a\\0b"', "NUL"),
        ('setup: echo "a: b"', "single quotes"),
        ('setup: "./a" b', "single quotes"),
        ("setup: ! grep x", "single quotes"),
        ("setup: [a, b]", "setup: expected one value"),
        ("setup: 'open", "never closed"),
        ("repeat 5", 'expected "key: value"'),
        ("repeat: 0", "repeat: must be at least 1"),
        ("repeat: 2.5", "whole number"),
        ("repeat: {min: 3}", '"precision" is missing'),
        ("repeat: {precision: 0.05}", "not a percentage"),
        ("repeat: {min: 20, max: 12, precision: 1%}", "below min"),
        ("until: 5 m", "wrong unit"),
        ("cooldown: {chip: 45}", "has no unit"),
        ("markers: {start: a, stop: '(?P<op>b)'}", 'Did you mean "ops"'),
        ("services: {sink: {ready: up}}", 'services.sink: the key "run" is missing'),
        ("order: random", '"shuffled" or "listed"'),
        ("timeout: 5 W", "wrong unit"),
        ("timeout: 0", "more than 0"),
        ("timeout: 1e30", "limit is a year"),
        ("baseline: 5", "5s or 5 W"),
        ("baseline: 0s", '"none"'),
        ("baseline: off", "or none"),
        ("baseline: -1 W", "negative"),
        ("baseline: 860 MW", "860 mW"),
        ("ops: 0", "more than 0"),
        ("ops: 1,000", "ambiguous"),
        ("ops: $n * 2", "one number or one name"),
        ("upload: a$", "$$"),
        ("upload: [${arch}/a]", 'Write "${NAME}"'),
        ("values: {a: '('}", "not a valid regular expression"),
        ("values: {a: '(a)(b)'}", "2 groups"),
        ('values: {a: "(\\d+)"}', "single quotes"),
        ('values: {a: "\\b(.)"}', "backspace"),
        ("values: {a: '((a{999}){999}){999}'}", "multiply"),
        ("values: {a b: x}", "cannot name a value"),
        ("vars: {my-size: 1}", "cannot name a shell variable"),
        ("vars: {IFS: x}", "the shell needs"),
        ("vars: {a: }", "vars.a: has no value"),
        ("vars: {cpu_frequency: 600}", "no unit"),
        ("matrix: {cpu_frequency: [600mhz]}", "MHz"),
        ("pin_cpus: 5-4", "not a list of cores"),
        ("pin_cpus: [4, 5]", "expected one value"),
        ("cpu_frequency: fastest", "Write max, min"),
        ("matrix: {governor: [on demand]}", "not the name of a governor"),
        ("matrix: {a: {fast: {cpu_frequency: 2 Hz}}}", "not the frequency of a CPU"),
        ("matrix: {a: []}", "the row is empty"),
        ("matrix: {a: [1, 1]}", "listed twice"),
        ("matrix: {a: '1,2'}", "brackets"),
        ("matrix: [a]", "key: value"),
        ("matrix: {a: [1], b: {x: {a: 2}}}", 'the row "a" also sets "a"'),
        ("exclude: [{a: 1}]", 'no parameter "a"'),
        ("exclude: {a: 1}", "expected a list"),
        ("repeat: 100001", "at most 100000"),
        ("repeat:\xa05\nwarmup: 1", "no-break space"),
        ("\xa0\xa0repeat: 5", "no-break space"),
    ],
)
def test_one_mistake_gives_one_line_with_its_place(line, cause):
    message = refusal(f"run: x\n{line}\n")
    assert message.startswith("e.yaml:2: ")
    assert cause in message
    assert "\n" not in message


def test_all_problems_come_together_in_the_order_of_the_file():
    text = "runs: x\nmatrix:\n  size: [small, big]\nexclude:\n  - size: smal\ntimeout: 3 V\ntimeout: 4\n"
    assert refusal(text).splitlines() == [
        'e.yaml:1: unknown key "runs". Did you mean "run"?',
        'e.yaml:5: exclude.size: the row has no value "smal". Did you mean "small"?',
        'e.yaml:6: timeout: "3 V" has the wrong unit. Use us, ms, s, min or h.',
        'e.yaml:7: the key "timeout" is given twice, first on line 6. Keep one.',
    ]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 30))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 40))
WHOLE_FILES = {
    '"run" is missing': "# nothing\n",
    "key: value": "- run: x",
    "out of range": 'run: "\\UFFFFFFFF"',
    "second document": "run: x\n---\nrun: y",
    "once aliases are expanded": BOMB,
    "32 deep": CHAIN,
    "nested more than": "run: " + "[" * 100_000,
    "its own anchor": "vars: &a {b: *a}",
    "1 MiB": "run: " + "é" * 2**19,
    "100,000 trials": "run: x\nmatrix:\n" + "".join(f"  a{n}: [1, 2, 3]\n" for n in range(200)),
    "every cell is excluded": "run: x\nmatrix: {a: [1, 2]}\nexclude: [{a: 1}, {a: 2}]",
    "more problems": "run: x\n" + "".join(f"k{n}: 1\n" for n in range(100)),
}


@pytest.mark.parametrize("cause", WHOLE_FILES)
def test_refused_files(cause):
    assert cause in refusal(WHOLE_FILES[cause])


def test_the_trial_limit_counts_what_exclusions_leave():
    text = "run: x\nmatrix: {a: [1, 2, 3]}\nrepeat: 49999\nwarmup: 1\n"
    assert "3 × 50,000" in refusal(text)
    assert len(cells(parse_experiment(text + "exclude: [{a: 3}]", "e.yaml"))) == 2


def test_overrides_replace_add_and_pick():
    experiment = parse_experiment(FULL, "e.yaml", {"governor": ["powersave"], "world": ["tee"], "n": ["1", "02"]})
    assert cells(experiment) == [{"governor": "powersave", "world": "tee", "n": n} for n in ("1", "02")]
    assert experiment.matrix["world"]["tee"]["program"] == "primes-ta"


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"world": ["tea"]}, '--set world: there is no case "tea". Did you mean "tee"?'),
        ({"a-b": ["1"]}, "cannot name a shell variable"),
        ({"n": ["1", "1"]}, "listed twice"),
        ({"n": ["\0"]}, "NUL"),
        ({"cpu_frequency": ["fast"]}, "600 MHz"),
        ({"program": ["x"]}, 'also sets "program"'),
        ({"world": ["tee"], "governor": ["ondemand"]}, "every cell is excluded"),
    ],
)
def test_bad_overrides(overrides, cause):
    assert cause in refusal(FULL, overrides)


PIECES = st.sampled_from([*"{}[]:,-?&*!|>'\"%@#\\\t\n\r \0", ": ", "<<: ", "*tee", "[]", "{}", "---\n", "%YAML 1.3\n"])


@settings(max_examples=300)
@given(st.integers(0, len(FULL)), st.integers(0, 20), st.lists(PIECES | st.text(max_size=3), max_size=3))
def test_a_damaged_file_is_read_or_refused_in_plain_lines(at, cut, pieces):
    try:
        assert cells(parse_experiment(FULL[:at] + "".join(pieces) + FULL[at + cut :], "e.yaml"))
    except InputError as error:
        for line in str(error).split("\n"):
            assert line.startswith("e.yaml:")
            assert line.isprintable()
            assert "should" not in line
