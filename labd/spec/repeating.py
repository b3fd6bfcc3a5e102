"""The keys `batch` and `ops_variable`, and what they cannot go with."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, BeforeValidator

from labd.model import quantities
from labd.spec.problems import FileProblem
from labd.spec.variables import SETTINGS, name_problems

if TYPE_CHECKING:
    from labd.spec.experiment import Experiment

MOST_CALLS = 10_000_000


def _batch(typed: object) -> object:
    if str(typed).strip().lower() == "auto":
        return "auto"
    try:
        calls = quantities.number(str(typed))
    except ValueError:
        calls = 0
    if not 1 <= calls <= MOST_CALLS or calls % 1:
        raise ValueError(f"expected auto, or a whole number of calls from 1 to {MOST_CALLS:,}.")
    return int(calls)


def _variable(name: str) -> str:
    if name.startswith("$"):
        raise ValueError("expected a name with no $ before it.")
    if problem := next(name_problems(name), None):
        raise ValueError(problem.text)
    if name in SETTINGS:
        raise ValueError(f'labd itself acts on the variable "{name}". Choose another name.')
    return name


Batch = Annotated[int | Literal["auto"], BeforeValidator(_batch)]
OpsVariable = Annotated[str, AfterValidator(_variable)]


def key_for_one_call(experiment: "Experiment", *, reads_output: bool = True) -> str | None:
    """Gives a key of the experiment's that only makes sense if a trial calls its command once."""
    keys = ["until", "window", "markers", "bursts", "battery", "profiler", *["values"] * reads_output]
    if key := next((key for key in keys if getattr(experiment, key)), None):
        return key
    return (
        "budgets" if experiment.asks_for_activity else "baseline: between" if experiment.baseline.is_between else None
    )


def repeating_problems(experiment: "Experiment", variables: set[str]) -> Iterator[FileProblem]:
    """`variables` are all that the file and its overrides set."""
    if experiment.batch not in (1, "auto") and (key := key_for_one_call(experiment)):
        yield FileProblem(("batch",), f"`{key}` needs a trial to be one call of the command. Remove one of the two.")
    if not (name := experiment.ops_variable):
        return
    causes = []
    if experiment.ops is not None:
        causes.append("it is the count of operations, and so is `ops`. Remove one of the two.")
    if experiment.batch != 1:
        causes.append("it makes the command long enough, so there is nothing to batch. Remove `batch`.")
    if any(value.file for value in experiment.values.values()):
        causes.append("each count's command would write over the `file` of a value. Have it print its JSON instead.")
    if name in variables:
        causes.append(f'labd chooses the values of "{name}". Take it out of vars, the matrix and --set.')
    if key := key_for_one_call(experiment, reads_output=False):
        causes.append(f"it measures the whole command several times, which `{key}` cannot go with. Remove one of them.")
    yield from (FileProblem(("ops_variable",), cause) for cause in causes)
