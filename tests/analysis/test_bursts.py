"""Bursts in seeded traces whose truth is known sample by sample."""

import numpy as np
import pytest
from pytest import approx

from labd.analysis.bursts import thresholds
from labd.analysis.bursts.figures import WindowFigures
from labd.analysis.bursts.runs import find_runs, sort_into_kinds
from labd.analysis.bursts.walk import Walk
from labd.model.samples import Block, Channel
from labd.spec.sleeping import Battery, Burst

STEP_NS, STEP_S = 100_000, 1e-4
SLEEP_A = 2e-6


class Samples:
    def __init__(self, values, cuts=()):
        self.times, self.values = STEP_NS * np.arange(len(values)), np.asarray(values, float)
        self._cuts = cuts

    def blocks(self, channel, start, end):
        for times, values in zip(np.split(self.times, self._cuts), np.split(self.values, self._cuts), strict=True):
            yield Block(channel.name, times, values)


def walk_of(values, cuts=(), kind="instant"):
    channel = Channel("meter.current", "current", kind, STEP_S)
    return Walk(Samples(values, cuts), channel, 0, STEP_NS * (len(values) - 1))


def search(values, kinds, cuts=(), kind="instant"):
    walk = walk_of(values, cuts, kind)
    return walk, sort_into_kinds(walk, kinds, find_runs(walk, kinds))


def one_by_one(values, above, peak, gap):
    """The rule as the manual words it, in samples."""
    runs = []
    for at, value in enumerate(values):
        if value > above and runs and at - runs[-1][1] < gap:
            runs[-1][1] = at + 1
        elif value > above:
            runs.append([at, at + 1])
    is_whole = [first - 0.5 >= gap and len(values) - 0.5 - end >= gap for first, end in runs]
    return [run for run, whole in zip(runs, is_whole, strict=True) if whole and max(values[slice(*run)]) >= peak]


@pytest.mark.parametrize("seed", range(40))
def test_the_bursts_are_those_of_the_rule_however_the_samples_come(seed):
    random = np.random.default_rng(seed)
    values = np.repeat(random.choice([1e-6, 1e-6, 1e-6, 2e-4, 5e-3], 300), random.integers(1, 9, 300))
    gap, cuts = int(random.integers(1, 8)), np.sort(random.integers(0, len(values), random.integers(0, 60)))
    _, found = search(values, [Burst(above=5e-5, peak=3e-3, gap=gap * STEP_S)], cuts)
    expected, bursts = one_by_one(values, 5e-5, 3e-3, gap), found.by_name["burst"]
    assert bursts.start.tolist() == approx([(first - 0.5) * STEP_S for first, _ in expected])
    assert bursts.charge.tolist() == approx([values[first:end].sum() * STEP_S for first, end in expected])


def pulses(length, *trains):
    """Each train is its first sample, its period, and the samples of one burst."""
    values = np.full(length, SLEEP_A)
    for first, period, shape in trains:
        for at in range(first, length, period):
            values[at : at + len(shape)] = shape[: length - at]
    return values


@pytest.mark.parametrize("kind", ["instant", "mean"])
def test_a_cut_burst_is_neither_a_burst_nor_sleep_and_the_average_is_of_whole_periods(kind):
    values = pulses(5_000, (0, 1_000, [8e-3] * 30))[10:4_030]
    walk, found = search(values, [Burst(above=5e-5)], kind=kind)
    battery = Battery(capacity="225 mAh", usable="80%", self_discharge="1%/year")
    figures = WindowFigures(walk, found, battery).of(found.by_name["burst"], None)
    average_a = (30 * 8e-3 + 970 * SLEEP_A) / 1_000
    life_s = 0.8 * 810 / (average_a + 8.1 / (365.25 * 86_400))
    assert [figures[key] for key in ("bursts", "period_s", "duty_cycle")] == approx([3, 0.1, 0.03])
    assert [figures[key] for key in ("sleep_current_a", "average_current_a")] == approx([SLEEP_A, average_a])
    assert figures["battery_life_s"] == approx(life_s)


def test_the_interval_of_the_average_holds_the_truth_when_periods_and_charges_scatter():
    random, held = np.random.default_rng(1), 0
    for _ in range(200):
        parts = [[*[SLEEP_A] * random.integers(50, 151), *[8e-3] * random.integers(5, 16)] for _ in range(20)]
        walk, found = search([*np.concatenate(parts), *[SLEEP_A] * 50], [Burst(above=5e-5)])
        figures = WindowFigures(walk, found, None).of(found.by_name["burst"], None)
        held += (
            abs(figures["average_current_a"] - (100 * SLEEP_A + 10 * 8e-3) / 110) < figures["ci95"]["average_current_a"]
        )
    assert 180 <= held <= 198


def picked(values):
    kinds = thresholds.pick(walk_of(values), Burst())
    return kinds and search(values, kinds)[1].by_name["burst"]


@pytest.mark.parametrize("seed", range(20))
def test_auto_finds_bursts_in_noise_and_takes_blips_for_sleep(seed):
    random = np.random.default_rng(seed)
    sleep_a, period = 10 ** random.uniform(-6.5, -4.5), int(random.integers(500, 4_000))
    shape = random.uniform(2e-3, 2e-2) * random.uniform(0.3, 1, random.integers(10, 200))
    values = pulses(20 * period, (period // 2, period, shape), (period // 4, 3 * period, [shape.max() / 20] * 3))
    values = np.where(values == SLEEP_A, sleep_a * random.normal(1, 0.3, len(values)), values)
    bursts = picked(values)
    assert len(bursts) == 20
    assert bursts.charge.mean() == approx(shape.sum() * STEP_S, rel=0.005)


def test_auto_joins_the_parts_of_a_burst():
    three_channels = [*[8e-3] * 10, *[SLEEP_A] * 60] * 3
    assert len(picked(pulses(100_000, (5_000, 10_000, three_channels)))) == 10


@pytest.mark.parametrize("level_a", [0.0, 2e-6, 5e-3])
def test_auto_finds_nothing_in_noise(level_a):
    random = np.random.default_rng(3)
    assert not picked(level_a + random.normal(0, 1e-6 + level_a / 5, 300_000))


@pytest.mark.parametrize("kind", ["instant", "mean"])
def test_holes_that_swallow_or_cut_a_burst_change_no_figure(kind):
    values = pulses(10_000, (500, 1_000, [8e-3] * 30))
    samples, is_kept = Samples(values), np.ones(len(values), bool)
    is_kept[2_200:2_800] = is_kept[5_000:5_510] = False
    samples.times, samples.values = samples.times[is_kept], values[is_kept]
    walk, kinds = Walk(samples, Channel("meter.current", "current", kind, STEP_S), 0, 10**9), [Burst(above=5e-5)]
    found = sort_into_kinds(walk, kinds, find_runs(walk, kinds))
    figures = WindowFigures(walk, found, None).of(found.by_name["burst"], None)
    keys = "bursts", "period_s", "duty_cycle", "charge_per_burst_coulomb", "sleep_current_a", "average_current_a"
    assert [figures[key] for key in keys] == approx([8, 0.1, 0.03, 24e-6, SLEEP_A, (30 * 8e-3 + 970 * SLEEP_A) / 1_000])


def test_readings_in_step_with_the_bursts_leave_the_truth_in_the_interval():
    """Each burst lasts 10.6 intervals, and is read 10 times."""
    walk, found = search(pulses(10_000, (500, 1_000, [8e-3] * 10)), [Burst(above=5e-5)])
    figures = WindowFigures(walk, found, None).of(found.by_name["burst"], None)
    for key, truth in (("charge_per_burst_coulomb", 8e-3 * 10.6 * STEP_S), ("average_current_a", 8.68e-5)):
        assert abs(figures[key] - truth) < figures["ci95"][key] < 0.1 * truth


def figures_and_flags(values, kinds):
    walk, found = search(values, kinds)
    window = WindowFigures(walk, found, None)
    return window.of(window.all, None), [doubt.flag for doubt in window.doubts()]


def test_a_rare_kind_outside_the_periods_adds_to_the_average_at_its_own_rate():
    values = pulses(10_000, (500, 1_000, [8e-3] * 50), (100, 9_600, [3e-2] * 50))
    figures, flags = figures_and_flags(values, [Burst(above=5e-5), Burst(name="rare", above=5e-5, peak=2e-2)])
    assert (figures["average_current_a"], flags) == (approx(8e-3 * 0.05 + 3e-2 * 50 / 9_600 + SLEEP_A, rel=1e-3), [])


def test_two_large_bursts_close_together_do_not_set_the_periods():
    values = pulses(10_000, (500, 1_000, [8e-3] * 50))
    values[4_000:4_100] = values[4_200:4_300] = 0.1
    figures, flags = figures_and_flags(values, [Burst(above=5e-5), Burst(name="rare", above=5e-5, peak=2e-2)])
    assert (figures["average_current_a"], flags) == (approx(values.mean(), rel=1e-3), ["few-bursts"])


def test_firmware_that_hangs_awake_at_the_end_is_flagged():
    values = pulses(10_000, (500, 1_000, [8e-3] * 50))
    values[9_200:] = 8e-3
    assert figures_and_flags(values, [Burst(above=5e-5)])[1] == ["bursts-pause"]


@pytest.mark.parametrize("boot_at", [0, 200])
def test_a_boot_does_not_hide_the_bursts(boot_at):
    values = pulses(100_000, (15_000, 10_000, [8e-3] * 50))
    values[boot_at:10_000] = 0.1
    assert len(picked(values)) == 9 + bool(boot_at)
