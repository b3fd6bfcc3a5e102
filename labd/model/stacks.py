"""The call stacks that a profiler saw in one trial, as they are kept with it."""

import gzip
import json
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Stack = tuple[str, ...]
"""The names of functions, from the outermost caller to the one that ran."""

STACKS_FILE = "labd-stacks.json.gz"


def stacks_path(trial: int) -> str:
    """Among the run's files."""
    return f"trial-{trial}/{STACKS_FILE}"


@dataclass(frozen=True)
class SampledStacks:
    """Holds the stretches of time in which a thread ran with one stack. Those of several threads overlap."""

    profiler: str
    rate_hz: int
    cpu_share: float
    """The share of one core that the profiler's own processes took while they recorded."""
    clock_doubt_s: float
    jitter_s: float
    """The standard deviation of the time at which a change of stack is placed."""
    stacks: list[Stack]
    stretches: NDArray[np.int64]
    """A row for each: its start and end on the host's clock, and its place among the `stacks`."""

    def packed(self) -> bytes:
        return gzip.compress(json.dumps(vars(self) | {"stretches": self.stretches.tolist()}).encode(), 6, mtime=0)

    @classmethod
    def unpacked(cls, content: bytes) -> Self:
        kept = json.loads(gzip.decompress(content))
        stretches = np.array(kept["stretches"], np.int64).reshape(-1, 3)
        return cls(**kept | {"stacks": [*map(tuple, kept["stacks"])], "stretches": stretches})
