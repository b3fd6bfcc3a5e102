"""What is valid in an experiment, but may not be what its author meant."""

import re
from collections.abc import Iterator

from labd.spec.campaign import SOUND_MINIMUM
from labd.spec.experiment import Experiment
from labd.spec.variables import CPU_VARIABLES

_PIPED = re.compile(r"^(?![ \t]*(?:echo|printf|#))[^\n]*?(?<!\|)\|&?[ \t]*(tee|cat)\b", re.MULTILINE)
_UNNAMED_COUNT = re.compile(r"(?<!\\)\((?:\\d|\[0-9\])\+\)")


def doubts_about(experiment: Experiment) -> list[str]:
    texts = [experiment.run, experiment.setup, experiment.teardown, experiment.ops, *experiment.upload]
    texts += [text for own in experiment.services.values() for text in (own.run, own.machine, *own.upload)]
    used = {*CPU_VARIABLES, *re.findall(r"\w+", " ".join(map(str, [*texts, *experiment.download])))}
    doubts = [
        f'No command mentions the parameter "{name}". Unless a program reads it from the environment, it has no effect.'
        for name, row in experiment.matrix.items()
        if name not in used and not any(row.values()) and not name.isupper()
    ]
    if experiment.precision and experiment.precision.min < SOUND_MINIMUM:
        doubts.append(f"Stopping at a precision so soon makes intervals too narrow: set repeat.min to {SOUND_MINIMUM}.")
    return [*doubts, *_about_commands(experiment)]


def _about_commands(experiment: Experiment) -> Iterator[str]:
    if piped := _PIPED.search(experiment.run or ""):
        yield f"run: through `| {piped[1]}`, markers may come late. Remove the pipe: the console is kept anyway."
    if isinstance(experiment.ops, str) and experiment.ops not in experiment.values:
        name = re.escape(experiment.ops)
        assigned = re.compile(rf'(?:^|[;&]|\bexport)[ \t]*{name}=(?!"?\$\{{?{name}\b)', re.MULTILINE)
        is_variable = experiment.ops in {*experiment.vars, *experiment.matrix}
        if is_variable and any(assigned.search(text or "") for text in (experiment.setup, experiment.run)):
            yield (
                f'ops: a command changes "{experiment.ops}", but labd counts the value that the file gives it. '
                "Print the true count, as in `@labd stop ops=N`."
            )
    if (markers := experiment.markers) and experiment.ops is None:
        is_counted = "<ops>" in markers.start + markers.stop
        if not is_counted and (group := _UNNAMED_COUNT.search(markers.stop)):
            yield f"markers.stop: {group[0]} is ignored, so a span is 1 op. If it is the count, write (?P<ops>\\d+)."
