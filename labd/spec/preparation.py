"""The key `prepare`, whose command belongs to no one cell."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from labd.spec.matrix import list_cells
from labd.spec.problems import FileProblem

if TYPE_CHECKING:
    from labd.spec.experiment import Experiment


def varying(experiment: "Experiment") -> set[str]:
    """Gives the variables that are not the same in every cell, and that `prepare` therefore does not get."""
    cells = [{*experiment.variables_of(own).items()} for own in list_cells(experiment.matrix, experiment.exclude)]
    return {name for name, _ in set().union(*cells) - cells[0].intersection(*cells)}


def prepare_problems(experiment: "Experiment") -> Iterator[FileProblem]:
    command = experiment.prepare or ""
    for name in sorted(varying(experiment)) if command else ():
        sets_it = re.search(
            rf"\b(?:for|read(?: -\w+)*) +{name}\b|(?:^|[;&(]|\b(?:export|do|then))\s*{name}=", command, re.M
        )
        if re.search(rf"\$\{{?{name}\b", command) and not sets_it:
            mend = f"Loop over its values, as in `for {name} in A B; do …; done`, or use `setup`."
            yield FileProblem(("prepare",), f'it runs once for all cells, which differ in "{name}". {mend}')
