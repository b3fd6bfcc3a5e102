import random
import struct
import zlib
from array import array
from collections import deque
from dataclasses import KW_ONLY, dataclass
from typing import Any

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from labd.model import clock
from labd.virtual.emulators.source import PowerSource
from labd.virtual.emulators.usb_port import UsbEmulator

_VOLTS = 9.2
_PERIODS_MS = {0: 500, 2: 100, 4: 20, 6: 1}
_MOST_RECORDS = 63
_SESSION_S = 5
_UPTIME_MS, _MS = 583_000, clock.SECOND // 1000
_UNIT_ID = b"EMULATED\1\0\xff\xff"
_UNIT_ID_RANGE = bytes.fromhex("500401400c000000ffffffff")
_MEMORY, _CHALLENGE, _ANSWER = (
    Cipher(algorithms.AES(key), modes.ECB()) for key in (b"Lh2yfB7n6X7d9a5Z", b"Fa0b4tA25f4R038a", b"FX0b4tA25f4R038a")
)


@dataclass(eq=False)
class Km003cEmulator(UsbEmulator):
    """Emulates a POWER-Z KM003C with firmware 1.9 in a 9 V supply. It needs no thread, since the meter only answers."""

    source: PowerSource
    _: KW_ONLY
    sign: int = -1
    """That of the load's current, which follows the way that the meter is plugged in."""
    noise_a: float = 0.0
    refuses_id: bool = False
    starts_unauthenticated: bool = False
    """It then accepts the start, and the queue stays empty."""

    usb_id = (0x5FC9, 0x0063)
    interface_class, endpoint_type = 0xFF, 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self.period_ms = 0
        """Of the queue, while it runs."""
        self.requests: set[int] = set()
        self._random = random.Random(0)
        self._born = self._last_request = clock.now()
        self._authenticated = False
        self._next_ms = 0
        self._outbox: deque[bytes] = deque()

    def leave_streaming(self) -> None:
        self._authenticated, self.period_ms, self._next_ms = True, 1, self._elapsed_ms()
        self._outbox += [bytes.fromhex("06010000"), bytes.fromhex("03010000")]

    def end_session(self) -> None:
        """As it does when no request has come for a while."""
        self._authenticated, self.period_ms = False, 0
        self._outbox.append(bytes.fromhex("03010000"))

    def bulk_write(self, handle: int, endpoint: int, interface: int, data: "array[int]", timeout: int) -> int:
        self._check_present()
        if self._authenticated and clock.now() - self._last_request > clock.nanoseconds(_SESSION_S):
            self.end_session()
        self._last_request = clock.now()
        self.requests.add(data[0])
        if not self.silent:
            self._outbox += self._answer(bytes(data))
        return len(data)

    def bulk_read(self, handle: int, endpoint: int, interface: int, buffer: Any, timeout: int) -> int:
        self._check_present()
        if not self._outbox:
            self._time_out(timeout)
        return self._deliver(self._outbox.popleft(), buffer)

    def _answer(self, request: bytes) -> list[bytes]:
        kind, number, argument = request[:3]
        if kind == 0x0C:
            return [bytes([0x41, number, 2, 0]) + (self._snapshot() if argument == 2 else self._queue())]
        if kind == 0x44 and not self.refuses_id:
            asked = _MEMORY.decryptor().update(request[4:])[:16]
            if asked == _UNIT_ID_RANGE + zlib.crc32(_UNIT_ID_RANGE).to_bytes(4, "little"):
                return [bytes([0xC4, number, 1, 1]) + asked, _MEMORY.encryptor().update(_UNIT_ID + bytes(4))]
        if kind == 0x4C:
            clear = _CHALLENGE.decryptor().update(request[4:])
            self._authenticated = clear[8:20] == _UNIT_ID
            return [bytes([0x4C, 0, 3 if self._authenticated else 1, 2]) + _ANSWER.encryptor().update(clear)]
        return [bytes([0x05 if self._obey(kind, argument) else 0x06, number, 0, 0])]

    def _obey(self, kind: int, argument: int) -> bool:
        if kind == 0x03:
            self._authenticated = False
        elif kind == 0x0F and self._authenticated:
            self.period_ms = 0
        elif kind == 0x0E and self._authenticated and not self.period_ms:
            self.period_ms = _PERIODS_MS[argument]
            self._next_ms = self._elapsed_ms() + self.period_ms
        else:
            return kind == 0x02 or (kind == 0x0E and self.starts_unauthenticated)
        return True

    def _elapsed_ms(self) -> int:
        return (clock.now() - self._born) // _MS

    def _reading(self, at: int) -> bytes:
        amps = self.sign * self.source.power(at) / _VOLTS + self._random.gauss(0, self.noise_a)
        return struct.pack("<ii", round(_VOLTS * 1e6), round(amps * 1e6))

    def _snapshot(self) -> bytes:
        """It refreshes twice a second."""
        now = clock.now()
        return bytes.fromhex("0100000b") + self._reading(now - (now - self._born) % (clock.SECOND // 2)) * 3 + bytes(20)

    def _queue(self) -> bytes:
        due = range(self._next_ms, self._elapsed_ms() + 1, self.period_ms)[-_MOST_RECORDS:] if self.period_ms else ()
        if not due:
            return b""
        self._next_ms = due[-1] + self.period_ms
        return struct.pack("<I", 2 | len(due) << 16 | 20 << 22) + b"".join(
            struct.pack("<I8s8x", (_UPTIME_MS + ms) % 2**32, self._reading(self._born + ms * _MS)) for ms in due
        )
