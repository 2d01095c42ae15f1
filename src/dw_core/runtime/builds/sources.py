"""Record the row counts and columns of a good build's sources, and the contents of the small ones."""

from __future__ import annotations

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy.engine import Connection

from dw_core.checks.builds import SourceLog
from dw_core.checks.contents import MOST_CONTENTS, Contents
from dw_core.checks.inputs import Column
from dw_core.checks.logical_times import horizon
from dw_core.checks.results import OWN_CHECKS, Run
from dw_core.errors import AmbiguousName, DwError, QueryError, UnknownName
from dw_core.lineage.graph import Graph
from dw_core.runtime.catalog import Catalog
from dw_core.runtime.project import Project
from dw_core.store.named_values import SOURCE_CONTENTS, SOURCE_LOG, label_key, next_record

if TYPE_CHECKING:
    from sqlglot import exp

    from dw_core.warehouse.base import Relation, Warehouse

log = logging.getLogger("dw_core")

MOST_SOURCES = 50
COUNTING_SECONDS = 10.0
RECOUNT_AFTER = timedelta(minutes=15)
"""In logical time, so that the checks of one build count a source once between them."""
_NOT_MEASURED = Contents(0, "")


class _Due(NamedTuple):
    """A source to measure for the sake of `run`, with what is on record."""

    run: Run
    log: SourceLog
    contents: list[Contents]


class _Measured(NamedTuple):
    rows: int | None = None
    columns: tuple[Column, ...] = ()
    contents: Contents = _NOT_MEASURED


def sources_of(graph: Graph, table: str) -> list[str]:
    """The tables upstream that dbt does not compute, nearest first. A seed is its own."""
    sources = [table] if graph.nodes[table].kind == "seed" else []
    for node_id in graph.upstream(table):
        node = graph.nodes[node_id]
        if node.relation and node.kind not in ("model", "snapshot"):
            sources.append(node_id)
    return sources[:MOST_SOURCES]


def record_sources(project: Project, catalog: Catalog, runs: Sequence[Run]) -> None:
    """Measure those sources of the runs' tables whose turn it is."""
    if project.config.diagnosis.count_sources is False or not project.has_warehouse:
        return
    with project.store.read() as connection:
        due = _due_sources(connection, catalog.graph, runs)
        if not due:
            return
        key = label_key(connection)

    measured = _measure_all(project, catalog.graph, due, key)
    with project.store.write() as connection:
        record = next_record(connection)
        # A source that could not be counted waits its turn too, or every check would try.
        for source, (run, source_log, known) in due.items():
            rows, columns, contents = measured.get(source, _Measured())
            if run.source == OWN_CHECKS:
                SOURCE_LOG.put(connection, source_log.with_observation(run.at, rows, columns), source)
            else:
                SOURCE_LOG.put(connection, replace(source_log, tested_at=run.at), source)
            # A gap is recorded too, or older contents would pass for those of this build.
            if contents.checksum != (known[-1] if known else _NOT_MEASURED).checksum:
                recorded = [*known, replace(contents, record=record)]
                SOURCE_CONTENTS.put(connection, recorded[-MOST_CONTENTS:], source)


def _due_sources(connection: Connection, graph: Graph, runs: Sequence[Run]) -> dict[str, _Due]:
    run_by_source = {source: run for run in runs for source in sources_of(graph, run.table)}
    due = {}
    for source, run in run_by_source.items():
        source_log = SOURCE_LOG.get(connection, source) or SourceLog()
        if source_log.seen_at and source_log.seen_at > horizon(run.at, run.checked_at):
            source_log = source_log.until(run.at)
        if _is_due(source_log, run):
            due[source] = _Due(run, source_log, SOURCE_CONTENTS.get(connection, source) or [])
    return due


def _is_due(source_log: SourceLog, run: Run) -> bool:
    if run.source == OWN_CHECKS:
        return not source_log.seen_at or run.at - source_log.seen_at >= RECOUNT_AFTER
    return not source_log.tested_at or abs(run.at - source_log.tested_at) >= RECOUNT_AFTER


def _measure_all(project: Project, graph: Graph, due: Mapping[str, _Due], key: bytes) -> dict[str, _Measured]:
    """Count as many as the time allows, and then read the small ones. Nothing here may fail the check."""
    measured: dict[str, _Measured] = {}
    try:
        with project.warehouse() as warehouse:
            may_query = project.config.diagnosis.count_sources or not warehouse.engine.billed
            reader = _SourceReader(warehouse, key, may_query=may_query)
            for source in due:
                measured[source] = reader.count(source, graph.nodes[source].relation or source)
            for source in sorted(measured, key=lambda source: measured[source].rows or 0):
                contents = reader.contents(source, measured[source].rows, due[source].contents)
                measured[source] = measured[source]._replace(contents=contents or _NOT_MEASURED)
    except DwError as error:
        log.debug("Sources were not counted: %s", error)
    return measured


class _SourceReader:
    """Queries sources until `COUNTING_SECONDS` are over."""

    def __init__(self, warehouse: Warehouse, key: bytes, *, may_query: bool) -> None:
        self._warehouse, self._key, self._may_query = warehouse, key, may_query
        self._deadline = time.monotonic() + COUNTING_SECONDS
        self._queried: dict[str, Relation] = {}

    def count(self, source: str, name: str) -> _Measured:
        """A view's rows are not counted, as that would run it."""
        from sqlglot import exp

        measured = _Measured()
        if time.monotonic() >= self._deadline:
            return measured
        try:
            relation = self._warehouse.describe(name)
            measured = _Measured(None, relation.columns)
            if relation.is_view:
                return measured
            if relation.required_filter or not self._may_query:
                return measured._replace(rows=self._warehouse.catalogue_rows(relation))
            ((rows,),) = self._run(exp.select(exp.Count(this=exp.Star())).from_(relation.table()))
            self._queried[source] = relation
            return measured._replace(rows=rows)
        except (QueryError, UnknownName, AmbiguousName) as error:
            log.debug("The source %s was not counted: %s", name, error)
            return measured

    def contents(self, source: str, rows: int | None, known: Sequence[Contents]) -> Contents | None:
        """What a counted source holds, or None if it is too large or the time is up."""
        from dw_core.warehouse.measure.contents import ContentsReader

        if source not in self._queried or rows is None or time.monotonic() >= self._deadline:
            return None
        reader = ContentsReader(self._warehouse, self._queried[source], self._key, self._run)
        if rows >= reader.most_rows:
            return None
        last = known[-1] if known and known[-1].checksum else None
        try:
            if last and last.rows == rows and reader.is_unchanged(last):
                return last
            return reader.read(last)
        except QueryError as error:
            log.debug("The contents of %s were not measured: %s", source, error)
            return None

    def _run(self, query: exp.Select) -> list[tuple[Any, ...]]:
        return self._warehouse.query(query, timeout=self._deadline - time.monotonic())
