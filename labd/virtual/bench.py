"""The built-in benches: real drivers and a real shell, wired to a simulation in a process of its own."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

assert sys.platform != "win32"

from labd.model.errors import BenchError
from labd.spec.bench import Bench, DeviceSettings, InstrumentEntry, Limit, RecoverySettings
from labd.spec.plug_ins import load_driver
from labd.virtual.faults import PATIENCE_S
from labd.virtual.host import CHIP_INTERVAL_S, PDU_USER
from labd.virtual.radio import NOMINAL_V


@contextmanager
def virtual_bench() -> Iterator[Bench]:
    with _simulation("labd.virtual.host") as places:
        yield _bench(places)


@contextmanager
def virtual_sensor() -> Iterator[Bench]:
    with _simulation("labd.virtual.sensor") as places:
        yield sensor_bench(places["port"])


def sensor_bench(port: str = os.devnull) -> Bench:
    """With no `port`, it serves only to check an experiment against."""
    ppk = _instrument("ppk2", port=port, voltage=NOMINAL_V, max_voltage=3.6)
    return Bench(device=DeviceSettings(), instruments={"ppk": ppk})


@contextmanager
def _simulation(module: str) -> Iterator[dict[str, str]]:
    """It ends when its input does: on leaving this block, or when this process dies in any way."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={name: value for name, value in os.environ.items() if not name.startswith("LABD_")},
        start_new_session=True,
    ) as host:
        assert host.stdout
        line = host.stdout.readline()
        if not line:
            raise BenchError("the simulated board did not start. It needs /bin/sh, pseudo-terminals and a TMPDIR")
        try:
            yield json.loads(line)
        finally:
            host.terminate()


def _bench(places: dict[str, str]) -> Bench:
    # A pseudo-terminal of macOS takes only the standard rates.
    console = {"port": places["console"], "baud": 4_000_000 if sys.platform == "linux" else 230_400}
    device = {"serial": console, "sysfs": places["sysfs"], "workdir": places["workdir"], "patience": PATIENCE_S}
    return Bench(
        device=DeviceSettings.model_validate(device),
        instruments={
            "wall": _instrument("powerspy2", port=places["wall"], interval=0.1),
            "chip": _instrument("lm35", port=places["chip"], interval=CHIP_INTERVAL_S),
            "soc": _instrument("thermal-zone"),
            "pdu": _instrument("lindy", url=places["pdu"], switch_outlet=1, user=PDU_USER, password=places["password"]),
        },
        meter="wall",
        switch="pdu",
        recovery=RecoverySettings(reconnect=4, off=0.5, boot=30),
        limits={"chip": Limit.model_validate("85 degC")},
    )


def _instrument(driver: str, **keys: object) -> InstrumentEntry:
    return InstrumentEntry(driver=driver, settings=load_driver(driver).Settings.model_validate(keys))
