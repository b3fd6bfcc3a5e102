from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

from labd.intake.request import check_tags
from labd.logs.energy import EnergyQuestion
from labd.logs.log import LogOptions
from labd.logs.log_format import name_of
from labd.logs.question import question
from labd.model import quantities
from labd.model.errors import InputError
from labd.model.import_options import BurstOptions, ImportOptions
from labd.spec.messages import one_line
from labd.spec.patterns import MarkerPatterns
from labd.spec.problems import FileProblem, validate

_LONGEST_NAME = 200
_FURTHEST_S = 4e9


@dataclass(frozen=True)
class ImportRequest:
    """Holds what `labd import` was asked for, checked before any file is read."""

    file: Path
    choices: LogOptions
    name: str
    tags: dict[str, str]
    console: Path | None
    patterns: MarkerPatterns | None
    windows: Path | None
    offset_s: float | None
    first_span_at_s: float | None
    asked: EnergyQuestion
    """The idle power and the operations, as `labd energy` takes them."""
    bursts: BurstOptions | None

    @classmethod
    def read(cls, file: Path, console: Path | None, windows: Path | None, typed: ImportOptions) -> Self:
        """Raises InputError."""
        name, patterns, offset, first_span_at = typed.name, (typed.start, typed.stop), typed.offset, typed.first_span_at
        asked = question(None, None, typed.idle, typed.idle_power, typed.ops, typed)
        check_tags(typed.tags)
        for flags, both in {
            "--console and --windows": (console, windows),
            "--offset and --first-span-at": (offset, first_span_at),
            "--bursts and --console or --windows": (asked.sleeping.bursts or None, console or windows),
        }.items():
            if None not in both:
                raise InputError(f"{flags} do the same job. Give one of them.")
        if (offset, first_span_at) != (None, None) and not (console or windows):
            raise InputError(
                "--offset and --first-span-at move the spans of --console or --windows. Give one of those."
            )
        if patterns != (None, None) and (None in patterns or not console):
            raise InputError("--start and --stop go together, and with --console. Give all three.")
        if name is not None and not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
            raise InputError(f"--name: a name is 1 to {_LONGEST_NAME} characters of printable text.")
        return cls(
            file,
            LogOptions(**{each.name: getattr(typed, each.name) for each in fields(LogOptions)}),
            name or one_line(name_of(file).stem),
            typed.tags,
            console,
            None if None in patterns else _patterns(*patterns),
            windows,
            _seconds("--offset", offset),
            _seconds("--first-span-at", first_span_at),
            asked,
            BurstOptions(**typed.model_dump(include=set(BurstOptions.model_fields))) if asked.sleeping.bursts else None,
        )


def _seconds(flag: str, typed: str | None) -> float | None:
    try:
        seconds = None if typed is None else quantities.parse(typed, "s")
    except ValueError as error:
        raise InputError(one_line(f"{flag}: {error}")) from None
    if seconds and abs(seconds) > _FURTHEST_S:
        raise InputError(one_line(f'{flag}: "{typed}" is over a century. Give seconds, or add the unit.'))
    return seconds


def _patterns(start: str | None, stop: str | None) -> MarkerPatterns | None:
    problems: list[FileProblem] = []
    patterns = validate(MarkerPatterns, {"start": start, "stop": stop}, problems)
    if problems:
        raise InputError("\n".join(one_line(f"--{problem.keys[0]}: {problem.text}") for problem in problems))
    return patterns
