"""The replies that only the API gives. Results are declared in `labd.model`."""

from labd.model.result import Result
from labd.report.table import Table


class Problem(Result):
    line: int | None
    message: str


class Refusal(Result):
    detail: str
    problems: list[Problem]


class Tables(Result):
    tables: list[Table]
    notes: list[str]


class Plan(Result):
    name: str
    bench: str
    trial_count: int


class Session(Result):
    may_write: bool
    version: str
