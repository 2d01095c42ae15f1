"""Where a search has got to, and how it crosses from a stored table into whatever makes that table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from dw_core.diagnosis.search.probe import Probe
from dw_core.incidents.diagnosis import Finding
from dw_core.sql.expressions import Conditions, column_names
from dw_core.sql.fragments import from_output
from dw_core.sql.query_node import QueryNode, Untraceable

ModelPath = tuple[tuple[str, tuple[str, ...]], ...]
"""The ids of models and tables, each with its own names for the columns that are being followed."""


@dataclass(frozen=True)
class Position:
    """Some columns of a query node, reached by following a fault upstream. Variables call it `at`."""

    node: QueryNode
    columns: tuple[str, ...]
    """The columns that are being followed, as `node` calls them."""
    scope: Conditions = ()
    """What a row here must meet to be among those that the failed check read."""
    wrong_rows: float = 0.0
    """How many of the failed table's wrong rows come through here."""
    path: ModelPath = ()
    """From the failed table up to this node's model, which is the last."""

    @classmethod
    def starting_at(
        cls, node: QueryNode, columns: Sequence[str] = (), scope: Conditions = (), wrong_rows: float = 0
    ) -> Position:
        """The first position of a search."""
        return cls(node, ()).move_to(node, columns, scope, wrong_rows)

    def move_to(
        self, node: QueryNode, columns: Sequence[str], scope: Conditions = (), wrong_rows: float = 0
    ) -> Position:
        """The next position upstream. Raises Untraceable if it is in a model that the path has left."""
        path = self.path
        if not path or path[-1][0] != node.model:
            if node.model in dict(path):
                raise Untraceable(f"The lineage of {node.model} leads back to itself.")
            path = (*path, (node.model, tuple(map(node.spelt, columns))))
        return Position(node, tuple(columns), scope, wrong_rows, path)

    @property
    def model(self) -> str:
        """The id of the model or table that the node belongs to."""
        return self.node.model

    @property
    def names(self) -> tuple[str, ...]:
        """The columns as readers of the model know them. Inside its SQL they may have other names."""
        _, names = self.path[-1]
        return names

    @property
    def path_downstream(self) -> ModelPath:
        """From the model's reader down to the failed table."""
        return tuple(reversed(self.path[:-1]))

    def rows_in_scope(self) -> exp.Select:
        """The node's rows that meet `scope`, as a query with no columns yet."""
        return from_output(self.node, self.scope)


def start_in_table(probe: Probe, table: str, columns: Sequence[str], scope: Conditions = ()) -> Position:
    """The first position of a search, in a stored table. Raises Untraceable if it lacks a column."""
    node = probe.query_graph.stored(table)
    found = []
    for column in columns:
        name = node.find(column)
        if name is None:
            raise Untraceable(f"{table} has no column {column}.")
        found.append(name)
    return Position.starting_at(node, found, scope)


def upstream_of_table(probe: Probe, at: Position) -> Position | None:
    """Cross from a stored table to the final node of its SQL; or, with no SQL, to the table that it copies.

    None if nothing is upstream of it. Raises Untraceable if the columns cannot be found there.
    """
    node = probe.query_graph.definition(at.model) or _parent_with_same_columns(probe, at)
    if node is None:
        return None
    for column in at.columns:
        if column not in node.columns:
            raise Untraceable(f"The SQL of {at.model} does not show where {column} comes from.")
    available = set(node.columns)
    scope = tuple(condition for condition in at.scope if available.issuperset(column_names([condition])))
    return at.move_to(node, at.columns, scope, at.wrong_rows)


def _parent_with_same_columns(probe: Probe, at: Position) -> QueryNode | None:
    parents = [probe.query_graph.stored(parent) for parent in probe.parent_tables(at.model)]
    if not parents:
        return None
    alike = [parent for parent in parents if set(at.columns) <= set(parent.columns)]
    if len(alike) != 1:
        raise Untraceable(f"No SQL is known for {at.model}, so its parents were not measured.")
    return alike[0]


def is_view_of(at: Position, upstream: Position) -> bool:
    """Whether `at` is a view and `upstream` its SQL. The two have the same rows, so need no comparing."""
    return at.node.is_view and not upstream.node.is_stored


def not_rebuilt_finding(probe: Probe, at: Position, fault: str, query: exp.Select) -> Finding:
    """The finding that a stored table has a fault which its SQL no longer gives. `query` shows the fault."""
    if probe.keeps_rows(at.model):
        reason = "It keeps rows from earlier runs."
    else:
        reason = "It was not rebuilt since they changed."
    summary = f"{at.model} holds {fault} that its SQL does not give on today's inputs. {reason}"
    column = at.names[0] if len(at.names) == 1 else None
    return Finding("not_rebuilt", at.model, summary, query=probe.owner_query(query), column=column)
