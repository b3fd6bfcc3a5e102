"""What would be accepted and then have no effect is refused."""

import pytest

from labd.cli.main import app
from labd.intake.request import RunRequest
from labd.model.errors import InputError
from labd.model.records import ExperimentSource, UploadedFile
from labd.model.run_references import filters_of


def refusal(text, script=b"", **overrides):
    request = RunRequest.read(
        ExperimentSource("e.yaml", text, {name: row.split(",") for name, row in overrides.items()}), "virtual"
    )
    try:
        request.new_run({}, {}, lambda path: UploadedFile(path, script, True))
    except InputError as error:
        return str(error)
    return ""


@pytest.mark.parametrize(
    ("keys", "arguments", "words"),
    [
        ({}, ["--set", "bench=a,b"], '--set bench: "bench" is only a variable here'),
        ({}, ["--bench", "a", "--bench=a"], '--bench: "a" is named twice'),
        ({"matrix": {"supply_voltage": ["1.8 V", "3 V"]}}, [], "no instrument of the bench can set a voltage"),
    ],
)
@pytest.mark.parametrize("command", ["check", "run"])
def test_nothing_is_run(user, command, keys, arguments, words):
    user.write_lab()
    user.write_experiment(run="touch ran; ./bench", **keys)
    assert words in user.labd(command, "experiment.yaml", *arguments, status=2).stderr
    assert not (user.folder / "ran").exists()


@pytest.mark.parametrize(
    "words",
    [
        "measure true --repeat 2 --repeat 3",
        "energy log.csv --power a --power b",
        "compare 1 2 --metric a --metric b",
        "list --db a.db --db b.db",
    ],
)
def test_no_command_takes_an_option_twice(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=f"^{words.split()[-2]} is given 2 times"):
        app(words.split())


def test_nor_does_the_name_of_a_run_take_a_key_twice():
    with pytest.raises(InputError, match="gives a key twice"):
        filters_of("last:bench=a,bench=b")


@pytest.mark.parametrize(
    ("text", "overrides", "mend"),
    [
        ("run: ./bench", {"repeat": "10"}, "--with repeat=VALUE"),
        ("run: ./bench", {"name": "x"}, "--with name=VALUE"),
        ("run: timeout 5 ./bench\nvars: {timeout: 5s}", {}, "--with timeout=VALUE"),
        ("run: ./bench\nmatrix: {board: [pi, nuc]}", {}, "--bench"),
        ("run: ./bench\nmatrix: {freq: [600 MHz, 1 GHz]}", {}, '"cpu_frequency"'),
        ("run: ./bench\nmatrix: {mode: {low: {SupplyVoltage: 1.8 V}}}", {}, 'call it "supply_voltage"'),
        ("run: ./bench\nmatrix: {mode: {low: {govenor: powersave}}}", {}, 'Did you mean "governor"?'),
        ("run: ./bench $size\nvars: {size: 1}", {"SIZE": "2,3"}, 'Did you mean "size"?'),
        ("run: ./bench $threads\nmatrix: {threads: [1]}", {"thread": "2,3"}, 'Did you mean "threads"?'),
    ],
)
def test_a_name_that_looks_like_a_setting_is_refused_with_the_way_to_set_it(text, overrides, mend):
    assert mend in refusal(text, **overrides)


@pytest.mark.parametrize(
    "text",
    [
        "run: ./$bench\nmatrix: {bench: [sort, hash]}",
        "run: seed=$seed ./bench\nmatrix: {seed: [1, 2]}",
        "run: ./bench $((window * 2))\nvars: {window: 4}",
        "run: ./bench\nsetup: psu ${supply_voltage}\nmatrix: {supply_voltage: [1.8, 3]}",
        "run: ./bench $n\nmatrix: {board: {small: {n: 1}, large: {n: 2}}}",
        "run: ./bench\nmatrix: {name: [a, b], SEED: [1, 2]}",
        "run: ./bench\nmatrix: {pin_cpus: [0, 1], governor: [powersave], N_CPUS: [2]}",
        "run: ./bench\nvars: {ops: 5}\nops: ops",
    ],
)
def test_one_that_is_read_or_is_a_plain_label_passes(text):
    assert refusal(text) == ""


def test_a_variable_of_the_file_is_no_misspelling_of_another():
    assert refusal("run: ./bench\nvars: {SIZE_X: 1, SIZE_Y: 1}", SIZE_X="2") == ""


@pytest.mark.parametrize("script", [b"sort -R --seed $seed", b'os.environ["seed"]', b"getenv('seed')"])
def test_an_uploaded_script_may_read_it(script):
    text = "run: ./train\nupload: train\nmatrix: {seed: [1, 2]}"
    assert refusal(text, script) == ""
    assert "no command reads it" in refusal(text, b"random.seed(0)")
