import base64
import hashlib
import os
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit
from urllib.request import parse_http_list, parse_keqv_list

from labd.model import clock
from labd.virtual.emulators.loopback import HttpEmulator
from labd.virtual.emulators.source import PowerSource, mean_power

_VOLTS = 227.9
_POWER_FACTOR = 0.1
_REALM = "shellyplusplugs-emulated"
_THROTTLE_S = 2.0


@dataclass(eq=False)
class ShellyEmulator(HttpEmulator):
    """Emulates a Shelly plug of the first or second generation at `url`. Its attributes may change while it runs."""

    source: PowerSource
    _: KW_ONLY
    generation: Literal[1, 2] = 2
    channels: int = 1
    """The source is plugged into the last."""
    has_relay: bool = True
    has_meter: bool = True
    mean_s: float = 0.0
    """Readings are the mean over this long; instant if 0."""
    password: str | None = None
    fault: Literal["hang-up", "error", "garbage", "invalid", "stuck"] | None = None
    """A stuck plug answers, but does not switch."""
    on_switch: Callable[[bool], object] | None = None
    """Called when the source's channel changes its state, before the reply."""
    switched: list[tuple[int, bool]] = field(default_factory=list, init=False)
    """Each channel and the state that it changed to. All start on."""
    nonces: dict[str, int] = field(default_factory=dict, init=False)
    """Those that are valid, with the last count that each was used with."""
    table_is_full: bool = field(default=False, init=False)
    """As from firmware 2.0, a request for a new nonce then starts 2 s in which all such requests get 429."""
    throttled: int = field(default=0, init=False)
    """How many requests got 429."""
    _throttled_until: int | None = field(default=None, init=False)

    def _serve(self, request: BaseHTTPRequestHandler) -> None:
        address = urlsplit(request.path)
        if self.fault == "hang-up":
            return
        if self.fault == "error":
            request.send_error(503)
        elif address.path != "/shelly" and not self._admits(request):
            self._challenge(request)
        else:
            answer = self._answer_gen1 if self.generation == 1 else self._answer_gen2
            if (content := answer(address.path, dict(parse_qsl(address.query)))) is None:
                request.send_error(404)
            else:
                self._reply(request, content, "application/json", garbled=self.fault == "garbage")

    def _challenge(self, request: BaseHTTPRequestHandler) -> None:
        if self.table_is_full:
            self._throttled_until = self._throttled_until or clock.now() + clock.nanoseconds(_THROTTLE_S)
            if clock.now() < self._throttled_until:
                self.throttled += 1
                request.send_error(429)
                return
            self._throttled_until = None
        self.nonces[nonce := base64.b64encode(os.urandom(16)).decode()] = 0
        digest = f'Digest qop="auth", realm="{_REALM}", nonce="{nonce}", algorithm=SHA-256'
        request.send_response(401)
        request.send_header("WWW-Authenticate", "Basic" if self.generation == 1 else digest)
        request.end_headers()

    def _admits(self, request: BaseHTTPRequestHandler) -> bool:
        if self.password is None:
            return True
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if self.generation == 1:
            return (scheme, given) == ("Basic", base64.b64encode(f"admin:{self.password}".encode()).decode())
        parts = parse_keqv_list(parse_http_list(given)) if scheme == "Digest" else {}
        secret, asked = _sha256("admin", _REALM, self.password), _sha256("GET", request.path)
        nonce, count = parts.get("nonce", ""), int(parts.get("nc", "0"), 16)
        if count <= self.nonces.get(nonce, count):
            return False
        self.nonces[nonce] = count
        return parts.get("response") == _sha256(secret, nonce, parts.get("nc"), parts.get("cnonce"), "auth", asked)

    def _answer_gen1(self, path: str, query: dict[str, str]) -> dict[str, Any] | None:
        channels = range(self.channels)
        if path == "/shelly":
            return {"type": "SHPLG-S", "fw": "emulated", "auth": self.password is not None}
        if path == "/status":
            total = {"total": 2632} if self.has_meter else {}
            valid = self.fault != "invalid"
            return {
                "relays": [{"ison": self._is_on(each)} for each in channels if self.has_relay],
                "meters": [
                    {"power": round(self._watts(each), 2) * valid, "is_valid": valid} | total for each in channels
                ],
            }
        for channel in channels:
            if path == f"/relay/{channel}" and self.has_relay:
                if "turn" in query:
                    self._switch(channel, query["turn"] == "on")
                return {"ison": self._is_on(channel)}
        return None

    def _answer_gen2(self, path: str, query: dict[str, str]) -> dict[str, Any] | None:
        component = "Switch" if self.has_relay else "PM1"
        if path == "/shelly":
            return {"gen": 2, "model": "SNPL-00112EU", "fw_id": "emulated", "auth_en": self.password is not None}
        if path == "/rpc/Shelly.GetStatus":
            return {"sys": {}} | {f"{component.lower()}:{each}": self._status(each) for each in range(self.channels)}
        channel = int(query.get("id", -1))
        if channel not in range(self.channels):
            return None
        if path == "/rpc/Switch.Set" and self.has_relay:
            was_on = self._is_on(channel)
            self._switch(channel, {"true": True, "false": False}[query["on"]])
            return {"was_on": was_on}
        return self._status(channel) if path == f"/rpc/{component}.GetStatus" else None

    def _status(self, channel: int) -> dict[str, Any]:
        watts = self._watts(channel)
        readings = {
            "apower": None if self.fault == "invalid" else round(watts, 1),
            "voltage": _VOLTS,
            "current": round(watts / _POWER_FACTOR / _VOLTS, 3),
        }
        relay = {"output": self._is_on(channel)} if self.has_relay else {}
        return {"id": channel, **relay, **(readings if self.has_meter else {})}

    def _watts(self, channel: int) -> float:
        if channel != self.channels - 1 or not self._is_on(channel):
            return 0.0
        now = clock.now()
        return mean_power(self.source, now - clock.nanoseconds(self.mean_s), now)

    def _is_on(self, channel: int) -> bool:
        return dict(self.switched).get(channel, True)

    def _switch(self, channel: int, on: bool) -> None:
        if self.fault != "stuck" and on != self._is_on(channel):
            self.switched.append((channel, on))
            if self.on_switch and channel == self.channels - 1:
                self.on_switch(on)


def _sha256(*parts: str | None) -> str:
    return hashlib.sha256(":".join(map(str, parts)).encode()).hexdigest()
