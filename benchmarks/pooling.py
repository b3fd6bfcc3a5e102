"""A trial of 100,000 spans: whether reading their markers costs the meter samples, and what their analysis takes."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.figures import Goals
from benchmarks.within_goals import run_within
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from tests.rigs.train import staged_train
from tests.rigs.user import User

SPANS, STEP_S, KINDS = 100_000, 1e-4, {"short": (1, 4.0), "long": (3, 1.0)}
MOST_S, MOST_MB = 15, 400


def main() -> None:
    with Goals() as goals, tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder))
        player, command = staged_train(user.folder, KINDS, SPANS, STEP_S, timed=True)
        with player.playing(), PowerSpyEmulator(player, noise_w=0.005) as wall:
            user.write_lab(None, {"wall": {"driver": "powerspy2", "port": wall.port, "interval": "100ms"}})
            user.write_experiment(run=command, retries=0)
            print(user.labd("run", "experiment.yaml").stdout)
        run_within(goals, user, "analyze", "last", most_s=MOST_S, most_mb=MOST_MB)
        run_within(goals, user, "analyze", "last", "--json", most_s=MOST_S, most_mb=MOST_MB)
        # A child's peak counts this process's memory too, so the large document is read last.
        run = user.json("show", "last")
        assert len(run["spans"]) == SPANS
        for row in run["summary"]:
            steps, watts = KINDS[row["name"]]
            error = row["energy_per_op_j"]["mean"] / (steps * STEP_S * watts) - 1
            print(f"  {row['name']}: off by {100 * error:+.1f} %")
        due = np.ptp([span["start_s"] for span in run["spans"]]) / 0.1
        got, flags = run["spans"][0]["samples"], run["spans"][0]["flags"]
        goals.check(f"the meter gave {got} of {due:.1f} samples, with no hole", got > due - 1 and "gap" not in flags)


if __name__ == "__main__":
    main()
