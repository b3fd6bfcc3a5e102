"""A program that marks short operations in real time, while a `Player` draws their power."""

import sys

import numpy as np

from tests.rigs.player import Player

_PROGRAM = """
import sys, time
plan = [line.split() for line in open("{folder}/plan")]
with open("{folder}/play", "w") as player:
    print("train", {length_s}, file=player)
began = due = time.monotonic_ns()
for name, lasts in plan:
    sys.stdout.write(f"@labd start {{name}}" + f" t={{due}}" * {timed} + "\\n")
    due += int(lasts)
    if due - time.monotonic_ns() > {least_wait_ns}:
        sys.stdout.flush()
        time.sleep(max(due - time.monotonic_ns(), 0) / 1e9)
    sys.stdout.write(f"@labd stop {{name}}" + f" t={{due}}" * {timed} + "\\n")
sys.stdout.flush()
open("{folder}/played").readline()
"""


def staged_train(folder, kinds, count, step_s, *, timed):
    """`kinds` has each name's steps and watts. Gives the player, and the command that plays a random mix."""
    names = np.random.default_rng(1).choice(list(kinds), count)
    steps, watts = np.array([kinds[name] for name in names]).T
    (folder / "plan").write_text("".join(f"{name} {round(kinds[name][0] * step_s * 1e9)}\n" for name in names))
    keys = {"folder": folder, "length_s": steps.sum() * step_s, "timed": timed, "least_wait_ns": 5_000_000 * timed}
    (folder / "train.py").write_text(_PROGRAM.format(**keys))
    return Player(folder, 2.0, {"train": np.repeat(watts, steps.astype(int))}), f"{sys.executable} {folder}/train.py"
