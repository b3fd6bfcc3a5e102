"""The kinds of text that several keys of an experiment take."""

from string import Template
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty.")
    return text


def fillable(text: str) -> str:
    if not Template(text).is_valid():
        raise ValueError(f'"{text}" has a $ that starts no $name or ${{name}}. Write $$ for a plain $.')
    return text


ANY_CASE = BeforeValidator(lambda typed: typed.lower() if isinstance(typed, str) else typed)
Text = Annotated[str, AfterValidator(_not_blank)]
Fillable = Annotated[Text, AfterValidator(fillable)]
Paths = Annotated[tuple[Fillable, ...], BeforeValidator(lambda typed: [typed] if isinstance(typed, str) else typed)]
