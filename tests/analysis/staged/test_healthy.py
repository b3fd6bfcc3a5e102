"""Sound trials with real load shapes on two busy cores must seldom be repeated or flagged. The meters are emulated."""

import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

from benchmarks.real_shapes import cut_load, real_shapes
from labd.virtual.emulators.lindy import LindyEmulator
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from tests.cli.test_energy import LIKE_A_REAL_METER
from tests.rigs.player import Player
from tests.rigs.user import User

# The meter, the trials, and a span's seconds.
BENCHES = [("powerspy2", 40, 2)] * 4 + [("lindy", 20, 8)] * 2


def campaign(folder, seed, driver, trials, seconds):
    folder.mkdir()
    user, rng, real = User(folder), np.random.default_rng(seed), real_shapes()
    idle_w, load_w = (100, 150) if driver == "lindy" else (1, 2.5)
    loads = [cut_load(real[(4 * seed + at) % len(real)], rng) for at in range(4)]
    shapes = {f"shape{at}": load_w * load / load.mean() for at, load in enumerate(loads)}
    with (
        Player(folder, idle_w, shapes).playing() as player,
        LindyEmulator(player) if driver == "lindy" else PowerSpyEmulator(player, **LIKE_A_REAL_METER) as meter,
    ):
        entry = {"url": meter.url, "outlet": 1} if driver == "lindy" else {"port": meter.port, "interval": "100ms"}
        user.write_lab(None, {"wall": {"driver": driver, **entry}})
        return user.run(matrix={"shape": list(shapes)}, repeat=trials // 4, run=player.command("$shape", seconds))


@pytest.mark.timeout(1500)
def test_of_200_healthy_trials_few_are_repeated_or_flagged(tmp_path):
    real_shapes()
    with ExitStack() as stack:
        for _ in range(2):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        pool = stack.enter_context(ThreadPoolExecutor(len(BENCHES)))
        runs = list(pool.map(lambda at: campaign(tmp_path / str(at), at, *BENCHES[at]), range(len(BENCHES))))
    trials, spans = ([each for run in runs for each in run[key]] for key in ("trials", "spans"))
    print("repeated:", [attempt["error"] for trial in trials for attempt in trial["uncounted"]])
    print("flags:", [dict(Counter(flag for span in run["spans"] for flag in span["flags"])) for run in runs])
    assert len(trials) == len(spans) == 200
    assert sum(trial["attempts"] > 1 for trial in trials) <= 4
    assert sum(bool(span["flags"]) for span in spans) <= 10
