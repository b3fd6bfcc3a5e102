import math
from collections.abc import Sequence
from itertools import groupby


def pareto_front(costs: Sequence[tuple[float, float]]) -> list[int]:
    """Gives the places of the points that no other beats, by rising first cost. Lower is better in both.

    A point is beaten by one that is no worse in either cost, and better in one. So equal points stand or fall together.
    """
    front: list[int] = []
    best = math.inf
    for (_, second), equal in groupby(sorted(range(len(costs)), key=costs.__getitem__), costs.__getitem__):
        if second < best:
            front += equal
            best = second
    return front
