import re
from contextlib import suppress
from typing import Any, NamedTuple, Self

from pydantic import Field, SecretStr, model_validator

from labd.model import clock
from labd.model.errors import BenchError, MisconfiguredError
from labd.model.instrument import Description, DeviceAccess, InstrumentSettings
from labd.model.rails import Rail
from labd.model.samples import Block, Channel, Quantity
from labd_drivers._http import WRONG_SHAPE, Fingerprint, Session, Url, WebServer, host, number
from labd_drivers._polling import Poller, no_samples, retry_switching, stamped_midway

_REQUEST_S = 4.0
_COMPONENT = re.compile(r"(switch|pm1|em1):([0-9]{1,3})")
_METHODS = {"switch": "Switch", "pm1": "PM1", "em1": "EM1"}
# Never volts × amperes, which on a small mains adapter is ten times the power.
_KEYS: dict[str, Quantity] = {
    "power": "power",
    "apower": "power",
    "act_power": "power",
    "voltage": "voltage",
    "current": "current",
}


class Outlet(NamedTuple):
    """An `Outlet` is one channel of a Shelly, with what it can meter and switch."""

    generation: int
    channel: int
    meter: str | None
    """Its key in the device's status."""
    quantities: tuple[Quantity, ...]
    has_relay: bool


def decode_identity(reply: Any) -> tuple[int, dict[str, str | float]]:
    """The generation, and what to keep with a run, from /shelly. Raises ValueError."""
    with suppress(*WRONG_SHAPE):
        generation = int(reply.get("gen", 1))
        model, firmware = (reply["type"], reply["fw"]) if generation == 1 else (reply["model"], reply["fw_id"])
        return generation, {"model": str(model), "firmware": str(firmware), "generation": generation}
    raise ValueError("does not describe itself as a Shelly does. Check url")


def decode_outlet(generation: int, status: Any, channel: int | None) -> Outlet:
    """From the whole device's status. Raises ValueError with the cause and the mend."""
    try:
        if generation == 1:
            relays = set(range(len(status.get("relays", []))))
            # A Shelly 1 has no meter. It reports a power that its owner typed in, and no total.
            meters = {
                place: (key, meter)
                for key in ("meters", "emeters")
                for place, meter in enumerate(status.get(key, []))
                if "total" in meter
            }
        else:
            parts = [match for key in status if (match := _COMPONENT.fullmatch(key))]
            relays = {int(part[2]) for part in parts if part[1] == "switch"}
            meters = {
                int(part[2]): (part[1], status[part[0]])
                for part in parts
                if part[1] != "switch" or "apower" in status[part[0]]
            }
        channels = sorted(relays | set(meters))
        chosen = channels[0] if channel is None and len(channels) == 1 else channel
        key, meter = meters.get(-1 if chosen is None else chosen, (None, {}))
        quantities = tuple(quantity for name, quantity in _KEYS.items() if name in meter)
    except WRONG_SHAPE:
        raise ValueError("does not give its status as a Shelly does. Check url") from None
    if not channels or (key and "power" not in quantities):
        raise ValueError("has no relay and no single-phase meter. Use another instrument, or change its mode")
    if chosen is None or chosen not in channels:
        problem = "several channels" if channel is None else f"no channel {channel}"
        raise ValueError(f"has {problem}. Set channel to one of: {', '.join(map(str, channels))}")
    return Outlet(generation, chosen, key, quantities, chosen in relays)


def decode_values(reply: Any, outlet: Outlet) -> dict[Quantity, float]:
    """From /status, or from a later generation's one component. Leaves out what is invalid or not a number."""
    with suppress(*WRONG_SHAPE):
        meter = reply[outlet.meter][outlet.channel] if outlet.generation == 1 else reply
        values = {quantity: number(meter[name]) for name, quantity in _KEYS.items() if name in meter}
        if meter.get("is_valid", True):
            return {name: value for name in outlet.quantities if (value := values.get(name)) is not None}
    return {}


class Shelly:
    """Reads and switches Shelly plugs, relays and meters of every generation, over HTTP or HTTPS."""

    class Settings(InstrumentSettings):
        """Holds the lab file's keys for this driver."""

        url: Url
        channel: int | None = Field(None, ge=0)
        user: str | None = None
        password: SecretStr | None = None
        certificate: Fingerprint | None = None

        @model_validator(mode="after")
        def _is_complete(self) -> Self:
            if self.user is not None and self.password is None:
                raise ValueError("a login needs a password. Add it, or remove user")
            return self

        def resources(self) -> list[str]:
            return [f"{host(self.url)} channel {self.channel or 0}"]

        def rail(self) -> Rail:
            return Rail(self.resources()[0])

        def cannot_switch(self) -> str | None:
            return None

    def __init__(self, settings: Settings, device: DeviceAccess) -> None:
        self._settings = settings
        mend = "Add its password" if settings.password is None else "Check user and password"
        self._unit = WebServer(settings.url, settings.certificate, kind="a Shelly", login_mend=mend)
        self._session = self._unit.new_session()

    def open(self) -> Description:
        self._outlet, identity = self._find(self._session)
        interval = self._settings.interval
        self._poller = Poller(interval)
        step = 0.01 if self._outlet.generation == 1 else 0.1
        channels = [
            Channel(name, name, "unknown", interval, resolution=step if name == "power" else None)
            for name in self._outlet.quantities
        ]
        return Description(channels, identity)

    def read(self) -> list[Block]:
        return self._poller.read(self._poll) if self._outlet.meter else no_samples()

    def close(self) -> None:
        self._session.close()

    def set_power(self, on: bool) -> None:
        retry_switching(lambda: self._switch(on))

    def _switch(self, on: bool) -> None:
        url, word = self._settings.url, "on" if on else "off"
        # From the start and on a session of its own, since `open` may have failed, or a poll may be under way.
        with self._unit.new_session() as session:
            outlet, _ = self._find(session)
            channel = outlet.channel
            if not outlet.has_relay:
                raise MisconfiguredError(f"{url} has no relay on channel {channel}. Name another switch")
            if outlet.generation == 1:
                self._get(session, f"relay/{channel}?turn={word}")
                reply, key = self._get(session, f"relay/{channel}"), "ison"
            else:
                self._get(session, f"rpc/Switch.Set?id={channel}&on={str(on).lower()}")
                reply, key = self._get(session, f"rpc/Switch.GetStatus?id={channel}"), "output"
        if not isinstance(reply, dict) or reply.get(key) is not on:
            raise BenchError(f"{url} did not switch {word}. Try it on its web page, and look there for an overload")

    def _find(self, session: Session) -> tuple[Outlet, dict[str, str | float]]:
        settings = self._settings
        try:
            generation, identity = decode_identity(self._get(session, "shelly"))
            if settings.password is not None:
                self._unit.log_in(settings.user or "admin", settings.password, digest=generation > 1)
            status = self._get(session, "status" if generation == 1 else "rpc/Shelly.GetStatus")
            return decode_outlet(generation, status, settings.channel), identity
        except ValueError as error:
            raise BenchError(f"{settings.url} {error}") from None

    def _poll(self) -> list[Block]:
        outlet, sent = self._outlet, clock.now()
        method = _METHODS.get(str(outlet.meter))
        path = f"rpc/{method}.GetStatus?id={outlet.channel}" if method else "status"
        reply = self._unit.fetch(self._session, path, _REQUEST_S)
        values = decode_values(reply, outlet)
        if "power" not in values:
            raise BenchError(f"{self._settings.url} answers without a valid power reading. Restart it")
        return stamped_midway(sent, values)

    def _get(self, session: Session, path: str) -> Any:
        return self._unit.fetch(session, path, _REQUEST_S, patient=True)
