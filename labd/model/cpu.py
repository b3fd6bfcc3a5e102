"""What a cell asks of the device's CPU, and what a trial found there."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Literal, NamedTuple

from labd.model.result import Result

_MOST_CPUS = 8192


class CpuSettings(NamedTuple):
    """Holds what a cell asks of the CPU. None leaves a setting as the device has it."""

    governor: str | None = None
    frequency: float | Literal["min", "max"] | None = None
    """In Hz, or each cluster's own limit."""
    cpus: frozenset[int] | None = None
    """The cores that `run` is pinned to. Only their clusters get the other two."""


class ClusterState(Result):
    """Describes cores that were configured alike when a trial's command began."""

    cpus: str
    governor: str
    min_frequency_hz: float | None
    max_frequency_hz: float | None
    """The limits in force, whoever set them."""
    energy_performance_preference: str | None
    boost: bool | None
    tunables: dict[str, str]
    """The governor's own settings."""
    mean_frequency_hz: float | None = None
    """As sampled while the command ran, if the experiment pins a frequency or the board is a Raspberry Pi."""
    lowest_frequency_hz: float | None = None
    highest_frequency_hz: float | None = None


def parse_cpus(typed: str) -> frozenset[int]:
    """Raises ValueError."""
    cpus: set[int] = set()
    for part in re.split(r"\s*,\s*|\s+", typed.strip()):
        found = re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", part)
        if not found or not int(found[1]) <= int(found[2] or found[1]) < _MOST_CPUS:
            raise ValueError(f'"{typed}" is not a list of cores. Write it like 2, 4-5 or "0,2-3".')
        cpus.update(range(int(found[1]), int(found[2] or found[1]) + 1))
    return frozenset(cpus)


def format_cpus(cpus: Iterable[int]) -> str:
    """As the kernel writes it: 0,2-3."""
    runs = ([cpu for _, cpu in run] for _, run in groupby(enumerate(sorted(cpus)), lambda each: each[1] - each[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
