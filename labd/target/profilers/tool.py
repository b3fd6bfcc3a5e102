"""What labd needs to know of a profiler."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Protocol

from labd.model.stacks import Stack
from labd.model.text import printable, without_middle

_LONGEST_NAME = 200


@dataclass
class Decoded:
    """Holds what a profiler saw, in nanoseconds since the device booted."""

    stacks: dict[Stack, int] = field(default_factory=dict)
    stretches: list[list[int]] = field(default_factory=list)
    jitter_s: float = 0.0
    warnings: list[str] = field(default_factory=list)

    def add(self, start: int, end: int, stack: Stack) -> list[int]:
        self.stretches.append([start, end, self.stacks.setdefault(stack, len(self.stacks))])
        return self.stretches[-1]


class Tool(Protocol):
    """Gives the shell code that runs one profiler in a folder of its own, and reads what that leaves."""

    find: str
    """Prints the path of each program that it needs. Where one is missing, it fails and says how to install it."""
    rights: str
    """Says how to get the right to use it."""

    def record(self, programs: list[str], executor: int) -> str:
        """Prints `ready` and its processes' numbers once it follows the `executor`. It ends when they get SIGINT."""

    def dump(self, programs: list[str]) -> str:
        """Prints what was recorded."""

    def decode(self, lines: Iterable[str]) -> Decoded: ...


def function_name(text: str) -> str:
    """Folded stacks keep the semicolon for themselves. Long names, as of templates, differ at both ends."""
    return without_middle(" ".join(printable(text).replace(";", ":").split()), _LONGEST_NAME)
