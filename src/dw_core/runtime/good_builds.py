"""Remember what a table was built from when its checks passed, to tell later what has changed."""

from __future__ import annotations

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy.engine import Connection

from dw_core.checks.builds import GoodBuild, SourceLog
from dw_core.checks.inputs import Column, Key, LearnedShape
from dw_core.checks.logical_times import horizon, supersedes
from dw_core.checks.results import OWN_CHECKS, Outcome, Run, Series
from dw_core.errors import AmbiguousName, DwError, QueryError, UnknownName
from dw_core.runtime.catalog import Catalog, catalog_of
from dw_core.runtime.project import Project
from dw_core.store import observations, tables
from dw_core.store.named_values import GOOD_BUILD, SOURCE_LOG

if TYPE_CHECKING:
    from dw_core.diagnosis.rules.history import BuildHistory
    from dw_core.warehouse.base import Warehouse


log = logging.getLogger("dw_core")

MOST_SOURCES = 20
COUNTING_SECONDS = 10.0
RECOUNT_AFTER = timedelta(minutes=15)
"""In logical time, so that the checks of one build count a source once between them."""


class _SourceCount(NamedTuple):
    rows: int | None = None
    columns: tuple[Column, ...] = ()


def remember_good_build(project: Project, run: Run) -> None:
    """Store the code versions and source counts behind a run, unless it failed or a better one is stored."""
    if run.outcome in (Outcome.FAIL, Outcome.ERROR, Outcome.SKIPPED):
        return
    catalog = catalog_of(project)
    if not catalog.graph.parents(run.table) and not catalog.versions_of(run.table):
        return

    sources = []
    counts_sources = project.config.diagnosis.count_sources is not False
    if counts_sources and project.has_warehouse and run.source == OWN_CHECKS:
        sources = sources_of(catalog, run.table)
    due: dict[str, SourceLog] = {}
    with project.store.read() as connection:
        last = GOOD_BUILD.get(connection, run.table)
        if last and _outranks(last, run):
            return
        for source in sources:
            source_log = SOURCE_LOG.get(connection, source) or SourceLog()
            if source_log.seen_at and source_log.seen_at > horizon(run.at, run.checked_at):
                source_log = source_log.until(run.at)
            if not source_log.seen_at or run.at - source_log.seen_at >= RECOUNT_AFTER:
                due[source] = source_log

    counts = _count_sources(project, catalog, list(due))
    build = GoodBuild(run.at, run.checked_at, catalog.versions_of(run.table), run.source)
    with project.store.write() as connection:
        GOOD_BUILD.put(connection, build, run.table)
        # A source that could not be counted waits its turn too, or every check would try.
        for source, source_log in due.items():
            rows, columns = counts.get(source, _SourceCount())
            SOURCE_LOG.put(connection, source_log.with_observation(run.at, rows, columns), source)


def build_history(project: Project, table: str, at: datetime) -> BuildHistory:
    """What is known of a table and its sources from before its failure at `at`."""
    from dw_core.diagnosis.rules.history import BuildHistory

    catalog = catalog_of(project)
    source_logs = {}
    with project.store.read() as connection:
        good = GOOD_BUILD.get(connection, table)
        until = good.at if good else at - RECOUNT_AFTER
        for source in sources_of(catalog, table):
            source_log = (SOURCE_LOG.get(connection, source) or SourceLog()).until(until)
            if not source_log.counts:
                source_log = replace(source_log, counts=_counts_from_checks(connection, source, at))
            source_logs[source] = source_log

    @cache
    def learned_shape(name: str) -> LearnedShape:
        with project.store.read() as connection:
            return tables.learned_shape(connection, name)

    def keys(name: str) -> list[Key]:
        return _declared_keys(catalog, name) or [(column,) for column in learned_shape(name).keys]

    def accepted_columns(name: str) -> tuple[Column, ...]:
        return learned_shape(name).schema

    edited = catalog.edited_since(good.versions, table) if good else frozenset()
    config = project.config
    return BuildHistory(
        at, good, source_logs, edited, keys, accepted_columns, config.holidays, config.timezone
    )


def sources_of(catalog: Catalog, table: str) -> list[str]:
    """The tables upstream that dbt does not compute, nearest first."""
    sources = []
    for node_id in catalog.graph.upstream(table):
        node = catalog.graph.nodes[node_id]
        if node.relation and node.kind not in ("model", "snapshot"):
            sources.append(node_id)
    return sources[:MOST_SOURCES]


def _outranks(stored: GoodBuild, run: Run) -> bool:
    """A later build does. So do our checks over dbt's tests, which may pass a build that ours then fail."""
    if not supersedes(run.at, stored.at, run.checked_at):
        return True
    return stored.source == OWN_CHECKS and run.source != OWN_CHECKS


def _declared_keys(catalog: Catalog, table: str) -> list[Key]:
    keys: list[Key] = []
    settings, node = catalog.settings.get(table), catalog.graph.nodes.get(table)
    if settings and settings.key:
        keys.append(settings.key)
    if node:
        keys += node.keys
    keys += [rule.columns for rule in catalog.key_rules(table) if not rule.where]
    return keys


def _counts_from_checks(
    connection: Connection, source: str, at: datetime
) -> tuple[tuple[datetime, int], ...]:
    """The row counts from a source's own checks, if those count all of it."""
    history = observations.history(connection, source, OWN_CHECKS, at).get(Series("row_count"))
    if history is None:
        return ()
    return tuple((moment, round(rows)) for moment, rows in history.points)


def _count_sources(project: Project, catalog: Catalog, sources: Sequence[str]) -> dict[str, _SourceCount]:
    """Count as many as the time allows. A source that cannot be counted must not fail the check."""
    counts: dict[str, _SourceCount] = {}
    if not sources:
        return counts
    deadline = time.monotonic() + COUNTING_SECONDS
    try:
        with project.warehouse() as warehouse:
            may_query = project.config.diagnosis.count_sources or not warehouse.engine.billed
            for source in sources:
                seconds_left = deadline - time.monotonic()
                if seconds_left <= 0:
                    break
                name = catalog.graph.nodes[source].relation or source
                counts[source] = _count_source(warehouse, name, seconds_left, may_query=may_query)
    except DwError as error:
        log.debug("Sources were not counted: %s", error)
    return counts


def _count_source(warehouse: Warehouse, name: str, seconds: float, *, may_query: bool) -> _SourceCount:
    """A view's rows are not counted, as that would run it."""
    from sqlglot import exp

    rows = None
    columns: tuple[Column, ...] = ()
    try:
        relation = warehouse.describe(name)
        columns = relation.columns
        if relation.is_view:
            rows = None
        elif relation.required_filter or not may_query:
            rows = warehouse.catalogue_rows(relation)
        else:
            query = exp.select(exp.Count(this=exp.Star())).from_(relation.table())
            rows = warehouse.query(query, timeout=seconds)[0][0]
    except (QueryError, UnknownName, AmbiguousName) as error:
        log.debug("The source %s was not counted: %s", name, error)
    return _SourceCount(rows, columns)
