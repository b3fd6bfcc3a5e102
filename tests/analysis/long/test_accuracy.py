"""Simulated spans at many phases, against the load's true energy. Errors are in per cent."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from tests.analysis.simulation import (
    BUSY_AFTER,
    BUSY_BEFORE,
    EXACT_MARKERS,
    RAMP,
    SERVER,
    Lindy,
    PowerSpy,
    Scene,
    between,
    ideal,
    trials,
    worst,
)


def rules(outcomes):
    return {outcome.energy.rule for outcome in outcomes}


def flags(outcomes):
    return {frozenset(outcome.flags) for outcome in outcomes}


UNFLAGGED = {frozenset()}


@pytest.mark.parametrize(
    ("meter", "scene", "rule", "bound"),
    [
        (PowerSpy(0.1), Scene(3), "guard-band", 1),
        (PowerSpy(0.1), Scene(3, baseline=2), "guard-band", 1),
        (PowerSpy(0.1, stalls=True), Scene(3), "guard-band", 1),
        (PowerSpy(0.1, late=lambda rng, count: rng.uniform(0, 0.16, count)), Scene(3, baseline=10), "guard-band", 1),
        (PowerSpy(0.02), Scene(3), "guard-band", 1),
        (PowerSpy(1.0), Scene(4), "guard-band", 2),
        (PowerSpy(1.0, stalls=True), Scene(4), "guard-band", 2),
        (Lindy(hidden_mean=False), SERVER, "hold", 2),
        (Lindy(hidden_mean=True), SERVER, "hold", 2),
    ],
)
def test_every_clean_span_is_within_its_bound_and_unflagged(meter, scene, rule, bound):
    outcomes = trials(meter, scene, 200)
    assert worst(outcomes) < bound
    assert rules(outcomes) == {rule}
    assert flags(outcomes) == UNFLAGGED


@pytest.mark.parametrize("scene", [BUSY_BEFORE, BUSY_AFTER])
def test_work_just_outside_the_markers_is_left_out_and_flagged(scene):
    outcomes = trials(PowerSpy(1.0), scene)
    assert worst(outcomes) < 2
    assert rules(outcomes) == {"hold"}
    assert flags(outcomes) == {frozenset({"busy-edges"})}


def test_a_lost_frame_costs_no_energy():
    outcomes = trials(PowerSpy(0.1, loses=True), Scene(3, baseline=10), 200)
    assert worst(outcomes) < 1
    assert flags(outcomes) == {frozenset(), frozenset({"gap"})}


def ramp(span, times):
    return between(0, span, times) * times / span


def burst(span, times):
    return 0.5 * between(0, span, times) + 0.5 * between(0, 0.5, times)


@pytest.mark.parametrize("shape", [ramp, burst])
@pytest.mark.parametrize(("interval", "span", "bound"), [(0.1, 3, 1), (1.0, 4, 2), (1.0, 10, 2)])
def test_a_load_that_is_not_flat_is_right_or_flagged(shape, interval, span, bound):
    outcomes = trials(PowerSpy(interval), Scene(span, shape=partial(shape, span), baseline=10), 150)
    assert all(outcome.flags or abs(outcome.error) < bound for outcome in outcomes)


@pytest.mark.parametrize("hidden_mean", [False, True])
def test_a_ramp_is_inside_its_interval_when_the_age_of_the_readings_is_unknown(hidden_mean):
    outcomes = trials(Lindy(hidden_mean), replace(SERVER, shape=partial(ramp, 6)), 100)
    assert sum(outcome.covered for outcome in outcomes) >= 95


@pytest.mark.parametrize("kind", ["instant", "mean", "unknown"])
@pytest.mark.parametrize("interval", [1.0, 0.01])
def test_a_ramp_to_10_w_over_10_s_is_50_j(kind, interval):
    energies = [outcome.energy.gross_j for outcome in trials(ideal(kind, interval), RAMP, 50)]
    assert energies == pytest.approx([50] * 50, rel=0.001)


@pytest.mark.parametrize(
    ("kind", "delay", "span", "usual_bias", "our_bias"),
    [
        ("instant", 0.0, 3, -34, 0),
        ("instant", 0.0, 10, -10, 0),
        ("instant", 0.3, 10, -12, -2.2),
        ("mean", 0.0, 3, -42, 0),
        ("mean", 0.0, 10, -12, 0),
        ("mean", 0.3, 10, -14, 0),
    ],
)
def test_bias_beside_that_of_the_samples_inside(kind, delay, span, usual_bias, our_bias):
    outcomes = trials(ideal(kind, delay=delay), EXACT_MARKERS(span))
    assert np.mean([outcome.inside_error for outcome in outcomes]) == pytest.approx(usual_bias, abs=1)
    assert np.mean([outcome.error for outcome in outcomes]) == pytest.approx(our_bias, abs=0.25)


def test_a_stated_lag_is_taken_off():
    outcomes = trials(ideal("instant", delay=0.3, lag=0.3), EXACT_MARKERS(10, ripple=0, noise=0), 100)
    assert worst(outcomes) < 0.001


@pytest.mark.parametrize("meter", [ideal("instant", 0.01), ideal("instant"), PowerSpy(0.1), PowerSpy(1.0)])
def test_noise_alone_is_seldom_flagged(meter):
    outcomes = trials(meter, Scene(6, noise=0.05, baseline=10), 200)
    assert sum(bool(outcome.flags) for outcome in outcomes) <= 2
