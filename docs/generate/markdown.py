"""The pieces of Markdown that every page is made of."""

import re
import textwrap
from enum import Enum
from typing import Literal, get_args, get_origin

NOTICE = "<!-- Written by docs/generate. Change the code's docstrings, and run: make docs -->"


def table(header, rows):
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def page(title, *blocks):
    return "\n\n".join([f"# {title}", NOTICE, *(textwrap.dedent(block).strip() for block in blocks if block)]) + "\n"


def link_to(heading):
    return f"[{heading}](#{re.sub(r'[^a-z0-9_ -]', '', heading.lower()).replace(' ', '-')})"


def either(choices):
    *others, last = dict.fromkeys(choices)
    return f"{', '.join(others)} or {last}" if others else last


def literals(annotation):
    """Gives the values that a Literal or an Enum allows, and nothing for another type."""
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return [f"`{member.value}`" for member in annotation]
    return [f"`{value}`" for value in get_args(annotation)] if get_origin(annotation) is Literal else []
