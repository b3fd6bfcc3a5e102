import re
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from labd.model.quantities import PositiveDuration
from labd.model.section import Section

_CHANGES_POWER = re.compile(r"(?:^|[;:])\s*(\*RST|\*RCL|PRES(?:ET)?\b|OUTP[^;?]*(?:;|$))", re.IGNORECASE)


def _one_line(command: str) -> str:
    if not re.fullmatch(r"[ -~]+", command):
        raise ValueError("a command is one line of ASCII text")
    if unknown := re.search(r"<(?!channel>|milliseconds>)[^>]*>", command):
        raise ValueError(f"{unknown[0]} is not filled in. Use <channel> or <milliseconds>")
    return command


def _leaves_power_alone(command: str) -> str:
    if _CHANGES_POWER.search(command):
        raise ValueError(
            f'"{command}" could switch the output, and would be sent again at each reconnection. '
            "Remove it; only switch's on and off may do that"
        )
    return command


def _sets_volts(command: str) -> str:
    if "<volts>" not in command:
        raise ValueError(f'"{command}" has no place for the voltage. Put <volts> in it')
    _leaves_power_alone(_one_line(command.replace("<volts>", "0")))
    return command


def _asks(command: str) -> str:
    if "?" not in command:
        raise ValueError(f'"{command}" gets no reply. A query has a "?"')
    return command


def _as_list(typed: object) -> object:
    return [typed] if isinstance(typed, str) else typed


_Line = Annotated[str, AfterValidator(_one_line)]
_Command = Annotated[_Line, AfterValidator(_leaves_power_alone)]
_Query = Annotated[_Command, AfterValidator(_asks)]
_Commands = Annotated[list[_Command], BeforeValidator(_as_list)]
_Fields = Annotated[
    list[Literal["power", "voltage", "current", "skip"]], BeforeValidator(_as_list), Field(min_length=1)
]


class SwitchCommands(Section):
    """Holds the commands that switch a supply's output, and the query that reads it back."""

    on: _Line
    off: _Line
    state: _Query


class SourceCommands(Section):
    """Holds the command that sets a supply's voltage, and the query that reads that setting back."""

    set: Annotated[str, AfterValidator(_sets_volts)]
    state: _Query


class ScpiProfile(Section):
    """A `ScpiProfile` holds what to say to one kind of SCPI instrument."""

    read: dict[_Query, _Fields]
    """What the numbers in the reply to each query are."""
    switch: SwitchCommands | None = None
    source: SourceCommands | None = None
    setup: _Commands = Field(default_factory=list)
    expect: dict[_Query, Annotated[list[str], BeforeValidator(_as_list)]] = Field(default_factory=dict)
    wait: _Commands = Field(default_factory=list)
    """Makes the meter hold back its next reply until it has a new mean."""
    intervals: list[PositiveDuration] = Field(default_factory=list)
    errors: Annotated[_Command, AfterValidator(lambda typed: typed if typed == "none" else _asks(typed))] = "SYST:ERR?"

    @property
    def quantities(self) -> list[str]:
        return [field for fields in self.read.values() for field in fields if field != "skip"]

    @model_validator(mode="after")
    def _gives_power(self) -> Self:
        if not {"power", "current"} & set(self.quantities):
            raise ValueError("read gives neither power nor current. Add a query for one")
        if len(set(self.quantities)) < len(self.quantities):
            raise ValueError("read names a quantity twice. Call the other one skip")
        return self


@cache
def _shipped() -> dict[str, Any]:
    # As in a lab file, every value is text: on and off are no booleans.
    text = (files("labd_drivers") / "scpi_profiles.yaml").read_text("utf-8")
    return dict(yaml.load(text, yaml.BaseLoader))


def by_name(typed: object) -> object:
    if not isinstance(typed, str):
        return typed
    if typed not in _shipped():
        raise ValueError(f'there is no profile "{typed}". Use one of {", ".join(_shipped())}; or write your own here')
    return _shipped()[typed]
