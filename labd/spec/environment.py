"""`${NAME}` in a lab file."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from labd.spec.problems import FileProblem, Keys

REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")


def texts(content: object, *keys: str | int) -> Iterator[tuple[Keys, str]]:
    """Every value, with the keys that lead to it."""
    if isinstance(content, str):
        yield keys, content
    elif isinstance(content, dict | list):
        for key, inner in content.items() if isinstance(content, dict) else enumerate(content):
            yield from texts(inner, *keys, key)


def map_texts(content: object, change: Callable[[Keys, str], str], *keys: str | int) -> Any:
    if isinstance(content, dict):
        return {key: map_texts(inner, change, *keys, key) for key, inner in content.items()}
    if isinstance(content, list):
        return [map_texts(inner, change, *keys, index) for index, inner in enumerate(content)]
    return change(keys, content) if isinstance(content, str) else content


def names_in(content: object) -> set[str]:
    return {name for _, text in texts(content) for name in REFERENCE.findall(text)}


def malformed(content: object) -> Iterator[FileProblem]:
    for keys, text in texts(content):
        if "${" in REFERENCE.sub("-", text):
            yield FileProblem(
                keys, '"${" must start a plain ${NAME}. Put any other such text in an environment variable.'
            )


def unset(content: object, environ: Mapping[str, str]) -> Iterator[FileProblem]:
    for keys, text in texts(content):
        for name in REFERENCE.findall(text):
            if name not in environ:
                yield FileProblem(keys, f"the environment variable {name} is not set. Set it with: export {name}=…")


def fill(text: str, environ: Mapping[str, str]) -> str:
    return REFERENCE.sub(lambda reference: environ.get(reference[1], reference[0]), text)


def filled(content: object, environ: Mapping[str, str]) -> Any:
    return map_texts(content, lambda _, text: fill(text, environ))
