"""The experiment that steps a device's load. It is an ordinary run, so the bench's limits and locks hold."""

import re

from labd.analysis.meters.step_plan import FEWEST_INTERVALS, step_count, step_length_s, step_lengths
from labd.intake.request import RunRequest
from labd.model.errors import InputError
from labd.model.records import ExperimentSource
from labd.queries.calibration import STEP
from labd.spec.definition import BenchDefinition
from labd.spec.generated import as_yaml
from labd.spec.spelling import suggest

_NAME = "calibrate"
_LEAST_BASELINE_S, _BASELINE_INTERVALS = 4.0, 10
_SPARE_S = 20.0

_BUSY_LOOP = """\
loops= started=0
while [ "$started" -lt "$cores" ]; do
  while :; do :; done &
  loops="$loops $!" started=$((started + 1))
done
sleep "$seconds"; slept=$?
kill $loops; wait 2>/dev/null
exit "$slept"
"""
_VIRTUAL_LOAD = 'labd-load 4 "$seconds"'
# 124 and 143 are how `timeout` says that the time was up.
_SCRIPT = f"""\
cores=$({{ nproc || getconf _NPROCESSORS_ONLN || grep -c ^processor /proc/cpuinfo; }} 2>/dev/null) || cores=1
export cores seconds
set -- $lengths
while [ $# -gt 0 ]; do
  seconds=$1
  echo '@labd start {STEP}'
  (eval "$load") || case $? in 124 | 143) ;; *) exit 1 ;; esac
  echo '@labd stop {STEP}'
  sleep "$2" || exit
  shift 2
done
"""


def calibration_request(
    bench: BenchDefinition, name: str, load: str | None, step_s: float | None, steps: int | None
) -> tuple[RunRequest, float]:
    """And about how many seconds it takes."""
    instruments = {each: entry.settings for each, entry in bench.settings.instruments.items()}
    meters = {each: own for each, own in instruments.items() if own.may_measure_power() and not own.members()}
    if name not in instruments:
        raise InputError(f'{bench.name} has no instrument "{name}". {suggest(name, instruments)}')
    if members := instruments[name].members():
        raise InputError(f"{bench.name}: {name} is a sum. Calibrate its members: {', '.join(members)}.")
    if name not in meters:
        raise InputError(f"{bench.name}: {name} does not measure power. Name a power meter: {', '.join(meters)}.")
    if not bench.abilities.shell:
        raise InputError(
            f"{bench.name}: the device has no shell to run a load in. Calibrate the meter on one that has."
        )
    if load is not None and not re.search(r"\$\{?seconds\b", load):
        raise InputError("--load: it must run for $seconds, in single quotes: --load 'timeout $seconds ./burn'")

    interval_s = meters[name].interval
    if step_s and step_s < FEWEST_INTERVALS * interval_s:
        raise InputError(
            f"--step: {name} reads every {interval_s:g} s. Give {FEWEST_INTERVALS * interval_s:g}s or more."
        )
    step_s = step_s or step_length_s(interval_s, [own.interval for own in meters.values()])
    lengths = step_lengths(step_s, steps or step_count(interval_s), interval_s)
    baseline_s = max(_LEAST_BASELINE_S, _BASELINE_INTERVALS * interval_s, lengths[0])
    typed = {
        "name": _NAME,
        "vars": {
            "load": load or (_VIRTUAL_LOAD if bench.virtual else _BUSY_LOOP),
            "lengths": " ".join(f"{length:.3f}" for length in lengths),
        },
        "baseline": f"{baseline_s:g}s",
        "timeout": f"{1.5 * sum(lengths) + _SPARE_S:.0f}s",
        "run": _SCRIPT,
    }
    return RunRequest.read(ExperimentSource(_NAME, as_yaml(typed), {}), bench.name), baseline_s + sum(lengths)
