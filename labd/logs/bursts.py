"""What is particular to the bursts of a log: its pins, and the errors of someone who can try again at once."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from labd.analysis.bursts.runs import MOST_BURSTS
from labd.logs.log import Log
from labd.model.activity import Activity
from labd.model.clock import SECOND
from labd.model.errors import InputError, TrialError
from labd.model.imports import METER
from labd.model.markers import Marker
from labd.spec.sleeping import LogBursts


def burst_markers(log: Log, asked: LogBursts, first: int, start: int, stop: int) -> list[Marker]:
    """Gives the pin's whole pulses between two times, on a clock that has the first sample at `first`.

    Raises InputError if the log cannot have the bursts that are asked for.
    """
    if log.current == "none" and not log.supply_v:
        seen = "bursts are found in the current, and this log has only power"
        raise InputError(f"{log.path}: {seen}. Give the supply's voltage, as --voltage 3V.")
    if asked.pin is None:
        return []
    if not log.pins:
        raise InputError(f"{log.path}: --pin: this log has no pins. Leave it out, and the current shows the bursts.")
    edges, was_high, before, first_level = list[int](), None, 0.0, 0
    for seconds, levels in log.pins():
        is_high = (levels >> asked.pin) & 1
        if was_high is None:
            was_high = first_level = int(is_high[0])
        changes = np.flatnonzero(np.diff(is_high, prepend=was_high))
        midway = (seconds[changes] + np.where(changes, seconds[changes - 1], before)) / 2
        edges += (first + np.rint(midway * SECOND).astype(np.int64)).tolist()
        was_high, before = int(is_high[-1]), float(seconds[-1])
        if len(edges) > 2 * MOST_BURSTS:
            raise InputError(
                f"{log.path}: --pin: it rises over {MOST_BURSTS:,} times, which is the limit. Name another."
            )
    pulses = zip(edges[first_level::2], edges[first_level + 1 :: 2], strict=False)
    name, markers = f"D{asked.pin}", []
    for rise, fall in (each for each in pulses if start <= each[0] and each[1] <= stop):
        markers += [Marker(rise, "start", name, instrument=METER), Marker(fall, "stop", name, instrument=METER)]
    if not markers:
        raise InputError(f"{log.path}: --pin: {name} never rises and falls again. Name another, or leave it out.")
    return markers


def check_found(log: Log, asked: LogBursts, activity: Activity) -> None:
    if asked.are_required and not activity.bursts:
        raise InputError(f"{log.path}: {as_options(' '.join(activity.advice.values()))}")


def as_options(advice: str) -> str:
    """Names the options of a command in place of the keys of an experiment."""
    for key in ("above", "peak", "gap", "after"):
        advice = advice.replace(f"`{key}`", f"--{key}")
    return advice.replace("use `auto`, or list the kinds", "add --peak or --longer-than, or leave all thresholds out")


@contextmanager
def as_bad_input(log: Log) -> Iterator[None]:
    """What fails a trial on a bench is a wrong option for a log."""
    try:
        yield
    except TrialError as error:
        raise InputError(f"{log.path}: {as_options(str(error))}") from None
