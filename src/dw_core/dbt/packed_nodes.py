"""The selectable nodes in the outline's cache. They stay packed until a selector is tried."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from dw_core.lineage.selectable import SelectableNode, SelectableProject


def pack(project: SelectableProject) -> dict[str, Any]:
    """Most nodes have the same config as many others, so a row has the number of its config."""
    numbers: dict[str, int] = {}
    rows = {}
    for table, node in project.nodes.items():
        number = numbers.setdefault(json.dumps(node.config), len(numbers))
        rows[table] = [*node[:-1], number]
    configs = [json.loads(config) for config in numbers]
    return {"nodes": json.dumps([rows, configs]), "folders": sorted(project.folders)}


def unpack(packed: dict[str, Any]) -> SelectableProject:
    """What `pack` was given."""
    return SelectableProject(_PackedNodes(packed["nodes"]), frozenset(packed["folders"]))


class _PackedNodes(Mapping[str, SelectableNode]):
    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _nodes(self) -> dict[str, SelectableNode]:
        rows, configs = json.loads(self._text)
        return {table: SelectableNode._make([*row[:-1], configs[row[-1]]]) for table, row in rows.items()}

    def __getitem__(self, table: str) -> SelectableNode:
        return self._nodes[table]

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)
