"""An experiment's text with some of its keys replaced."""

from collections.abc import Mapping

import yaml

from labd.model.errors import InputError
from labd.spec.document import Document, one_line
from labd.spec.yaml_errors import without_tabs


def with_keys(text: str, source: str, replacements: Mapping[str, str]) -> str:
    """Each replacement is YAML. The rest keeps its spelling, but not its comments."""
    Document(text, source).refuse([])
    root = yaml.compose(without_tabs(text), yaml.CBaseLoader)
    for key, typed in replacements.items():
        line = f"{key}: {typed}"
        if list(Document(line, "--with").content) not in ([key], []):
            raise InputError(one_line(f'--with: "{key}={typed}" is not one key and its value.'))
        root.value = [pair for pair in root.value if pair[0].value.lower() != key.lower()]
        root.value += yaml.compose(line, yaml.CBaseLoader).value
    root.flow_style = False
    return str(yaml.serialize(root, Dumper=yaml.BaseDumper, width=2**20, allow_unicode=True))
