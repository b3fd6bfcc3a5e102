"""How often equal configurations are called different, and how often a ratio's interval holds the truth."""

import numpy as np
import pytest

from labd.analysis.statistics.cell_checks import campaign_doubts
from labd.analysis.statistics.ratios import ratio_of
from labd.analysis.statistics.significance import holm
from labd.model.records import Attempt, PlannedTrial
from labd.model.spans import SpanResult
from labd.runner.repetitions import Repetitions
from labd.spec.campaign import Precision

PAIRS = 2000
UNMETERED = SpanResult.model_construct(advice={}, name="a", meter=None)


def test_the_verdict_is_welchs():
    from scipy.stats import ttest_ind

    generator = np.random.default_rng(0)
    for _ in range(200):
        first, second = generator.normal(10, 0.2, 4), generator.normal(10.6, 0.6, 9)
        assert ratio_of(first, second).p_value == pytest.approx(ttest_ind(first, second, equal_var=False).pvalue)


@pytest.mark.parametrize("repeat", [2, 3, 10])
@pytest.mark.parametrize("order", ["two runs", "shuffled", "listed"])
@pytest.mark.parametrize("creep", [0, 0.01])
def test_equal_configurations_are_rarely_called_different_even_as_the_board_creeps(repeat, order, creep):
    """A trial takes 20 s, and `creep` is for each minute."""
    generator, called = np.random.default_rng(repeat), 0
    slots = np.arange(2 * repeat) / 3
    for _ in range(PAIRS):
        times = {"two runs": np.array([slots[:repeat]] * 2), "listed": slots.reshape(2, -1)}.get(order)
        if times is None:
            times = generator.permuted(slots.reshape(-1, 2), axis=1).T
        figures = (1 + creep * times) * generator.normal(1, 0.003, times.shape)
        called += ratio_of(*figures, None if order == "two runs" else tuple(times)).p_value < 0.05
    print(f"called different: {100 * called / PAIRS:.1f} %")
    assert called / PAIRS <= 0.08


@pytest.mark.parametrize("noise", [0.015, 0.025])
def test_nor_when_precision_decides_when_to_stop(noise):
    generator, called = np.random.default_rng(1), 0
    precision = Precision.model_validate({"precision": "1%"})
    for seed in range(PAIRS):
        repetitions, figures, times, spans = Repetitions(precision, None, seed), ([], []), ([], []), []
        trials = [PlannedTrial(at + 1, at % 2, {}, {}, [], at // 2 + 1, False) for at in range(2 * precision.min)]
        for trial in trials:
            figures[trial.cell].append(generator.normal(1, noise))
            times[trial.cell].append(trial.number)
            spans.append(UNMETERED.model_copy(update={"trial": trial.number, "duration_s": figures[trial.cell][-1]}))
            repetitions.note(trial, Attempt(trial.number, 1, "done", None, 0, 0, None, spans[-1:]))
            if trial is trials[-1]:
                trials += repetitions.next_round(spans, trial.number + 1)
        called += ratio_of(*figures, times).p_value < 0.05
    print(f"called different: {100 * called / PAIRS:.1f} %")
    assert called / PAIRS <= 0.08


def test_the_interval_holds_the_true_ratio():
    generator = np.random.default_rng(2)
    ratios = [ratio_of(generator.normal(10, 0.5, 5), generator.normal(11.8, 0.2, 8)) for _ in range(PAIRS)]
    assert 0.93 < np.mean([ratio.low < 1.18 < ratio.high for ratio in ratios]) < 0.97
    assert np.mean([ratio.p_value < 0.05 for ratio in ratios]) > 0.95


def test_a_reference_that_may_be_zero_gives_no_interval():
    ratio = ratio_of([0.1, -0.1, 0.05], [5, 5.1, 4.9])
    assert (ratio.low, ratio.high, ratio.p_value < 0.05, ratio.p_above(1.05) < 0.05) == (None, None, True, True)


def flags(figures):
    return [doubt.flag for doubt in campaign_doubts(range(1, 99), range(len(figures)), figures, "energy")]


def test_a_campaigns_oddities_are_named_and_plain_noise_is_not():
    generator = np.random.default_rng(3)
    noise = generator.normal(1, 0.005, 10)
    assert flags(noise * np.r_[1.2, np.ones(9)]) == ["slow-first"]
    assert flags(noise * np.r_[np.ones(4), 1.2, 1.2, np.ones(4)]) == ["outlier"]
    assert flags(noise * np.linspace(1, 1.08, 10)) == ["drift"]
    assert np.mean([bool(flags(generator.normal(1, 0.05, size))) for size in [4, 5, 10, 50] * 250]) < 0.025


@pytest.mark.parametrize("repeat", [3, 10])
@pytest.mark.parametrize("references", [1, 20])
def test_among_20_equal_pairs_a_difference_is_seldom_reported(repeat, references):
    generator, called, runs = np.random.default_rng(repeat), 0, 600
    for _ in range(runs):
        # Shuffled rounds of one run, so that the trend is fitted too.
        times = generator.permuted(np.arange(40 * repeat).reshape(repeat, 40), axis=1).T
        figures = generator.normal(1, 0.01, times.shape)
        pairs = ([at % references, 20 + at] for at in range(20))
        called += min(holm([ratio_of(*figures[pair], tuple(times[pair])).p_value for pair in pairs])) < 0.05
    print(f"some difference: {100 * called / runs:.1f} %")
    assert called / runs <= 0.07
