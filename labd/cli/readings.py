"""How `labd monitor` shows live readings."""

import sys
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from labd.model.text import printable
from labd.report import numbers
from labd.runner.monitor import ChannelTurn

_BARS = "▁▂▃▄▅▆▇█"
_MOST_TURNS = 60
_LEAST_RANGE = 0.05  # of the reading: noise is not blown up to look like a load
_FIGURES_WIDTH = 42


def sparkline(means: Sequence[float | None]) -> str:
    """A turn with no reading is a space."""
    known = [mean for mean in means if mean is not None]
    low, high = min(known, default=0.0), max(known, default=0.0)
    scale = (len(_BARS) - 1) / (max(high - low, _LEAST_RANGE * max(abs(low), abs(high))) or 1)
    return "".join(" " if mean is None else _BARS[round((mean - low) * scale)] for mean in means)


class PlainDisplay:
    """Prints a line of readings for each update, and each instrument's problem once, on standard error."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._told: list[str] = []

    def __enter__(self) -> Self:
        print(self._title, flush=True)
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def show(self, seconds: float, readings: list[ChannelTurn]) -> None:
        cells = [f"{each.label} {_figure(each.mean, each.unit) or each.state}" for each in readings]
        print(f"{seconds:.1f} s", *cells, sep="  ", flush=True)
        causes = _causes(readings)
        for cause in causes:
            if cause not in self._told:
                print(cause, file=sys.stderr)
        self._told = causes


class PanelDisplay:
    """Redraws a table of readings with sparklines on a terminal."""

    def __init__(self, title: str, console: Console) -> None:
        self._title = title
        self._live = Live(Text(f"{title}: connecting…"), console=console, auto_refresh=False)
        self._history: dict[str, deque[ChannelTurn]] = defaultdict(lambda: deque(maxlen=_MOST_TURNS))

    def __enter__(self) -> Self:
        self._live.start(refresh=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show(self, seconds: float, readings: list[ChannelTurn]) -> None:
        table = Table("", box=None, pad_edge=False)
        for title in ("now", "least", "most"):
            table.add_column(title, justify="right", min_width=10, no_wrap=True)
        table.add_column(no_wrap=True)
        room = self._live.console.width - _FIGURES_WIDTH - max((len(each.label) for each in readings), default=0)
        for reading in readings:
            self._history[reading.label].append(reading)
            shown = list(self._history[reading.label])[-max(room, 1) :]
            extremes = [figure for each in shown if reading.state == "ok" for figure in each.extremes or ()]
            table.add_row(
                Text(reading.label),
                Text(_figure(reading.mean, reading.unit), "bold") or Text(reading.state, "bold red"),
                *(_figure(pick(extremes, default=None), reading.unit) for pick in (min, max)),
                Text(sparkline([each.mean for each in shown]), "cyan"),
            )
        heading = Text(f"{self._title}, {seconds:.0f} s. Ctrl-C stops.")
        self._live.update(Group(heading, table, *(Text(cause, "red") for cause in _causes(readings))), refresh=True)


def _figure(value: float | None, unit: str) -> str:
    return "" if value is None else numbers.reading(value, unit, "#.4g")


def _causes(readings: list[ChannelTurn]) -> list[str]:
    return list(dict.fromkeys(line for each in readings for line in printable(each.cause or "").splitlines()))
