"""Spans from a console log that was saved beside a power log."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path

from labd.analysis.trace import JITTER_S
from labd.logs.log import TimeOrigin
from labd.logs.spans.console_stamps import read_stamps, split_stamp
from labd.logs.spans.marked import Clock, MarkedSpan, MarkedSpans
from labd.markers.device_clock import PlacedMarkers, place
from labd.markers.lines import MAX_LINE_BYTES
from labd.markers.pairing import find_spans
from labd.markers.scanner import MarkerScanner
from labd.markers.trial_spans import TIMED_JITTER_S, marker_doubts
from labd.model import clock
from labd.model.errors import InputError, LabdError
from labd.model.flags import Doubt, Flag
from labd.model.markers import Marker
from labd.model.text import printable
from labd.spec.experiment import Experiment
from labd.spec.patterns import MarkerPatterns

_TIMED = ("start", "stop", "point")
_UNIX_NS = range(10**18, 4 * 10**18)
_STAMP_JITTER_S = 0.015
_BYTE_ORDER_MARK = re.compile(rb"\A\xef\xbb\xbf")


def read_console(path: Path, patterns: MarkerPatterns | None, origin: TimeOrigin) -> MarkedSpans:
    """`origin` is the power log's, for stamps that name no year. Raises InputError."""
    markers, stamps = _scan(path, patterns)
    if not any(marker.kind in ("start", "stop") for marker in markers):
        raise InputError(
            f'{path}: no line has "@labd start". If the program prints its own words, give --start and --stop. '
            "The file must be ASCII or UTF-8."
        )
    timed = [marker for marker in markers if marker.kind in _TIMED or marker.device_time is not None]
    unstamped = next((marker for marker in timed if marker.time not in stamps), None)
    untimed = next((marker for marker in timed if marker.device_time is None), None)
    if unstamped and untimed:
        raise InputError(
            f"{path}:{unstamped.time}: this line starts with no time, and the marker on line {untimed.time} has no t=. "
            "Save the console with a time on each line, as `ts %.s` does, or give every marker t=NANOSECONDS."
        )
    try:
        spans = (
            None if unstamped else _by_stamps(path, markers, {each.time: stamps[each.time] for each in timed}, origin)
        )
        spans = spans or _by_device(path, markers)
    except (LabdError, ValueError) as error:
        raise InputError(printable(f"{path}: {str(error).removesuffix('.')}.")) from None
    restart = tuple(islice(_restarts(markers), 1))
    return replace(spans, marked=[replace(each, doubts=(*each.doubts, *restart)) for each in spans.marked])


def _restarts(markers: list[Marker]) -> Iterator[Doubt]:
    """Processes that each print their markers afterwards look the same, so it is no error."""
    timed = ((marker.time, marker.device_time) for marker in markers if marker.device_time is not None)
    for (_, before), (line, after) in pairwise(timed):
        if (back_s := (before - after) / clock.SECOND) > JITTER_S:
            seen = f"t= steps back by {back_s:.3g} s at line {line}"
            mend = "if the device restarted, import each part of the console apart"
            yield Doubt(Flag.DOUBTFUL_OFFSET, f"{seen}: {mend}.")


def _scan(path: Path, patterns: MarkerPatterns | None) -> tuple[list[Marker], dict[int, str]]:
    """A marker's time is the number of its line. The stamps are those of the markers' lines."""
    scanner, stamps = MarkerScanner(Experiment(name="import", markers=patterns)), {}
    place_of_problem = str(path)
    for number, line in _lines(path):
        found = len(scanner.markers)
        stamp, text = split_stamp(line)
        scanner.feed("console", number, text)
        if stamp and len(scanner.markers) > found:
            stamps[number] = stamp
        if scanner.problem:
            place_of_problem += f":{number}"
            break
    try:
        scanner.conclude()
    except LabdError as error:
        raise InputError(printable(f"{place_of_problem}: {error}.")) from None
    return scanner.markers, stamps


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Each with its ending. A very long one comes in pieces."""
    number = 1
    with path.open("rb") as file:
        while line := file.readline(MAX_LINE_BYTES):
            is_last = not line.endswith(b"\n") and not file.peek(1)
            yield number, (_BYTE_ORDER_MARK.sub(b"", line) if number == 1 else line) + b"\n" * is_last
            number += line.endswith(b"\n")


def _by_stamps(path: Path, markers: list[Marker], stamps: dict[int, str], origin: TimeOrigin) -> MarkedSpans | None:
    """None if the markers were printed afterwards, so that their stamps say nothing of when the work ran."""
    times, kind, step_s = read_stamps(stamps, origin)
    arrived, time = [], min(times.values())
    for marker in markers:
        time = times.get(marker.time, time)
        arrived.append(replace(marker, time=time))
    device = [marker.device_time for marker in markers if marker.device_time is not None]
    earliest = arrived[0].time - (max(device, default=0) - min(device, default=0)) - 3600 * clock.SECOND
    placed = place(arrived, earliest)
    if placed.unanchored:
        return None
    is_timed = all(marker.device_time is not None for marker in markers if marker.kind in ("start", "stop"))
    jitter_s = TIMED_JITTER_S if is_timed else max(step_s, _STAMP_JITTER_S)
    # A stamp's last digit is cut, not rounded.
    spans = _spans(path, replace(placed, early_s=placed.early_s + step_s), kind, jitter_s)
    seen = f"The console's stamps count in steps of {step_s:g} s, which is over 1 % of the span"
    coarse = Doubt(Flag.LATE_MARKERS, f"{seen}: stamp it more finely, as `ts %.s` does, or give the markers `t=`.")
    shortest = 0 if is_timed else clock.nanoseconds(100 * step_s)
    marked = [
        replace(each, doubts=(coarse,)) if each.span.stop - each.span.start < shortest else each
        for each in spans.marked
    ]
    return replace(spans, marked=marked)


def _by_device(path: Path, markers: list[Marker]) -> MarkedSpans:
    moved, time = [], next(marker.device_time for marker in markers if marker.device_time is not None)
    kind: Clock = "zoned" if time in _UNIX_NS else "own"
    for marker in markers:
        time = time if marker.device_time is None else marker.device_time
        moved.append(replace(marker, time=time))
    return _spans(path, PlacedMarkers(sorted(moved, key=lambda marker: marker.time)), kind, TIMED_JITTER_S)


def _spans(path: Path, placed: PlacedMarkers, kind: Clock, jitter_s: float) -> MarkedSpans:
    marked = [MarkedSpan(span, doubts=tuple(marker_doubts(span, placed))) for span in find_spans(placed.markers, 0, 0)]
    return MarkedSpans(
        path, marked, kind, are_steps=True, late_s=placed.late_s, early_s=placed.early_s, jitter_s=jitter_s
    )
