"""A failure as it is stored and shown."""

from labd.model.errors import BenchError, LabdError, TrialError
from labd.model.secrets import Secrets
from labd.model.text import printable


def explain(error: LabdError, bench: str, secrets: Secrets) -> str:
    text = printable(secrets.message(str(error), of_workload=isinstance(error, TrialError)))
    if isinstance(error, BenchError):
        return "\n".join(line if line.startswith(" ") else f"{bench}: {line}" for line in text.splitlines())
    return text
