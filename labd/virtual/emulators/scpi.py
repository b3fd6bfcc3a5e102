import re
import socket
import threading
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, Self

from labd.model import clock
from labd.virtual.emulators.loopback import TcpEmulator
from labd.virtual.emulators.source import PowerSource, mean_power
from labd.virtual.emulators.wire import SerialEmulator

_UNDEFINED, _OUT_OF_RANGE = '-113,"Undefined header"', '-222,"Data out of range"'


class _Refused(Exception):
    """Holds the entry for the error queue."""


@dataclass(eq=False)
class ScpiEmulator(TcpEmulator):
    """Emulates a bench supply, a multimeter or a Yokogawa WT310 that speaks SCPI, at `resource`.

    It knows the short forms of its commands. Its attributes may be changed while it runs.
    """

    source: PowerSource
    _: KW_ONLY
    model: Literal["supply", "rigol", "multimeter", "wt310"] = "supply"
    outputs: int = 1
    """The source hangs on the last."""
    volts: float = 5.1
    """Of the last output."""
    most_volts: float = 30.0
    function: str = "CURR"
    """What the multimeter is set to."""
    fault: Literal["silent", "over-range", "stuck"] | None = None
    """A stuck supply answers, but does not switch or change its voltage."""
    switched: list[tuple[int, bool]] = field(default_factory=list, init=False)
    """Each output and the state that it changed to. All start on."""
    heard: list[str] = field(default_factory=list, init=False)
    errors: list[str] = field(default_factory=list, init=False)

    def __enter__(self) -> Self:
        self._busy = threading.Lock()
        return super().__enter__()

    @property
    def resource(self) -> str:
        return f"TCPIP::127.0.0.1::{self.port}::SOCKET"

    def reappear(self) -> None:
        """As if just switched on, but for the outputs."""
        self._selected = 1
        self._items = ["U", "I", "P", "S", "Q"]
        self._period, self._epoch, self._cleared = clock.SECOND // 4, clock.now(), 0
        super().reappear()

    def answer(self, line: bytes) -> bytes:
        """A query that is not understood gets no reply. The commands after a refused one are still obeyed."""
        replies: list[str] = []
        with self._busy:
            for command in line.decode(errors="replace").upper().split(";"):
                self.heard.append(command := command.strip().removeprefix(":"))
                try:
                    replies += filter(None, [self._obey(command)])
                except _Refused as error:
                    self.errors.append(str(error))
        if not replies or self.fault == "silent":
            return b""
        return self._carried((";".join(replies) + ("\r\n" if self.model == "wt310" else "\n")).encode())

    def _converse(self, client: socket.socket) -> None:
        with client.makefile("rb") as lines:
            for line in lines:
                client.sendall(self.answer(line))

    def _obey(self, command: str) -> str | None:
        if command == "*IDN?":
            return f"EMULATED,{self.model.upper()},0,1.0"
        if command == ("STAT:ERR?" if self.model == "wt310" else "SYST:ERR?"):
            return self.errors.pop(0) if self.errors else '+0,"No error"'
        if command == "*RST":
            for output in range(1, self.outputs + 1):
                self._switch(output, False)
            return None
        models = {"supply": self._supply, "rigol": self._rigol, "multimeter": self._multimeter, "wt310": self._wt310}
        return models[self.model](command)

    def _supply(self, command: str) -> str | None:
        match command.split():
            case ["INST:NSEL", number]:
                self._selected = self._output(number)
            case ["OUTP", "ON" | "OFF" as state]:
                self._switch(self._selected, state == "ON")
            case ["OUTP?"]:
                return str(int(self._is_on(self._selected)))
            case ["VOLT", volts]:
                self._set_volts(self._selected, volts)
            case ["VOLT?"]:
                return f"{self.volts:+.8E}"
            case ["MEAS:VOLT?"]:
                return f"{self.volts * self._is_on(self._selected):+.8E}"
            case ["MEAS:CURR?"]:
                return f"{self._amperes(self._selected):+.8E}"
            case _:
                raise _Refused(_UNDEFINED)
        return None

    def _rigol(self, command: str) -> str | None:
        if source := re.fullmatch(r"SOUR(\d):VOLT(?:\?| (\S+))", command):
            output = self._output(source[1])
            if not source[2]:
                return f"{self.volts:.3f}"
            self._set_volts(output, source[2])
            return None
        match re.split(" CH|,", command):
            case ["OUTP", number, "ON" | "OFF" as state]:
                self._switch(self._output(number), state == "ON")
                return None
            case ["OUTP?", number]:
                return "ON" if self._is_on(self._output(number)) else "OFF"
            case ["MEAS:ALL?", number]:
                volts, amperes = self.volts * self._is_on(self._output(number)), self._amperes(int(number))
                return f"{volts:.4f},{amperes:.4f},{volts * amperes:.3f}"
        raise _Refused(_UNDEFINED)

    def _multimeter(self, command: str) -> str:
        if command == "FUNC?":
            return f'"{self.function}"'
        if command == "READ?":
            return f"{self._amperes(self.outputs) if self.function == 'CURR' else 0.0001:+.8E}"
        raise _Refused(_UNDEFINED)

    def _wt310(self, command: str) -> str | None:
        now = clock.now()
        updated = now - (now - self._epoch) % self._period
        if rate := re.fullmatch(r"RATE (100|250|500|1000|2000|5000)MS", command):
            self._period, self._epoch = int(rate[1]) * 1_000_000, now
        elif count := re.fullmatch(r"NUM:NORM:NUM ([1-5])", command):
            del self._items[int(count[1]) :]
        elif item := re.fullmatch(r"NUM:NORM:ITEM([1-3]) ([UIP])", command):
            self._items[int(item[1]) - 1] = item[2]
        elif command == "STAT:EESR?":
            cleared, self._cleared = self._cleared, now
            return str(int(updated > cleared))
        elif command == "COMM:WAIT 1":
            self._stopping.wait((updated + self._period - now) / clock.SECOND if updated <= self._cleared else 0)
        elif command == "NUM:NORM:VAL?":
            if updated == self._epoch or self.fault == "over-range":
                return ",".join(["NAN" if updated == self._epoch else "INF"] * len(self._items))
            watts = mean_power(self.source, updated - self._period, updated)
            values = {"U": 228.57, "I": watts / 228.57 / 0.4864, "P": watts}
            return ",".join(f"{values.get(item, 0):.4E}" for item in self._items)
        elif command not in ("COMM:HEAD OFF", "NUM:FORM ASCII", "STAT:FILT1 FALL"):
            raise _Refused(_UNDEFINED)
        return None

    def _output(self, number: str) -> int:
        if not number.isdecimal() or not 1 <= int(number) <= self.outputs:
            raise _Refused(_OUT_OF_RANGE)
        return int(number)

    def _set_volts(self, output: int, volts: str) -> None:
        if not 0 <= float(volts) <= self.most_volts:
            raise _Refused(_OUT_OF_RANGE)
        if output == self.outputs and self.fault != "stuck":
            self.volts = float(volts)

    def _amperes(self, output: int) -> float:
        if self.fault == "over-range":
            return 9.9e37
        return self.source.power(clock.now()) / self.volts if output == self.outputs and self._is_on(output) else 0.0

    def _is_on(self, output: int) -> bool:
        return dict(self.switched).get(output, True)

    def _switch(self, output: int, on: bool) -> None:
        if self.fault != "stuck" and on != self._is_on(output):
            self.switched.append((output, on))


class ScpiSerialPort(SerialEmulator):
    """Gives a running `ScpiEmulator` a serial port."""

    def __init__(self, instrument: ScpiEmulator) -> None:
        super().__init__()
        self._instrument = instrument
        self.unfinished = b""
        """What it has heard of a line."""
        self.late = b""
        """Goes out before the next reply, as the answer to an earlier client."""

    @property
    def resource(self) -> str:
        return f"ASRL{self.port}::INSTR"

    def _receive(self, data: bytes) -> None:
        *lines, self.unfinished = (self.unfinished + data).split(b"\n")
        for line in lines:
            late, self.late = self.late, b""
            self.send(late + self._instrument.answer(line))

    def _send_due(self, now: int) -> None:
        return None
