import signal
import sys
import threading
import time
import traceback
from types import FrameType
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from labd.cli.options import stop_on_sigterm
from labd.model.live import Progress
from labd.model.text import cell_name, printable
from labd.report.numbers import duration, reading


class ProgressDisplay:
    """Shows a run's progress on standard error: a bar on a terminal, and otherwise a line for each trial."""

    def __init__(self, *, names_benches: bool = False) -> None:
        self._names_benches = names_benches
        self._console = Console(stderr=True)
        self._live = Live(Text("Connecting…"), console=self._console, auto_refresh=False, transient=True)
        self._logged: dict[int, str | int] = {}
        self._shown: dict[int, RenderableType] = {}

    def __enter__(self) -> Self:
        stop_on_sigterm()
        sys.unraisablehook = _interrupt_again
        if self._console.is_terminal:
            self._live.start(refresh=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def update(self, state: Progress) -> None:
        waiting = state.waiting_for and printable(f"Run {state.id} is waiting for {state.waiting_for}.")
        bench = printable(f"{state.bench}:") if self._names_benches else ""
        if self._console.is_terminal:
            shown = Text(waiting or "Connecting…") if waiting or not state.trial else _bar(state)
            if state.status not in ("queued", "running"):
                shown = Text(f"Run {state.id} is {state.status}.")
            self._shown[state.id] = Group(Text(bench), shown) if bench else shown
            self._live.update(Group(*self._shown.values()), refresh=True)
        elif (step := waiting or state.trial) and step != self._logged.get(state.id):
            self._logged[state.id] = step
            self._say(waiting or "  ".join(filter(None, [bench, _trial(state), _remaining(state)])))

    def stopping(self) -> None:
        self._say("Stopping the workload and restoring the device…")

    def _say(self, message: str) -> None:
        self._console.print(Text(message), soft_wrap=True)


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a finalizer, such as those of a database's connections."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Thread(target=_interrupt_outside, args=[sys._getframe(), threading.get_ident()]).start()
    else:
        sys.__unraisablehook__(lost)


def _interrupt_outside(hook: FrameType, thread: int) -> None:
    """On a busy host the hook may take long to return, and an interruption of it would be dropped too."""
    time.sleep(0.01)
    while any(frame is hook for frame, _ in traceback.walk_stack(sys._current_frames()[thread])):
        time.sleep(0.01)
    signal.raise_signal(signal.SIGTERM)


def _bar(state: Progress) -> Table:
    top = Table.grid(padding=(0, 2))
    top.add_row(ProgressBar(state.trial_count, (state.trial or 1) - 1, width=24), Text(_trial(state)))
    readings = [f"{name} {reading(latest.value, latest.unit)}" for name, latest in state.readings.items()]
    top.add_row(Text(_remaining(state)), Text("  ".join(readings + ["(simulated)"] * state.simulated)))
    return top


def _trial(state: Progress) -> str:
    warmup = " (warm-up)" if state.warmup else " (reference)" if state.reference else ""
    return printable(f"trial {state.trial}/{state.trial_count}{warmup} {cell_name(state.params)}".rstrip())


def _remaining(state: Progress) -> str:
    return "" if state.remaining_s is None else f"about {duration(state.remaining_s)} left"
