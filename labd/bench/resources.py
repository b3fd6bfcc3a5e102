"""All that one bench holds on this host."""

from labd.spec.definition import BenchDefinition
from labd.target.lock_names import resources


def bench_resources(definition: BenchDefinition) -> list[str]:
    """Each virtual bench is a new one, so it holds nothing."""
    if definition.virtual:
        return []
    device = definition.settings.device
    instruments = [entry.settings for entry in definition.settings.instruments.values()]
    held = resources(device, definition.name) + [resource for each in instruments for resource in each.resources()]
    # Whatever the benches are called, the host's own counters see the work of both.
    if device.local and any(each.meters_from_inside() for each in instruments):
        held.append(device.sysfs)
    return held
