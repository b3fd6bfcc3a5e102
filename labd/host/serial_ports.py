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


def acknowledge(port: "SerialBase") -> None:
    """A server such as ser2net holds a line back until the last is acknowledged, which Linux delays by 40 ms."""
    # pyserial has no public way to the socket of an rfc2217:// port.
    if sys.platform == "linux" and (connection := getattr(port, "_socket", None)):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
