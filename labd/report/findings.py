"""What a command found, in the one form from which the files for a CI job are written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from labd.report.table import Table

Outcome = Literal["passed", "failed", "error", "skipped"]
"""A bound was kept or was not; there is no figure to judge; or there is one, and it decides nothing."""


@dataclass(frozen=True)
class Check:
    """A `Check` is one test case, such as one budget in one cell."""

    name: str
    """It holds no run's id and no figure, because CI servers follow a test from job to job by its name."""
    outcome: Outcome
    message: str
    """A sentence that stands alone, with the figure and the bound."""


@dataclass(frozen=True)
class Findings:
    """`Findings` hold a verdict and what it rests on. All of it is plain text, which each writer escapes."""

    suite: str
    """What the checks belong to, such as the experiment's name. It stays the same from job to job."""
    title: str
    verdict: str
    """The result in a sentence or two."""
    checks: Sequence[Check]
    tables: Sequence["Table"] = ()
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    simulated: bool = False

    @property
    def faults(self) -> list[Check]:
        """The checks that are red."""
        return [check for check in self.checks if check.outcome in ("failed", "error")]


def no_result(command: str, cause: str) -> Findings:
    """For a command that was refused, stopped or killed."""
    return Findings(command, f"labd {command}", "There is no result.", [Check("has a result", "error", cause)])
