"""The nvml driver on a stand-in for NVIDIA's library: the common checks, slow faults, and a whole run."""

from contextlib import contextmanager
from ctypes.util import find_library

import pytest
from pytest import approx

from labd.testing import CHECKS, Rig
from labd_drivers import nvml
from labd_drivers.nvml import Nvml
from tests.drivers.support import failure_to_open, failure_to_read, opened
from tests.rigs.nvml import GPU_IS_LOST, UNKNOWN, uuid
from tests.rigs.nvml import cards as cards


@pytest.mark.parametrize("check", CHECKS)
def test_the_common_checks(cards, check):
    @contextmanager
    def rig(load):
        cards.add(0, load.watts, 0.1)
        # A stamp may be out by the time between two polls, which moves energy between neighbouring samples.
        yield Rig(
            lambda: Nvml(Nvml.Settings(), None),
            lambda _: cards.set("0.once", UNKNOWN),
            lambda: cards.set("0.error", GPU_IS_LOST),
            at_rest=cards.is_shut_down,
            tolerance=0.02,
            noise=0.08,
            offsets=[0],
        )

    check(rig)


def test_a_counter_that_loses_energy_or_stands_still_is_an_error(cards, monkeypatch):
    monkeypatch.setattr(nvml, "_COMPARED_S", 1)
    monkeypatch.setattr(nvml, "_SILENCE_S", 0.5)
    cards.add(0, 65, 0.1)
    cards.set("0.share", 60)
    with opened(Nvml) as (gpu, _):
        assert "the energy counter loses energy: it gives" in failure_to_read(gpu)
    cards.set("0.share", 0)
    assert "stands still" in failure_to_open(Nvml)


def test_a_host_with_no_library(user):
    if find_library("nvidia-ml"):
        pytest.skip("this host has NVIDIA's library")
    user.write_lab(instruments={"gpu": {"driver": "nvml"}})
    user.write_experiment(run="true")
    said = user.labd("run", "experiment.yaml", status=1)
    assert "gpu (nvml): this host has no libnvidia-ml.so.1" in said.stdout + said.stderr


def test_a_run_on_two_cards_gives_the_energy_of_a_known_load(user, cards):
    cards.add(0, 60, 0.1)
    cards.add(1, 30, 0.02)
    user.env |= cards.env
    meters = {"a": {"driver": "nvml", "gpu": 0}, "b": {"driver": "nvml", "gpu": uuid(1)}}
    user.write_lab(instruments=meters | {"both": {"driver": "sum", "of": ["a", "b"]}}, meter="both")
    draw = f'now=$(date +%s%N); echo "$now {{}}" >> {cards.folder}/0.load; echo "$now {{}}" >> {cards.folder}/1.load'
    run = user.run(baseline="1s", run=f"{draw.format(260, 130)}; sleep 2; {draw.format(60, 30)}")
    *_, start, stop = (int(line.split()[0]) for line in (cards.folder / "0.load").read_text().splitlines())
    seconds = (stop - start) / 1e9
    found = {span["meter"]: span["net_energy_j"] for span in run["spans"]}
    assert found == approx({"a": 200 * seconds, "b": 100 * seconds, "both": 300 * seconds}, rel=0.01)
