"""Insert a value into YAML as text, in the file's own style, so that comments, order and layout stay."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any

import yaml

from dw_core.config.yaml_limits import load_limited
from dw_core.repairs.edits.text import UnsafeEdit, insert_lines, line_end, line_start

YamlPath = list[str | int]
"""The keys and indexes that lead from a document's root to one of its values."""

_DASH = re.compile(r"^( *)-(?=\s)", re.MULTILINE)
_PLAIN_TEXT = re.compile(r"[^\W\d][\w.(), ']*")


@dataclass(frozen=True)
class _Indents:
    """How far a file indents a mapping, and a list's dashes, under their key."""

    mapping: int = 2
    dash: int = 2


def load_yaml(text: str) -> Any:
    """The document's value. Raises UnsafeEdit if the text is not YAML."""
    try:
        return load_limited(text)
    except (yaml.YAMLError, ValueError):
        raise UnsafeEdit("its YAML has a layout that cannot be edited in place") from None


def insert_value(text: str, path: YamlPath, addition: Any) -> str:
    """Add the items of a list, or the entries of a dict, at the end of the collection at `path`."""
    root: Any = yaml.compose(text, yaml.SafeLoader)
    key, node = _find(root, path)
    indents = _indents_of(root)
    if isinstance(node, yaml.ScalarNode) and node.value:  # `columns: null`
        return text[: node.start_mark.index] + _flow_text(addition) + text[node.end_mark.index :]
    if isinstance(node, yaml.ScalarNode):  # `columns:`
        lines = _block_lines(addition, _column_of(text, key) + indents.dash, indents)
        return insert_lines(text, line_end(text, key.end_mark.index), lines)
    if node.flow_style:
        return _append_to_flow(text, node, addition)
    lines = _block_lines(addition, _indent_of_block(text, node), indents)
    end = len(text[: _end_of(node)].rstrip())
    return insert_lines(text, line_end(text, end), lines)


def _find(root: Any, path: YamlPath) -> tuple[Any, Any]:
    """The last key on the path, and the node at its end."""
    key, node = None, root
    for part in path:
        if isinstance(part, int):
            node = node.value[part]
        else:
            key, node = _entry(node, part)
    return key, node


def _entry(mapping: Any, name: str) -> tuple[Any, Any]:
    for key, value in mapping.value:
        if key.value == name:
            return key, value
    raise UnsafeEdit("its YAML takes this part from an anchor")


def _append_to_flow(text: str, node: Any, addition: Any) -> str:
    """Add to a collection that is written in brackets or braces."""
    items = _flow_text(addition)[1:-1]
    if node.value:
        position = _end_of(node.value[-1])
        return f"{text[:position]}, {items}{text[position:]}"
    position = node.end_mark.index - 1
    return f"{text[:position]}{items}{text[position:]}"


def _end_of(node: Any) -> int:
    """Where a node's own text ends. A block's end mark lies past the comments that belong to what follows."""
    if isinstance(node, tuple):
        key, value = node
        return max(_end_of(key), _end_of(value))
    if isinstance(node, yaml.ScalarNode) or node.flow_style:
        return int(node.end_mark.index)
    return max(_end_of(child) for child in node.value)


def _indent_of_block(text: str, node: Any) -> int:
    """The column of a block mapping's keys, or of a block list's dashes."""
    if isinstance(node, yaml.MappingNode):
        first_key, _ = node.value[0]
        return _column_of(text, first_key)
    first_dash = _DASH.search(text, line_start(text, node.start_mark.index))
    return len(first_dash[1]) if first_dash else 0


def _column_of(text: str, node: yaml.Node) -> int:
    start = node.start_mark.index
    return len(text[line_start(text, start) : start].removeprefix("\ufeff"))


def _indents_of(root: yaml.Node) -> _Indents:
    """The file's indents, as its first block list shows them."""
    for key, value in root.value:
        if isinstance(value, yaml.SequenceNode) and not value.flow_style:
            first_item = value.value[0]
            dash_column = min(value.start_mark.column, first_item.start_mark.column - 2)
            dash = max(0, dash_column - key.start_mark.column)
            return _Indents(mapping=dash or 2, dash=dash)
    return _Indents()


def _flow_text(value: Any) -> str:
    return yaml.safe_dump(value, default_flow_style=True, sort_keys=False, width=10**6).strip()


def _block_lines(value: Any, indent: int, indents: _Indents) -> list[str]:
    """The value as lines in block style. PyYAML cannot indent dashes and mappings separately."""
    margin = " " * indent
    lines = []
    if isinstance(value, list):
        for item in value:
            first, *rest = _block_lines(item, indent + 2, indents)
            lines += [f"{margin}- {first.lstrip()}", *rest]
    elif isinstance(value, dict):
        for key, inner in value.items():
            if isinstance(inner, list):
                lines += [f"{margin}{key}:", *_block_lines(inner, indent + indents.dash, indents)]
            elif isinstance(inner, dict):
                lines += [f"{margin}{key}:", *_block_lines(inner, indent + indents.mapping, indents)]
            else:
                lines.append(f"{margin}{key}: {_scalar_text(inner)}")
    else:
        lines.append(margin + _scalar_text(value))
    return lines


def _scalar_text(value: Any) -> str:
    """The value without quotes, if it reads back the same that way."""
    if isinstance(value, str) and _PLAIN_TEXT.fullmatch(value) and load_yaml(value) == value:
        return value
    return json.dumps(value, ensure_ascii=False)
