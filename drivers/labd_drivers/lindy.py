from contextlib import suppress
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, SecretStr, model_validator

from labd.model import clock
from labd.model.errors import BenchError, MisconfiguredError
from labd.model.instrument import Description, DeviceAccess, InstrumentSettings
from labd.model.rails import Rail
from labd.model.samples import Block, Channel, Quantity
from labd_drivers._http import WRONG_SHAPE, Fingerprint, Session, Url, WebServer, host, number
from labd_drivers._polling import Poller, no_samples, retry_switching, stamped_midway

_OUTPUTS, _MISC, _VALUES, _DESCRIPTION = 0x1, 0x10, 0x4000, 0x10000
_BLOCK_TYPES = {"bank": 1, "outlet": 8}
_FIELDS: dict[Quantity, tuple[str, str]] = {
    "power": ("activepower", "W"),
    "voltage": ("voltage", "V"),
    "current": ("current", "A"),
}
_RATED_ACCURACY = 0.015
_REQUEST_S = 8.0
_LOGIN_MEND = "Check user and password, and that it allows Basic logins"


class ReplyColumn(NamedTuple):
    """Says where one quantity lies in a row of a reply, and how fine its steps are."""

    position: int
    step: float | None


class ReplyLayout(NamedTuple):
    """Says where one meter's readings lie in a reply. The order of the fields differs between models."""

    block_type: int
    row: int
    width: int
    columns: dict[Quantity, ReplyColumn]


def decode_layout(reply: Any, meter: str, row: int) -> ReplyLayout:
    """For the `meter` ("outlet" or "bank") in `row`, from 0. Raises ValueError with the cause and the mend."""
    try:
        blocks = {block["type"]: block for block in reply["sensor_descr"]}
        block = blocks.get(_BLOCK_TYPES[meter])
        rows = len(block["properties"]) if block else 0
        fields = block["fields"] if block else []
        columns = {
            quantity: ReplyColumn(position, 10.0 ** -field["decPrecision"] if "decPrecision" in field else None)
            for quantity, wanted in _FIELDS.items()
            for position, field in enumerate(fields)
            if (field["name"].lower(), field["unit"]) == wanted
        }
    except WRONG_SHAPE:
        raise ValueError("does not describe its meters as an iPower Control does. Check url") from None
    if not block and meter == "outlet" and _BLOCK_TYPES["bank"] in blocks:
        raise ValueError("meters whole banks only, as the 2x6M does. Replace outlet with bank: A or bank: B")
    if row >= rows:
        raise ValueError(f"meters {rows} {meter}s. Correct {meter}")
    if len(columns) < len(_FIELDS):
        raise ValueError(f"does not give watts, volts and amperes for its {meter}s. Use another meter")
    return ReplyLayout(_BLOCK_TYPES[meter], row, len(fields), columns)


def decode_values(reply: Any, layout: ReplyLayout) -> dict[Quantity, float]:
    """Leaves out what is not a number, and all of a row that does not fit the layout."""
    values: dict[Quantity, float] = {}
    with suppress(*WRONG_SHAPE):
        row = {block["type"]: block for block in reply["sensor_values"]}[layout.block_type]["values"][layout.row]
        if len(row) == layout.width:
            for quantity, column in layout.columns.items():
                if (value := number(row[column.position]["v"])) is not None:
                    values[quantity] = value
    return values


def decode_state(reply: Any, outlet: int) -> bool | None:
    """Whether `outlet`, from 1, is on. None if the reply does not say."""
    with suppress(*WRONG_SHAPE):
        return {0: False, 1: True}[reply["outputs"][outlet - 1]["state"]]
    return None


class Lindy:
    """Reads and switches the LINDY iPower Control 2x6 M and XM, a power distribution unit, over HTTP."""

    class Settings(InstrumentSettings):
        """Holds the lab file's keys for this driver."""

        url: Url
        outlet: int | None = Field(None, ge=1)
        bank: Literal["A", "B"] | None = None
        switch_outlet: int | None = Field(None, ge=1)
        user: str | None = None
        password: SecretStr | None = None
        certificate: Fingerprint | None = None

        @model_validator(mode="after")
        def _is_complete(self) -> Self:
            if (self.outlet and self.bank) or not (self.outlet or self.bank or self.switch_outlet):
                raise ValueError(
                    "give either outlet (a number from 1, on the XM model) or bank (A or B); "
                    "or switch_outlet alone, to switch without metering"
                )
            if (self.user is None) != (self.password is None):
                raise ValueError("a login needs both user and password. Add the one that is missing")
            return self

        def resources(self) -> list[str]:
            parts = {("bank", self.bank), ("outlet", self.outlet), ("outlet", self.switch_outlet)}
            return sorted(f"{host(self.url)} {kind} {name}" for kind, name in parts if name)

        def rail(self) -> Rail:
            return Rail(f"{host(self.url)} " + (f"outlet {self.outlet}" if self.outlet else f"bank {self.bank}"))

        def may_measure_power(self) -> bool:
            return bool(self.outlet or self.bank)

        def cannot_switch(self) -> str | None:
            if self.switch_outlet or self.outlet:
                return None
            return "a bank is not switched as a whole. Add switch_outlet, the number of the device's outlet."

    def __init__(self, settings: Settings, device: DeviceAccess) -> None:
        self._settings = settings
        self._meters = bool(settings.outlet or settings.bank)
        self._unit = WebServer(settings.url, settings.certificate, kind="an iPower Control", login_mend=_LOGIN_MEND)
        if settings.user is not None and settings.password is not None:
            self._unit.log_in(settings.user, settings.password)
        self._session = self._unit.new_session()

    def open(self) -> Description:
        self._poller = Poller(self._settings.interval)
        if outlet := self._settings.switch_outlet:
            self._state(self._session, outlet)
        if self._meters:
            self._layout = self._describe(self._get(_DESCRIPTION | _VALUES))
        identity = {}
        with suppress(BenchError, *WRONG_SHAPE):
            misc = self._get(_MISC)["misc"]
            identity = {"model": str(misc["product_name"]), "firmware": str(misc["firm_v"])}
        if not self._meters:
            return Description([], identity)
        interval = self._settings.interval
        channels = [
            Channel(name, name, "unknown", interval, resolution=column.step, accuracy=_RATED_ACCURACY)
            for name, column in self._layout.columns.items()
        ]
        return Description(channels, identity)

    def read(self) -> list[Block]:
        return self._poller.read(self._poll) if self._meters else no_samples()

    def close(self) -> None:
        self._session.close()

    def set_power(self, on: bool) -> None:
        url, outlet = self._settings.url, self._settings.switch_outlet or self._settings.outlet
        if outlet is None:
            raise BenchError(f"{url} cannot switch: {self._settings.cannot_switch()}")

        def switch() -> None:
            # A session of its own, since a poll may be under way.
            with self._unit.new_session() as session:
                self._fetch(session, f"components={_OUTPUTS}&cmd=1&p={outlet}&s={int(on)}", _REQUEST_S)
                if self._state(session, outlet) != on:
                    raise BenchError(
                        f"{url} did not switch outlet {outlet} {'on' if on else 'off'}. Try it on its web page"
                    )

        retry_switching(switch)

    def _fetch(self, session: Session, query: str, timeout: float) -> Any:
        return self._unit.fetch(session, f"statusjsn.js?{query}", timeout)

    def _state(self, session: Session, outlet: int) -> bool:
        url = self._settings.url
        state = decode_state(self._fetch(session, f"components={_OUTPUTS}", _REQUEST_S), outlet)
        if state is None:
            raise MisconfiguredError(f"{url} has no outlet {outlet} to switch. Correct switch_outlet")
        return state

    def _poll(self) -> list[Block]:
        sent = clock.now()
        # After a failure the unit may have restarted with other fields.
        reply = self._get(_VALUES | _DESCRIPTION if self._poller.failures else _VALUES)
        if self._poller.failures:
            self._layout = self._describe(reply)
        values = decode_values(reply, self._layout)
        if "power" not in values:
            raise BenchError(f"{self._settings.url} answers without a power reading. Restart the unit")
        return stamped_midway(sent, values)

    def _describe(self, reply: Any) -> ReplyLayout:
        outlet, bank = self._settings.outlet, self._settings.bank
        meter, row = ("outlet", outlet - 1) if outlet else ("bank", "AB".index(str(bank)))
        try:
            return decode_layout(reply, meter, row)
        except ValueError as error:
            raise BenchError(f"{self._settings.url} {error}") from None

    def _get(self, components: int) -> Any:
        # A unit that is merely slow has had its full time once.
        timeout = _REQUEST_S / 2 if self._poller.failures else _REQUEST_S
        return self._fetch(self._session, f"components={components}", timeout)
