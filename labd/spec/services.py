from labd.model.quantities import Duration
from labd.model.section import Section
from labd.spec.patterns import Pattern
from labd.spec.variables import Fillable, Paths, Text

ON_THE_DEVICE = "device"


class Service(Section):
    """A service is a program that runs beside the workload, such as the server that it talks to."""

    run: Text
    """A shell command. `values` and `@labd value` are read from its output, and spans too on another bench."""
    machine: Fillable = ON_THE_DEVICE
    """One of the lab's `machines` or other benches, or a `$variable` that names one. On the device, its energy is
    part of the device's. A bench is locked, and its meters give spans of their own, as `BENCH.METER`.
    """
    upload: Paths = ()
    """Files for the machine that it runs on."""
    ready: Pattern | None = None
    """A line to wait for, up to the experiment's `timeout`."""
    wait: Duration = 2.0
    """How long it may take to finish once the workload has. Then it is ended."""
