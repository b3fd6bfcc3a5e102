"""The replies that only the API gives. Results are declared in `labd.model`."""

from labd.model.result import Result
from labd.report.table import Table


class Problem(Result):
    """Gives one reason for a refusal, with its line in the experiment if it has one."""

    line: int | None
    message: str


class Refusal(Result):
    """Says why a request was refused, as one message and as a list of problems."""

    detail: str
    problems: list[Problem]


class Tables(Result):
    """Holds a run's summary, rounded as `labd show` prints it."""

    tables: list[Table]
    notes: list[str]


class Plan(Result):
    """Says what a valid submission would run."""

    name: str
    bench: str
    trial_count: int


class Session(Result):
    """Says whether the token may write, and gives labd's version."""

    may_write: bool
    version: str
