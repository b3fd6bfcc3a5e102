import asyncio
import errno
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import serial

from labd.host.hints import FIND_PORT
from labd.host.serial_ports import acknowledge, read_from, socket_of
from labd.model import clock
from labd.model.errors import BenchError, MisconfiguredError
from labd.target.links.serial import SerialSettings
from labd.target.terminal import Terminal

_POLL_S = 0.1
_CHUNK = 4096


class SerialTerminal(Terminal):
    """Carries the bytes of a serial port. A thread reads it, since not every kind has a descriptor to wait on."""

    def __init__(self, port: serial.SerialBase, mark: str) -> None:
        super().__init__("serial", mark, port.baudrate)
        self.may_be_relayed = socket_of(port) is not None
        self._port = port
        self._loop = asyncio.get_running_loop()
        self._closing = threading.Event()
        self._backlog = threading.Semaphore(1024)
        self._writer = ThreadPoolExecutor(1, "serial-writer")
        self._reader = threading.Thread(target=self._read, name="serial-reader", daemon=True)
        self._reader.start()

    def write(self, data: bytes) -> None:
        if not self._closing.is_set():
            self._writer.submit(self._write, data)

    async def close(self) -> None:
        if self._closing.is_set():
            return
        self._closing.set()
        await asyncio.to_thread(self._release)

    def _release(self) -> None:
        self._reader.join()
        # A port whose far end has stopped reading would block a write for ever.
        with suppress(TimeoutError):
            self._writer.submit(lambda: None).result(0.3)
        if isinstance(self._port, serial.Serial):
            self._port.cancel_write()
        self._writer.shutdown(wait=False, cancel_futures=True)
        self._port.close()

    def _write(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except OSError as error:
            self._fail(error)

    def _read(self) -> None:
        try:
            while not self._closing.is_set():
                data = read_from(self._port, 1)
                while data and len(data) < _CHUNK and (waiting := self._port.in_waiting):  # type: ignore[attr-defined]
                    data += self._port.read(waiting)
                if data:
                    stamp = clock.now()
                    acknowledge(self._port)
                    self._backlog.acquire()
                    self._loop.call_soon_threadsafe(self._deliver, stamp, data)
        except OSError as error:
            self._fail(error)

    def _deliver(self, stamp: int, data: bytes) -> None:
        self._backlog.release()
        if not self._closing.is_set():
            self.receive(stamp, data)

    def _fail(self, error: OSError) -> None:
        cause = f"{self._port.port} was lost ({error}). Check the cable, and that no other program reads the port."
        self._loop.call_soon_threadsafe(self.lose, cause)


async def open_port(settings: SerialSettings, mark: str) -> SerialTerminal:
    try:
        port = await asyncio.to_thread(serial.serial_for_url, settings.port, settings.baud, timeout=_POLL_S)
    except (OSError, ValueError) as error:
        kind = MisconfiguredError if getattr(error, "errno", None) == errno.EACCES else BenchError
        raise kind(f"serial: {settings.port} {_explain(error)}") from None
    return SerialTerminal(port, mark)


def _explain(error: Exception) -> str:
    match getattr(error, "errno", None):
        case errno.ENOENT:
            return f"does not exist. Plug the adapter in, and find its name with: {FIND_PORT}"
        case errno.EACCES:
            return "may not be opened by this user. Join its group, then log in again: sudo usermod -aG dialout $USER"
        case errno.EBUSY:
            return "is in use. Close the program that has it open, such as screen or minicom."
    return f"cannot be opened ({error}). Check port and baud."
