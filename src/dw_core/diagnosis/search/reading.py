"""Fitting a search's queries to what may be read: bounds, required partition filters and grants."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.eliminate_ctes import eliminate_ctes
from sqlglot.optimizer.eliminate_joins import eliminate_joins
from sqlglot.optimizer.merge_subqueries import merge_subqueries
from sqlglot.optimizer.pushdown_projections import pushdown_projections

from dw_core.errors import logged_and_ignored
from dw_core.sql.as_written import can_drop_columns
from dw_core.sql.bounds import apply_bound, either, on_one_column, stored_reads
from dw_core.sql.expressions import Conditions, output_column, sources_of
from dw_core.sql.query_graph import QueryGraph
from dw_core.sql.query_node import QueryNode, Untraceable
from dw_core.warehouse.base import Relation, Warehouse


class Reading:
    """Turns queries over query nodes into ones for the warehouse. `relations` has each table, by its id."""

    def __init__(
        self, warehouse: Warehouse, query_graph: QueryGraph, relations: Mapping[str, Relation]
    ) -> None:
        self._warehouse, self._query_graph, self._relations = warehouse, query_graph, relations
        self.bounds: Mapping[str, Conditions] = {}
        """By table, the only rows that matter to the symptom that is being followed."""
        self.recent_since: date | None = None
        """Set while late data is followed. It bounds a table that needs a filter and gets no other."""

    def to_run(self, query: exp.Select) -> exp.Select:
        """Raises Untraceable if the warehouse is sure to refuse it."""
        expanded = self._bounded(query)
        has_unreadable_columns = False
        for table, node in self._query_graph.stored_nodes_in(expanded):
            relation = self._relations.get(node.model)
            if relation is None:
                continue
            if relation.refusal:
                raise Untraceable(relation.refusal)
            if relation.required_filter and not _may_be_filtered(table, relation.required_filter):
                raise Untraceable(
                    f"{node.model} was not measured: it can only be read with a filter on "
                    f"{relation.required_filter}, and none follows from the check or from the models' SQL."
                )
            has_unreadable_columns |= bool(relation.unreadable)
        # A model's `*` names columns that the role may not read, and that the query has no use for.
        return _without_unused_columns(expanded) if has_unreadable_columns else expanded

    def to_show(self, query: exp.Select) -> exp.Select:
        """The query for an owner to run, without the columns, joins and CTEs that make no difference."""
        expanded = self._bounded(query)
        if can_drop_columns(expanded):
            with logged_and_ignored(SqlglotError):
                return merge_subqueries(_without_unused_joins(pushdown_projections(expanded.copy())))
        return expanded

    def bound_of(self, table: str) -> Conditions:
        """What keeps queries to a part of a stored table. Empty if they read all of it."""
        bound = self.bounds.get(table, ())
        relation = self._relations.get(table)
        if relation is None or not relation.required_filter:
            return bound
        names = [relation.required_filter, *self._warehouse.engine.pseudo_columns]
        if on_one_column(bound, names):
            return bound
        # A model that reads the table cannot be built without a filter of its own.
        own_filters = []
        for definition in self._query_graph.definitions_read():
            for source, conditions in stored_reads(definition, (), own_filters=True):
                if source.model == table:
                    own_filters.append(on_one_column(conditions, names))
        return (*bound, *(either(own_filters) or self._recent_partitions(relation)))

    def rows_from_catalogue(self, node: QueryNode) -> int | None:
        """The size of a table that cannot be counted whole, for a node that has all of its rows."""
        while len(node.inputs) == 1 and not node.changes_row_count:
            (source,) = node.inputs.values()
            if source is None:
                return None
            node = source
        relation = self._relations.get(node.model) if node.is_stored else None
        if relation is None or not relation.required_filter or node.model in self.bounds:
            return None
        rows = self._warehouse.catalogue_rows(relation)
        if rows is None:
            raise Untraceable(f"{node.model} was not counted: it can only be read with a partition filter.")
        return rows

    def _recent_partitions(self, relation: Relation) -> Conditions:
        name = relation.required_filter or ""
        is_pseudo_column = name in self._warehouse.engine.pseudo_columns
        if self.recent_since is None or not (is_pseudo_column or name == relation.partition_column):
            return ()
        column = exp.column(name) if is_pseudo_column else output_column(name)
        return (column >= exp.Literal.string(str(self.recent_since)),)

    def _bounded(self, query: exp.Select) -> exp.Select:
        expanded = self._query_graph.expand(query)
        if self._warehouse.engine.billed:
            for table, node in self._query_graph.stored_nodes_in(expanded):
                apply_bound(table, self.bound_of(node.model))
        return expanded


def _may_be_filtered(table: exp.Table, column: str) -> bool:
    """Whether a condition on `column` may reach a table. One outside a CTE may know it by another name."""
    query = table.root()
    if table.find_ancestor(exp.CTE):
        return query.find(exp.Where, exp.Join) is not None
    for clause in query.find_all(exp.Where, exp.Join):
        for named in clause.find_all(exp.Column):
            if named.name.lower() == column.lower() or not named.table:  # A pseudo-column has no table.
                return True
    return False


def _without_unused_joins(query: exp.Select) -> exp.Select:
    """Drop each left join that gives no column and cannot repeat a row, and the CTEs that only it read."""
    while _has_plain_joins(query):
        joins_before = len(list(query.find_all(exp.Join)))
        query = eliminate_ctes(eliminate_joins(query))
        if len(list(query.find_all(exp.Join))) == joins_before:
            break
        query = pushdown_projections(query)  # A join's keys may have been all that needed another join.
    return query


def _has_plain_joins(query: exp.Select) -> bool:
    """Whether sqlglot can tell which joins matter. It takes a SELECT without FROM for one row, wrongly."""
    for select in query.find_all(exp.Select):
        joins = select.args.get("joins") or []
        if not sources_of(select) or (joins and select.is_star):
            return False
        if any(not join.args.get("on") for join in joins):
            return False
    return query.find(exp.Rollup, exp.Cube, exp.GroupingSets) is None


def _without_unused_columns(query: exp.Select) -> exp.Select:
    if not can_drop_columns(query):
        return query
    pruned = query.copy()
    for column in pruned.find_all(exp.Column):  # sqlglot overlooks a use that names no table.
        sources = sources_of(column.parent_select) if column.parent_select else []
        if not column.table and len(sources) == 1 and isinstance(sources[0], exp.Subquery):
            column.set("table", sources[0].args["alias"].this.copy())
    with logged_and_ignored(SqlglotError):
        return pushdown_projections(pruned)
    return query
