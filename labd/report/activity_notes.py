"""Says in sentences how a device's bursts were found, and which budgets it did not keep."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence

from labd.model.activity import Activity, BurstKind
from labd.model.document import BudgetVerdict, RunDocument
from labd.model.figures import ACTIVITY_FIGURES
from labd.model.grouping import grouped
from labd.model.text import cell_name
from labd.report.numbers import SCALED_UNITS, prefixed_unit, with_interval

_MOST_SHOWN = 3
_YEAR_S = 365.25 * 86400


def activity_notes(run: RunDocument) -> Iterator[str]:
    if not (activities := run.activities):
        return
    if any(entry.n == 1 and entry.period_s.ci95 is not None for entry in run.summary):
        yield "With one trial, a burst's ± is the 95 % interval from the scatter between its bursts."
    picked = [each for each in run.trials if each.activity and each.activity.were_picked and each.activity.bursts]
    for keys, trials in list(grouped(picked, lambda each: as_keys(activities[each.trial])).items())[:_MOST_SHOWN]:
        where = f" for {cell_name(trials[0].params)}" if len(trials) < len(picked) and trials[0].params else ""
        yield f"labd picked the thresholds{where}. To keep them, write: bursts: {keys}"
    yield from sleep_note(activities.values())
    yield from battery_note(next(iter(activities.values())))


def sleep_note(activities: Iterable[Activity]) -> Iterator[str]:
    if any(
        each.bursts and (each.sleep_current_a or 0) > 2 * abs(each.floor_current_a or math.inf) for each in activities
    ):
        yield "Sleep is over twice its floor, so it holds smaller wake-ups. A lower threshold makes bursts of them."


def battery_note(activity: Activity) -> Iterator[str]:
    if charge := activity.usable_charge_coulomb:
        lost = (activity.self_discharge_a or 0.0) * _YEAR_S / 3.6
        discharge = f"loses {lost:.3g} mAh a year by itself" if lost else "loses nothing by itself"
        yield f"Battery life is for {charge / 3.6:.4g} mAh at the average current, from a battery that {discharge}."


def as_keys(activity: Activity) -> str:
    """Gives the thresholds as an experiment has them."""
    is_list = len(activity.kinds) > 1
    kinds = [
        ({"name": _as_yaml(kind.name)} if is_list or kind.name != "burst" else {}) | thresholds(kind)
        for kind in activity.kinds
    ]
    mappings = ", ".join("{" + ", ".join(f"{key}: {value}" for key, value in own.items()) + "}" for own in kinds)
    return f"[{mappings}]" if is_list else mappings


def thresholds(kind: BurstKind) -> dict[str, str]:
    known = {"above": (kind.above_a, "A"), "peak": (kind.peak_a, "A"), "gap": (kind.gap_s, "s")}
    known["longer_than"] = kind.longer_than_s, "s"
    return {key: amount(size, unit).replace("µ", "u") for key, (size, unit) in known.items() if size is not None}


def amount(size: float, unit: str | None) -> str:
    shown, scale = prefixed_unit([size], unit) if unit in SCALED_UNITS else (unit or "", 1.0)
    return f"{size * scale:.6g} {shown}".rstrip()


def budget_notes(verdicts: Sequence[BudgetVerdict]) -> Iterator[str]:
    """Names the first of those that were not kept, or only just."""
    for state in ("exceeded", "no figure", "kept"):
        own = [each for each in verdicts if each.verdict == state and (each.is_close or state != "kept")]
        yield from map(budget_sentence, own[:_MOST_SHOWN])


def bounds(verdict: BudgetVerdict) -> str:
    sides = {"at least": verdict.min, "at most": verdict.max}
    return " and ".join(f"{side} {amount(size, verdict.unit)}" for side, size in sides.items() if size is not None)


def measured(verdict: BudgetVerdict) -> str:
    if verdict.mean is not None and verdict.mean == int(verdict.mean) and not (verdict.ci95 or verdict.unit):
        return f"{verdict.mean:,.0f}"
    is_scaled = verdict.unit in SCALED_UNITS and verdict.mean is not None
    unit, scale = prefixed_unit([verdict.mean], verdict.unit or "") if is_scaled else (verdict.unit, 1.0)
    return with_interval(verdict.mean, verdict.ci95, scale) + (f" {unit}" if unit and verdict.mean is not None else "")


def budget_subject(verdict: BudgetVerdict) -> str:
    subject = verdict.figure + (f' of "{verdict.span}"' if verdict.span else "")
    return subject + (f" at {cell_name(verdict.params)}" if verdict.params else "")


def budget_sentence(verdict: BudgetVerdict) -> str:
    subject = budget_subject(verdict)
    if verdict.verdict == "no figure":
        mend = "Check the span's name, the bound's unit, the flags and any discarded trials."
        if verdict.figure in ACTIVITY_FIGURES:
            mend = "It needs a battery." if verdict.figure == "battery_life_s" else "It needs bursts to be found."
        return f"Budget not judged: there is no figure for {subject}. {mend}"
    close = " Its interval straddles the bound, so measure for longer to be sure." * verdict.is_close
    return f"Budget {verdict.verdict}: {subject} is {measured(verdict)}, and must be {bounds(verdict)}.{close}"


def _as_yaml(name: str) -> str:
    return name if re.fullmatch(r"\w[\w-]*", name) else json.dumps(name)
