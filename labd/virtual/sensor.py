"""A sleeping radio on an emulated PPK2. As a program it prints the port as JSON, and lives until its input ends."""

import json
import signal
import sys

from labd.virtual.emulators.ppk2 import Ppk2Emulator
from labd.virtual.radio import SleepingRadio


def meter_of(radio: SleepingRadio) -> Ppk2Emulator:
    """Gives a PPK2 that supplies the radio, and has its pin on D0."""
    meter = Ppk2Emulator(radio, radio.pins)
    meter.on_voltage = lambda volts: setattr(radio, "volts", volts)
    return meter


if __name__ == "__main__":
    # Its input ends when labd does, and then it removes its port's folder.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with meter_of(SleepingRadio()) as emulator:
        print(json.dumps({"port": emulator.port}), flush=True)
        sys.stdin.read()
