"""Says how an experiment samples call stacks."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from labd.model.section import Section

# py-spy waits a random time between samples, which blurs a change of function more than a steady rate does.
_USUAL_RATES = {"perf": 999, "py-spy": 2000}


class Profiler(Section):
    """Describes what samples the call stacks. A name alone, such as `perf`, does too."""

    name: Literal["perf", "py-spy"]
    """`perf` for compiled programs, and `py-spy` for Python."""
    rate: Annotated[int, Field(ge=50, le=10_000)] | None = None
    """The samples a second. By default perf takes 999, and py-spy 2,000."""
    call_graph: Literal["fp", "dwarf"] = "fp"
    """How perf finds the callers: by frame pointers, or from a copy of the stack, which costs more."""

    @property
    def rate_hz(self) -> int:
        return self.rate or _USUAL_RATES[self.name]

    @model_validator(mode="after")
    def _call_graph_is_for_perf(self) -> Self:
        if self.name != "perf" and "call_graph" in self.model_fields_set:
            raise ValueError("only perf has a call_graph. Leave it out.")
        return self


def _name_alone(typed: object) -> object:
    if not isinstance(typed, str):
        return typed
    if (name := typed.strip().lower()) not in (*_USUAL_RATES, "none"):
        raise ValueError(f'"{typed}" is not a profiler. Write perf, py-spy or none.')
    return None if name == "none" else {"name": name}


TypedProfiler = Annotated[Profiler | None, BeforeValidator(_name_alone)]
