"""Finds the words for a key: the docstring under its field, which links to a page by naming it, as docs/cpu.md."""

import ast
import inspect
import re
import textwrap
from functools import cache
from itertools import pairwise
from pathlib import Path

NO_WORDS = "(no docstring)"


@cache
def _own_docstrings(cls):
    """Gives the string under each assignment in a class, and the docstring of each of its properties."""
    if not cls.__module__.startswith("labd") or "[" in cls.__name__:
        return {}
    body = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0].body
    found = {node.name: ast.get_docstring(node) for node in body if isinstance(node, ast.FunctionDef)}
    for node, following in pairwise(body):
        match node, following:
            case (
                ast.AnnAssign(target=ast.Name(name)) | ast.Assign(targets=[ast.Name(name)]),
                ast.Expr(ast.Constant(str(text))),
            ):
                found[name] = text
    return found


def meaning(cls, name, otherwise=None):
    described = getattr(getattr(cls, "model_fields", {}).get(name), "description", None)
    return prose(next(filter(None, (_own_docstrings(each).get(name) for each in cls.__mro__)), described or otherwise))


def prose(docstring):
    def link(found):
        title = Path(found[1]).stem.replace("cpu", "the CPU").replace("-", " ")
        return f"[{found[3].replace('-', ' ') if found[3] else title}](../{found[1]}{found[2] or ''})"

    return re.sub(r"\bdocs/([\w/-]+\.md)(#([\w-]+))?", link, " ".join((docstring or NO_WORDS).split()))
