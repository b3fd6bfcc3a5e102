"""Writes json.md. The keys that need no docstring in the code have their words in json_words.yaml."""

import dataclasses
import re
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Union, get_args, get_origin, get_type_hints

import yaml

from docs.generate.docstrings import meaning, prose
from docs.generate.markdown import either, link_to, literals, page, table
from labd.bench.scan.found import Survey
from labd.cli.written import WrittenExport, WrittenReport
from labd.logs.energy import LogSpan
from labd.model.comparison import Comparison
from labd.model.document import CheckedPlan, RunDocument, RunHeading
from labd.model.history import History
from labd.model.live import BenchHold
from labd.queries.calibration import MeterCalibration

JSON_WORDS = yaml.load(Path(__file__).with_name("json_words.yaml").read_text(), yaml.BaseLoader)
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}
_PRINTED_BY = {
    RunDocument: "`run`, `resume`, `show`, `analyze`, `import`, `submit --follow`; `measure`, with a `comparison`",
    RunHeading: "`list`, for each run",
    CheckedPlan: "`check`",
    Comparison: "`compare`",
    History: "`history`",
    BenchHold: "`reserve`, `release`",
    LogSpan: "`energy`, in a list if there are several files",
    MeterCalibration: "`calibrate`",
    Survey: "`scan`",
    WrittenReport: "`report`",
    WrittenExport: "`export`",
}


def _json_fields(model):
    """Gives each field's name, its key and its type."""
    if dataclasses.is_dataclass(model):
        return [(name, name, annotation) for name, annotation in get_type_hints(model).items()]
    model.model_rebuild()
    stored = [
        (name, each.alias or name, each.annotation) for name, each in model.model_fields.items() if not each.exclude
    ]
    computed = model.model_computed_fields.items()
    return stored + [(name, name, get_type_hints(each.wrapped_property.fget)["return"]) for name, each in computed]


def _json_type(annotation, models):
    """Adds the objects that it meets to `models`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _json_type(arguments[0], models)
    if origin in (Union, UnionType):
        kinds = [_json_type(each, models) for each in arguments if each is not int or float not in arguments]
        # Null goes first, so that it is not taken for part of what a list or a map holds.
        return either(sorted(kinds, key=lambda kind: kind != "null") if " " in kinds[0] else kinds)
    if origin is dict:
        return f"map to {_json_type(arguments[1], models)}"
    if origin in (list, tuple):
        is_pair = len(arguments) == 2 and arguments[1] is not ...
        return f"{'pair' if is_pair else 'list'} of {_json_type(arguments[0], models)}"
    if literals(annotation):
        return either(literals(annotation))
    if annotation in _JSON_TYPES:
        return _JSON_TYPES[annotation]
    if annotation not in models:
        models.append(annotation)
    return link_to(annotation.__name__)


def json_page():
    models, blocks = [], []
    for root in _PRINTED_BY:
        done = len(models)
        _json_type(root, models)
        while done < len(models):
            blocks += _json_section(models[done], models)
            done += 1
    return page(
        "JSON keys",
        """
        This page lists the keys that `--json` prints. Figures are in SI units, which the key names: `_j`, `_w`, `_s`,
        `_a`, `_coulomb`, `_hz`, and `_c` for °C. What is not known is `null`, never 0. Later versions may add keys.
        """,
        table(["Printed by", "Object"], [(by, link_to(model.__name__)) for model, by in _PRINTED_BY.items()]),
        *blocks,
    )


def _json_meaning(model, name, key):
    words = meaning(model, name, JSON_WORDS.get(model.__name__, {}).get(key) or JSON_WORDS.get(key))
    return re.sub(r"\bNone\b", "`null`", words)


def _json_section(model, models):
    base = next((each for each in model.__mro__[1:] if each in models or each in _PRINTED_BY), None)
    inherited = _json_fields(base) if base else []
    extends = f" It has the keys of {_json_type(base, models)}, and these." if base else ""
    rows = [
        (f"`{key}`", _json_type(annotation, models), _json_meaning(model, name, key))
        for name, key, annotation in _json_fields(model)
        if (name, key, annotation) not in inherited
    ]
    return [f"## {model.__name__}", prose(model.__doc__) + extends, table(["Key", "Type", "Meaning"], rows)]
