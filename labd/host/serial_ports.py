"""Where the operating systems' serial ports differ."""

import socket
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from serial import SerialBase

_ERROR_TIMEOUT = 1460


def read_from(port: "SerialBase", size: int) -> bytes:
    """Nothing, if nothing came in time. Wine reports that as a failure, whose number pyserial gives only in words."""
    try:
        return port.read(size)
    except OSError as error:
        if sys.platform == "win32" and f", {_ERROR_TIMEOUT})" in str(error):
            return b""
        raise


def socket_of(port: "SerialBase") -> socket.socket | None:
    """Of a port on the network. pyserial has no public way to it."""
    return getattr(port, "_socket", None)


def acknowledge(port: "SerialBase") -> None:
    """A server such as ser2net holds a line back until the last is acknowledged, which Linux delays by 40 ms."""
    if sys.platform == "linux" and (connection := socket_of(port)):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
