"""The messages of a POWER-Z KM003C, and their exchange."""

import struct
import time
import zlib
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labd.model.errors import BenchError
from labd_drivers._crc_and_aes import decrypt, encrypt
from labd_drivers._deadlines import Deadline
from labd_drivers._usb import UsbLink

# No other request is ever sent: some reset the meter, or overwrite its firmware or calibration.
CONNECT, DISCONNECT, GET, START, STOP, READ_MEMORY, AUTHENTICATE = 0x02, 0x03, 0x0C, 0x0E, 0x0F, 0x44, 0x4C
SNAPSHOT, QUEUE = 1, 2
RATE_CODES = {0.5: 0, 0.1: 1, 0.02: 2, 0.001: 3}

_ACCEPT, _DATA = 0x05, 0x41
_MEMORY_KEY, _AUTHENTICATION_KEY = b"Lh2yfB7n6X7d9a5Z", b"Fa0b4tA25f4R038a"
_UNIT_ID_AT, _UNIT_ID_BYTES = 0x40010450, 12
_RECORD = np.dtype([("ms", "<u4"), ("microvolts", "<i4"), ("microamps", "<i4"), ("data_lines", "V8")])
_TRANSFER_BYTES = 4096
_REPLY_S = 1.0
_MOST_STALE = 8


class QueueRecords(NamedTuple):
    """Holds the samples that one reply took from the meter's queue."""

    ms: NDArray[np.uint32]
    """The meter's uptime."""
    volts: NDArray[np.float64]
    amps: NDArray[np.float64]


def request(kind: int, number: int, argument: int = 0) -> bytes:
    return struct.pack("<BBH", kind, number, argument << 1)


def unit_id_request(number: int) -> bytes:
    wanted = struct.pack("<IIi", _UNIT_ID_AT, _UNIT_ID_BYTES, -1)
    body = (wanted + struct.pack("<I", zlib.crc32(wanted))).ljust(32, b"\xff")
    return bytes([READ_MEMORY, number, 1, 1]) + encrypt(_MEMORY_KEY, body)


def decode_unit_id(data: bytes) -> bytes:
    return decrypt(_MEMORY_KEY, data)[:_UNIT_ID_BYTES]


def authentication(number: int, unit_id: bytes, unix_ms: int, filler: bytes = b"") -> bytes:
    body = struct.pack("<Q12s12s", unix_ms, unit_id, filler)
    return bytes([AUTHENTICATE, number, 0, 2]) + encrypt(_AUTHENTICATION_KEY, body)


def _sections(reply: bytes) -> dict[int, bytes]:
    """By attribute. With no checksum, only its length shows that a reply is whole: any other has no sections."""
    sections, at, more = {}, 4, reply[:1] == bytes([_DATA])
    while more and at + 4 <= len(reply):
        (word,) = struct.unpack_from("<I", reply, at)
        attribute, more, count, size = word & 0x7FFF, bool(word >> 15 & 1), word >> 16 & 0x3F, word >> 22
        if attribute == QUEUE and size != _RECORD.itemsize:
            return {}
        end = at + 4 + (count * size if attribute == QUEUE else size)
        sections[attribute], at = reply[at + 4 : end], end
    return sections if at == len(reply) and not more else {}


def decode_snapshot(reply: bytes) -> tuple[float, float] | None:
    """Volts and amps."""
    payload = _sections(reply).get(SNAPSHOT, b"")
    if len(payload) not in (40, 44):
        return None
    microvolts, microamps = struct.unpack_from("<ii", payload)
    return microvolts / 1e6, microamps / 1e6


def decode_queue(reply: bytes) -> QueueRecords:
    records = np.frombuffer(_sections(reply).get(QUEUE, b""), _RECORD)
    return QueueRecords(records["ms"], records["microvolts"] / 1e6, records["microamps"] / 1e6)


class Conversation:
    """Sends the meter one request at a time, and matches each to its reply by number."""

    def __init__(self, link: UsbLink) -> None:
        self.link = link
        self.dropped = False
        """The meter has ended the session, as it does after 5 s with no request."""
        self._number = 0
        self._connected = False

    def drain(self) -> None:
        for _ in range(_MOST_STALE):
            if not self.link.read(_TRANSFER_BYTES, 0.05):
                return

    def ask(self, kind: int, argument: int = 0, timeout_s: float = _REPLY_S) -> bytes:
        """The reply, or nothing if none came in time."""
        return self._exchange(request(kind, self._next(), argument), timeout_s)

    def start_queue(self, interval: float) -> None:
        self._connected = True
        if not self.ask(CONNECT):
            raise BenchError(f"{self.link.name} does not answer. Check that it is a KM003C, and plug it in again")
        if self._exchange(unit_id_request(self._next()))[:1] == bytes([READ_MEMORY | 0x80]):
            unit_id = decode_unit_id(self.link.read(_TRANSFER_BYTES, _REPLY_S))
            self._exchange(authentication(self._next(), unit_id, int(time.time() * 1000)))
        # A queue that an earlier client left running refuses a start.
        self.ask(STOP)
        if self.ask(START, RATE_CODES[interval])[:1] != bytes([_ACCEPT]):
            raise BenchError(f"{self.link.name} refused to start its queue. Plug it in again, or use mode: poll")
        self.dropped = False

    def close(self) -> None:
        if self._connected:
            with suppress(BenchError):
                self.ask(STOP, timeout_s=0.3)
                self.ask(DISCONNECT, timeout_s=0.3)
        self.link.close()

    def _next(self) -> int:
        self._number = self._number % 255 + 1
        return self._number

    def _exchange(self, message: bytes, timeout_s: float = _REPLY_S) -> bytes:
        self.link.write(message, timeout_s)
        deadline = Deadline(timeout_s)
        while not deadline.passed:
            reply = self.link.read(_TRANSFER_BYTES, timeout_s)
            if len(reply) == 4 and reply[0] == DISCONNECT:
                self.dropped = True
            # The reply to an authentication does not echo the number.
            elif len(reply) >= 4 and (reply[1] == message[1] or reply[0] == message[0] == AUTHENTICATE):
                return reply
        return b""
