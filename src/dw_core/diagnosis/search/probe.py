"""The warehouse as a search sees it: queries over the steps of models, within a budget."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.merge_subqueries import merge_subqueries
from sqlglot.optimizer.pushdown_projections import pushdown_projections

from dw_core.config.lineage import DiagnosisSettings
from dw_core.dbt.model_sql import model_query
from dw_core.errors import AmbiguousName, QueryError, UnknownName
from dw_core.lineage.dbt_project import DbtProject
from dw_core.lineage.graph import Graph
from dw_core.names import table_id
from dw_core.sql.query_graph import QueryGraph, Shape
from dw_core.sql.query_node import QueryNode, Untraceable
from dw_core.warehouse.base import Relation, Warehouse

UNLIMITED = DiagnosisSettings(max_queries=sys.maxsize, max_time=timedelta(days=1))


class OverBudget(Exception):
    """The search has had its queries or its time. The message says which."""


class Probe:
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
        self.steps = QueryGraph(graph, warehouse.dialect, self.shape, self.query)
        self.queries = 0
        self.ruled_out: list[str] = []
        self._limits = limits
        self._clock = clock
        self._deadline = clock() + limits.max_time.total_seconds()
        self._answers: dict[str, list[tuple[Any, ...]]] = {}
        self._relations: dict[str, Relation] = {}

    def fetch(self, query: exp.Select, about: QueryNode) -> list[tuple[Any, ...]]:
        sql = self.steps.whole(query).sql(self.warehouse.dialect, copy=False)
        if sql not in self._answers:
            try:
                self._answers[sql] = self.warehouse.run(sql, timeout=self._spend())
            except QueryError as error:
                raise Untraceable(f"{about.owner} could not be measured: {error}") from None
        return self._answers[sql]

    def values(self, frame: exp.Select, about: QueryNode, *aggregates: exp.Expr) -> tuple[Any, ...]:
        return self.fetch(frame.select(*(exp.alias_(a, f"m{i}") for i, a in enumerate(aggregates))), about)[0]

    def counts(self, frame: exp.Select, about: QueryNode, *conditions: exp.Expr) -> list[int]:
        """The rows of `frame`, then how many of them meet each condition."""
        meeting = (exp.Count(this=exp.case().when(condition, "1")) for condition in conditions)
        return [int(n) for n in self.values(frame, about, exp.Count(this=exp.Star()), *meeting)]

    def text(self, query: exp.Select) -> str:
        """For an owner to run, without the columns and CTEs that make no difference."""
        try:
            short = merge_subqueries(pushdown_projections(self.steps.whole(query)))
        except SqlglotError:
            short = self.steps.whole(query)
        return short.sql(self.warehouse.dialect, pretty=True, copy=False)

    def relation(self, name: str) -> Relation:
        if name not in self._relations:
            node = self.graph.nodes.get(name)
            if node and not node.relation:
                raise Untraceable(f"{name} is no table, so it cannot be measured.")
            self._spend()
            try:
                self._relations[name] = self.warehouse.describe(
                    node.relation if node and node.relation else name
                )
            except (UnknownName, AmbiguousName, QueryError) as error:
                raise Untraceable(str(error)) from None
        return self._relations[name]

    def tables_read(self, table: str) -> list[str]:
        """A node's parents, looking through those that are no tables."""
        seen = list(self.graph.parents(table))
        for parent in seen:
            if not self.graph.nodes[parent].relation:
                seen += [above for above in self.graph.parents(parent) if above not in seen]
        return [parent for parent in seen if self.graph.nodes[parent].relation and parent != table]

    def keeps_rows(self, table: str) -> bool:
        return table in self.dbt.nodes and self.dbt.nodes[table].keeps_rows

    def shape(self, name: str) -> Shape:
        relation = self.relation(name)
        self._relations.setdefault(table_id(name, self.graph.home), relation)
        return Shape(relation.table(), tuple(column.name for column in relation.columns), relation.is_view)

    def query(self, table: str) -> exp.Query | None:
        node = self.dbt.nodes.get(table)
        return model_query(node, self.dbt, self.warehouse.parse_query) if node else None

    def _spend(self) -> float:
        left = self._deadline - self._clock()
        if left <= 0:
            seconds = self._limits.max_time.total_seconds()
            raise OverBudget(f"The search stopped after {seconds:g} s, which is `diagnosis.max_time`.")
        if self.queries >= self._limits.max_queries:
            raise OverBudget(
                f"The search stopped after {self.queries} queries, which is `diagnosis.max_queries`."
            )
        self.queries += 1
        return left
