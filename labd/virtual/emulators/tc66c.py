import struct
from collections import deque
from dataclasses import KW_ONLY, dataclass

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from labd.model import clock
from labd.virtual.emulators.source import PowerSource, mean_power
from labd.virtual.emulators.wire import SerialEmulator

_VOLTS = 5.1
_SMOOTHING_S = 0.5
_CIPHER = Cipher(
    algorithms.AES(bytes.fromhex("5821fa5601b2f02687ff1204622a4fb086f40260816f9a0ba7f106619ab87288")), modes.ECB()
)


@dataclass(eq=False)
class Tc66cEmulator(SerialEmulator):
    """Emulates a RuiDeng TC66C in a 5 V supply."""

    source: PowerSource
    _: KW_ONLY
    bluetooth: bool = False
    """Its `port` is the line behind the radio, where the request differs."""
    reply_s: float = 0.01

    def __post_init__(self) -> None:
        super().__init__()
        self._restart()

    def leave_streaming(self) -> None:
        """As if a client had died in the middle of a reply."""
        self.send(self._reply(clock.now())[70:])

    def _restart(self) -> None:
        self._heard = b""
        self._replies: deque[tuple[int, bytes]] = deque()

    def _receive(self, data: bytes) -> None:
        *requests, rest = (self._heard + data).split(b"bgetva\r\n" if self.bluetooth else b"getva")
        self._heard, now = rest[-8:], clock.now()
        self._replies += [(now + clock.nanoseconds(self.reply_s), self._reply(now)) for _ in requests]

    def _send_due(self, now: int) -> int | None:
        while self._replies and self._replies[0][0] <= now:
            self.send(self._replies.popleft()[1])
        return self._replies[0][0] if self._replies else None

    def _reply(self, at: int) -> bytes:
        watts = max(mean_power(self.source, at - clock.nanoseconds(_SMOOTHING_S), at), 0)
        figures = struct.pack("<III", round(_VOLTS * 1e4), round(watts / _VOLTS * 1e5), round(watts * 1e4))
        blocks = (b"pac1TC661.18\x07".ljust(48, b"\0") + figures, b"pac2".ljust(60, b"\0"), b"pac3".ljust(60, b"\0"))
        return _CIPHER.encryptor().update(b"".join(block + _crc(block) for block in blocks))


def _crc(block: bytes) -> bytes:
    register = 0xFFFF
    for bit in (byte >> place & 1 for byte in block for place in range(8)):
        register = register >> 1 ^ 0xA001 * (register & 1 ^ bit)
    return register.to_bytes(4, "little")
