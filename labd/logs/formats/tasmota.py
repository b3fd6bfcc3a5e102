import json
import re

from labd.logs.log_format import StatedTotal
from labd.logs.programs.line_log import LineLog
from labd.logs.programs.polls import LineFigures

_JOULES_IN_KWH = 3.6e6
_TOTAL_STEP_KWH = 0.001


class Tasmota(LineLog):
    """Reads the JSON that a Tasmota plug sends, one message to a line, with or without its MQTT topic."""

    keeps_printing = r"\b(while|until|for)\b|mosquitto_sub(?!.* -C ?1\b)"
    title = "Tasmota"
    reads = "A plug's `SENSOR` messages or `Status 8`: `ENERGY.Power`. It is checked against `ENERGY.Total`."
    signature, unit, kind = r'"ENERGY"\s*:\s*\{[^{}]*"Power"', "W", "instant"

    def __init__(self) -> None:
        super().__init__()
        self._first_kwh: dict[str, float] = {}

    def parse(self, line: str) -> LineFigures | None:
        topic, brace, rest = line.partition("{")
        if not brace and re.search(r"\b(tele|stat|cmnd)/", topic):
            return None
        try:
            message = json.JSONDecoder().raw_decode(brace + rest)[0]
            message = message.get("StatusSNS", message)
            if "ENERGY" not in message:
                return None
            energy, plug = message["ENERGY"], re.search(r"([^/\s]+)/(?:SENSOR|STATUS)", topic.replace("tele/S", "S"))
            # A plug with several channels gives a list.
            watts, kwh = (_summed(energy[key]) if key in energy else None for key in ("Power", "Total"))
            rail, stamp = plug[1] if plug else "Power", str(message["Time"])
        except (KeyError, TypeError, AttributeError, RecursionError) as error:
            raise ValueError(f"the message is damaged: {error}") from None
        if watts is None:
            return None
        if kwh is not None and (rise := kwh - self._first_kwh.setdefault(rail, kwh)) >= 0:
            self.totals[rail] = StatedTotal(rise * _JOULES_IN_KWH, "ENERGY.Total", _TOTAL_STEP_KWH * _JOULES_IN_KWH)
        return LineFigures({rail: watts}, stamp)

    def is_whole(self, last_line: str) -> bool:
        return last_line.count("{") == last_line.count("}") > 0


def _summed(figure: float | list[float]) -> float:
    return sum(map(float, figure)) if isinstance(figure, list) else float(figure)
