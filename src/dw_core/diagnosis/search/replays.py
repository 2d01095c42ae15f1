"""Measuring a failed check as if some models had been built from other SQL. Nothing is written."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from dw_core.dbt.model_sql import model_text
from dw_core.dbt.render import cte_name
from dw_core.diagnosis.rules.gauges import Reading
from dw_core.diagnosis.search.gauges import Gauge
from dw_core.diagnosis.search.probe import Probe
from dw_core.errors import DwError, log_handled
from dw_core.sql.normalize import drop_incremental_filters
from dw_core.sql.query_graph import written_name
from dw_core.sql.query_node import Untraceable
from dw_core.sql.replay import replayed, tables_read

MOST_REPLAYED = 200
"""The most models in one query."""


class Replays:
    """Keeps each model's parsed SQL for the length of one search."""

    def __init__(self, probe: Probe) -> None:
        self._probe = probe
        self._texts: dict[str, str | None] = {}
        self._parsed: dict[tuple[str, str], exp.Query | None] = {}
        self._ephemerals = {}
        for table, node in probe.dbt.nodes.items():
            if node.materialized == "ephemeral":
                self._ephemerals[cte_name(node).lower()] = table

    def text(self, table: str) -> str | None:
        """A model's compiled SQL of today. None for a table that has none."""
        if table not in self._texts:
            node = self._probe.dbt.nodes.get(table)
            self._texts[table] = model_text(node, self._probe.dbt) if node else None
        return self._texts[table]

    def parse(self, table: str, text: str | None) -> exp.Query | None:
        """A version of a model's own SQL, for a full build and without its ephemeral parents' CTEs."""
        if text is None:
            return None
        if (table, text) not in self._parsed:
            try:
                self._parsed[table, text] = self._own_query(table, text)
            except (DwError, SqlglotError, RecursionError):
                log_handled()
                self._parsed[table, text] = None
        return self._parsed[table, text]

    def today(self, table: str) -> exp.Query | None:
        """`parse` of today's SQL."""
        return self.parse(table, self.text(table))

    def tables_in(self, query: exp.Expr) -> list[str]:
        """The ids of the known tables that a query reads."""
        return list(dict.fromkeys(table for _, table in tables_read(query, self._identify)))

    def read(self, gauge: Gauge, rebuilt: Collection[str], instead: Mapping[str, exp.Query]) -> Reading:
        """The gauge's reading, had the tables in `rebuilt` and all below them been built just now.

        Those in `instead` are built from that SQL. Raises Untraceable if that cannot be measured.
        """
        graph = self._probe.graph
        measured = self.tables_in(gauge.query)
        needed = {*measured, *graph.upstream(*measured)}
        changed = needed & {*rebuilt, *instead}
        tables = needed & {*changed, *graph.downstream(*changed)}
        if len(tables) > MOST_REPLAYED:
            raise Untraceable(f"{len(tables)} models are too many to run as one query.")
        definitions: dict[str, exp.Query] = {}
        for table in graph.in_build_order(sorted(tables)):
            self._define(table, instead, definitions)
        query = replayed(gauge.query, definitions, self._identify) if definitions else gauge.query
        return gauge.read(self._probe.run(query, measured[0] if measured else "The check"))

    def can_rebuild(self, table: str) -> bool:
        """Whether a query gives what a build of the table would. A snapshot also holds the past."""
        node = self._probe.dbt.nodes.get(table)
        return node is not None and node.resource_type == "model" and self.today(table) is not None

    def _define(
        self, table: str, instead: Mapping[str, exp.Query], definitions: dict[str, exp.Query]
    ) -> None:
        """Add a table's SQL, after that of the ephemeral models which it reads."""
        if table in definitions:
            return
        query = instead.get(table) or (self.today(table) if self.can_rebuild(table) else None)
        if query is None:
            raise Untraceable(f"{table} cannot be run again as a query.")
        for parent in self.tables_in(query):
            if parent != table and parent in self._ephemerals.values():
                self._define(parent, instead, definitions)
        definitions[table] = query

    def _own_query(self, table: str, text: str) -> exp.Query:
        warehouse = self._probe.warehouse
        query = warehouse.parse_query(text)
        for cte in list(query.ctes):
            parent = self._ephemerals.get(cte.alias.lower())
            if parent and parent != table and self.today(parent):
                cte.pop()
        if not query.ctes:
            query.set("with_", None)
        drop_incremental_filters([read for read, name in tables_read(query, self._identify) if name == table])
        return query

    def in_normal_form(self, query: exp.Query) -> exp.Expr:
        """A copy that equals another's if the two differ only in layout, comments, quotes and letter case."""
        normal = normalize_identifiers(query.copy(), dialect=self._probe.warehouse.dialect)
        for identifier in normal.find_all(exp.Identifier):
            identifier.set("quoted", False)
        return normal

    def _identify(self, table: exp.Table) -> str | None:
        if not table.db and table.name.lower() in self._ephemerals:
            return self._ephemerals[table.name.lower()]
        try:
            node = self._probe.graph.get(written_name(table))
        except DwError:
            log_handled()
            return None
        return node.id if node and node.relation else None
