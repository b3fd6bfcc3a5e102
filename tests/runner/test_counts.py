"""The counts that labd chooses, for programs whose time is a formula, and what it refuses."""

import asyncio

import pytest

from labd.intake.request import RunRequest
from labd.model.errors import InputError, TrialError
from labd.model.records import ExperimentSource
from labd.runner.attempt.counts import calls_that_last, sizes_on_a_line


def timed(seconds, timeout_s=600):
    async def run(count):
        assert seconds(count) < timeout_s
        return seconds(count)

    return run


@pytest.mark.parametrize("call_s", [1e-4, 0.02, 0.7])
def test_a_batch_lasts_as_long_as_is_wanted(call_s):
    calls = asyncio.run(calls_that_last(2, timed(lambda calls: 0.002 + calls * call_s)))
    assert calls * call_s == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize(
    ("seconds", "timeout_s", "least_s"),
    [
        (lambda count: 0.9 + 1e-3 * count, 600, 2),
        (lambda count: 0.001 + 1e-9 * count, 600, 1.9),
        (lambda count: 1e-8 * count**2, 10, 2),
        (lambda count: 100.0 * count, 600, 2),
        (lambda count: 1 + 1e-3 * count, 2, 0.3),
    ],
)
def test_sizes_are_long_enough_and_within_the_timeout(seconds, timeout_s, least_s):
    low, middle, high = asyncio.run(sizes_on_a_line("N", 3, timeout_s, timed(seconds, timeout_s)))
    assert 1 <= low < middle < high < 2**31
    assert least_s < seconds(high) - seconds(0) < timeout_s - seconds(0)


def test_a_program_that_ignores_its_count_is_found_out():
    with pytest.raises(TrialError, match="does not grow with N"):
        asyncio.run(sizes_on_a_line("N", 3, 600, timed(lambda _: 0.2)))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("batch: 0", "expected auto, or a whole number"),
        ("batch: 2.5", "expected auto, or a whole number"),
        ("batch: 10, until: 1s", "`until` needs a trial to be one call"),
        ("ops_variable: $N", "no \\$ before it"),
        ("ops_variable: PATH", "the shell needs"),
        ("ops_variable: M", 'never reads "M"'),
        ("ops_variable: N, ops: 5", "so is `ops`"),
        ("ops_variable: N, batch: auto", "Remove `batch`"),
        ("ops_variable: N, matrix: {N: [1, 2]}", "labd chooses the values"),
        ("ops_variable: N, setup: seq $N", "only `run` gets"),
    ],
)
def test_what_cannot_work_is_refused_before_any_trial(keys, cause):
    with pytest.raises(InputError, match=cause):
        RunRequest.read(ExperimentSource("e.yaml", f"{{run: work $N, {keys}}}", {}), "virtual").check_names([])
