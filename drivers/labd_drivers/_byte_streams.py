"""Byte streams to an instrument: a serial port, or a Bluetooth RFCOMM socket."""

import errno
import os
import re
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from labd.host.serial_ports import read_from
from labd.model.errors import BenchError, MisconfiguredError

_WAIT_S = 0.1
_WRITE_S = 3.0
_RFCOMM_CHANNEL = 1
_RFCOMM_CONNECT_S = 10.0
_RFCOMM_PAUSES_S = (0, 1, 2)


def _bluetooth_address(typed: str) -> str:
    if not re.fullmatch(r"(?i)[0-9A-F]{2}(:[0-9A-F]{2}){5}", typed):
        raise ValueError(f'"{typed}" is not a Bluetooth address. Write it like C4:A9:B8:3A:5D:01')
    return typed.upper()


BluetoothAddress = Annotated[str, AfterValidator(_bluetooth_address)]


def port_resource(port: str) -> str:
    """The same for every link to one port."""
    return os.path.realpath(port) if port.startswith("/") else port


class SerialStream:
    """Carries bytes over a serial port or a pyserial URL."""

    def __init__(self, port: str, baud: int, if_missing: str) -> None:
        import serial

        self._name = port
        try:
            self._port = serial.serial_for_url(port, baud, timeout=_WAIT_S, exclusive=True)
        except (OSError, ValueError) as error:
            raise error_type(error)(why_not_open(port, error, if_missing)) from None

    def read(self) -> bytes:
        """What has arrived, as soon as anything has; nothing after a short wait."""
        try:
            return read_from(self._port, self._port.in_waiting or 1)
        except OSError:
            raise lost(self._name) from None

    def discard(self) -> None:
        """Drops what has arrived, without waiting."""
        with suppress(OSError):
            self._port.read(self._port.in_waiting)

    def write(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except OSError:
            raise lost(self._name) from None

    def ask_for_buffer(self, size: int) -> None:
        """Only Windows's ports can be asked, and their drivers need not comply."""
        if ask := getattr(self._port, "set_buffer_size", None):
            ask(size)

    def fileno(self) -> int:
        return self._port.fileno()

    def close(self) -> None:
        with suppress(OSError):
            self._port.close()


class RfcommStream:
    """Carries bytes over a Bluetooth Classic socket."""

    def __init__(self, address: str) -> None:
        self._name = address
        if not hasattr(socket, "AF_BLUETOOTH"):
            if sys.platform != "linux":
                raise MisconfiguredError("this Python has no Bluetooth sockets. Pair it, and give its port")
            raise MisconfiguredError(
                "this Python was built without Bluetooth sockets. "
                f"Use port: /dev/rfcomm0 instead, after: sudo rfcomm bind 0 {address}"
            )
        # A first attempt often fails where the next succeeds.
        for pause in _RFCOMM_PAUSES_S:
            time.sleep(pause)
            try:
                self._socket = _connect(address)
                return
            except OSError as error:
                cause = error.strerror or error
        raise BenchError(
            f"cannot connect to {address} ({cause}). Pair it with bluetoothctl, and close other programs that use it"
        )

    def read(self) -> bytes:
        try:
            self._socket.settimeout(_WAIT_S)
            if data := self._socket.recv(4096):
                return data
        except OSError as error:
            # The socket's own time-out has no number; a link that timed out has one.
            if error.errno is None:
                return b""
        raise lost(self._name)

    def write(self, data: bytes) -> None:
        try:
            self._socket.settimeout(_WRITE_S)
            self._socket.sendall(data)
        except OSError:
            raise lost(self._name) from None

    def close(self) -> None:
        self._socket.close()


def _connect(address: str) -> socket.socket:
    if sys.platform == "darwin":
        raise OSError("macOS has no Bluetooth sockets")
    link = socket.socket(socket.AF_BLUETOOTH, socket.SOCK_STREAM, socket.BTPROTO_RFCOMM)
    try:
        link.settimeout(_RFCOMM_CONNECT_S)
        link.connect((address, _RFCOMM_CHANNEL))
    except OSError:
        link.close()
        raise
    return link


def lost(name: str) -> BenchError:
    return BenchError(f"the link to {name} was lost. Check the instrument's power, and its cable or radio range")


def error_type(error: Exception) -> type[BenchError]:
    """What is unplugged or in use may come back. What this user may not open stays so."""
    return MisconfiguredError if getattr(error, "errno", None) == errno.EACCES else BenchError


def why_not_open(port: str, error: Exception, if_missing: str) -> str:
    match getattr(error, "errno", None):
        case errno.ENOENT:
            return f"{port} does not exist. {if_missing}"
        case errno.EACCES:
            return f"{port} may not be opened by this user. Join the group that owns it: sudo usermod -aG dialout $USER"
        case errno.EBUSY | errno.EAGAIN:
            return f"{port} is in use. Close the program that holds it; find it with: fuser -v {port}"
    if "://" not in port and os.path.exists(port) and not Path(port).is_char_device():  # noqa: PTH110 - it never raises
        return f"{port} is not a serial port. {if_missing}"
    return f"cannot open {port} ({error}). Check the port, and that the instrument is on"
