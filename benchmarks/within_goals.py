"""Runs one labd command against goals for its time and its peak memory."""

import os
import time
from pathlib import Path

from benchmarks.figures import Goals
from tests.rigs.user import User


def run_within(goals: Goals, user: User, *arguments: str, most_s: float, most_mb: float) -> Path:
    """Gives the file that holds what it printed."""
    began, printed = time.perf_counter(), user.folder / "printed"
    with printed.open("w") as file, user.start(*arguments, stdout=file) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    print(f"labd {' '.join(arguments)}")
    goals.under("its time", time.perf_counter() - began, most_s, "s")
    goals.under("its peak memory", usage.ru_maxrss * 1024 / 1e6, most_mb, "MB")
    return printed
