"""The keys `ops` and `ops_unit`: a count of operations, and the unit that it is in."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from labd.model import quantities, units
from labd.spec.problems import FileProblem

_WITH_A_UNIT = re.compile(r"([-+.,0-9]+(?:[eE][-+]?[0-9]+)?)\s*([^\W\d]+)|(\S+)\s+(\S+)")
_VARIABLE = re.compile(r"\$\{(\S+)\}|\$(\S+)")


def _count(typed: object) -> object:
    if not isinstance(typed, str):
        raise ValueError("expected a number, or the name of a variable or a value.")
    name = variable[1] or variable[2] if (variable := _VARIABLE.fullmatch(typed)) else typed
    if re.fullmatch(r"[^\W\d]\S*", name):
        return name
    if "$" in typed or " " in typed:
        raise ValueError("expected one number or one name, and a unit if it has one, as in 2 MB or $size B.")
    count = quantities.number(typed)
    if count <= 0:
        raise ValueError("must be more than 0.")
    return count


def _unit(typed: str) -> str:
    if not re.fullmatch(r"[^\W\d]{1,20}", typed):
        raise ValueError(f'"{typed}" is not a unit. Write one word, such as MB, KiB, bit or frames.')
    if re.fullmatch(r"[kKMGT]i?b?|[mgk]b|[mg]B|b", typed):
        raise ValueError(f'"{typed}" is ambiguous. Write the likes of MB, MiB or Mbit, or the number in full.')
    return typed


Ops = Annotated[float | str | None, BeforeValidator(_count)]
OpsUnit = Annotated[str, AfterValidator(_unit)]


def take_unit(typed: dict[str, object], problems: list[FileProblem]) -> str | None:
    """Takes the unit off `ops` and gives it. It is also the `ops_unit`, unless the file names another."""
    ops, wanted = typed.get("ops"), typed.get("ops_unit")
    if not (isinstance(ops, str) and (match := _WITH_A_UNIT.fullmatch(ops.strip()))):
        return None
    typed["ops"], unit = match[1] or match[3], match[2] or match[4]
    try:
        _unit(unit)
    except ValueError as error:
        problems.append(FileProblem(("ops",), str(error)))
        return None
    typed["ops_unit"] = wanted or unit
    try:
        units.converted(1, unit, str(typed["ops_unit"]))
    except ValueError as error:
        problems.append(FileProblem(("ops_unit",), f"{error}. Give `ops` and `ops_unit` units of one kind."))
    return unit
