"""The model of a battery device that sleeps, and wakes to advertise."""

from dataclasses import dataclass

from labd.model import clock

NOMINAL_V = 3.0
_SLEEP_OHMS = 1e6
# The emulated PPK2 asks for the load once in a slot, so stages of whole slots reach it exactly.
_SLOT = 250_000
_ON_ONE_CHANNEL_MA = (3.0, 7.0, 7.0, 3.0, 1.5)  # the radio ramps up, sends, listens and retunes
_ADVERT_MA = (1.5, 1.5, *_ON_ONE_CHANNEL_MA * 3, 1.5)
"""The current in each slot, at the nominal voltage."""
ADVERT_S = len(_ADVERT_MA) * _SLOT / clock.SECOND


@dataclass
class SleepingRadio:
    """A `SleepingRadio` leaks like a resistor while it sleeps, and draws the same power at any voltage in an advert."""

    period_s: float | None = 0.1
    """From the start of one advert to the next. With None its firmware is dead, and it only sleeps."""
    volts: float = NOMINAL_V
    """What it is supplied with now."""

    @staticmethod
    def sleep_current_a(volts: float = NOMINAL_V) -> float:
        return volts / _SLEEP_OHMS

    @staticmethod
    def peak_current_a(volts: float = NOMINAL_V) -> float:
        return max(_ADVERT_MA) / 1000 * NOMINAL_V / volts

    @staticmethod
    def charge_per_burst_coulomb(volts: float = NOMINAL_V) -> float:
        """All that flows during one advert."""
        return sum(_ADVERT_MA) / 1000 * _SLOT / clock.SECOND * NOMINAL_V / volts

    def average_current_a(self, volts: float = NOMINAL_V) -> float:
        if not self.period_s:
            return self.sleep_current_a(volts)
        asleep = self.sleep_current_a(volts) * (self.period_s - ADVERT_S)
        return (self.charge_per_burst_coulomb(volts) + asleep) / self.period_s

    def power(self, at: int) -> float:
        if (slot := self._slot(at)) < len(_ADVERT_MA):
            return _ADVERT_MA[slot] / 1000 * NOMINAL_V
        return self.sleep_current_a(self.volts) * self.volts

    def pins(self, at: int) -> int:
        """D0 is high during an advert, and for one slot more, in which a meter's reading falls back."""
        return int(self._slot(at) <= len(_ADVERT_MA))

    def _slot(self, at: int) -> int:
        return (at % clock.nanoseconds(self.period_s) if self.period_s else at) // _SLOT
