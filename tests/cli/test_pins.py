"""A microcontroller with no console, supplied by an emulated PPK2 at its full rate."""

import threading
from contextlib import contextmanager

import pytest

from labd.model import clock
from labd.virtual.emulators.ppk2 import Ppk2Emulator

IDLE_W, WORK_W = 0.002, 0.05


class Board:
    """Raises D0 and works from 0.3 s after it gets power."""

    def __init__(self, work_s=1.0, work_w=WORK_W):
        self._began, self._work_s, self._work_w = 0, work_s, work_w
        self.on_boot = lambda: None

    def switched(self, on):
        if on:
            self._began = clock.now() + clock.nanoseconds(0.3)
            self.on_boot()

    def pins(self, at):
        return int(0 <= at - self._began < clock.nanoseconds(self._work_s))

    def power(self, at):
        return self._work_w if self.pins(at) else IDLE_W


@contextmanager
def bench(user, board, pins=None, mode="source", **keys):
    with Ppk2Emulator(board, pins or board.pins, **keys) as meter:
        meter.on_power = board.switched
        ppk = {"driver": "ppk2", "port": meter.port, "voltage": "3.3 V", "mode": mode, "spans": {"D0": "work"}}
        user.write_lab({}, instruments={"ppk": ppk}, switch="ppk", recovery={"off": "0.2s"})
        yield meter


def test_a_pin_marks_a_second_and_no_sample_is_lost(user):
    with bench(user, Board()):
        run = user.run(until="2s", baseline="1s", ops=100)
    (span,) = run["spans"]
    assert (span["name"], span["rule"], span["flags"], span["samples"]) == ("work", "sum", [], 100_000)
    assert span["duration_s"] == pytest.approx(1, abs=0.001)
    assert span["energy_per_op_j"] == pytest.approx((WORK_W - IDLE_W) / 100, rel=0.005)
    assert span["idle_power_w"] == pytest.approx(IDLE_W, rel=0.005)
    assert user.json("analyze", "last")["spans"] == run["spans"]


def test_half_a_millisecond_is_measured(user):
    with bench(user, Board(work_s=0.0005)):
        (span,) = user.run(until="1s", baseline=f"{IDLE_W} W")["spans"]
    assert span["samples"] == 50
    true_j = (WORK_W - IDLE_W) * 0.0005
    assert abs(span["net_energy_j"] - true_j) < span["uncertainty_j"] < 0.07 * true_j


def test_lost_samples_too_much_current_and_no_calibration_are_flagged(user):
    board = Board(work_s=1.5, work_w=4.0)
    with bench(user, board, calibrated=False) as meter:
        board.on_boot = lambda: threading.Timer(0.8, meter.lose_samples, [10]).start()
        (span,) = user.run(until="2s", baseline=f"{IDLE_W} W")["spans"]
    assert {"gap", "over-range", "uncalibrated"} <= set(span["flags"])
    assert span["samples"] == 150_000 - 12


@pytest.mark.parametrize(
    ("pins", "cause"),
    [(lambda _: 0, "never rose"), (lambda at: at // 200_000_000 % 2, "was high while idle power was measured")],
)
def test_a_pin_that_is_dead_or_never_rests_fails_the_trial(user, pins, cause):
    with bench(user, Board(), pins):
        (trial,) = user.run(until="0.5s", baseline="0.5s", status=1)["trials"]
    assert cause in trial["error"]


def test_what_needs_a_console_is_refused(user):
    with bench(user, Board()):
        user.write_experiment(run="go", until="done")
        refused = user.labd("check", "experiment.yaml", status=2).stderr
    assert "run: the bench has no link to a device" in refused
    assert "until: the bench has no link to a device" in refused


@pytest.mark.parametrize(("mode", "flags"), [("source", ["over-range"]), ("ampere", [])])
def test_700_ma_is_past_the_rating_of_a_source_only_and_wild_user_gains_are_not_applied(user, mode, flags):
    with bench(user, Board(work_s=0.2, work_w=0.7 * 3.3), mode=mode) as meter:
        meter.user_gains = (1.05, 1.05, 1.05, 1.05, 1.3)
        (span,) = user.run(until="1s", baseline=f"{IDLE_W} W")["spans"]
    assert span["flags"] == flags
    assert span["mean_power_w"] == pytest.approx(0.7 * 3.3, rel=0.005)
