import random
from dataclasses import KW_ONLY, dataclass

from labd.virtual.emulators.source import PowerSource
from labd.virtual.emulators.wire import PacedEmulator


@dataclass(eq=False)
class Lm35Emulator(PacedEmulator):
    """Emulates an LM35 on an Arduino that uses its 1.1 V reference."""

    source: PowerSource
    _: KW_ONLY
    interval_s: float = 1.0
    sketch: str | None = None
    """What someone's own sketch prints for a reading: a format with `celsius`, `fahrenheit`, `millivolts`, `code`."""
    boot_s: float = 0.0
    """The silence of the boot loader."""
    banner: bytes = b""
    """Printed before the first reading."""
    noise_c: float = 0.0
    offset_c: float = 0.0
    """The sensor is this much hotter than the source."""

    def __post_init__(self) -> None:
        super().__init__()
        self._random = random.Random(0)
        self._restart()

    def _message(self, at: int) -> bytes:
        return (b"" if self._count else self.banner) + self._line(at)

    def _line(self, at: int) -> bytes:
        millivolts = 10 * (self.source.temperature(at) + self.offset_c + self._random.gauss(0, self.noise_c))
        code = min(max(round(millivolts / 1100 * 1024), 0), 1023)
        if self.sketch:
            celsius = code * 110 / 1024
            fahrenheit = celsius * 1.8 + 32
            return self.sketch.format(
                celsius=celsius, fahrenheit=fahrenheit, millivolts=celsius * 10, code=code
            ).encode()
        uptime_ms = round(self._count * self.interval_s * 1000)
        text = f"LM35 seq={self._count} ms={uptime_ms} code={code:.2f} vref_mv=1100 bits=10".encode()
        checksum = 0
        for byte in text:
            checksum ^= byte
        return b"%s *%02X\r\n" % (text, checksum)
