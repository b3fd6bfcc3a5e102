"""Formulas, units and paths, as far as they can be judged before a trial."""

import math

import pytest

from labd.model.errors import InputError
from labd.model.formulas import Amount, Formula
from labd.model.units import written
from labd.spec.experiment import parse_experiment

AMOUNTS = {"e": (6, "J"), "t": (500, "ms"), "big": (2, "MiB"), "small": (4096, "bit"), "n": (30, "frames")}


def worked_out(text):
    found = Formula(text).of({name: Amount.of(*each) for name, each in AMOUNTS.items()})
    return found.reason or found.number, written(found.unit)


@pytest.mark.parametrize(
    ("text", "number", "unit"),
    [
        ("e * t ** 2", 1.5, "J·s²"),
        ("e / t", 12, "W"),
        ("big / small", 4096, None),
        ("big / t", 4, "MiB/s"),
        ("small + big", 4096 + 2**24, "bit"),
        ("n / (e - '1 W' * t)", 30 / 5.5, "frames/J"),
        ("sqrt(t * t) + max(t, '1 min')", 60.5, "s"),
        ("-log2(big / small)", -12, None),
    ],
)
def test_the_unit_follows_from_the_formula(text, number, unit):
    assert worked_out(text) == (pytest.approx(number), unit)


def test_what_has_no_number_has_a_reason_and_a_unit():
    assert worked_out("1 / (e / (t - t))") == ("it divides by zero", "s/J")
    assert worked_out("min(t, sqrt(-t * t))") == ("it takes a root of a negative number", "s")
    assert worked_out("((((e ** 8) ** 8) ** 8) ** 8)")[0] == "the result is too large"
    assert Formula("2 * x").of({"x": Amount(math.nan, (), "it is missing")}).reason == "it is missing"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("metrics: {a: net_enrgy_j * 2}", 'Did you mean "net_energy_j"'),
        ("metrics: {a: packed / 2}", "write values.NAME"),
        ("metrics: {a: net_energy_j + duration_s}", "adds J and s"),
        ("metrics: {a: ops * duration_s, b: a - 1}", "subtracts s and a plain number"),
        ("metrics: {a: b, b: ops}", "only the metrics above it"),
        ("metrics: {a: program * 2}", "is not a number"),
        ("metrics: {a: 'open(size)'}", "cannot hold"),
        ("metrics: {a: ops.real}", "cannot hold"),
        ("metrics: {a: 9 ** 9 ** 9}", "a power must be"),
        ("budgets: {metrics.a: 1}", "there is no metric"),
        ("ops: 2 Mb", "ambiguous"),
        ("values: {a: {path: .end.sum}}", "character 1"),
        ("values: {a: {path: 'summ(a)'}}", 'Did you mean "sum"'),
        ("values: {a: {file: out.json}}", 'give a "path"'),
        ("prepare: head -c $size /dev/zero", 'differ in "size"'),
    ],
)
def test_a_mistake_is_refused_with_its_place(line, said):
    with pytest.raises(InputError, match=rf"^e\.yaml:3: .*{said}"):
        parse_experiment(f"run: x\nmatrix: {{size: [1, 2], program: [a, b]}}\n{line}", "e.yaml")
