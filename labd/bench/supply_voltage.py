import asyncio
import math
from collections.abc import Mapping

from labd.bench.recorder import Recorder
from labd.model import clock
from labd.model.errors import TrialError
from labd.spec.bench import InstrumentEntry
from labd.spec.supply import settable_supplies

_SETTLE_S, _LONGEST_SETTLE_S = 0.5, 10.0
_NEAR, _NEAR_V = 0.02, 0.02


class SupplyVoltage:
    """Gives a bench's supply the voltage of each trial, and afterwards the lab file's again."""

    def __init__(self, instruments: Mapping[str, InstrumentEntry], recorders: Mapping[str, Recorder]) -> None:
        self._supplies = {recorders[name]: allowed for name, allowed in settable_supplies(instruments).items()}
        self._settled_at: float | None = None

    async def apply(self, volts: float | None) -> bool:
        """None stands for the lab file's voltage. Returns once it has settled, and says whether it changed."""
        if volts is None and not any(each.voltage_set for each in self._supplies):
            return False
        ((supply, allowed),) = self._supplies.items()
        volts = allowed.usual_v if volts is None else volts
        assert allowed.least_v <= volts <= allowed.most_v
        if volts == supply.voltage_set == self._settled_at:
            return False
        self._settled_at = None
        await supply.set_voltage(volts)
        await _settle(supply, volts)
        self._settled_at = volts
        return True

    async def restore(self) -> None:
        """Raises BenchError if the supply cannot be reached."""
        for supply, allowed in self._supplies.items():
            try:
                if supply.voltage_set not in (None, allowed.usual_v):
                    await supply.set_voltage(allowed.usual_v)
            except BaseException:
                # No later run may take it to be at the lab file's voltage. Opening it again sets that.
                await supply.close()
                raise
            finally:
                supply.voltage_set = None


async def _settle(supply: Recorder, volts: float) -> None:
    """A supply that measures its output is asked, since a sleeping board drains its capacitors slowly."""
    began = clock.now()
    await supply.wait_until(began + clock.nanoseconds(_SETTLE_S))
    for channel in (each for each in supply.channels if each.quantity == "voltage"):
        while not math.isclose(
            read := supply.newest.get(channel.name, (0, 0.0))[1], volts, rel_tol=_NEAR, abs_tol=_NEAR_V
        ):
            if clock.now() - began > clock.nanoseconds(_LONGEST_SETTLE_S):
                raise TrialError(
                    f"supply_voltage: {supply.name} reads {read:.4g} V, {_LONGEST_SETTLE_S:g} s after it was set to "
                    f"{volts:g} V. Check that its output is on, and that its current limit is high enough."
                )
            supply.check()
            await asyncio.sleep(0.05)
