"""Checks the instruments that are made of others, such as a sum."""

from collections.abc import Iterator, Mapping

from labd.model.rails import counted_twice
from labd.spec.bench import InstrumentEntry
from labd.spec.problems import FileProblem
from labd.spec.spelling import suggest

_Entries = Mapping[str, InstrumentEntry | None]


def member_problems(entries: _Entries) -> Iterator[FileProblem]:
    """An entry is None if it has problems of its own."""
    for name in entries:
        counted: dict[str, str] = {}
        for place, member in enumerate(_members(name, entries)):
            if cause := _unfit(name, member, entries) or _named_twice(member, entries, counted):
                yield FileProblem(("instruments", name, "of", place), cause, of_value=True)
        rails = {each: entry.settings.rail() for each in sorted(counted) if (entry := entries.get(each))}
        if cause := counted_twice({each: rail for each, rail in rails.items() if rail}):
            yield FileProblem(("instruments", name, "of"), cause)


def _unfit(name: str, member: str, entries: _Entries) -> str | None:
    if member == name:
        return f'"{name}" cannot be a part of itself. Remove it.'
    if member not in entries:
        return f'there is no instrument "{member}". {suggest(member, [each for each in entries if each != name])}'
    if name in _within(member, entries):
        return f'"{member}" is itself made of "{name}". Name the meters instead.'
    if (entry := entries[member]) and not entry.settings.may_measure_power():
        return f'"{member}" ({entry.driver}) does not measure power. Name only power meters.'
    return None


def _named_twice(member: str, entries: _Entries, counted: dict[str, str]) -> str | None:
    """`counted` gives, for each instrument so far, the member that brought it in."""
    if counted.get(member) == member:
        return f'"{member}" is named twice. Name it once.'
    parts = _within(member, entries)
    if shared := sorted(parts & counted.keys()):
        return f'"{member}" and "{counted[shared[0]]}" would both count "{shared[0]}". Remove one.'
    counted |= dict.fromkeys(parts, member)
    return None


def _within(name: str, entries: _Entries) -> set[str]:
    """It, and all that it is made of."""
    found, waiting = set(), [name]
    while waiting:
        if (each := waiting.pop()) not in found:
            found.add(each)
            waiting += _members(each, entries)
    return found


def _members(name: str, entries: _Entries) -> list[str]:
    entry = entries.get(name)
    return entry.settings.members() if entry else []
