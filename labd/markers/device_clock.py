"""Relates a device's clock to the host's, from the markers alone. A marker arrives after its `t=`, never before."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from labd.model.clock import SECOND
from labd.model.errors import TrialError
from labd.model.markers import Marker
from labd.model.samples import Floats

_MOST_DRIFT = 500e-6
_PROMPT_S = 0.02
_SHORTEST_FIT_S = 60.0
_BURST_GAP_S = 0.05  # markers that arrive closer together than this were printed in one go
_USUAL_LATENESS_S = 0.5
_LINK_DELAY_S = 1.0
_WRONG_RATE = 0.01
_FEWEST_BURSTS = 4
_SLOWEST_LINE_S = 0.25  # markers that are printed afterwards on a slow line also arrive at a steady pace
_STRAIGHT = 0.1  # the scatter about a line, as a share of its rise


@dataclass(frozen=True)
class PlacedMarkers:
    """`PlacedMarkers` holds a trial's markers on the host's clock, and says how far their times may be off."""

    markers: list[Marker]
    """In the order that they happened, with `time` on the host's clock."""
    late_s: float = 0.0
    early_s: float = 0.0
    """How much later, and earlier, than the truth all the times with a `t=` may be."""
    slowness: float | None = None
    """How many times longer the markers took to arrive than their `t=` says, where lateness hardly explains it."""
    unanchored: bool = False
    """They were printed afterwards, with no `clock` marker."""
    arrivals: Mapping[int, int] = field(default_factory=dict)
    """When each marker arrived, by its time, if nothing confirms the clock's rate and nothing held the marker up."""


def place(markers: Sequence[Marker], command_start: int, earliest: Callable[[int], int] = int) -> PlacedMarkers:
    """Raises TrialError if no steady clock that counts nanoseconds could have given these times.

    `earliest` gives, for an arrival, how early the marker may have been printed.
    """
    timed = [marker for marker in markers if marker.device_time is not None]
    if not timed:
        has_pins = any(marker.instrument for marker in markers)
        return PlacedMarkers(_in_order(list(markers)) if has_pins else list(markers))
    zero = timed[0].device_time or 0
    device = np.array([((marker.device_time or 0) - zero) / SECOND for marker in timed])
    arrived = np.array([(marker.time - command_start) / SECOND for marker in timed])
    delays = arrived - device
    anchor = int(delays.argmin())
    from_anchor = device - device[anchor]
    prompt = delays - delays[anchor] <= _PROMPT_S + _MOST_DRIFT * np.abs(from_anchor)
    drift = _drift(device[prompt], delays[prompt])
    steadied = delays - (drift or 0.0) * from_anchor
    times = device + (drift or 0.0) * from_anchor + steadied.min()
    wander = _MOST_DRIFT * float(np.abs(from_anchor).max()) if drift is None else 0.0
    if times.min() < -_LINK_DELAY_S - wander:
        raise TrialError(
            f"by their t=, markers begin {-times.min():.3g} s before the command did. "
            "Give t in nanoseconds, from one clock that keeps true time, and does not jump or wrap"
        )
    bursts = np.flatnonzero(np.diff(arrived, prepend=-np.inf) > _BURST_GAP_S)
    lateness = 0.0 if timed[anchor].kind == "clock" else _lateness(np.minimum.reduceat(steadied, bursts))
    held_s = np.array([(marker.time - earliest(marker.time)) / SECOND for marker in timed])
    is_confirmed = np.ptp(device[prompt]) >= np.ptp(device) / 2
    if (len(bursts) == 1 and is_confirmed) or (len(bursts) > 1 and (prompt | (held_s > 0)).all() and not prompt.all()):
        lateness = 0.0
    # Nothing happened before the command began.
    late_s = min(max(lateness, float(held_s[prompt].min())), max(float(times.min()), 0.0))
    on_host = [command_start + round(float(time) * SECOND) for time in times]
    in_turn = iter(on_host)
    moved = [marker if marker.device_time is None else replace(marker, time=next(in_turn)) for marker in markers]
    slowness = _slowness(timed, device, arrived, steadied - steadied.min() - wander)
    slowness = slowness or _steady_slowness(device, arrived, bursts)
    is_rate_in_doubt = slowness or not (is_confirmed or len(bursts) >= _FEWEST_BURSTS)
    arrivals = {on_host[at]: timed[at].time for at in np.flatnonzero(held_s == 0)} if is_rate_in_doubt else {}
    unanchored = lateness == np.inf and late_s > _PROMPT_S
    return PlacedMarkers(_in_order(moved), late_s + wander, wander, slowness, unanchored, arrivals)


def _slowness(timed: Sequence[Marker], device: Floats, arrived: Floats, behind: Floats) -> float | None:
    """As when `t=` counts microseconds, or cycles."""
    slowness = float(np.ptp(arrived) / max(np.ptp(device), 1 / SECOND))
    late_clock = timed[-1].kind == "clock" and behind[-1] > _USUAL_LATENESS_S + _BURST_GAP_S
    return slowness if late_clock or (slowness > 100 and np.ptp(arrived) > 2 * _BURST_GAP_S) else None


def _steady_slowness(device: Floats, arrived: Floats, bursts: NDArray[np.intp]) -> float | None:
    """A clock at a wrong rate makes the delays follow a line, which chance lateness does not."""
    last_of_each = np.append(bursts[1:], len(device)) - 1
    device, arrived = device[last_of_each], arrived[last_of_each]
    if len(device) < _FEWEST_BURSTS or not np.ptp(device) or np.median(np.diff(arrived)) < _SLOWEST_LINE_S:
        return None
    delays = arrived - device
    line = np.polynomial.Polynomial.fit(device, delays, 1)
    slope = float(line.deriv()(0))
    trend = abs(slope) * np.ptp(device)
    is_straight = np.abs(delays - line(device)).max() < _STRAIGHT * trend
    return 1 + slope if abs(slope) > _WRONG_RATE and trend > _BURST_GAP_S and is_straight else None


def _drift(device: Floats, delays: Floats) -> float | None:
    """The slope of the lower envelope, at the middle of the trial."""
    if np.ptp(device) < _SHORTEST_FIT_S:
        return None
    hull: list[tuple[float, float]] = []
    for x, y in sorted(zip(device.tolist(), delays.tolist(), strict=True)):
        while len(hull) > 1:
            (x0, y0), (x1, y1) = hull[-2:]
            if (y1 - y0) * (x - x0) < (y - y0) * (x1 - x0):
                break
            hull.pop()
        hull.append((x, y))
    middle = (hull[0][0] + hull[-1][0]) / 2
    (x0, y0), (x1, y1) = next(pair for pair in pairwise(hull) if pair[1][0] >= middle)
    slope = (y1 - y0) / (x1 - x0)
    return slope if abs(slope) <= _MOST_DRIFT else None


def _lateness(delays: Floats) -> float:
    """How late the promptest burst may be (95 %), judging by how closely the others follow it."""
    if len(delays) < 2:
        return np.inf
    rank = max(1, (len(delays) - 1) // 2)
    behind = float(np.partition(delays, rank)[rank] - delays.min())
    return float(min((20 ** (1 / rank) - 1) * behind, _USUAL_LATENESS_S + behind))


def _in_order(markers: list[Marker]) -> list[Marker]:
    """A value with no `t=` stays behind the marker that was printed before it."""
    keys: list[int] = []
    for marker in markers:
        keys.append(keys[-1] if keys and marker.kind == "value" and marker.device_time is None else marker.time)
    return [markers[at] for at in sorted(range(len(markers)), key=keys.__getitem__)]
