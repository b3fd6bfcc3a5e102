"""Measures the joules that an operation costs on a real device."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from labd.model.errors import InputError, LabdError

if TYPE_CHECKING:
    from labd.api.compared import Comparison
    from labd.api.history import History, history
    from labd.api.program.recording import RecordedBench, record
    from labd.api.program.span import Span
    from labd.api.python import Run, compare, import_log, load, run
    from labd.api.reservations import release, reserve

__all__ = ["Comparison", "History", "InputError", "LabdError", "RecordedBench", "Run", "Span"]
__all__ += ["compare", "history", "import_log", "load", "record", "release", "reserve", "run"]

_MODULES = {
    **dict.fromkeys(("release", "reserve"), "reservations"),
    **dict.fromkeys(("History", "history"), "history"),
    **dict.fromkeys(("RecordedBench", "Span", "record"), "program.recording"),
}


def _load(name: str) -> Any:
    # The command imports this package too, and must not wait for pandas.
    if name in __all__:
        return getattr(import_module(f"labd.api.{_MODULES.get(name, 'python')}"), name)
    raise AttributeError(f"module 'labd' has no attribute {name!r}")


# Or a type checker would accept any misspelt name.
if not TYPE_CHECKING:
    __getattr__ = _load


def __dir__() -> list[str]:
    return __all__
