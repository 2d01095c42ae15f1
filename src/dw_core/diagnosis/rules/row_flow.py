"""Row counts on the way from the sources to a table: where rows start, and what drops or multiplies them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from dw_core.sql.expressions import Conditions
from dw_core.sql.query_node import QueryNode

StageKind = Literal[
    "join",
    "filter",  # Conditions in a WHERE clause.
    "merge",  # GROUP BY, DISTINCT, QUALIFY, HAVING or LIMIT.
    "build",  # From what a table's SQL gives now to what the table holds.
    "incremental_build",  # The same, for a table that keeps its rows between builds.
]


@dataclass(frozen=True)
class Stage:
    """Something in a model that turns `before` rows into `after`."""

    kind: StageKind
    node: QueryNode
    before: int
    after: int
    joins: int = 0
    """How many of the node's joins have been made by then. For a join, its own number."""
    conditions: Conditions = ()
    """A filter's conditions. For a join, the conditions that were applied before it."""
    scale: float = 1.0
    """How many rows of the failed table one row here ends up as."""
    scope: Conditions = ()
    """The check's window and filter, if only those rows were counted."""

    @property
    def effect(self) -> float:
        """How many rows it adds to the failed table. Negative if it drops rows."""
        return self.scale * (self.after - self.before)

    @property
    def is_build(self) -> bool:
        """Whether it compares a stored table with its SQL, and so is no part of that SQL."""
        return self.kind in ("build", "incremental_build")


@dataclass(frozen=True)
class RowSource:
    """A table whose SQL is not known, usually a dbt source, and whose rows become the failed table's."""

    table: str
    rows: int
    scale: float
    """How many rows of the failed table one of its rows ends up as."""
    scope: Conditions = ()
    """The check's window and filter, if they can be put in terms of its rows."""


@dataclass
class RowFlow:
    """All that was counted upstream of one table."""

    stages: list[Stage] = field(default_factory=list)
    sources: list[RowSource] = field(default_factory=list)
    """Nearest first."""
    tables: list[str] = field(default_factory=list)
    """Every stored table on the way, nearest first."""
    is_complete: bool = True
    """False if some part could not be counted."""
    is_scoped: bool = False
    """Whether every stage was counted within the check's window and filter."""

    def without(self, tables: Collection[str]) -> RowFlow:
        """A copy that leaves out these tables and the stages in them."""
        return RowFlow(
            [stage for stage in self.stages if stage.node.model not in tables],
            [source for source in self.sources if source.table not in tables],
            [table for table in self.tables if table not in tables],
            self.is_complete,
            self.is_scoped,
        )
