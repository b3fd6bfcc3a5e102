"""Logs of one known load, and the reader called as the command calls it."""

from datetime import UTC, datetime, timedelta

import pytest

from labd.logs.energy import EnergyQuestion, measure
from labd.logs.log import LogOptions
from labd.logs.reader import open_log
from labd.model.errors import InputError

# A ramp from 2 W to 6 W in 40 s, read twice a second.
RAMP = [(at / 2, 2 + at / 20) for at in range(81)]
JOULES = 160.0
START = datetime(2025, 3, 14, 9, 59, 50, tzinfo=UTC)
UNIX = START.timestamp()


def counted(t):
    return 2 * t + t * t / 20


def date(t, form, start=START):
    """`%L` is milliseconds."""
    when = start + timedelta(seconds=t)
    return when.strftime(form.replace("%L", f"{when.microsecond // 1000:03}"))


def table(header, row, samples=RAMP):
    return "".join(f"{line}\n" for line in [*filter(None, [header]), *(row(t, w) for t, w in samples)])


def plain(samples=RAMP):
    return table("time (s),power (W)", lambda t, w: f"{t},{w:.3f}", samples)


class Folder:
    def __init__(self, path):
        self.path = path

    def open(self, text, name="log.csv", **choices):
        path = self.path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return open_log(path, LogOptions(**choices))

    def span(self, text, asked=None, **choices):
        return measure(self.open(text, **choices), asked or EnergyQuestion()).model_dump()

    def joules(self, text, flags=(), **choices):
        span = self.span(text, **choices)
        assert span["flags"] == list(flags), span["advice"]
        return span["gross_energy_j"]

    def refusal(self, text, **choices):
        with pytest.raises(InputError) as caught:
            self.span(text, **choices)
        assert "\n" not in str(caught.value)
        return str(caught.value)
