"""The TrustZone study's experiments that need a meter, shrunk, on the virtual bench, and the shape of their figures.

The model has the paper's watts, so this shows that they come through to the figure, and nothing about a board.
"""

import math

import numpy as np
import pytest

from labd.queries.stored_run import StoredRun
from labd.report.publication import Publication
from labd.store import runs
from labd.store.database import Database
from tests.report.long.test_report import plot, words
from tests.rigs import needs

IDLE_W = {"ondemand": 0.78, "performance": 0.86, "powersave": 0.78}
BURN_W = {"ondemand": 3.08, "performance": 3.32, "powersave": 1.65}
SLOWNESS = {"ondemand": 1, "performance": 1, "powersave": 2}


def run_simulated(user, name, *arguments, **keys):
    experiment = needs.ROOT / "experiments" / "trustzone" / f"{name}.yaml"
    replaced = [f"--with={key}={value}" for key, value in keys.items()]
    return user.json("run", experiment, "--bench", "virtual", "--set", "load=simulated", *replaced, *arguments)


def figure(user, name):
    """The words in the file that `labd report` writes, and the same plot's axes."""
    user.labd("report", "last", "--figure", name, "-o", "figure.svg")
    text = words((user.folder / "figure.svg").read_bytes())
    assert any("Simulated" in each for each in text)
    db = Database.at(user.store)
    with db.reading() as tx:
        run = runs.get(tx, 1)
    return text, plot(Publication({"run 1": StoredRun(db, run)}), name)


def test_idle_and_burn_give_a_box_for_each_governor_and_state(user):
    run_simulated(
        user, "idle-and-burn", repeat=3, baseline="1s", cooldown="0.1s", window="{skip: 1s, length: 1s}", until="3s"
    )
    text, axes = figure(user, "power-box")
    assert {"idle", "burn", "Mean power (W)", *IDLE_W} <= set(text)
    boxes = sorted(axes.patches, key=lambda box: box.get_y(), reverse=not axes.yaxis_inverted())
    assert [box.get_center()[0] for box in boxes] == pytest.approx([*IDLE_W.values(), *BURN_W.values()], rel=0.02)


def test_primes_give_energy_and_time_over_instances_for_each_governor(user):
    run_simulated(user, "primes", "--set", "rounds=2", repeat=1, baseline="1s", cooldown="0.1s")
    instances = np.array([1, 2, 4, 8])
    seconds = {name: 2 * slowness * np.maximum(instances / 4, 1) for name, slowness in SLOWNESS.items()}
    joules = {name: (BURN_W[name] - IDLE_W[name]) * np.minimum(instances / 4, 1) * seconds[name] for name in seconds}
    for name, title, expected in (("time", "Time (s)", seconds), ("energy", "Net energy (J)", joules)):
        text, axes = figure(user, f"{name}-vs-instances")
        assert {"instances", title, *expected} <= set(text)
        for drawn, figures in zip(axes.containers, expected.values(), strict=True):
            assert list(drawn.lines[0].get_xdata()) == [1, 2, 4, 8]
            assert list(drawn.lines[0].get_ydata()) == pytest.approx(figures, rel=0.15)


def test_thermal_gives_both_thermometers_against_time_under_the_rating(user):
    run = run_simulated(user, "thermal", "--set", "governor=ondemand,powersave", baseline="2s", until="20s", tail="10s")
    text, axes = figure(user, "temperature")
    assert {"chip", "soc", "chip limit, 85 °C", "Temperature (°C)", "ondemand", "powersave"} <= set(text)
    chip, soc, rating = (line for line in axes.lines if line.get_linestyle() != "None")
    assert list(rating.get_ydata()) == [85, 85]
    assert axes.get_ylim()[1] > 85

    span = run["spans"][0]
    start, stop = span["start_s"], span["start_s"] + span["duration_s"]
    risen = 1 - math.exp(-span["duration_s"] / 100)
    for line, idle, hot in ((chip, 49, 87), (soc, 45, 71)):
        times, degrees = (np.array(each)[~np.isnan(line.get_ydata())] for each in line.get_data())
        before, peak, after = np.interp([start, stop, stop + 9], times, degrees)
        assert (before, peak) == pytest.approx((idle, idle + (hot - idle) * risen), abs=1)
        assert after < peak
