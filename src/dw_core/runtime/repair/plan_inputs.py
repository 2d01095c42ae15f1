"""The few measurements that a plan takes."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from sqlglot import exp

from dw_core.config.tables import TableSettings
from dw_core.errors import DwError, QueryError, log_handled
from dw_core.incidents.incident import Incident
from dw_core.incidents.records import Failure
from dw_core.lineage.dbt_project import DbtProject
from dw_core.lineage.graph import Graph
from dw_core.names import quote
from dw_core.repairs.edits.duplicate_rows import DuplicateRows, repeats_query
from dw_core.runtime.examine import settings_of
from dw_core.runtime.project import Project
from dw_core.runtime.repair.plan_bounds import bound_for_plan
from dw_core.sql.bounds import without_alias
from dw_core.sql.expressions import Conditions
from dw_core.store import loads
from dw_core.warehouse.base import Relation, Warehouse
from dw_core.warehouse.measure.counts import all_rows, constant, filled
from dw_core.warehouse.measure.scope import Scope

_JINJA = re.compile(r"\{[{%#]")
_UNSTEADY = (exp.CurrentDate, exp.CurrentDatetime, exp.CurrentTimestamp, exp.Localtimestamp, exp.Anonymous)


class WarehouseMeasures:
    """The measurements that a plan asks for. It connects on first use, and has as long as a diagnosis."""

    def __init__(
        self, project: Project, incident: Incident, graph: Graph, dbt: DbtProject, stack: ExitStack
    ) -> None:
        self._incident = incident
        self._project, self._graph, self._dbt, self._stack = project, graph, dbt, stack
        self._deadline = time.monotonic() + project.config.diagnosis.max_time.total_seconds()
        self._connection: Warehouse | None = None
        self._relations: dict[str, Relation] = {}
        self._duplicates: dict[tuple[str, tuple[str, ...]], DuplicateRows | None] = {}

    def duplicates(self, table: str, key: tuple[str, ...]) -> DuplicateRows | None:
        """How a key repeats in a table. None if that cannot be measured."""
        if (table, key) not in self._duplicates:
            try:
                self._duplicates[table, key] = self._measure_duplicates(table, key) if key else None
            except DwError:
                log_handled()
                self._duplicates[table, key] = None
        return self._duplicates[table, key]

    def nulls(self, table: str, column: str) -> tuple[int, int] | None:
        """A table's rows, and how many have NULL in a column. None if that cannot be measured."""
        try:
            relation = self._describe(table)
            bound = self._bound(table, relation)
            scope = Scope(self._warehouse(), relation, without_alias(bound) if bound else None)
            rows, values = self._row(scope.select(all_rows(), filled(scope, _stored(relation, column))))
        except DwError:
            log_handled()
            return None
        return int(rows), int(rows - values)

    def stored_name(self, table: str, column: str) -> str:
        """A column's name as the warehouse spells it."""
        try:
            return _stored(self._describe(table), column)
        except DwError:
            log_handled()
            return column

    def table_named(self, name: str) -> str | None:
        """The id of the table that dw.yml means by a name."""
        try:
            return self._graph.find(name).id
        except DwError:
            log_handled()
            return None

    def settings(self, failure: Failure) -> TableSettings:
        """The settings by which the failed table was checked."""
        try:
            return settings_of(self._project, self._graph.find(failure.table), failure.settings)
        except DwError:
            log_handled()
            return TableSettings()

    def day_column(self, failure: Failure) -> str | None:
        """The date or timestamp by which the failed table grows. None if it has none."""
        window = self.settings(failure).window
        try:
            with self._project.store.read() as connection:
                name = window.column if window else loads.time_column(connection, failure.table)
            if name is None:
                return None
            relation = self._describe(failure.table)
            column = relation.column(quote(_stored(relation, name)))
        except DwError:
            log_handled()
            return None
        return column.name if relation.family(column).temporal else None

    def constants(self, table: str, column: str, values: Sequence[str]) -> list[str] | None:
        """Values from dw.yml as SQL of the column's type. None if one cannot be of that type."""
        try:
            warehouse, relation = self._warehouse(), self._describe(table)
            scope, typed = Scope(warehouse, relation), relation.column(quote(column))
            return [warehouse.engine.write(constant(scope, typed, value)) for value in values]
        except DwError:
            log_handled()
            return None

    def number(self, query: str, tables: Sequence[str]) -> float | None:
        """The one number that a test's query gives. None if that cannot be measured, or only at a cost."""
        try:
            warehouse = self._warehouse()
            for table in tables:
                relation = self._describe(table)
                if self._bound(table, relation):  # The test would read more than the check did.
                    return None
                call = f"{{{{ {self._dbt.nodes[table].reference} }}}}"
                query = query.replace(call, warehouse.engine.write(relation.table()))
            if _JINJA.search(query):  # dbt would render it, and so run another query than this one.
                return None
            (value,) = self._row(warehouse.parse_query(query))
            number = float(value)
        except (DwError, TypeError, ValueError):
            log_handled()
            return None
        return number if math.isfinite(number) else None

    def _measure_duplicates(self, table: str, key: tuple[str, ...]) -> DuplicateRows:
        relation, warehouse = self._describe(table), self._warehouse()
        unmeasured = DuplicateRows(
            relation.database,
            relation.schema,
            relation.name,
            warehouse.dialect,
            columns=tuple(column.name for column in relation.columns),
            key=tuple(_stored(relation, column) for column in key),
            surplus=0,
            keys=0,
            times=tuple(column.name for column in relation.columns if relation.family(column).temporal),
            loaded_at=self._loaded_at_column(table, relation),
            is_view=relation.is_view,
            bound=self._bound(table, relation),
            alias=warehouse.engine.alias_for(relation.name, relation.families),
        )
        surplus, keys = self._row(repeats_query(unmeasured, []))
        if not surplus:
            return unmeasured
        generated = warehouse.generated_columns(relation)
        return replace(
            unmeasured,
            columns=tuple(column for column in unmeasured.columns if column not in generated),
            surplus=int(surplus),
            keys=int(keys),
            differing=tuple(self._differing_columns(unmeasured)),
        )

    def _differing_columns(self, duplicates: DuplicateRows) -> list[str]:
        """The columns in which rows with the same key differ."""
        others = [column for column in duplicates.columns if column not in duplicates.key]
        batch_size = min(500, self._warehouse().max_columns - 2)
        differing = []
        for start in range(0, len(others), batch_size):
            batch = others[start : start + batch_size]
            _, _, *differs = self._row(repeats_query(duplicates, batch))
            differing += [column for column, flag in zip(batch, differs, strict=True) if flag]
        return differing

    def _bound(self, table: str, relation: Relation) -> Conditions:
        """The part of a table that the failed checks drew on. Raises QueryError if it lacks a needed one.

        A condition that may move with the clock is left out: a cleanup's statements must meet the same rows.
        """
        if not self._warehouse().engine.billed:
            return ()
        conditions = bound_for_plan(self._project, self._warehouse(), self._incident, table)
        bound = tuple(condition for condition in conditions if not condition.find(*_UNSTEADY))
        if relation.required_filter and not bound:
            raise QueryError(f"{table} can only be read with a partition filter.")
        return bound

    def _loaded_at_column(self, table: str, relation: Relation) -> str | None:
        """The column that dbt's `loaded_at_field` names."""
        node = self._dbt.nodes.get(table)
        if node is None or not node.loaded_at_field:
            return None
        wanted = node.loaded_at_field.strip('"`').lower()
        for column in relation.columns:
            if column.name.lower() == wanted:
                return column.name
        return None

    def _row(self, query: exp.Expr) -> tuple[Any, ...]:
        seconds = self._deadline - time.monotonic()
        if seconds <= 0:
            raise QueryError("The time for measuring is spent.")
        return self._warehouse().query(query, timeout=seconds)[0]

    def _describe(self, table: str) -> Relation:
        if table not in self._relations:
            node = self._graph.nodes.get(table)
            if node and node.relation is None:
                raise QueryError(f"{table} is not stored in the warehouse.")
            # A table that a model names outright, without `source()`, is not in the graph.
            name = node.relation if node else None
            self._relations[table] = self._warehouse().describe(name or table)
        return self._relations[table]

    def _warehouse(self) -> Warehouse:
        if self._connection is None:
            self._connection = self._stack.enter_context(self._project.warehouse())
        return self._connection


def _stored(relation: Relation, column: str) -> str:
    exact = any(column == known.name for known in relation.columns)
    return relation.column(quote(column) if exact else column).name
