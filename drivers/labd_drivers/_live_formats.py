"""The log formats that can be read while their program runs."""

from contextlib import suppress

from labd.host.entry_points import in_order
from labd.model.live_formats import LiveFormat


def live_format(name: str) -> LiveFormat:
    """Raises ValueError."""
    if found := _loaded(name.casefold()):
        return found
    names = sorted({entry.name for entry in in_order("format")})
    seen = f'the format "{name}" cannot be read live' if name.casefold() in names else f'there is no format "{name}"'
    raise ValueError(f"{seen}. Use one of: {', '.join(each for each in names if _loaded(each.casefold()))}")


def _loaded(name: str) -> LiveFormat | None:
    for entry in (each for each in in_order("format") if each.name.casefold() == name):
        # A broken plug-in must not keep the others from being used.
        with suppress(Exception, SystemExit):
            found = entry.load()()
            return found if isinstance(found, LiveFormat) and found.keeps_printing is not None else None
    return None
