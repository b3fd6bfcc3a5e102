import base64
import threading
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any, Literal, Self
from urllib.parse import parse_qsl, urlsplit

from labd.model import clock
from labd.virtual.emulators.loopback import HttpEmulator
from labd.virtual.emulators.source import PowerSource, mean_power

_VOLTS = 230.1
_POWER_FACTOR = 0.95
_FIELDS = [
    ("Voltage", "V", 3),
    ("Current", "A", 3),
    ("Frequency", "Hz", 2),
    ("PhaseIU", "degree", 2),
    ("ActivePower", "W", 0),
    ("ReactivePower", "VAR", 0),
    ("ApparentPower", "VA", 0),
    ("Powerfactor", "", 2),
]


@dataclass(eq=False)
class LindyEmulator(HttpEmulator):
    """Emulates a LINDY iPower Control 2x6 at `url`. Its attributes may be changed while it runs."""

    source: PowerSource
    _: KW_ONLY
    outlet: int = 1
    """Where the source is plugged in: 1 to 6 are bank A."""
    model: Literal["M", "XM"] = "XM"
    mean_s: float = 0.0
    """Readings are the mean over this long; instant if 0."""
    delay_s: float = 0.0
    """From request to reply. The reading is taken midway."""
    login: tuple[str, str] | None = None
    extra_field: bool = False
    """One more field comes first, as on models that meter residual current."""
    fault: Literal["hang-up", "error", "garbage", "stuck"] | None = None
    """A stuck unit answers, but does not switch."""
    frozen: bool = False
    """Set it, and every reading repeats the last."""
    on_switch: Callable[[bool], object] | None = None
    """Called when `outlet` changes its state, before the reply."""
    switched: list[bool] = field(default_factory=list, init=False)
    """Each state that `outlet` has changed to. It starts on."""

    def __enter__(self) -> Self:
        self._states = dict.fromkeys(range(1, 13), True)
        self._switching, self._watts = threading.Lock(), 0.0
        return super().__enter__()

    def _serve(self, request: BaseHTTPRequestHandler) -> None:
        taken = clock.now() + clock.nanoseconds(self.delay_s / 2)
        if self._stopping.wait(self.delay_s) or self.fault == "hang-up":
            return
        address = urlsplit(request.path)
        credentials = self.login and "Basic " + base64.b64encode(":".join(self.login).encode()).decode()
        if credentials and request.headers["Authorization"] != credentials:
            request.send_error(401)
        elif address.path != "/statusjsn.js":
            request.send_error(404)
        elif self.fault == "error":
            request.send_error(503)
        else:
            query = dict(parse_qsl(address.query))
            if query.get("cmd") == "1" and self.fault != "stuck":
                self._switch(int(query["p"]), query["s"] == "1")
            status = self._status(int(query.get("components", 0)), taken)
            self._reply(request, status, "application/javascript", garbled=self.fault == "garbage")

    def _switch(self, outlet: int, on: bool) -> None:
        with self._switching:
            if self._states.get(outlet, on) == on:
                return
            self._states[outlet] = on
            if outlet == self.outlet:
                self.switched.append(on)
                if self.on_switch:
                    self.on_switch(on)

    def _status(self, components: int, at: int) -> dict[str, Any]:
        if not self.frozen:
            self._watts = mean_power(self.source, at - clock.nanoseconds(self.mean_s), at)
        watts = self._watts * self._states[self.outlet]
        outlets = [watts if number == self.outlet else 0.0 for number in range(1, 13)]
        meters = {1: {"A": sum(outlets[:6]), "B": sum(outlets[6:]), "sum": watts}}
        if self.model == "XM":
            meters[8] = {f"{'AB'[index // 6]}{index % 6 + 1}": load for index, load in enumerate(outlets)}
        fields = [("Residual Current", "A", 3)] * self.extra_field + _FIELDS
        probe = [("Temperature", "deg C", 1)]
        descriptions = [_description(51, probe, ["1"])]
        values = [{"type": 51, "num": 1, "values": [[{"v": 21.9}]]}]
        for kind, loads in meters.items():
            descriptions.append(_description(kind, fields, list(loads)))
            values.append({"type": kind, "num": len(loads), "values": [_row(fields, load) for load in loads.values()]})
        parts = {
            0x1: ("outputs", [{"name": "Power Port", "state": int(on)} for on in self._states.values()]),
            0x10: ("misc", {"product_name": f"iPower Control 2x6{self.model}", "firm_v": "1.0.0"}),
            0x4000: ("sensor_values", values),
            0x10000: ("sensor_descr", descriptions),
        }
        return {key: part for bit, (key, part) in parts.items() if components & bit} | {"eof": 1}


def _description(kind: int, fields: list[tuple[str, str, int]], meters: list[str]) -> dict[str, Any]:
    return {
        "type": kind,
        "num": len(meters),
        "fields": [{"name": name, "unit": unit, "decPrecision": decimals} for name, unit, decimals in fields],
        "properties": [{"id": meter, "name": None if meter == "sum" else "Power Port"} for meter in meters],
    }


def _row(fields: list[tuple[str, str, int]], watts: float) -> list[dict[str, float]]:
    apparent = abs(watts) / _POWER_FACTOR
    readings = {
        "Voltage": _VOLTS,
        "Current": apparent / _VOLTS,
        "Frequency": 50.0,
        "ActivePower": watts,
        "ApparentPower": apparent,
        "Powerfactor": _POWER_FACTOR,
    }
    return [{"v": round(readings.get(name, 0.0), decimals or None)} for name, _, decimals in fields]
