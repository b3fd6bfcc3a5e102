"""A lab file whose bench has no device, and an emulated PPK2 on a sleeping radio."""

from contextlib import contextmanager

from labd.virtual.radio import SleepingRadio
from labd.virtual.sensor import meter_of


@contextmanager
def sensor(user, period_s=0.1, *, pin=False, ppk=None, **keys):
    """Yields the emulator. With no `period_s` the firmware is dead. The `pin` marks each span `advert`.

    `ppk` has more of the instrument's keys, and `keys` more of the bench's.
    """
    with meter_of(SleepingRadio(period_s)) as meter:
        own = {"driver": "ppk2", "port": meter.port, "voltage": "3 V", "max_voltage": "3.6 V"}
        own |= {"spans": {"D0": "advert"}} if pin else {}
        user.write("lab.yaml", {"benches": {user.bench: {"instruments": {"ppk": own | (ppk or {})}, **keys}}})
        yield meter
