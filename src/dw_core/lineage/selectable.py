"""What dbt's selectors look at in a node. It is small enough to be cached for gates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from dw_core.lineage.dbt_project import DbtNode, DbtProject


class SelectableNode(NamedTuple):
    """Those fields of a `DbtNode` by which it can be selected."""

    name: str
    resource_type: str
    package: str
    own: bool
    path: str | None
    yaml_path: str | None
    source_name: str | None
    fqn: Sequence[str]
    tags: Sequence[str]
    group: str | None
    config: Mapping[str, Any]


@dataclass(frozen=True)
class SelectableProject:
    """Stands in for a `DbtProject` where the manifest must not be parsed."""

    nodes: Mapping[str, SelectableNode] = field(default_factory=dict)
    """By id in the graph."""
    folders: frozenset[str] = frozenset()
    """In lower case, each dotted path that selects a package or a folder."""


AnyDbtNode: TypeAlias = "SelectableNode | DbtNode"
AnyDbtProject: TypeAlias = "SelectableProject | DbtProject"
