"""The built-in bench: real drivers and a real shell, wired to a simulated board in a process of its own."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from labd.model.errors import BenchError
from labd.spec.bench import Bench, DeviceSettings, InstrumentEntry, Limit, RecoverySettings
from labd.spec.plug_ins import load_driver
from labd.virtual.faults import PATIENCE_S
from labd.virtual.host import CHIP_INTERVAL_S, PDU_USER


@contextmanager
def virtual_bench() -> Iterator[Bench]:
    """The board ends when its input does: on leaving this block, or when this process dies in any way."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "labd.virtual.host"],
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
            yield _bench(json.loads(line))
        finally:
            host.terminate()


def _bench(places: dict[str, str]) -> Bench:
    console = {"port": places["console"], "baud": 4_000_000}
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
