"""One named part of a model's SQL, or one stored table, and how to read it.

A model is split into query nodes: its CTEs, its derived tables, the branches of its unions and its final
SELECT. In a node, every column is qualified, and every `*` is spelt out where the columns are known.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlglot import exp

from dw_core.sql.expressions import (
    OUTPUT_ALIAS,
    Conditions,
    conjuncts,
    free_columns,
    is_aggregate,
    spans_rows,
    substitute,
)

EPHEMERAL = "__dbt__cte__"
"""What dbt puts before the name of an ephemeral model that it writes into a reader."""


class Untraceable(Exception):
    """SQL or data cannot be followed any further. The message says why, as a sentence for `ruled_out`."""


@dataclass(eq=False)
class QueryNode:
    """A stored table (it has no `query`), a union (it has `branches`) or a SELECT (it has `inputs`)."""

    name: str
    """Unique in its graph. A query that reads the node has a CTE of this name."""
    model: str
    """The id of the model whose SQL this is part of. For a stored table, that table's id."""
    columns: tuple[str, ...]
    query: exp.Query | None = None
    """None for a stored table or view."""
    inputs: dict[str, QueryNode | None] = field(default_factory=dict)
    """What a SELECT reads, by alias and in order. None stands for UNNEST, VALUES and the like."""
    subquery_inputs: tuple[QueryNode, ...] = ()
    """What a SELECT reads in its subqueries and pivots."""
    branches: tuple[QueryNode, ...] = ()
    """The sides of a UNION, EXCEPT or INTERSECT."""
    table: exp.Table | None = None
    """A stored table's name in the warehouse."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    """A stored table's columns, as the catalogue spells them."""
    is_view: bool = False

    @property
    def is_stored(self) -> bool:
        """Whether it is a table or a view in the warehouse."""
        return self.query is None

    @property
    def aliases(self) -> list[str]:
        """The aliases of its inputs, in order. Join number n brings in `aliases[n]`."""
        return list(self.inputs)

    @property
    def selects(self) -> list[exp.Expr]:
        """A SELECT's output expressions. Empty for a stored table or a union."""
        if self.query is None or self.branches:
            return []
        return self.query.selects

    @property
    def joins(self) -> list[exp.Join]:
        """Its joins, in order."""
        return self.clause("joins") or []

    @property
    def where(self) -> Conditions:
        """The conditions in its WHERE clause."""
        return conjuncts(self.clause("where"))

    @property
    def aggregates(self) -> bool:
        """Whether it groups rows."""
        return bool(self.clause("group")) or any(map(is_aggregate, self.selects))

    @property
    def reduces(self) -> bool:
        """Whether it may return fewer rows than its FROM and WHERE give."""
        return self.aggregates or any(map(self.clause, ("distinct", "qualify", "having", "limit")))

    @property
    def changes_row_count(self) -> bool:
        """Whether a SELECT may return more or fewer rows than its first input has."""
        return bool(self.joins or self.where or self.reduces)

    @property
    def supplying_branches(self) -> tuple[QueryNode, ...]:
        """The branches whose rows come out: all of a UNION's, and the first of an EXCEPT or INTERSECT."""
        if isinstance(self.query, exp.Union):
            return self.branches
        return self.branches[:1]

    def clause(self, name: str) -> Any:
        """One clause of its query, by sqlglot's name for it. None if there is no such clause."""
        if self.query is None:
            return None
        return self.query.args.get(name)

    def find(self, name: str) -> str | None:
        """The column that a check or a person means by `name`, which may be quoted or in another case."""
        bare = name.strip('"`')
        if bare in self.columns:
            return bare
        for column in self.columns:
            if column.lower() == bare.lower():
                return column
        return None

    @property
    def has_unknown_columns(self) -> bool:
        """Whether it may have more columns than it names."""
        return not self.columns or "*" in self.columns

    def may_have(self, name: str) -> bool:
        """Whether it has that column, or has columns that are not known."""
        return self.has_unknown_columns or self.find(name) is not None

    def spelt(self, column: str) -> str:
        """A column's name as the warehouse's catalogue spells it."""
        return self.spellings.get(column, column)

    def formula(self, column: str) -> exp.Expr:
        """The expression by which a SELECT computes a column. Raises Untraceable if it does not show one."""
        for select in self.selects:
            if select.alias_or_name == column and not select.is_star:
                return select.unalias().unnest()
        raise Untraceable(f"The SQL of {self.model} does not show where {column} comes from.")

    def name_in_branch(self, column: str, branch: QueryNode) -> str | None:
        """What one branch of a union calls the union's column. None if the branch lacks it."""
        if self.clause("by_name") or "*" in self.columns or "*" in branch.columns:
            if column in branch.columns or "*" in branch.columns:
                return column
            return None
        if column in self.columns[: len(branch.columns)]:
            return branch.columns[self.columns.index(column)]
        return None

    def in_branches(self, column: str) -> list[NodeColumn]:
        """A union's column in each branch that has it."""
        columns = []
        for branch in self.branches:
            if name := self.name_in_branch(column, branch):
                columns.append(NodeColumn(branch, name))
        return columns

    def input(self, alias: str) -> QueryNode:
        """The node that a SELECT reads as `alias`. Raises Untraceable for UNNEST, VALUES and the like."""
        node = self.inputs.get(alias)
        if node is None:
            name = alias or "something"
            raise Untraceable(f"{self.model} reads {name}, which is no table that can be measured.")
        return node

    def over_inputs(self, expressions: Iterable[exp.Expr]) -> tuple[exp.Expr, ...]:
        """Rewrite expressions over this node's output as expressions over its inputs.

        One that reads an aggregate or a window function is left out, as no single input row decides it.
        """
        rewritten = []
        for expression in expressions:
            formulas = {}
            for column in free_columns(expression):
                if column.table == OUTPUT_ALIAS:
                    formulas[column.name] = self.formula(column.name)
            if not any(map(spans_rows, formulas.values())):
                rewritten.append(substitute(expression, OUTPUT_ALIAS, formulas))
        return tuple(rewritten)


class NodeColumn(NamedTuple):
    """A column of a query node's output."""

    node: QueryNode
    name: str


def column_path(node: QueryNode, column: str) -> list[NodeColumn]:
    """The nodes through which a column passes unchanged, from `node` upstream.

    The last is a stored table, a union, or the SELECT that computes the column.
    """
    path = [NodeColumn(node, column)]
    while not node.is_stored and not node.branches and column in node.columns:
        formula = node.formula(column)
        if not isinstance(formula, exp.Column):
            break
        source = node.inputs.get(formula.table)
        if source is None:
            break
        node, column = source, formula.name
        path.append(NodeColumn(node, column))
    return path


def column_origin(node: QueryNode, column: str) -> NodeColumn:
    """The stored table, union or SELECT from which a column reaches `node` unchanged."""
    return column_path(node, column)[-1]
