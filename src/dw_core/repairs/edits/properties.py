"""Add a data test to a column in dbt's properties YAML."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from dw_core.repairs.edits.text import UnsafeEdit
from dw_core.repairs.edits.yaml_text import YamlPath, insert_value, load_yaml

_KEY_IN_USE = re.compile(r"(?:^|[{,-])\s*(data_tests|tests)\s*:", re.MULTILINE)


@dataclass(frozen=True)
class DataTest:
    """A generic test on one column, as its YAML would give it."""

    entry: tuple[str, ...]
    """Where it goes: ("models", model), ("seeds", seed) or ("sources", source, "tables", table)."""
    column: str
    test: str | dict[str, Any]
    quote: bool = False
    """Whether the column's name only works in quotes."""

    @property
    def name(self) -> str:
        return _test_name(self.test)


@dataclass(frozen=True)
class _Addition:
    """The collection of a document that grew, and what it gained."""

    path: YamlPath
    value: Any


def add_test(text: str, wanted: DataTest, default_key: str) -> str:
    """The file with the test. `default_key` is `tests` or `data_tests`, for a file that has neither."""
    document = load_yaml(text)
    if not isinstance(document, dict):
        raise UnsafeEdit("it holds no properties")
    key_in_use = _KEY_IN_USE.search(text)
    tests_key = key_in_use[1] if key_in_use else default_key
    expected = _copy_without_aliases(document)
    addition = _add_to_document(expected, wanted, tests_key)
    if addition is None:
        return text
    edited = insert_value(text, addition.path, addition.value)
    # Anchors, merges and odd scalars can all make an insertion mean something else.
    if load_yaml(edited) != expected:
        raise UnsafeEdit("its YAML shares this part with others, or has a layout that would be disturbed")
    return edited


def _add_to_document(document: dict[str, Any], wanted: DataTest, tests_key: str) -> _Addition | None:
    """Put the test in `document`, with any entries that lead to it. None if it is there already."""
    levels = list(zip(wanted.entry[::2], wanted.entry[1::2], strict=True))
    levels.append(("columns", wanted.column))
    path: YamlPath = []
    entry = document
    for depth, (section, name) in enumerate(levels):
        items = _list_under(entry, section)
        index = _index_of(items, name)
        if index is None:
            new_entry = _new_entry(name, levels[depth + 1 :], wanted, tests_key)
            return _append(entry, path, section, new_entry)
        path += [section, index]
        entry = items[index]
    if "data_tests" in entry:
        tests_key = "data_tests"
    elif "tests" in entry:
        tests_key = "tests"
    if any(_test_name(test) == wanted.name for test in _list_under(entry, tests_key)):
        return None
    return _append(entry, path, tests_key, wanted.test)


def _new_entry(name: str, below: list[tuple[str, str]], wanted: DataTest, tests_key: str) -> dict[str, Any]:
    """An entry that holds the (section, name) levels `below` it, the last of which is the tested column."""
    entry: dict[str, Any] = {"name": name}
    if below:
        section, inner_name = below[0]
        entry[section] = [_new_entry(inner_name, below[1:], wanted, tests_key)]
        return entry
    if wanted.quote:
        entry["quote"] = True
    entry[tests_key] = [wanted.test]
    return entry


def _index_of(items: list[Any], name: str) -> int | None:
    """The position of the entry with this name, in any letter case."""
    for index, item in enumerate(items):
        if isinstance(item, dict) and str(item.get("name", "")).lower() == name.lower():
            return index
    return None


def _append(mapping: dict[str, Any], path: YamlPath, key: str, item: Any) -> _Addition:
    """Add to the list under `key` in the mapping at `path`, or start that list."""
    had_key = key in mapping
    mapping[key] = [*_list_under(mapping, key), item]
    if had_key:
        return _Addition([*path, key], [item])
    return _Addition(path, {key: [item]})


def _copy_without_aliases(value: Any) -> Any:
    """A deep copy in which a change to one alias leaves the others alone."""
    if isinstance(value, dict):
        return {key: _copy_without_aliases(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_copy_without_aliases(inner) for inner in value]
    return value


def _list_under(mapping: dict[str, Any], key: str) -> list[Any]:
    items = mapping.get(key) or []
    if not isinstance(items, list):
        raise UnsafeEdit(f"its `{key}` is not a list")
    return items


def _test_name(test: Any) -> str:
    """dbt takes a bare name, a mapping with `test_name`, or a mapping whose first key is the name."""
    if not isinstance(test, dict):
        return str(test)
    if not test:
        return ""
    first_key, *_ = test
    return str(test.get("test_name") or first_key)
