"""Starts the measuring process. In a process of its own, nothing that its parent does delays a stamp."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass

from labd.host.environment import child_environment
from labd.host.processes import APART

OWNED, TAKEN = "owned", "taken"

_ahead: list[subprocess.Popen[bytes]] = []


@dataclass(frozen=True)
class Job:
    """Tells a measuring process which bench and store it is to use."""

    db: str
    bench: str
    lab: str | None
    """None for a built-in bench."""
    serving: bool = False
    """Takes runs from the queue until it is stopped. Otherwise it is handed one."""
    allow_local: bool = True


@contextmanager
def runner_loading(wanted: bool = True) -> Iterator[None]:
    """Starts the block's first RunnerProcess now, so that it imports its libraries while this process does."""
    if wanted:
        _ahead.append(_start(serving=False))
    try:
        yield
    finally:
        if _ahead:
            # It was told nothing, so it holds nothing.
            with _ahead.pop() as unused:
                unused.kill()


def _start(serving: bool) -> subprocess.Popen[bytes]:
    # -P: a user's random.py must not shadow Python's.
    return subprocess.Popen(
        [sys.executable, "-X", "utf8", "-P", "-m", "labd.runner"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL if serving else subprocess.PIPE,
        # Or glibc would keep the largest analysis's memory once for each thread that has run one.
        env={"MALLOC_ARENA_MAX": "2"} | child_environment(),
        bufsize=0,
        **APART,
    )


class RunnerProcess:
    """Controls a measuring process. That stops and restores the device when its input closes, as if its parent dies."""

    def __init__(self, job: Job) -> None:
        self._process = _ahead.pop() if _ahead and not job.serving else _start(job.serving)
        # Not as arguments, which every user of the host can read: the database's URL may hold a password.
        self._tell(asdict(job))

    def answer(self) -> str:
        """OWNED once it owns the bench, TAKEN if another process does, or nothing if it died."""
        assert self._process.stdout
        with self._process.stdout as answer:
            return answer.readline().decode().strip()

    def hand(self, run_id: int) -> None:
        self._tell(run_id)

    def stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()

    def wait(self, timeout: float | None = None) -> int | None:
        """Its exit status, or None if it is still running."""
        try:
            return self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            return None

    def _tell(self, message: object) -> None:
        assert self._process.stdin
        # Its death shows in `wait`.
        with suppress(OSError):
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
