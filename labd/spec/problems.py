"""What is wrong in a file, in plain words and with the keys that lead to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from labd.spec.spelling import nearest, suggest
from labd.spec.yaml_errors import NO_BREAK_SPACE

Keys = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)

MOST_PROBLEMS = 50

EXPECTED_MAPPING = 'expected "key: value" pairs, with a space after each colon.'
EXPECTED_TEXT = "expected one value, not a list or a mapping. If it is text, put it in single quotes."
NO_VALUE = 'has no value. Give one, or write "" for empty text.'
_SHAPES = {
    "model_type": EXPECTED_MAPPING,
    "dict_type": EXPECTED_MAPPING,
    "list_type": "expected a list, such as [a, b].",
    "tuple_type": "expected a list, such as [a, b].",
    "string_type": EXPECTED_TEXT,
}
_VALUES = {
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "expected a whole number, in digits only."),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), "expected a number, such as 1.5, with no unit."),
    **dict.fromkeys(("bool_type", "bool_parsing"), "expected true or false."),
    **dict.fromkeys(("literal_error", "enum"), "expected {expected}."),
    **dict.fromkeys(("string_too_short", "too_short"), "must not be empty."),
    "int_parsing_size": "is too large.",
    "string_unicode": "is not UTF-8 text.",
    "string_pattern_mismatch": "must have the form {pattern}.",
    "greater_than": "must be more than {gt}.",
    "greater_than_equal": "must be at least {ge}.",
    "less_than": "must be less than {lt}.",
    "less_than_equal": "must be at most {le}.",
}


@dataclass(frozen=True)
class FileProblem:
    """Says what is wrong at the place in a file that `keys` lead to."""

    keys: Keys
    text: str
    of_value: bool = False
    """Other text in this place could mend it: it is not about a key or a shape."""
    named: bool = False
    """The text names the key, so no label goes before it."""

    def under(self, *keys: str | int) -> "FileProblem":
        return FileProblem((*keys, *self.keys), self.text, self.of_value, self.named)


class FileProblems(ValueError):
    """Lets one validator report several problems, each at its own key."""

    def __init__(self, found: Sequence[FileProblem]) -> None:
        self.found = found


def validate(model: type[Model], typed: object, problems: list[FileProblem], *keys: str | int) -> Model | None:
    """The model, or None with what is wrong added to `problems`. `keys` lead to `typed` in its file."""
    try:
        return model.model_validate(typed)
    except ValidationError as error:
        details = error.errors(include_url=False)[: 10 * MOST_PROBLEMS]
    meant = {_meant(model, detail["loc"]) for detail in details if detail["type"] == "extra_forbidden"}
    for detail in details:
        if detail["type"] != "missing" or detail["loc"] not in meant:
            problems.extend(problem.under(*keys) for problem in _explain(model, detail))
    return None


def unknown_key(keys: Keys, known: Sequence[str]) -> FileProblem:
    key = str(keys[-1])
    if "\N{NO-BREAK SPACE}" in key:
        return FileProblem(keys, NO_BREAK_SPACE, named=True)
    if ":" in key or "=" in key:  # What follows could be a password.
        return FileProblem(keys, 'a key and its value run together. Write "key: value", with the space.', named=True)
    return FileProblem(keys, f'unknown key "{key}". {suggest(key, known)}', named=True)


def _explain(model: type[BaseModel], detail: ErrorDetails) -> Iterator[FileProblem]:
    keys, kind, context = detail["loc"], detail["type"], detail.get("ctx", {})
    cause = context.get("error")
    if kind == "extra_forbidden":
        yield unknown_key(keys, known_keys(model, keys[:-1]))
    elif kind == "missing":
        yield FileProblem(keys[:-1], f'the key "{keys[-1]}" is missing or empty. Give it a value.')
    elif isinstance(cause, FileProblems):
        yield from (problem.under(*keys) for problem in cause.found)
    elif keys[-1:] == ("[key]",):
        yield FileProblem(keys[:-1], str(cause), named=True)
    elif kind in _SHAPES:
        yield FileProblem(keys, NO_VALUE if kind == "string_type" and detail["input"] is None else _SHAPES[kind])
    elif kind in _VALUES:
        shown = {name: f"{value:g}" if isinstance(value, float) else value for name, value in context.items()}
        yield FileProblem(keys, _VALUES[kind].format_map(shown).replace("'", '"'), of_value=True)
    else:
        yield FileProblem(keys, str(cause or detail["msg"].replace("Input should be", "expected")), of_value=True)


def _meant(model: type[BaseModel], keys: Keys) -> Keys:
    return (*keys[:-1], nearest(str(keys[-1]), known_keys(model, keys[:-1])) or "")


def known_keys(annotation: Any, keys: Keys) -> list[str]:
    """The keys of the section that `keys` lead to."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Union, UnionType):
        return known_keys(arguments[0], keys)
    if origin in (dict, list, tuple) and keys:
        return known_keys(arguments[1 if origin is dict else 0], keys[1:])
    fields = getattr(annotation, "model_fields", {})
    if not keys:
        return list(fields)
    return known_keys(fields[keys[0]].annotation, keys[1:]) if keys[0] in fields else []
