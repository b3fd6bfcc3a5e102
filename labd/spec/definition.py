from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from labd.model.errors import BenchError, LabdError, TrialError
from labd.model.secrets import Secrets
from labd.model.text import printable
from labd.spec.bench import Bench, Machine
from labd.spec.links import Abilities
from labd.spec.stored_lab import Fingerprint

VIRTUAL, VIRTUAL_SENSOR = "virtual", "virtual-sensor"
BUILT_IN = {VIRTUAL: Abilities(), VIRTUAL_SENSOR: Abilities(shell=False, console=False)}
"""The simulated benches, which need no lab file."""


@dataclass(frozen=True)
class BenchDefinition:
    """A `BenchDefinition` is a bench as a run uses it, with the environment's values filled in."""

    name: str
    settings: Bench
    secrets: Secrets
    lab_text: str | None
    lab_folder: Path
    vars: dict[str, str]
    """As they may be stored: most values are masked."""
    abilities: Abilities = field(default_factory=Abilities)
    machines: Mapping[str, Callable[[], tuple[Machine, Secrets]]] = field(default_factory=dict)
    """Each reads its secrets from the environment only when it is needed."""
    fingerprint: Fingerprint | None = None
    benches: Mapping[str, Callable[[], "BenchDefinition"]] = field(default_factory=dict)
    """The lab's other benches, which may be machines too."""

    @property
    def machine_names(self) -> list[str]:
        return [*self.machines, *self.benches]

    @property
    def local(self) -> bool:
        """Its device is a shell on this host."""
        return self.name == VIRTUAL or self.settings.device.is_this_host

    @property
    def virtual(self) -> bool:
        return self.name in BUILT_IN

    @property
    def only_records(self) -> bool:
        """It has no device and no pins, so labd can neither make the load rest nor tell when it does."""
        device, instruments = self.settings.device, self.settings.instruments.values()
        return not (device.links or device.flash or device.reset or any(i.settings.span_names() for i in instruments))

    def resources(self) -> list[str]:
        """All that it locks on this host. Each virtual bench is a new one, so it locks nothing."""
        if self.virtual:
            return []
        device, instruments = self.settings.device, [entry.settings for entry in self.settings.instruments.values()]
        held = device.resources(self.name) + [resource for each in instruments for resource in each.resources()]
        # Whatever the benches are called, the host's own counters see the work of both.
        if device.is_this_host and any(each.meters_from_inside() for each in instruments):
            held.append(device.sysfs)
        return held

    def explain(self, error: LabdError) -> str:
        """Gives a failure as it is stored and shown: without secrets, and with the bench's name if that is at fault."""
        text = printable(self.secrets.message(str(error), of_workload=isinstance(error, TrialError)))
        if isinstance(error, BenchError):
            return "\n".join(line if line.startswith(" ") else f"{self.name}: {line}" for line in text.splitlines())
        return text
