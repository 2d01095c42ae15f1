"""What a plan reads: the dbt project's files, and a few measurements."""

from __future__ import annotations

import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from sqlglot import exp

from dw_core.errors import DwError, QueryError
from dw_core.lineage.dbt_project import DbtProject
from dw_core.lineage.graph import Graph
from dw_core.names import quote
from dw_core.repairs.edits.duplicate_rows import DuplicateRows, named, repeats_query
from dw_core.repairs.edits.project_files import Reader
from dw_core.runtime.project import Project
from dw_core.warehouse.base import Relation, Warehouse


def reader_of(folder: Path | None) -> Reader:
    def read(path: str) -> bytes | None:
        try:
            # A link that leaves the project is not the project's file, and git would not patch through it.
            file = folder and (folder / path).resolve()
            return file.read_bytes() if folder and file and file.is_relative_to(folder.resolve()) else None
        except (OSError, ValueError):
            return None

    return read


def place_in_repository(folder: Path | None) -> str | None:
    """The dbt project's folder from the root of its git checkout, if it is in one."""
    if folder is None:
        return None
    folder = folder.resolve()
    root = next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)
    return None if root is None else "/".join(folder.relative_to(root).parts)


class WarehouseMeasures:
    """Connects on first use, and has as long again as the diagnosis had."""

    def __init__(self, project: Project, graph: Graph, dbt: DbtProject, stack: ExitStack) -> None:
        self._project, self._graph, self._dbt, self._stack = project, graph, dbt, stack
        self._deadline = time.monotonic() + project.config.diagnosis.max_time.total_seconds()
        self._connection: Warehouse | None = None
        self._relations: dict[str, Relation] = {}
        self._copies: dict[tuple[str, tuple[str, ...]], DuplicateRows | None] = {}

    def copies(self, table: str, key: tuple[str, ...]) -> DuplicateRows | None:
        if (table, key) not in self._copies:
            try:
                self._copies[table, key] = self._measure_copies(table, key) if key else None
            except DwError:
                self._copies[table, key] = None
        return self._copies[table, key]

    def nulls(self, table: str, column: str) -> tuple[int, int] | None:
        try:
            relation = self._describe(table)
            filled = exp.Count(this=named(_stored(relation, column)))
            rows, values = self._row(exp.select("count(*)", filled).from_(relation.table()))
        except DwError:
            return None
        return int(rows), int(rows - values)

    def stored(self, table: str, column: str) -> str:
        try:
            return _stored(self._describe(table), column)
        except DwError:
            return column

    def _measure_copies(self, table: str, key: tuple[str, ...]) -> DuplicateRows:
        relation, dialect = self._describe(table), self._warehouse().dialect
        key = tuple(_stored(relation, column) for column in key)
        surplus, keys = self._row(repeats_query(relation.table(), key, [], dialect))
        others = [column.name for column in relation.columns if surplus and column.name not in key]
        differing: list[str] = []
        for start in range(0, len(others), size := min(500, self._warehouse().max_columns - 2)):
            batch = others[start : start + size]
            _, _, *flags = self._row(repeats_query(relation.table(), key, batch, dialect))
            differing += (column for column, flag in zip(batch, flags, strict=True) if flag)
        node = self._dbt.nodes.get(table)
        loaded_at = (node.loaded_at_field or "").strip('"`').lower() if node else ""
        generated = self._warehouse().generated_columns(relation) if surplus else []
        return DuplicateRows(
            relation.database,
            relation.schema,
            relation.name,
            dialect,
            columns=tuple(column.name for column in relation.columns if column.name not in generated),
            key=key,
            surplus=int(surplus),
            keys=int(keys),
            differing=tuple(differing),
            times=tuple(column.name for column in relation.columns if relation.family(column).temporal),
            loaded_at=next((c.name for c in relation.columns if c.name.lower() == loaded_at), None),
            is_view=relation.is_view,
        )

    def _row(self, query: exp.Expr) -> tuple[Any, ...]:
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise QueryError("The time for measuring is spent.")
        return self._warehouse().query(query, timeout=seconds)[0]

    def _describe(self, table: str) -> Relation:
        if table not in self._relations:
            node = self._graph.nodes.get(table)
            if node and node.relation is None:
                raise QueryError(f"{table} is not stored in the warehouse.")
            # A table that a model names outright, without `source()`, is not in the graph.
            self._relations[table] = self._warehouse().describe((node and node.relation) or table)
        return self._relations[table]

    def _warehouse(self) -> Warehouse:
        self._connection = self._connection or self._stack.enter_context(self._project.warehouse())
        return self._connection


def _stored(relation: Relation, column: str) -> str:
    exact = any(column == known.name for known in relation.columns)
    return relation.column(quote(column) if exact else column).name
