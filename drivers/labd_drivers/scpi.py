import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from labd.model import clock, quantities
from labd.model.errors import BenchError, MisconfiguredError
from labd.model.instrument import Description, DeviceAccess, InstrumentSettings, VoltageRange
from labd.model.quantities import Percentage
from labd.model.rails import Rail
from labd.model.samples import Block, Channel
from labd.model.scan import Match, Seen
from labd_drivers._polling import Poller, retry_switching, stamped_midway
from labd_drivers._scpi_link import endpoint, link_to
from labd_drivers._scpi_profile import ScpiProfile, by_name
from labd_drivers._streamed_readings import QUANTITIES

_USBTMC = (0xFE, 3)
_REPLY_S = 2.0
_MOST_ERRORS = 64
_STEP_V = 0.01  # the coarsest that supplies are set in
_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:E[-+]?\d+)?|NAN|INF)", re.ASCII | re.IGNORECASE)
_NO_DATA = 9e37  # 9.9E+37 is over range, and 9.91E+37 is no reading
_NO_ERROR = re.compile(r"\+?0\b|.*no error", re.IGNORECASE)
_STATES = {"1": True, "+1": True, "ON": True, "0": False, "+0": False, "OFF": False}


def decode(reply: str, fields: list[str]) -> dict[str, float]:
    """Leaves out what the instrument marks as no number. Raises ValueError unless there is one for each field."""
    values = {}
    for field, text in zip(fields, re.split("[,;]", reply), strict=True):
        if field != "skip":
            if not _NUMBER.fullmatch(text.strip()):
                raise ValueError(text)
            if abs(float(text)) < _NO_DATA:
                values[field] = float(text)
    return values


def _in(unit: str) -> BeforeValidator:
    return BeforeValidator(lambda typed: quantities.parse(typed, unit))


class Scpi:
    """Reads bench supplies, multimeters and power analysers that speak SCPI. A profile holds the commands."""

    class Settings(InstrumentSettings):
        """Holds the lab file's keys for this driver."""

        resource: str
        profile: Annotated[ScpiProfile, BeforeValidator(by_name)]
        channel: int | None = Field(None, ge=1)
        baud: int = Field(9600, ge=1)
        voltage: Annotated[float | None, Field(gt=0), _in("V")] = None
        max_voltage: Annotated[float | None, Field(gt=0), _in("V")] = None
        resolution: Annotated[float | None, Field(gt=0), _in("W")] = None
        accuracy: Percentage | None = None

        @field_validator("resource")
        @classmethod
        def _is_visa(cls, resource: str) -> str:
            if not re.fullmatch(r"(TCPIP|USB|GPIB)\d*::\S+|ASRL\S+", resource, re.IGNORECASE):
                raise ValueError(
                    "this is not a VISA resource. Write it like TCPIP::psu.example.org::5025::SOCKET, "
                    "TCPIP::psu.example.org::INSTR, ASRL/dev/ttyUSB0::INSTR or USB::0x1AB1::0x0E11::SERIAL::INSTR"
                )
            return resource

        @model_validator(mode="after")
        def _fits_the_profile(self) -> Self:
            profile = self.profile
            has_channels = "<channel>" in profile.model_dump_json()
            if has_channels and not self.channel:
                raise ValueError("this profile serves several outputs. Add channel, from 1")
            if self.channel and not has_channels:
                raise ValueError("this profile does not choose an output. Remove channel, or use multi-supply")
            if profile.intervals and self.interval not in profile.intervals:
                choices = ", ".join(f"{interval:g}s" for interval in profile.intervals)
                raise ValueError(f"the meter does not update at this pace. Set interval to one of: {choices}")
            return self

        @model_validator(mode="after")
        def _voltages_fit(self) -> Self:
            if self.max_voltage:
                if not self.profile.source:
                    raise ValueError("this profile cannot set a voltage. Remove max_voltage, or add source to it")
                if not self.voltage:
                    raise ValueError("with max_voltage, labd sets the supply. Add voltage, the board's usual one")
                if self.voltage > self.max_voltage:
                    raise ValueError("voltage is above max_voltage. Lower it")
            elif self.assumes_voltage() and not self.voltage:
                raise ValueError("this profile reads only current. Add voltage, that of the rail, such as 5 V")
            elif self.voltage and not self.assumes_voltage():
                mend = "Add max_voltage, or remove voltage" if self.is_supply() else "Remove voltage"
                raise ValueError(f"labd sets no voltage without max_voltage, and this profile needs none. {mend}")
            return self

        def is_supply(self) -> bool:
            return bool(self.profile.source)

        def voltage_range(self) -> VoltageRange | None:
            if not (self.voltage and self.max_voltage):
                return None
            return VoltageRange(min(_STEP_V, self.voltage), self.max_voltage, self.voltage)

        def assumes_voltage(self) -> bool:
            return not {"power", "voltage"} & set(self.profile.quantities)

        def resources(self) -> list[str]:
            # Only the network has room for a second bench, on another output.
            by_output = self.channel and self.resource.upper().startswith("TCPIP")
            return [endpoint(self.resource) + (f" channel {self.channel}" if by_output else "")]

        def rail(self) -> Rail:
            return Rail(endpoint(self.resource) + (f" channel {self.channel}" if self.channel else ""))

        def cannot_switch(self) -> str | None:
            return None if self.profile.switch else "its profile cannot switch. Use a supply's, or add switch to it."

    @staticmethod
    def scan(seen: Seen) -> Iterator[Match]:
        for each in seen.usb:
            if _USBTMC in each.classes:
                vendor, product = each.usb_id.upper().split(":")
                resource = f"USB::0x{vendor}::0x{product}::{each.serial_number}::INSTR"
                yield Match({"resource": resource}, each, f"{each.name or 'A SCPI instrument'}: add its profile")

    def __init__(self, settings: Settings, device: DeviceAccess) -> None:
        self._settings = settings
        self._profile = settings.profile
        self._link = link_to(settings.resource, settings.baud)
        self._timeout_s = _REPLY_S + settings.interval * bool(self._profile.wait)
        self._lengths: dict[str, int] = {}
        self._is_open = False
        self._volts = settings.voltage

    def open(self) -> Description:
        settings, is_paced = self._settings, bool(self._profile.wait)
        # Half a command that an earlier client left behind spoils the first one.
        with suppress(BenchError), self._link.held(self._timeout_s):
            pass
        with self._link.held(self._timeout_s):
            self._prepare()
            if allowed := settings.voltage_range():
                self._set_voltage(allowed.usual_v)
        self._is_open = True
        self._poller = Poller(settings.interval, self_paced=is_paced)
        return self._description()

    def set_voltage(self, volts: float) -> Description:
        self._command(lambda: self._set_voltage(volts))
        return self._description()

    def _description(self) -> Description:
        settings, is_paced = self._settings, bool(self._profile.wait)
        kind: Literal["mean", "unknown"] = "mean" if is_paced else "unknown"
        power = Channel("power", "power", kind, settings.interval, is_paced, settings.resolution, settings.accuracy)
        power = replace(power, supply_v=self._volts if settings.assumes_voltage() else None)
        names = [name for name in QUANTITIES[1:] if name in self._profile.quantities]
        others = [Channel(name, name, kind, settings.interval, is_paced) for name in names]
        return Description([power, *others], {"identity": self._link.identity})

    def read(self) -> list[Block]:
        return self._poller.read(self._poll)

    def close(self) -> None:
        self._is_open = False
        self._link.close()

    def set_power(self, on: bool) -> None:
        self._command(lambda: self._switch(on))

    def _command(self, send: Callable[[], None]) -> None:
        """A link that was opened only for this is closed again."""
        try:
            retry_switching(send)
        finally:
            if not self._is_open:
                self._link.close()

    def _switch(self, on: bool) -> None:
        resource, commands = self._settings.resource, self._profile.switch
        if not commands:
            raise BenchError(f"{resource} cannot switch: {self._settings.cannot_switch()}")
        with self._link.held(self._timeout_s):
            # A supply that refuses the channel would go on to switch whichever output is selected.
            self._drain_errors()
            self._checked(commands.state)
            self._checked(commands.on if on else commands.off)
            if _STATES.get(self._send(commands.state).upper()) is not on:
                word = "on" if on else "off"
                raise BenchError(f"{resource} did not switch {word}. See on its panel whether a protection has tripped")

    def _set_voltage(self, volts: float) -> None:
        assert self._profile.source
        with self._link.held(self._timeout_s):
            # A supply that refuses the channel would go on to set whichever output is selected.
            self._drain_errors()
            self._checked(self._profile.source.state)
            self._checked(self._profile.source.set.replace("<volts>", f"{volts:g}"))
            self._confirm_voltage(volts)
            self._volts = volts

    def _confirm_voltage(self, volts: float) -> None:
        assert self._profile.source
        reply = self._send(self._profile.source.state)
        if not (_NUMBER.fullmatch(reply) and abs(float(reply) - volts) < _STEP_V):
            raise BenchError(
                f"{self._settings.resource} says that it is set to {reply[:80]!a}, not to {volts:g} V. "
                "See on its panel whether a limit or a lock is on"
            )

    def _prepare(self) -> None:
        """Sends nothing that changes an output."""
        self._drain_errors()
        for command in self._profile.setup:
            self._checked(command)
        for query, wanted in self._profile.expect.items():
            if (reply := self._checked(query).strip('"')).upper() not in map(str.upper, wanted):
                raise MisconfiguredError(
                    f'{self._settings.resource} answers "{query}" with {reply!a}, not {" or ".join(wanted)}. '
                    "Change that on its panel"
                )
        for query in self._profile.read:
            reply = self._checked(query)
            self._decode(query, reply)
            self._lengths[query] = len(reply)

    def _poll(self) -> list[Block]:
        found: dict[str, float] = {}
        with self._link.held(self._timeout_s):
            if self._poller.failures:
                # It may have been restarted, and have forgotten its settings.
                self._prepare()
            if self._settings.max_voltage and self._volts:
                # After a restart or a turn of its knob, readings would pass for those at the voltage that labd set.
                self._confirm_voltage(self._volts)
            for command in self._profile.wait:
                self._send(command)
            sent = clock.now()
            for query in self._profile.read:
                found |= self._decode(query, self._whole_reply(query))
            volts = found.get("voltage", self._volts if self._settings.assumes_voltage() else None)
        if "power" not in self._profile.quantities and "current" in found and volts is not None:
            found["power"] = volts * found["current"]
        if "power" not in found:
            raise BenchError(f"{self._settings.resource} is over its range, or has no reading. Choose a larger range")
        values = {name: found[name] for name in QUANTITIES if name in found}
        if self._profile.wait:
            return [Block.of(name, clock.now(), value) for name, value in values.items()]
        return stamped_midway(sent, values)

    def _whole_reply(self, query: str) -> str:
        """Replies have no checksum, and 6.1E-01 that loses a byte can read 61. So one that shrinks is asked again."""
        reply = self._send(query)
        if len(reply) < self._lengths[query]:
            reply = self._send(query)
        self._lengths[query] = len(reply)
        return reply

    def _decode(self, query: str, reply: str) -> dict[str, float]:
        fields: list[str] = list(self._profile.read[query])
        try:
            return decode(reply, fields)
        except ValueError:
            raise MisconfiguredError(
                f'{self._settings.resource} answers "{self._filled(query)}" with {reply[:80]!a}, '
                f"not with numbers for {', '.join(fields)}. Check profile"
            ) from None

    def _checked(self, command: str) -> str:
        reply = self._send(command)
        if error := self._next_error():
            raise MisconfiguredError(
                f'{self._settings.resource} refused "{self._filled(command)}": {error[:80]!a}. '
                "Check profile and channel"
            )
        return reply

    def _drain_errors(self) -> None:
        for _ in range(_MOST_ERRORS):
            if not self._next_error():
                return

    def _next_error(self) -> str | None:
        reply = "0" if self._profile.errors == "none" else self._send(self._profile.errors)
        return None if _NO_ERROR.match(reply) else reply or "an empty reply"

    def _send(self, command: str) -> str:
        return self._link.send(self._filled(command))

    def _filled(self, command: str) -> str:
        milliseconds = f"{self._settings.interval * 1000:g}"
        return command.replace("<channel>", str(self._settings.channel)).replace("<milliseconds>", milliseconds)
