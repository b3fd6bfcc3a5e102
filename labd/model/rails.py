from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations


@dataclass(frozen=True)
class Rail:
    """Names what a power meter measures, so that a sum counts nothing twice."""

    name: str
    """The same for all meters of one bench that measure it."""
    within: tuple[str, ...] = ()
    """The names of all the rails whose power includes this one's."""


def counted_twice(rails: Mapping[str, Rail]) -> str | None:
    """The cause and the mend, if the rails of these meters overlap."""
    for (meter, rail), (other_meter, other) in permutations(rails.items(), 2):
        if rail.name == other.name:
            return f'"{meter}" and "{other_meter}" both measure {rail.name}, so it would count twice. Remove one.'
        if other.name in rail.within:
            parts = f'"{meter}" ({rail.name}) is a part of "{other_meter}" ({other.name})'
            return f"{parts}, so it would count twice. Remove one."
    return None
