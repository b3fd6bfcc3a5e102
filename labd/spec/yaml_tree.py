"""YAML as a tree of text that knows its lines. No value is interpreted, so each keeps its spelling."""

import re
from dataclasses import dataclass
from typing import Any

import yaml
from yaml import ScalarEvent

from labd.spec import yaml_errors
from labd.spec.yaml_errors import MOST_DEPTH, QUOTE_IT, explain

MOST_BYTES = 1024 * 1024

NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
_COLON = re.compile(r"\s*:")
_TOO_LARGE = "larger than the limit of 1 MiB once aliases are expanded. Use fewer of them."


@dataclass(slots=True)
class YamlNode:
    """Holds a text, a list or a mapping, with the line on which it stands."""

    value: "str | list[YamlNode] | dict[str, YamlNode] | None"
    line: int
    """In a mapping, the line of the key."""

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value


def given_twice(key: str, first: YamlNode, second: YamlNode) -> list[tuple[int, str]]:
    """Gives the fault of a repeated key, unless both say the same."""
    if first.plain() == second.plain():
        return []
    return [(second.line, f'the key "{key}" is given twice, first on line {first.line}. Keep one.')]


class UnreadableYaml(Exception):
    """Reports a mistake after which the rest of a file cannot be read."""

    def __init__(self, line: int, cause: str) -> None:
        self.line, self.cause = line, cause


class TreeReader:
    """Builds the tree from libyaml's events, so that a limit is met before anything past it is built.

    A file can hold a million events, so the path that each one takes is kept short.
    """

    def __init__(self, text: str) -> None:
        self.faults: list[tuple[int, str]] = []
        """The line and cause of each mistake that reading could go on from."""
        self._typed = text
        self._text = yaml_errors.without_tabs(text.removeprefix("\ufeff"))
        self._anchors: dict[str, tuple[YamlNode, int, int]] = {}
        """Each with its size and its depth."""
        self._size = 0
        self._deepest = 0

    def read(self) -> YamlNode:
        if control := _CONTROL.search(self._text):
            what = "a NUL" if control[0] == "\0" else "a control character"
            line = self._text.count("\n", 0, control.start()) + 1
            raise UnreadableYaml(line, f"{what} is not text. Remove it, and save the file as UTF-8.")
        self._events = iter(yaml.cyaml.CParser(self._text).get_event, None)
        root = None
        try:
            for event in self._events:
                if isinstance(event, yaml.NodeEvent):
                    node = self._node(event, 0)
                    if node.value is not None and root:
                        raise UnreadableYaml(node.line, 'a second document starts here. Remove the "---" above it.')
                    root = root if node.value is None else node
        except yaml.MarkedYAMLError as error:
            line, cause = explain(error, self._text)
            is_tabbed = "".join(self._typed.split("\n")[line - 1 : line]).startswith("\t") and "tab" not in cause
            raise UnreadableYaml(line, f"{cause} A tab indents this line." if is_tabbed else cause) from None
        except UnicodeDecodeError:
            # Only a tag's %-escapes can spell bytes that are not UTF-8.
            raise UnreadableYaml(self._text.count("\n", 0, self._text.find("%")) + 1, yaml_errors.A_TAG) from None
        return root or YamlNode({}, 1)

    def _node(self, event: Any, depth: int) -> YamlNode:
        line = event.start_mark.line + 1
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event.anchor, line, depth)
        if event.tag is not None and event.tag != "tag:yaml.org,2002:str":
            raise UnreadableYaml(line, yaml_errors.A_TAG)
        if event.anchor:
            return self._anchored(event, line, depth)
        return self._scalar(event) if kind is ScalarEvent else YamlNode(self._collection(event, line, depth + 1), line)

    def _scalar(self, event: Any) -> YamlNode:
        text, line = event.value, event.start_mark.line + 1
        if "\0" in text:
            raise UnreadableYaml(line, yaml_errors.NOT_A_CHARACTER)
        self._size += len(text.encode()) + 1
        if self._size > MOST_BYTES:
            raise UnreadableYaml(line, _TOO_LARGE)
        return YamlNode(text if text or event.style else None, line)

    def _collection(self, start: Any, line: int, depth: int) -> list[YamlNode] | dict[str, YamlNode]:
        self._count(1, depth, line)
        is_mapping = type(start) is yaml.MappingStartEvent
        end = yaml.MappingEndEvent if is_mapping else yaml.SequenceEndEvent
        in_braces = is_mapping and start.flow_style
        children: list[YamlNode] = []
        for child in self._events:
            if (kind := type(child)) is end:
                break
            if kind is not ScalarEvent:
                children.append(self._node(child, depth))
            elif in_braces and len(children) % 2 == 0 and not _COLON.match(self._text, child.end_mark.index):
                self._join_decimals(children, child)
            elif child.tag is None and child.anchor is None:
                children.append(self._scalar(child))
            else:
                children.append(self._node(child, depth))
        in_brackets = start.flow_style and not is_mapping and children
        if in_brackets and (
            doubt := yaml_errors.doubtful_comma(self._text[start.end_mark.index : child.start_mark.index])
        ):
            self.faults.append((line, doubt))
        return self._mapping(children) if is_mapping else children

    def _join_decimals(self, children: list[YamlNode], rest: Any) -> None:
        """To YAML, `{interval: 0,5 s}` has a second key, `5 s`, with no value."""
        at = rest.start_mark.index
        whole = children[-1].value if children else None
        is_number = isinstance(whole, str) and yaml_errors.DECIMAL_COMMA.fullmatch(f"{whole},{rest.value}")
        if not is_number or not self._text.endswith(f"{whole},", 0, at) or next(self._events).value:
            raise UnreadableYaml(rest.start_mark.line + 1, yaml_errors.NOT_AN_ENTRY)
        children[-1] = YamlNode(f"{whole},{rest.value}", children[-1].line)

    def _anchored(self, event: Any, line: int, depth: int) -> YamlNode:
        name, event.anchor = event.anchor, None
        self._anchors.pop(name, None)
        size_before, deepest_before, self._deepest = self._size, self._deepest, depth
        node = self._node(event, depth)
        if node.value is None:
            raise UnreadableYaml(line, yaml_errors.AN_ANCHOR)
        self._anchors[name] = node, self._size - size_before, self._deepest - depth
        self._deepest = max(self._deepest, deepest_before)
        return node

    def _alias(self, name: str, line: int, depth: int) -> YamlNode:
        if name not in self._anchors:
            raise UnreadableYaml(line, yaml_errors.NO_SUCH_ANCHOR)
        node, size, inner_depth = self._anchors[name]
        self._count(size, depth + inner_depth, line)
        return YamlNode(node.value, line)

    def _count(self, size: int, depth: int, line: int) -> None:
        self._size += size
        if depth > self._deepest:
            self._deepest = depth
            if depth > MOST_DEPTH:
                raise UnreadableYaml(line, yaml_errors.TOO_DEEP)
        if self._size > MOST_BYTES:
            raise UnreadableYaml(line, _TOO_LARGE)

    def _mapping(self, children: list[YamlNode]) -> dict[str, YamlNode]:
        entries: dict[str, YamlNode] = {}
        own: dict[str, YamlNode] = {}
        for key, node in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                raise UnreadableYaml(
                    key.line, f"a key must be plain text. Is this a value with braces in it? {QUOTE_IT}"
                )
            if key.value in own:
                self.faults += given_twice(key.value, own[key.value], YamlNode(node.value, key.line))
            elif key.value == "<<":
                self._merge(node, entries)
            else:
                node.line = key.line
                entries[key.value] = node
            own.setdefault(key.value, node)
        return entries

    def _merge(self, merged: YamlNode, entries: dict[str, YamlNode]) -> None:
        for source in merged.value if isinstance(merged.value, list) else [merged]:
            if not isinstance(source.value, dict):
                raise UnreadableYaml(source.line, '"<<" merges mappings. Give it an alias of one, or a list of them.')
            for key, node in source.value.items():
                entries.setdefault(key, node)
