"""Shell variables: the names they may have, those that also set the CPU or the supply, and the texts that they fill."""

import re
from collections.abc import Iterator
from string import Template
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from labd.model.cpu import parse_cpus
from labd.model.quantities import parse
from labd.spec.problems import EXPECTED_MAPPING, EXPECTED_TEXT, NO_VALUE, FileProblem, FileProblems

UNCHANGED = "unchanged"
"""As a governor: the device keeps its own, or has none."""

SUPPLY_VOLTAGE = "supply_voltage"
"""Its values are checked only against a bench, since an experiment that is stored may have meant something else."""

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# Read-only, changed by the shell itself, or needed to keep talking to it.
_SHELLS_OWN = re.compile(
    r"_|_+labd\w*|BASH|BASH_\w+|BASHOPTS|BASHPID|DIRSTACK|EPOCHREALTIME|EPOCHSECONDS|EUID|FUNCNAME|GROUPS|HISTCMD|IFS"
    r"|LINENO|OLDPWD|OPTIND|PATH|PIPESTATUS|PPID|PROMPT_COMMAND|PS[0-4]|PWD|S?RANDOM|SECONDS|SHELLOPTS|TMOUT|UID"
)
_SLOWEST_CPU_HZ, _FASTEST_CPU_HZ = 1e3, 1e11


def governor(typed: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", typed):
        raise ValueError(f'"{typed}" is not the name of a governor. Write one word, such as performance.')
    return typed


def cpu_frequency(typed: str) -> float | Literal["min", "max"]:
    if (word := typed.strip().lower()) in ("min", "max"):
        return "min" if word == "min" else "max"
    if word.isalpha():
        raise ValueError(f'"{typed}" is not the frequency of a CPU. Write max, min, or one like 600 MHz.')
    hertz = parse(typed, "Hz")
    if not _SLOWEST_CPU_HZ <= hertz <= _FASTEST_CPU_HZ:
        raise ValueError(f'"{typed}" is not the frequency of a CPU. Write it like 600 MHz or 1.2 GHz.')
    return hertz


CPU_VARIABLES = {"governor": governor, "cpu_frequency": cpu_frequency, "pin_cpus": parse_cpus}
SETTINGS = (*CPU_VARIABLES, SUPPLY_VOLTAGE)
"""The variables that labd itself acts on."""


def name_problems(name: str) -> Iterator[FileProblem]:
    if not _NAME.fullmatch(name):
        text = f'"{name}" cannot name a shell variable. Use A-Z, a-z, 0-9 and _, with no digit first.'
        yield FileProblem((), text, named=True)
    elif _SHELLS_OWN.fullmatch(name):
        mend = "Export it in setup instead." if name == "PATH" else "Choose another name."
        yield FileProblem((), f'the shell needs the variable "{name}" for itself. {mend}', named=True)


def value_problems(name: str, value: object) -> Iterator[FileProblem]:
    if not isinstance(value, str):
        yield FileProblem((), NO_VALUE if value is None else EXPECTED_TEXT)
    elif name in CPU_VARIABLES:
        try:
            CPU_VARIABLES[name](value)
        except ValueError as error:
            yield FileProblem((), str(error), of_value=True)


def variables_problems(typed: object) -> Iterator[FileProblem]:
    if not isinstance(typed, dict):
        yield FileProblem((), EXPECTED_MAPPING)
        return
    for name, value in typed.items():
        yield from (problem.under(name) for problem in (*name_problems(name), *value_problems(name, value)))


def _checked(typed: object) -> object:
    if problems := list(variables_problems(typed)):
        raise FileProblems(problems)
    return typed


def _checked_alone(typed: object, info: ValidationInfo) -> object:
    if isinstance(typed, list):
        raise ValueError('expected one value. Put several in the matrix, and write a list of cores like "0,2-3".')
    if problems := list(value_problems(str(info.field_name), typed)):
        raise FileProblems(problems)
    return typed


CpuVariable = Annotated[str | None, BeforeValidator(_checked_alone)]
"""One of those that set the CPU, given as a key of the experiment."""
Variables = Annotated[dict[str, str], BeforeValidator(_checked)]


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty.")
    return text


def fillable(text: str) -> str:
    if not Template(text).is_valid():
        raise ValueError(f'"{text}" has a $ that starts no $name or ${{name}}. Write $$ for a plain $.')
    return text


Text = Annotated[str, AfterValidator(_not_blank)]
Fillable = Annotated[Text, AfterValidator(fillable)]
Paths = Annotated[tuple[Fillable, ...], BeforeValidator(lambda typed: [typed] if isinstance(typed, str) else typed)]
