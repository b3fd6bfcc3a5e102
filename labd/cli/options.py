"""Arguments and options that several commands share. Imports stay light here, so that `--help` is quick."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from labd.host.garbage_collection import loading_for_good
from labd.model.errors import InputError

if TYPE_CHECKING:
    from labd.intake.request import RunRequest
    from labd.spec.budgets import Budget as TypedBudget

ExperimentFile = Annotated[Path, Argument(metavar="FILE", help="The experiment file.")]
BenchName = Annotated[str, Argument(metavar="BENCH", help='A bench of the lab file, "virtual" or "virtual-sensor".')]
_RUN = 'An id, "last", "last:name=fw,branch=main", or the path of a run.db.'
RunReference = Annotated[str, Argument(metavar="RUN", help=_RUN)]
RunReferences = Annotated[list[str], Argument(metavar="RUN", help=_RUN)]
By = Annotated[
    str | None,
    Option("--by", metavar="NAME", help='What tells the series apart: a parameter, a tag, "bench" or "run".'),
]
Lab = Annotated[
    Path | None,
    Option(
        "--lab",
        envvar="LABD_LAB",
        metavar="FILE",
        help="The lab file. Default: lab.yaml beside the experiment, else in this folder.",
    ),
]
Db = Annotated[
    str | None,
    Option(envvar="LABD_DB", metavar="URL", help="The database of runs. Default: an SQLite file in your data folder."),
]
Url = Annotated[
    str | None,
    Option(
        "--url", envvar="LABD_URL", metavar="URL", help="The address of a daemon to use. LABD_TOKEN holds its token."
    ),
]
Bench = Annotated[str | None, Option("--bench", metavar="NAME", help="Use this bench, not the experiment's.")]
Benches = Annotated[
    list[str] | None,
    Option(
        "--bench",
        metavar="NAME",
        help="Use this bench, or any:LABEL, not the experiment's. Repeat it for a run on each, side by side.",
    ),
]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=A,B", help="Replace or add a row of the matrix, or pick named cases. May repeat."),
]
With = Annotated[
    list[str] | None,
    Option("--with", metavar="KEY=YAML", help="Replace a key of the experiment, such as repeat=1. May repeat."),
]
Tag = Annotated[list[str] | None, Option("--tag", metavar="KEY=VALUE", help="Label the run. May repeat.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document. Progress and failures go to standard error.")]


def _energy_unit(unit: str | None) -> str | None:
    if unit is not None:
        from labd.report.numbers import column_unit

        if unit not in (column_unit([], base, unit)[0] for base in "JC"):
            mend = "Use J, mJ, Wh, uWh, uC, uAh or the like."
            raise InputError(f'--unit: "{unit}" is not a unit of energy or charge. {mend}')
    return unit


Unit = Annotated[
    str | None,
    Option(
        "--unit", metavar="UNIT", callback=_energy_unit, help="The table's unit of energy or charge, such as mJ or uAh."
    ),
]
Columns = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="The table's columns: figures, values.NAME, metrics.NAME, parameters, span or n."),
]
Pivot = Annotated[str | None, Option(metavar="PARAM", help="Give each value of this parameter its own columns.")]
Budget = Annotated[
    list[str] | None,
    Option(metavar="KEY=MAX", help="Exit with 3 if a figure is over MAX, or outside MIN:MAX. May repeat."),
]
Junit = Annotated[
    Path | None,
    Option("--junit", metavar="FILE", help="Write JUnit XML, with a test for each budget or gate and cell."),
]
Markdown = Annotated[
    Path | None, Option("--markdown", metavar="FILE", help="Add a summary for a pull request to the end of this file.")
]


@contextmanager
def reading(flag: str) -> Iterator[None]:
    """Turns a ValueError into a refusal that names the flag."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{flag}: {error}") from None


def seconds(flag: str, typed: str | None, least: float = 0.01, most: float = 366 * 24 * 3600) -> float | None:
    if typed is None:
        return None
    from labd.model.quantities import parse

    with reading(flag):
        value = parse(typed, "s")
    if not least <= value <= most:
        raise InputError(f'{flag}: "{typed}" is out of range. Give from {least:g} to {most:,.0f} s.')
    return value


def budgets(typed: list[str] | None) -> "list[TypedBudget]":
    if not typed:
        return []
    from labd.spec.budgets import typed_budgets

    return typed_budgets(typed)


def load_store(url: str | None) -> None:
    """For a command to call among its other imports, where no time goes on searching them for garbage."""
    if not url:
        import_module("labd.api.runs.stored")


def stop_on_sigterm() -> None:
    """Makes SIGTERM, as from a cancelled CI job, act as Ctrl-C does, so that the bench is left at rest."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def pairs(flag: str, typed: list[str] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for item in typed or []:
        name, equals, value = item.partition("=")
        if not name or not equals:
            raise InputError(f'{flag}: "{item}" is not of the form NAME=VALUE.')
        if name in found:
            raise InputError(f'{flag}: "{name}" is given twice. Give it once.')
        found[name] = value
    return found


def overrides(typed: list[str] | None) -> dict[str, list[str]]:
    return {name: values.split(",") for name, values in pairs("--set", typed).items()}


def request(file: Path, benches: list[str] | None, set_: list[str] | None, with_: list[str] | None) -> "RunRequest":
    """Called before a command's other imports, so that a bad file is refused without waiting for them."""
    with loading_for_good():
        from labd.api.experiments.from_file import read_request

        return read_request(
            file, benches[0] if benches and len(benches) == 1 else benches, overrides(set_), pairs("--with", with_)
        )
