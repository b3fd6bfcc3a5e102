"""Writes file-keys.md."""

import re
from types import NoneType, UnionType
from typing import Annotated, Union, get_args, get_origin

from pydantic import BaseModel, SecretStr

from docs.generate.docstrings import meaning, prose
from docs.generate.markdown import either, link_to, literals, page, table
from labd.model import quantities
from labd.model.instrument import InstrumentSettings
from labd.spec.bench import Bench, Machine
from labd.spec.budgets import Bounds
from labd.spec.campaign import Precision
from labd.spec.experiment import Experiment
from labd.spec.links import LinkedSection, link_settings
from labd.spec.patterns import Pattern
from labd.spec.sleeping import Battery, Burst
from labd.spec.variables import Paths

_PLAIN = {str: "text", SecretStr: "text", int: "whole number", float: "number", bool: "`true` or `false`"}
# Each is known by its last validator.
_NAMED = {
    get_args(alias)[-1]: name
    for alias, name in (
        (quantities.Duration, "duration"),
        (quantities.Percentage, "percentage"),
        (Pattern, "pattern"),
        (Paths, "path, or list of paths"),
    )
}
# Where a validator reads something other than the field's type: what is typed, and the section that it may be.
_TYPED_AS = {
    "baseline": ("`auto`, `between`, `none`, duration, power or current", None),
    "battery": ("charge, or {}", Battery),
    "budgets": ("names, each with a maximum, {} or a list of those", Bounds),
    "bursts": ("`auto`, {} or a list of those", Burst),
    **dict.fromkeys(("above", "peak"), ("current", None)),
    "capacity": ("charge", None),
    "self_discharge": ("percentage for a time", None),
    "cooldown": ("duration, or names with temperatures", None),
    "cycle_rate": ("frequency", None),
    "instruments": ("names, each with {}", InstrumentSettings),
    "limits": ("names, each with a quantity", None),
    "matrix": ("names, each with a list or named cases", None),
    "pattern": ("pattern", None),
    "repeat": ("whole number, or {}", Precision),
    "start": ("pattern", None),
    "stop": ("pattern", None),
    "sudo": ("`true`, `false` or `{{password: …}}`", None),
    "until": ("duration or pattern", None),
    "values": ("names, each with a pattern or {}", get_args(Experiment.model_fields["values"].annotation)[1]),
}
# Where a validator or a driver gives the default.
_DEFAULTS = {
    (Experiment, "name"): "the file's name",
    (Experiment, "run"): "required",
    (Experiment, "baseline"): "`auto`",
    (Battery, "usable"): "`100%`",
    (Battery, "self_discharge"): "none",
    (Precision, "min"): f"`{Precision(precision='1%').min}`",
    (Precision, "max"): f"`{Precision(precision='1%').max}`",
    (InstrumentSettings, "interval"): "the driver's",
}
_DRIVER = (
    "`driver`",
    "text",
    "required",
    "One of [the drivers](../instruments.md). Its own keys go beside these, and its page lists them.",
)


class KeyTables:
    """Describes a section of a file, and each section within it, once."""

    def __init__(self):
        self.headings = {}
        self.blocks = []

    def add(self, model, heading, path):
        self.headings[model] = heading
        at = len(self.blocks)
        rows = [_DRIVER] if model is InstrumentSettings else []
        if issubclass(model, LinkedSection):
            rows += [self._link(name, path) for name in model.known_keys() if name not in model.model_fields]
        for name, field in model.model_fields.items():
            key = field.alias or name
            if key in _TYPED_AS:
                words, section = _TYPED_AS[key]
                inner = f"{path}{key}" + ".NAME" * words.startswith("names")
                typed = words.format(section and self._type(section, inner))
            else:
                typed = self._type(field.rebuild_annotation(), path + key)
            default = _DEFAULTS.get((model, key)) or _default(field, typed)
            rows.append((f"`{key}`", typed, default, meaning(model, name)))
        self.blocks[at:at] = [
            f"{'###' if heading.startswith('`') else '##'} {heading}",
            table(["Key", "Type", "Default", "Meaning"], rows),
        ]

    def _link(self, name, path):
        link = link_settings(name)
        if key := link.only_key:
            return f"`{name}`", self._type(link.model_fields[key].annotation, path), "", meaning(link, key)
        return f"`{name}`", self._type(link, path + name), "", prose(link.__doc__)

    def _type(self, annotation, path):
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            named = [name for validator, name in _NAMED.items() if validator in arguments]
            return named[0] if named else self._type(arguments[0], path)
        if origin in (Union, UnionType):
            return either(self._type(each, path) for each in arguments if each is not NoneType)
        if origin is dict:
            return f"names, each with {self._type(arguments[1], path + '.NAME')}"
        if origin in (list, tuple):
            return f"list of {self._type(arguments[0], path)}"
        if literals(annotation):
            return either(literals(annotation))
        if annotation in _PLAIN:
            return _PLAIN[annotation]
        if annotation not in self.headings:
            self.add(annotation, f"`{path}`", path + ".")
        return re.sub(r"^\[.*\]", "[keys]", link_to(self.headings[annotation]))


def _default(field, typed):
    value = field.get_default(call_default_factory=True)
    if field.is_required():
        return "required"
    if value is None or isinstance(value, BaseModel) or value in ({}, (), []):
        return ""
    if typed == "duration":
        return f"`{value / 60:g}min`" if value >= 120 else f"`{value:g}s`"
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


def file_keys_page():
    tables = KeyTables()
    tables.add(Experiment, "An experiment", "")
    tables.add(Bench, "A bench", "")
    tables.add(Machine, "A machine", "machines.NAME.")
    return page(
        "File keys",
        """
        This page lists every key of an experiment file and of a lab file. A lab file has two keys at its top:
        `benches` names each [bench](#a-bench), and `machines` names each [machine](#a-machine) that runs services.
        [Lab and experiment files](../files.md) has examples, and explains variables, secrets and quantities.
        """,
        *tables.blocks,
    )
