"""Remember what a table was built from when its checks passed, to tell later what has changed."""

from __future__ import annotations

import json
import time
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from typing import TypeVar

from sqlalchemy.engine import Connection

from dw_core.checks.inputs import Column, LearnedShape
from dw_core.checks.results import OWN_CHECKS, Outcome, Run, Series
from dw_core.diagnosis.rules.history import BuildHistory, GoodBuild, Key, SourceLog
from dw_core.errors import AmbiguousName, DwError, QueryError, UnknownName
from dw_core.runtime.catalog import Catalog, catalog_of
from dw_core.runtime.project import Project
from dw_core.store import facts, observations, tables
from dw_core.store.codec import decode, plain

T = TypeVar("T")
_NAMES: dict[type, str] = {GoodBuild: "good build", SourceLog: "source"}
MOST_SOURCES = 20
COUNTING_SECONDS = 10.0
RECOUNT_AFTER = timedelta(minutes=15)
"""In logical time, so that the checks of one build count a source once between them."""


def remember_good_build(project: Project, run: Run) -> None:
    """Does nothing for a run that failed, or that is older than the last good one."""
    if run.outcome in (Outcome.FAIL, Outcome.ERROR, Outcome.SKIPPED):
        return
    catalog = catalog_of(project)
    if not catalog.graph.parents(run.table) and not catalog.versions_of(run.table):
        return
    counts = project.config.diagnosis.count_sources and project.has_warehouse and run.source == OWN_CHECKS
    with project.store.read() as connection:
        last = _get(connection, GoodBuild, run.table)
        # dbt's tests may pass a build that our checks then fail, so ours outrank them.
        if last and (last.at > run.at or (last.source == OWN_CHECKS and run.source != OWN_CHECKS)):
            return
        sources = sources_of(catalog, run.table) if counts else []
        logs = {source: _get(connection, SourceLog, source) or SourceLog() for source in sources}
    due = [name for name, log in logs.items() if not log.seen_at or run.at - log.seen_at >= RECOUNT_AFTER]
    seen = _count(project, catalog, due) if due else {}
    with project.store.write() as connection:
        good = GoodBuild(run.at, run.checked_at, catalog.versions_of(run.table), run.source)
        _put(connection, run.table, good)
        for source in due:  # One that could not be counted waits its turn too, or every check would try.
            _put(connection, source, logs[source].noting(run.at, *seen.get(source, (None, ()))))


def past_of(project: Project, table: str, at: datetime) -> BuildHistory:
    catalog = catalog_of(project)
    with project.store.read() as connection:
        good = _get(connection, GoodBuild, table)
        logs = {}
        for source in sources_of(catalog, table):
            log = (_get(connection, SourceLog, source) or SourceLog()).until(
                good.at if good else at - RECOUNT_AFTER
            )
            logs[source] = log if log.counts else replace(log, counts=_own_counts(connection, source, at))

    @cache
    def learned(name: str) -> LearnedShape:
        with project.store.read() as connection:
            return tables.learned(connection, name)

    def keys(name: str) -> list[Key]:
        node, settings = catalog.graph.nodes.get(name), catalog.settings.get(name)
        declared = [*([settings.key] if settings and settings.key else []), *(node.keys if node else ())]
        return declared or [(column,) for column in learned(name).keys]

    edited = catalog.edited_since(good.versions, table) if good else frozenset()
    config = project.config
    return BuildHistory(
        at, good, logs, edited, keys, lambda name: learned(name).schema, config.holidays, config.timezone
    )


def sources_of(catalog: Catalog, table: str) -> list[str]:
    """The tables upstream that dbt does not compute, nearest first."""
    nodes = (catalog.graph.nodes[node_id] for node_id in catalog.graph.upstream(table))
    return [n.id for n in nodes if n.relation and n.kind not in ("model", "snapshot")][:MOST_SOURCES]


def _own_counts(connection: Connection, source: str, at: datetime) -> tuple[tuple[datetime, int], ...]:
    """From the source's own checks, if they count all of it."""
    past = observations.history(connection, source, OWN_CHECKS, at).get(Series("row_count"))
    return tuple((moment, round(rows)) for moment, rows in past.points) if past else ()


def _count(
    project: Project, catalog: Catalog, sources: list[str]
) -> dict[str, tuple[int | None, tuple[Column, ...]]]:
    """A source that cannot be counted must not fail the check. A view is not counted: that would run it."""
    from sqlglot import exp

    seen: dict[str, tuple[int | None, tuple[Column, ...]]] = {}
    deadline = time.monotonic() + COUNTING_SECONDS
    with suppress(DwError), project.warehouse() as warehouse:
        for source in sources:
            if (left := deadline - time.monotonic()) <= 0:
                break
            with suppress(QueryError, UnknownName, AmbiguousName):
                relation = warehouse.describe(catalog.graph.nodes[source].relation or source)
                seen[source] = None, relation.columns
                if not relation.is_view and not relation.required_filter:
                    query = exp.select(exp.Count(this=exp.Star())).from_(relation.table())
                    seen[source] = warehouse.query(query, timeout=left)[0][0], relation.columns
    return seen


def _get(connection: Connection, kind: type[T], table: str) -> T | None:
    stored = facts.get(connection, f"{_NAMES[kind]} {table}")
    return None if stored is None else decode(kind, json.dumps(stored))


def _put(connection: Connection, table: str, value: GoodBuild | SourceLog) -> None:
    facts.put(connection, f"{_NAMES[type(value)]} {table}", plain(value))
