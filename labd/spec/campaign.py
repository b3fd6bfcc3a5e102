"""The keys of an experiment that say how often, how long and in what state a trial is measured."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from labd.model import quantities
from labd.model.quantities import Duration, Percentage, PositiveDuration
from labd.model.section import Section
from labd.spec.patterns import Pattern
from labd.spec.problems import FileProblem, FileProblems

MOST_TRIALS = 100_000
SOUND_MINIMUM = 10
"""Stopping at a precision any sooner doubles the false differences."""

_USUAL_MAXIMUM = 50
_LIKE_A_DURATION = re.compile(
    r"(?i)\s*[-+]?[\d.,]+\s*(?:[mnuµ]?s(?:ecs?)?|[a-z]*seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)?\s*"
)

Count = Annotated[int, Field(ge=1, le=MOST_TRIALS)]


class Precision(Section):
    """Repeats each cell until its mean is known well enough."""

    min: Annotated[int, Field(ge=2, le=MOST_TRIALS)]
    """The trials that each cell gets in any case."""
    max: Count
    """The most trials that a cell gets."""
    precision: Percentage
    """A cell is repeated until its 95 % interval is within this share of its mean."""

    @model_validator(mode="before")
    @classmethod
    def _usual_bounds(cls, typed: Any) -> Any:
        if not isinstance(typed, dict):
            return typed
        least, most = (
            int(bound) if re.fullmatch(r"[0-9]{1,9}", bound) else None
            for bound in map(str, (typed.get("min"), typed.get("max")))
        )
        return {
            "min": max(min(SOUND_MINIMUM, most or SOUND_MINIMUM), 2),
            "max": max(_USUAL_MAXIMUM, least or 0),
        } | typed

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.max < self.min:
            raise ValueError(f"max ({self.max}) is below min ({self.min}). Raise it.")
        if not self.precision:
            raise ValueError("no run reaches a precision of 0 %. Write it like 1%.")
        return self


class Window(Section):
    """A window is the part of each span that is measured."""

    skip: Duration = 0.0
    """How much of the span's start is left out."""
    length: PositiveDuration | None = None
    """How much is measured after that. Without it, all the rest is."""


class Until(Section):
    """Stops a command after a time, or at the first line that matches a pattern."""

    duration: PositiveDuration | None = None
    pattern: Pattern | None = None

    @model_validator(mode="before")
    @classmethod
    def _duration_else_pattern(cls, typed: object) -> object:
        if not isinstance(typed, str):
            return typed
        return {"duration" if _LIKE_A_DURATION.fullmatch(typed) else "pattern": typed}


class Cooldown(Section):
    """Waits until each thermometer reads no more than its temperature. With none, it pauses for `timeout`."""

    below_c: dict[str, float]
    timeout: PositiveDuration = 900.0


def _cooldown(typed: object) -> object:
    if isinstance(typed, str):
        return {"below_c": {}, "timeout": quantities.parse(typed, "s")}
    if not isinstance(typed, dict):
        return typed
    below, problems = {}, []
    for name in (key for key in typed if key != "timeout"):
        try:
            below[name] = quantities.parse(typed[name], "degC")
        except ValueError as error:
            problems.append(FileProblem((name,), str(error)))
    if problems:
        raise FileProblems(problems)
    if not below:
        raise FileProblems([FileProblem((), "it names no thermometer. Write it like {chip: 45 degC, timeout: 15min}.")])
    timeout = {"timeout": typed["timeout"]} if "timeout" in typed else {}
    return {"below_c": below, **timeout}


TypedCooldown = Annotated[Cooldown | None, BeforeValidator(_cooldown)]
