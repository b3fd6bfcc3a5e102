"""A bench, as a lab file describes it."""

import re
import shlex
from contextlib import suppress
from typing import Annotated

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    SerializeAsAny,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from labd.model import quantities
from labd.model.instrument import InstrumentSettings
from labd.model.quantities import PositiveDuration
from labd.model.samples import in_channel_unit
from labd.model.section import Section
from labd.spec.variables import Variables

USUAL_PATIENCE_S = 12.0
_Text = Annotated[str, Field(min_length=1)]


class Ssh(Section):
    """What is left out comes from the user's ~/.ssh/config."""

    host: _Text
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    user: _Text | None = None
    key: _Text | None = None
    passphrase: SecretStr | None = None
    password: SecretStr | None = None
    known_hosts: _Text | None = None


class Serial(Section):
    port: _Text
    baud: Annotated[int, Field(ge=1, le=100_000_000)] = 115200
    user: _Text | None = None
    password: SecretStr | None = None
    shell: bool = True
    """False for firmware."""


class Sudo(Section):
    password: SecretStr | None = None


def _sudo(typed: object) -> object:
    if isinstance(typed, dict | Sudo):
        return typed
    try:
        return Sudo() if TypeAdapter(bool).validate_python(typed) else None
    except ValidationError:
        raise ValueError("expected true, false or {password: …}.") from None


def _words(command: str) -> str:
    try:
        if shlex.split(command):
            return command
    except ValueError:
        raise ValueError("a quote is not closed.") from None
    raise ValueError("must not be empty.")


class DeviceSettings(Section):
    profile: str | None = None
    ssh: Ssh | None = None
    serial: Serial | None = None
    local: bool = False
    qemu: Annotated[str, AfterValidator(_words)] | None = None
    flash: _Text | None = None
    reset: _Text | None = None
    sudo: Annotated[Sudo | None, BeforeValidator(_sudo)] = None
    """`true` in the file is a Sudo with no password."""
    workdir: _Text | None = None
    sysfs: _Text = "/sys"
    patience: PositiveDuration = USUAL_PATIENCE_S
    """How long the device may give no sign of life."""
    cycle_rate: Annotated[float | None, Field(gt=0), BeforeValidator(lambda typed: quantities.parse(typed, "Hz"))] = (
        None
    )


class Machine(Section):
    """Not measured: it runs an experiment's services."""

    ssh: Ssh
    workdir: _Text | None = None
    patience: PositiveDuration = USUAL_PATIENCE_S


class InstrumentEntry(Section):
    driver: str
    settings: SerializeAsAny[InstrumentSettings]


class Limit(Section):
    value: float
    unit: str

    @model_validator(mode="before")
    @classmethod
    def _quantity(cls, typed: object) -> object:
        if isinstance(typed, cls):
            return typed
        # Outside the `suppress`, so that a slip such as MW is named.
        quantity = quantities.split(typed) if isinstance(typed, str) and re.match(r"[-+.,0-9]", typed) else (0.0, "")
        with suppress(ValueError):
            value, unit = in_channel_unit(*quantity)
            return {"value": value, "unit": unit}
        raise ValueError("expected a temperature, power, voltage or current with its unit, such as 85 degC.")


class RecoverySettings(Section):
    """How long a run waits."""

    reconnect: PositiveDuration = 20.0
    """For the device to come back by itself, before its power is cycled."""
    off: PositiveDuration = 5.0
    boot: PositiveDuration = 300.0
    """After the power is back; or in all, with no switch."""
    instrument: PositiveDuration = 1800.0
    store: PositiveDuration = 1800.0


def _webhook(url: SecretStr) -> SecretStr:
    if not re.fullmatch(r"https?://\S+", url.get_secret_value()):
        raise ValueError("expected an address that starts with http:// or https://.")
    return url


class Bench(Section):
    device: DeviceSettings
    instruments: dict[str, InstrumentEntry] = Field(default_factory=dict)
    meter: str | None = None
    switch: str | None = None
    recovery: RecoverySettings = RecoverySettings()
    webhook: Annotated[SecretStr, AfterValidator(_webhook)] | None = None
    limits: dict[str, Limit] = Field(default_factory=dict)
    vars: Variables = Field(default_factory=dict)
    public_vars: list[str] = Field(default_factory=list)
    """The variables that are no secret."""
