from collections.abc import Iterator

from labd.model.document import RunDocument
from labd.model.machines import AND, TOTAL, WHOLE_SERVICE


def machine_notes(run: RunDocument) -> Iterator[str]:
    """Says what the figures of the other benches cover, which ran the services."""
    machines = {name: facts.machine for name, facts in (run.instruments or {}).items() if facts.machine}
    own = [(machines[entry.meter], entry.name) for entry in run.summary if entry.meter and entry.meter in machines]
    for machine in dict.fromkeys(machine for machine, span in own if span == WHOLE_SERVICE):
        yield (
            f'The services on {machine} printed no markers, so the span "{WHOLE_SERVICE}" runs from the start of the '
            "command until they ended, or until their `wait` had passed and any rest of the machine began."
        )
    if any(entry.name == TOTAL and AND in (entry.meter or "") for entry in run.summary):
        yield "The total adds up each bench's outermost spans, each less its own idle power."
    elif own and run.meter not in machines:
        yield "There is no total: it needs a meter on the device, and no `window`, `bursts`, `batch` or `ops_variable`."
