"""The warehouse as a search sees it: queries over the query nodes of models, within a budget."""

from __future__ import annotations

import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from sqlglot import exp

from dw_core.config.lineage import DiagnosisSettings
from dw_core.dbt.model_sql import model_query
from dw_core.diagnosis.search.reading import Reading
from dw_core.errors import AmbiguousName, QueryError, UnknownName
from dw_core.lineage.dbt_project import DbtProject
from dw_core.lineage.graph import Graph
from dw_core.lineage.resolver import LineageResolver
from dw_core.names import table_id
from dw_core.sql.expressions import Conditions, count_star, count_where
from dw_core.sql.fragments import from_output
from dw_core.sql.query_graph import QueryGraph, StoredTable
from dw_core.sql.query_node import QueryNode, Untraceable
from dw_core.sql.references import readable_sql
from dw_core.warehouse.base import Relation, Warehouse

UNLIMITED = DiagnosisSettings(max_queries=sys.maxsize, max_time=timedelta(days=1))


class OverBudget(Exception):
    """The search has used up its queries or its time. The message says which."""


class Probe:
    """Runs the queries of one search. Each distinct query runs once, so asking again is free.

    A method that asks the warehouse raises OverBudget once `limits` are reached, and Untraceable if the
    query fails. Its `about` argument is the node to name in that message.
    """

    def __init__(
        self,
        warehouse: Warehouse,
        graph: Graph,
        dbt: DbtProject,
        limits: DiagnosisSettings,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.warehouse = warehouse
        self.graph = graph
        self.dbt = dbt
        resolver = LineageResolver(graph, self.stored_table, self.model_sql)
        self.query_graph = QueryGraph(resolver, warehouse.dialect, warehouse.engine.first_values_column)
        self.queries = 0
        """How many queries have run, counting look-ups in the catalogue."""
        self.ruled_out: list[str] = []
        """Sentences on what was measured and cleared, and on where the search had to stop."""
        self.table_sizes: dict[str, int] = {}
        """The row counts that have come with other measurements."""
        self.limits = limits
        self._held_back = 0.0
        self._clock = clock
        self._deadline = clock() + limits.max_time.total_seconds()
        self._answers: dict[str, list[tuple[Any, ...]]] = {}
        self._relations: dict[str, Relation] = {}
        self.reading = Reading(warehouse, self.query_graph, self._relations)

    def fetch(self, query: exp.Select, about: QueryNode) -> list[tuple[Any, ...]]:
        """The rows of a query over query nodes."""
        return self.run(self.reading.to_run(query), about.model)

    def run(self, query: exp.Query, about: str) -> list[tuple[Any, ...]]:
        """The rows of a query that names the warehouse's own tables. `about` is a table's id."""
        sql = self.warehouse.engine.write(query)
        if sql not in self._answers:
            seconds_left = self._spend_query()
            try:
                self._answers[sql] = self.warehouse.run(sql, timeout=seconds_left)
            except QueryError as error:
                raise Untraceable(f"{about} could not be measured: {error}") from None
        return self._answers[sql]

    def aggregate(self, rows: exp.Select, about: QueryNode, *aggregates: exp.Expr) -> tuple[Any, ...]:
        """The value of each aggregate over `rows`."""
        named = [exp.alias_(aggregate, f"m{index}") for index, aggregate in enumerate(aggregates)]
        return self.fetch(rows.select(*named), about)[0]

    def counts(self, rows: exp.Select, about: QueryNode, *conditions: exp.Expr) -> list[int]:
        """The number of `rows`, and then how many of them meet each condition."""
        values = self.aggregate(rows, about, count_star(), *map(count_where, conditions))
        return [int(value) for value in values]

    def row_count(self, node: QueryNode, scope: Conditions = ()) -> int:
        """How many rows come out of a node and meet `scope`."""
        if not scope and node.is_stored and node.model in self.table_sizes:
            return self.table_sizes[node.model]
        if not scope and (rows := self.reading.rows_from_catalogue(node)) is not None:
            return rows
        return self.counts(from_output(node, scope), node)[0]

    def relation(self, name: str) -> Relation:
        """A table as the warehouse's catalogue has it now, by its id in the graph or by its name."""
        if name not in self._relations:
            self._relations[name] = self._describe(name)
        return self._relations[name]

    def stored_table(self, name: str) -> StoredTable:
        """As `relation`, in the form that a query graph takes."""
        relation = self.relation(name)
        self._relations.setdefault(table_id(name, self.graph.home), relation)
        columns = tuple(column.name for column in relation.columns)
        return StoredTable(relation.table(), columns, relation.is_view)

    def model_sql(self, table: str) -> exp.Query | None:
        """The parsed SQL of a dbt model or snapshot. None for any other table."""
        dbt_node = self.dbt.nodes.get(table)
        if dbt_node is None:
            return None
        return model_query(dbt_node, self.dbt, self.warehouse.parse_query)

    def parent_tables(self, table: str) -> list[str]:
        """The tables that a node reads, looking through parents that are no tables, such as ephemerals."""
        tables = []
        seen = set()
        queue = deque(self.graph.parents(table))
        while queue:
            parent = queue.popleft()
            if parent in seen:
                continue
            seen.add(parent)
            if not self.graph.nodes[parent].relation:
                queue.extend(self.graph.parents(parent))
            elif parent != table:
                tables.append(parent)
        return tables

    def keeps_rows(self, table: str) -> bool:
        """Whether a table is an incremental model or a snapshot."""
        return table in self.dbt.nodes and self.dbt.nodes[table].keeps_rows

    def owner_query(self, query: exp.Select) -> str:
        """A query as SQL for an owner to run, without the columns and CTEs that make no difference."""
        return self.warehouse.engine.write(self.reading.to_show(query), pretty=True, copy=False)

    def readable(self, expression: exp.Expr, node: QueryNode) -> str:
        """An expression from `node` as SQL for a sentence."""
        return readable_sql(expression, node, self.query_graph.dialect)

    def title(self, table: str) -> str:
        """A table's name for a sentence, with "the source" or "the seed" in front if it is one."""
        node = self.graph.nodes.get(table)
        if node and node.kind in ("source", "seed"):
            return f"the {node.kind} {table}"
        return table

    @contextmanager
    def holding_back(self, share: float) -> Iterator[None]:
        """Inside the block, raise Untraceable before the last `share` of the queries or the time is used."""
        before, self._held_back = self._held_back, max(share, self._held_back)
        try:
            yield
        finally:
            self._held_back = before

    def _describe(self, name: str) -> Relation:
        if node := self.graph.nodes.get(name):
            if not node.relation:
                raise Untraceable(f"{name} is no table, so it cannot be measured.")
            name = node.relation
        self._spend_query()
        try:
            return self.warehouse.describe(name)
        except (UnknownName, AmbiguousName, QueryError) as error:
            raise Untraceable(str(error)) from None

    def _spend_query(self) -> float:
        """Count one query against the budget, and return the seconds that are left for it."""
        seconds_left = self._deadline - self._clock()
        if seconds_left <= 0:
            seconds = self.limits.max_time.total_seconds()
            raise OverBudget(f"The search stopped after {seconds:g} s, which is `diagnosis.max_time`.")
        if self.queries >= self.limits.max_queries:
            raise OverBudget(
                f"The search stopped after {self.queries} queries, which is `diagnosis.max_queries`."
            )
        seconds_left -= self._held_back * self.limits.max_time.total_seconds()
        if seconds_left <= 0 or self.queries >= (1 - self._held_back) * self.limits.max_queries:
            raise Untraceable("Not everything was measured, so as to keep within `diagnosis` in dw.yml.")
        self.queries += 1
        return seconds_left
