"""What `labd check` found, on a terminal."""

from collections import Counter

from labd.model.document import CheckedPlan
from labd.model.text import count, printable
from labd.report.numbers import duration, reading
from labd.report.terminal import print_rows

_SHOWN_CELLS = 50


def print_plan(plan: CheckedPlan) -> None:
    trials = plan.trials
    cells = Counter(tuple(trial.params.values()) for trial in trials)
    warmups = sum(trial.warmup for trial in trials)
    bench = plan.bench + (" (simulated)" if plan.simulated else "")
    size = f"{count(len(trials), 'trial')} in {count(len(cells), 'cell')}"
    if plan.most_trials > len(trials):
        size += f" (up to {plan.most_trials:,} to reach the precision)"
    print(printable(f"{plan.name} on {bench}: {size}") + (f", {warmups:,} of them to warm up" if warmups else ""))
    if names := list(trials[0].params):
        print()
        print_rows([*names, "trials"], [(*cell, str(number)) for cell, number in list(cells.items())[:_SHOWN_CELLS]])
        print(f"… and {len(cells) - _SHOWN_CELLS:,} more cells\n" if len(cells) > _SHOWN_CELLS else "")
    idling = f", with at least {duration(plan.least_duration_s)} of idling" if plan.least_duration_s else ""
    print(f"It takes {duration(plan.least_duration_s + len(trials))} or more if each command takes 1 s{idling}.")
    if connected := plan.connected:
        print(printable(f"\ndevice: {', '.join(f'{key} {value}' for key, value in connected.device.items())}"))
        for name, latest in connected.readings.items():
            print(f"{name} ({connected.instruments[name].driver}): {reading(latest.value, latest.unit)}")
