"""Failures that a user can act on. Each message names the place, the cause and the mend."""


class LabdError(Exception):
    """The user can act on this failure, so it is shown with no traceback. Each problem takes one line."""


class InputError(LabdError):
    """A file, flag or setting is wrong."""


class BenchError(LabdError):
    """The bench is at fault: a link or an instrument cannot be opened, or was lost."""


class MisconfiguredError(BenchError):
    """The bench cannot be used as the lab file describes it, and no wait will mend that."""


class SpoiledError(BenchError):
    """What came from the bench was damaged. Nothing needs mending, and the trial is worth another try."""


class DisputedError(SpoiledError):
    """A trial's witnesses disagree, and another try may settle it."""


class TrialError(LabdError):
    """The trial failed by itself, and the bench is still fit for the next one."""


class UnmatchedPath(TrialError):
    """A value's path picked nothing. Unless it has in another trial, the path is wrong, and the run stops."""


class NotPrepared(TrialError):
    """`prepare` failed, so no trial can be made, and the run stops."""


class LimitError(LabdError):
    """A guarded channel passed its limit, or can no longer be watched."""


class StoreAway(LabdError):
    """The store does not answer, and may again."""


class NotFound(InputError):
    """There is no such run, bench, channel or file."""


class Conflict(InputError):
    """It cannot be done in the state that the run or bench is in."""


class QueueFull(LabdError):
    """The daemon's queue has reached its limit."""
