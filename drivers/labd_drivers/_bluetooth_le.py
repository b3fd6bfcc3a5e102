"""A byte stream over Bluetooth LE, through bleak, for meters whose radio is a bridge to their serial line."""

import asyncio
import queue
import threading
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from pydantic import Field, model_validator

from labd.host.hints import why_no_bluetooth
from labd.model.errors import BenchError, MisconfiguredError
from labd.model.instrument import InstrumentSettings
from labd_drivers._byte_streams import BluetoothAddress, SerialStream, lost, port_resource

if TYPE_CHECKING:
    from bleak import BleakClient

_SERVICE = "ffe0"
_WAIT_S = 0.1
_WRITE_S = 3.0
_DISCONNECT_S = 2.5
_SEARCH_S = 10.0
_CONNECT_S = 20.0
_ATTEMPTS = 3

# bleak keeps one connection to BlueZ for each event loop and never closes it, so all meters share one loop.
_loops: list[asyncio.AbstractEventLoop] = []
_starting = threading.Lock()
# An adapter makes one connection at a time.
_connecting = asyncio.Lock()


class RadioCharacteristics(NamedTuple):
    """Names the GATT characteristics of one kind of radio, by their short UUIDs."""

    notify: str
    write: str | None = None
    with_response: bool = False


class PortOrAddress(InstrumentSettings):
    """Holds the keys of a meter that is reached by either a serial port or Bluetooth LE."""

    port: str | None = Field(None, min_length=1)
    address: BluetoothAddress | None = None

    @model_validator(mode="after")
    def _has_one_link(self) -> Self:
        if bool(self.port) == bool(self.address):
            raise ValueError("give either address (Bluetooth LE) or port (a serial port). Find them with: labd scan")
        return self

    @property
    def place(self) -> str:
        return self.address or str(self.port)

    def resources(self) -> list[str]:
        return [self.address or port_resource(self.place)]

    def connect(self, radios: Sequence[RadioCharacteristics], baud: int, if_missing: str) -> "BleStream | SerialStream":
        return BleStream(self.address, radios) if self.address else SerialStream(self.place, baud, if_missing)


class BleStream:
    """Carries bytes to and from a meter over Bluetooth LE, as its serial line would."""

    def __init__(self, address: str, radios: Sequence[RadioCharacteristics]) -> None:
        """It speaks to the first of `radios` whose characteristics the meter has."""
        self._address = address
        self._inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._client: BleakClient | None = None
        try:
            _run(self._open(radios))
        except BaseException:
            self.close()
            raise

    def read(self) -> bytes:
        with suppress(queue.Empty):
            return self._inbox.get(timeout=_WAIT_S)
        if not (self._client and self._client.is_connected):
            raise lost(self._address)
        return b""

    def discard(self) -> None:
        while not self._inbox.empty():
            self._inbox.get()

    def write(self, data: bytes) -> None:
        assert self._client and self._gatt.write
        try:
            _run(self._client.write_gatt_char(self._gatt.write, data, self._gatt.with_response), _WRITE_S)
        except _failures():
            raise lost(self._address) from None

    def close(self) -> None:
        if self._client:
            _run(self._disconnect())

    async def _open(self, radios: Sequence[RadioCharacteristics]) -> None:
        from bleak import BleakClient

        async with _connecting:
            device = await self._find()
            # A first attempt often fails where the next succeeds.
            for _ in range(_ATTEMPTS):
                self._client = client = BleakClient(device, timeout=_CONNECT_S)
                try:
                    await client.connect()
                    self._gatt = self._choose(client, radios)
                    subscribing = client.start_notify(self._gatt.notify, lambda _, data: self._inbox.put(bytes(data)))
                    return await asyncio.wait_for(subscribing, _CONNECT_S)
                except _failures() as error:
                    cause = str(error) or "it timed out"
                    await self._disconnect()
        raise BenchError(f"cannot connect to {self._address} ({cause}). Bring it closer, or switch it off and on")

    async def _find(self) -> Any:
        from bleak import BleakAdapter, BleakScanner

        try:
            async with asyncio.timeout(_SEARCH_S + _CONNECT_S):
                # BlueZ keeps the link of a client that was killed, and a connected meter does not advertise.
                held = await (await BleakAdapter.get()).get_connected_devices([_SERVICE])
                found = next((device for device in held if device.address == self._address), None)
                found = found or await BleakScanner.find_device_by_address(self._address, _SEARCH_S)
        except _failures() as error:
            raise BenchError(why_no_bluetooth(error)) from None
        if not found:
            raise BenchError(
                f"{self._address} was not seen in {_SEARCH_S:g} s. Switch the meter's Bluetooth on, "
                "close any phone app that holds it, and check the address with: labd scan"
            )
        return found

    def _choose(self, client: "BleakClient", radios: Sequence[RadioCharacteristics]) -> RadioCharacteristics:
        for gatt in radios:
            if all(client.services.get_characteristic(uuid) for uuid in (gatt.notify, gatt.write) if uuid):
                return gatt
        raise MisconfiguredError(f"{self._address} lacks this meter's Bluetooth services. Check address and driver")

    async def _disconnect(self) -> None:
        client, self._client = self._client, None
        if client:
            with suppress(*_failures()):
                await asyncio.wait_for(client.disconnect(), _DISCONNECT_S)


def _run(work: Coroutine[Any, Any, None], timeout_s: float | None = None) -> None:
    with _starting:
        if not _loops:
            _loops.append(asyncio.new_event_loop())
            threading.Thread(target=_loops[0].run_forever, name="bluetooth", daemon=True).start()
    asyncio.run_coroutine_threadsafe(asyncio.wait_for(work, timeout_s), _loops[0]).result()


def _failures() -> tuple[type[Exception], ...]:
    """bleak lets the errors of the bus's own socket through."""
    from bleak.exc import BleakError

    return BleakError, OSError, EOFError
