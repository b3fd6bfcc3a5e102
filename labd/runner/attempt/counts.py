"""Chooses how many calls or operations make a command long enough for the meter, by trying some."""

import math
from collections.abc import Awaitable, Callable

from labd.model.errors import TrialError
from labd.spec.repeating import MOST_CALLS

Timed = Callable[[int], Awaitable[float]]
"""Runs the command with a count, and gives the seconds that it took."""

_MOST_OPS = 2_000_000_000  # a program may read its count into 32 bits
_MOST_GROWTH = 10.0
_TELLING_S = 0.15  # long beside the link's delays
_OF_THE_TIMEOUT = 0.5


async def calls_that_last(wanted_s: float, timed: Timed) -> int:
    """Gives the calls that a loop needs to last so long. It tries two at least."""
    calls = 2
    while (took_s := await timed(calls)) < _TELLING_S and calls < MOST_CALLS:
        calls = calls_for(1.5 * _TELLING_S, calls, took_s)
    return calls_for(wanted_s, calls, took_s)


def calls_for(wanted_s: float, calls: int, took_s: float) -> int:
    """A loop that took no time by the link's frames tells only that it needs many more calls."""
    return min(max(math.ceil(calls * wanted_s / max(took_s, _TELLING_S / _MOST_GROWTH)), 2), MOST_CALLS)


async def sizes_on_a_line(name: str, wanted_s: float, timeout_s: float, timed: Timed) -> list[int]:
    """Gives three evenly spaced counts, of which the largest spends about `wanted_s` on its operations.

    Counts grow by the root of the time that is missing, so that quadratic work does not overshoot.
    """
    fixed_s, size = await timed(1), 3
    while True:
        took_s = await timed(size)
        fixed_s = min(fixed_s, took_s)
        # A long start-up varies by more, so it needs more work beside it.
        goal_s = min(max(wanted_s, 2 * fixed_s), _OF_THE_TIMEOUT * (timeout_s - fixed_s))
        missing = max(goal_s, _TELLING_S) / max(took_s - fixed_s, 1e-6)
        if missing <= 2 or (size == _MOST_OPS and missing <= 8):
            break
        if size == _MOST_OPS:
            raise does_not_grow(name, (1, fixed_s), (size, took_s))
        growth = min(max(math.sqrt(missing), 1.5), _MOST_GROWTH, max(_OF_THE_TIMEOUT * timeout_s / took_s, 2))
        size = min(math.ceil(size * growth), _MOST_OPS)
    # Work that grows faster than the count reaches the goal sooner, from either side.
    largest = min(max(round(size * math.sqrt(missing)), 3), _MOST_OPS)
    smallest = max(largest // 4, 1)
    return [smallest, (smallest + largest) // 2, largest]


def does_not_grow(name: str, fewer: tuple[int, float], more: tuple[int, float]) -> TrialError:
    seen = " and ".join(f"{took_s:.3g} s with {name}={size}" for size, took_s in (fewer, more))
    return TrialError(
        f"ops_variable: the command took {seen}, so its time does not grow with {name}. "
        f"See that the program does ${name} operations, and that no compiler has removed them."
    )
