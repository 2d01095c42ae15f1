"""Add a test to dbt's YAML by inserting text, so that comments, order and layout stay as they are."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any

import yaml

from dw_core.repairs.edits.text import UnsafeEdit, insert_lines, line_end, line_start

Path = list[str | int]
_TEST_KEYS = ("data_tests", "tests")


@dataclass(frozen=True)
class DataTest:
    entry: tuple[str, ...]
    """Where it goes: ("models", model), ("seeds", seed) or ("sources", source, "tables", table)."""
    column: str
    test: str | dict[str, Any]
    quote: bool = False
    """Whether the column's name only works in quotes."""

    @property
    def name(self) -> str:
        return _name_of(self.test)


def add_test(text: str, wanted: DataTest, default_key: str) -> str:
    """The file with the test. `default_key` is `tests` or `data_tests`, for a file that has neither."""
    before = _load(text)
    if not isinstance(before, dict):
        raise UnsafeEdit("it holds no properties")
    used = re.search(r"(?:^|[{,-])\s*(data_tests|tests)\s*:", text, re.MULTILINE)
    expected = _unshared(before)
    addition = _add(expected, wanted, used[1] if used else default_key)
    if addition is None:
        return text
    after = _insert(text, *addition)
    # Anchors, merges and odd scalars can all make an insertion mean something else.
    if _load(after) != expected:
        raise UnsafeEdit("its YAML shares this part with others, or has a layout that would be disturbed")
    return after


def _add(document: dict[str, Any], wanted: DataTest, key: str) -> tuple[Path, Any] | None:
    """Change `document`. Returns the path of the collection that grew, and what it gained."""
    levels = [*zip(wanted.entry[::2], wanted.entry[1::2], strict=True), ("columns", wanted.column)]
    path: Path = []
    here = document
    for depth, (section, name) in enumerate(levels):
        items = _list(here, section)
        names = [str(item.get("name", "") if isinstance(item, dict) else "").lower() for item in items]
        if name.lower() not in names:
            new: dict[str, Any] = {**({"quote": True} if wanted.quote else {}), key: [wanted.test]}
            for inner_section, inner_name in reversed(levels[depth + 1 :]):
                new = {inner_section: [{"name": inner_name, **new}]}
            return _append(here, path, section, {"name": name, **new})
        path += [section, names.index(name.lower())]
        here = items[names.index(name.lower())]
    key = next((known for known in _TEST_KEYS if known in here), key)
    if wanted.name in map(_name_of, _list(here, key)):
        return None
    return _append(here, path, key, wanted.test)


def _append(mapping: dict[str, Any], path: Path, key: str, item: Any) -> tuple[Path, Any]:
    known = key in mapping
    mapping[key] = [*_list(mapping, key), item]
    return ([*path, key], [item]) if known else (path, {key: [item]})


def _insert(text: str, path: Path, addition: Any) -> str:
    root: Any = yaml.compose(text, yaml.SafeLoader)
    key, node = None, root
    for part in path:
        if isinstance(part, int):
            node = node.value[part]
        else:
            key, node = next(((k, v) for k, v in node.value if k.value == part), (None, None))
            if key is None:
                raise UnsafeEdit("its YAML takes this part from an anchor")
    step, dash = _indents(root)
    flow = yaml.safe_dump(addition, default_flow_style=True, sort_keys=False, width=10**6).strip()
    if isinstance(node, yaml.ScalarNode) and node.value:  # `columns: null`
        return text[: node.start_mark.index] + flow + text[node.end_mark.index :]
    if isinstance(node, yaml.ScalarNode):  # `columns:`
        assert key
        lines = _block(addition, _column(text, key) + dash, step, dash)
        return insert_lines(text, line_end(text, key.end_mark.index), lines)
    if node.flow_style:
        at = _end(node.value[-1]) if node.value else node.end_mark.index - 1
        return f"{text[:at]}{', ' if node.value else ''}{flow[1:-1]}{text[at:]}"
    if isinstance(node, yaml.MappingNode):
        indent = _column(text, node.value[0][0])
    else:
        dashes = re.compile(r"^( *)-(?=\s)", re.MULTILINE).search(
            text, line_start(text, node.start_mark.index)
        )
        indent = len(dashes[1]) if dashes else 0
    end = len(text[: _end(node)].rstrip())
    return insert_lines(text, line_end(text, end), _block(addition, indent, step, dash))


def _end(node: Any) -> int:
    """Where a node's own text ends. A block's end mark lies past the comments that belong to what follows."""
    if isinstance(node, tuple):
        return max(_end(part) for part in node)
    if isinstance(node, yaml.ScalarNode) or node.flow_style:
        return int(node.end_mark.index)
    return max(_end(child) for child in node.value)


def _column(text: str, node: yaml.Node) -> int:
    start = node.start_mark.index
    return len(text[line_start(text, start) : start].removeprefix("\ufeff"))


def _indents(root: yaml.Node) -> tuple[int, int]:
    """How far this file indents a mapping, and a list's dashes, under their key."""
    for key, value in root.value:
        if isinstance(value, yaml.SequenceNode) and not value.flow_style:
            first = value.value[0].start_mark.column - 2
            dash = max(0, min(value.start_mark.column, first) - key.start_mark.column)
            return dash or 2, dash
    return 2, 2


def _block(value: Any, indent: int, step: int, dash: int) -> list[str]:
    pad, lines = " " * indent, []
    if isinstance(value, list):
        for item in value:
            first, *rest = _block(item, indent + 2, step, dash)
            lines += [f"{pad}- {first.lstrip()}", *rest]
    elif isinstance(value, dict):
        for key, inner in value.items():
            if isinstance(inner, (list, dict)):
                further = dash if isinstance(inner, list) else step
                lines += [f"{pad}{key}:", *_block(inner, indent + further, step, dash)]
            else:
                lines.append(f"{pad}{key}: {_scalar(inner)}")
    else:
        lines.append(pad + _scalar(value))
    return lines


def _scalar(value: Any) -> str:
    plain = isinstance(value, str) and re.fullmatch(r"[^\W\d][\w.(), ']*", value) and _load(value) == value
    return str(value) if plain else json.dumps(value, ensure_ascii=False)


def _load(text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError):
        raise UnsafeEdit("its YAML has a layout that cannot be edited in place") from None


def _unshared(value: Any) -> Any:
    """A copy in which a change to one alias leaves the others alone."""
    if isinstance(value, dict):
        return {key: _unshared(inner) for key, inner in value.items()}
    return [_unshared(inner) for inner in value] if isinstance(value, list) else value


def _list(mapping: dict[str, Any], key: str) -> list[Any]:
    items = mapping.get(key) or []
    if not isinstance(items, list):
        raise UnsafeEdit(f"its `{key}` is not a list")
    return items


def _name_of(test: Any) -> str:
    return str(test.get("test_name") or next(iter(test), "") if isinstance(test, dict) else test)
