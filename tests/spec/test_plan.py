from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labd.model.errors import InputError
from labd.spec.experiment import parse_experiment
from labd.spec.plan import cells, check_ops, cpu_settings, plan, upload_paths


def experiment(text):
    return parse_experiment(f"run: x\n{text}", "e.yaml")


def test_shuffled_rounds_hold_every_cell_once_with_warm_ups_first():
    shuffled = experiment("matrix: {a: [1, 2, 3, 4, 5]}\nrepeat: 3\nwarmup: 1")
    trials = plan(shuffled, 7)
    assert [trial.number for trial in trials] == list(range(1, 21))
    assert [(trial.repetition, trial.warmup) for trial in trials] == [
        round_ for round_ in [(1, True), (1, False), (2, False), (3, False)] for _ in range(5)
    ]
    orders = ["".join(trial.params["a"] for trial in trials[start : start + 5]) for start in range(0, 20, 5)]
    assert all(sorted(order) == list("12345") for order in orders)
    assert len(set(orders)) > 1
    assert trials == plan(shuffled, 7) != plan(shuffled, 8)


def test_listed_keeps_a_cells_trials_together():
    trials = plan(experiment("matrix: {a: [z, y]}\nrepeat: 2\nwarmup: 1\norder: listed"), 1)
    assert [(trial.params["a"], trial.repetition, trial.warmup) for trial in trials] == [
        (cell, *round_) for cell in "zy" for round_ in [(1, True), (1, False), (2, False)]
    ]


def test_parameters_and_cases_override_vars():
    [trial] = plan(experiment("vars: {a: 0, b: 0, c: 0}\nmatrix: {a: 1, world: {tee: {b: 2}}}"), 1)
    assert trial.params == {"a": "1", "world": "tee"}
    assert trial.variables == {"a": "1", "b": "2", "c": "0", "world": "tee"}


ROWS = {"a": ["1", "2", "3"], "b": ["x"], "c": ["q", "p"]}
RULE = st.fixed_dictionaries({}, optional={name: st.sampled_from(row) for name, row in ROWS.items()}).filter(bool)


@given(st.lists(RULE, max_size=3))
def test_a_cell_stays_unless_a_whole_rule_matches_it(rules):
    every = [dict(zip(ROWS, values, strict=True)) for values in product(*ROWS.values())]
    expected = [cell for cell in every if not any(rule.items() <= cell.items() for rule in rules)]
    text = f"matrix: {ROWS}\nexclude: {rules}"
    if expected:
        assert cells(experiment(text)) == expected
    else:
        with pytest.raises(InputError, match="every cell"):
            experiment(text)


def test_uploads_are_filled_in_once():
    uploads = experiment("upload: [build/$arch/a, '${name}.bin', cost$$]")
    assert upload_paths(uploads, {"arch": "arm 64", "name": "$arch"}) == ["build/arm 64/a", "$arch.bin", "cost$"]
    with pytest.raises(InputError, match=r'e.yaml:2: upload: .*"arch".* Did you mean "Arch"'):
        upload_paths(uploads, {"Arch": "x"})
    with pytest.raises(InputError, match='"a/x" and "b/x"'):
        upload_paths(experiment("upload: [a/x, b/x]"), {})


def test_cpu_settings():
    assert cpu_settings({}) == (None, None, None)
    assert cpu_settings({"governor": "userspace", "cpu_frequency": "1.2 GHz"}) == ("userspace", 1.2e9, None)
    assert cpu_settings({"cpu_frequency": "Max", "pin_cpus": "0, 4-6"}) == (None, "max", {0, 4, 5, 6})
    with pytest.raises(InputError, match="no unit"):
        cpu_settings({"cpu_frequency": "600"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("vars: {counts: 5}", 'Did you mean "counts"'),
        ("matrix: {count: [5, 0]}", '"0", which is not a positive number'),
        ("matrix: {w: {a: {count: 1}, b: {n: 1}}}", "with w=b"),
        ("vars: {count: 5}\nvalues: {count: x}", "both a variable and a value"),
    ],
)
def test_ops_must_name_a_count_in_every_cell(text, cause):
    with pytest.raises(InputError, match=f"e.yaml:2: ops: .*{cause}"):
        check_ops(experiment(f"ops: count\n{text}"), {})


def test_ops_may_name_a_benchs_variable_whose_value_is_never_shown():
    named = experiment("ops: count")
    check_ops(named, {"count": "1e3"})
    check_ops(named, {"count": "${COUNT}"})
    with pytest.raises(InputError) as caught:
        check_ops(named, {"count": "hunter2"})
    assert "hunter2" not in str(caught.value)
