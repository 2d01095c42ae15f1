"""What lies upstream and downstream of a table or a column."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from dw_core.lineage.graph import Node

if TYPE_CHECKING:
    from dw_core.lineage.columns import ColumnRef

Direction = Literal["upstream", "downstream"]


@dataclass(frozen=True)
class Trace:
    node: Node
    upstream: tuple[Node, ...]
    """Nearest first, as is `downstream`."""
    downstream: tuple[Node, ...]


@dataclass(frozen=True)
class ColumnTrace:
    start: ColumnRef
    links: Mapping[ColumnRef, tuple[ColumnRef, ...]]
    """Each column reached, with its neighbours in the direction that was asked for."""
    gaps: tuple[str, ...]
    """Why some models could not be followed."""
