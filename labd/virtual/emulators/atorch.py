from dataclasses import KW_ONLY, dataclass
from typing import Literal

from labd.virtual.emulators.source import PowerSource
from labd.virtual.emulators.wire import PacedEmulator

_POWER_FACTOR = 0.6


@dataclass(eq=False)
class AtorchEmulator(PacedEmulator):
    """Emulates the serial line behind the radio of an Atorch meter."""

    source: PowerSource
    _: KW_ONLY
    kind: Literal["usb", "dc", "mains"] = "usb"
    checksum: bool = True
    """Without it, the last byte follows no known rule, as on a J7-C."""
    interval_s: float = 1.012

    def __post_init__(self) -> None:
        super().__init__()
        self._restart()

    def _message(self, at: int) -> bytes:
        watts = max(self.source.power(at), 0)
        code, fields, clock_at = {
            "usb": (3, (500, watts / 5 * 100, 0), 23),
            "dc": (2, (125, watts / 12.5 * 1000, 0), 26),
            "mains": (1, (2300, watts / 230 / _POWER_FACTOR * 1000, watts * 10), 26),
        }[self.kind]
        head = bytes([0xFF, 0x55, 1, code]) + b"".join(round(field).to_bytes(3, "big") for field in fields)
        uptime = (self._count // 3600).to_bytes(2, "big") + bytes([self._count // 60 % 60, self._count % 60])
        report = (head.ljust(clock_at, b"\0") + uptime + b"\x3c").ljust(35, b"\0")
        return report + bytes([sum(report[2:]) % 256 ^ (0x44 if self.checksum else 0x80 | self._count % 128)])
