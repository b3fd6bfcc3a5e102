"""A pool is all the benches with one label. Its name stands in for a run's bench until one of them takes the run."""

_PREFIX = "any:"
"""No bench's name holds a colon."""


def pool_of(label: str) -> str:
    return _PREFIX + label


def label_of(bench: str) -> str | None:
    """None for a single bench."""
    return bench.removeprefix(_PREFIX) if bench.startswith(_PREFIX) else None
