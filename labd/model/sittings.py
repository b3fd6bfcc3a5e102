"""A run's sittings and notes, as its document has them."""

from labd.model.result import Result

HARMLESS_MOVE = 0.01
"""A smaller move widens the intervals all the same, but is no cause for a warning."""


class Move(Result):
    """Says how one figure of the reference cell has changed since the first sitting."""

    name: str
    """The span's name."""
    meter: str | None
    """The meter that gave the figure."""
    figure: str
    """The key of the figure."""
    change: float
    """The change of its mean, as a fraction of the first sitting's."""
    ci95: float
    """The half-width of that change's 95 % interval."""

    @property
    def is_shown(self) -> bool:
        return abs(self.change) > self.ci95


class Sitting(Result):
    """Describes one sitting of a run. The first is the run as it was started, and each `labd extend` adds one."""

    sitting: int
    """Its number, from 1."""
    started_at: str | None
    """When its first trial began, in UTC."""
    ended_at: str | None
    """When its last trial so far ended."""
    added: dict[str, list[str]]
    """The values that it added to each parameter."""
    repeat: int
    """The repetitions that it added to every cell. 0 for the first sitting."""
    reference: dict[str, str] | None
    """The parameters of the cell that it ran again, to show whether the bench has moved."""
    moves: list[Move]
    """How that cell's energy and time have changed. Its other figures are in the intervals too."""
    has_moved: bool | None
    """Whether one of those surely changed by over 1 %. Null where nothing tells."""


class Note(Result):
    """Holds a remark that a user added to a run."""

    at: str
    """When it was added, in UTC."""
    text: str
    """The remark, as it was typed."""
