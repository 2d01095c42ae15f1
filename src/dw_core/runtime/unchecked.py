"""Make readers wait for checks that could not even start, as for those that could not finish.

The warehouse or dbt's manifest may be what failed, so names are read by what was last known of them.
"""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy.engine import Connection

from dw_core.checks.results import OWN_CHECKS, Outcome, Result, Run, Window
from dw_core.config.tables import TableSettings
from dw_core.errors import (
    AmbiguousName,
    CredentialNotSet,
    DwError,
    Refused,
    StoreUnreachable,
    UnknownName,
    Unreachable,
    WrongTarget,
)
from dw_core.lineage.graph import Graph, Node
from dw_core.lineage.selectors import is_selector
from dw_core.names import table_id
from dw_core.runtime import acts
from dw_core.runtime.catalog import Catalog, last_known_catalog, policy_for, resolve
from dw_core.runtime.examine import Examination, settings_of
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.runtime.selection import last_known_tables
from dw_core.runtime.submit import time_and_window
from dw_core.store import holds

log = logging.getLogger("dw_core")


@dataclass(frozen=True)
class Asked:
    """The checks that someone asked for."""

    wanted: Sequence[str]
    """Names and selectors."""
    excluded: Sequence[str] = ()
    at: datetime | None = None
    window: Window | None = None
    declared: Mapping[str, Any] | None = None


def hold_unchecked(project: Project, asked: Asked, error: DwError) -> None:
    """Record that `error` kept these checks from starting. The caller goes on to raise it."""
    if not project.has_warehouse or isinstance(error, StoreUnreachable | WrongTarget):
        return
    if isinstance(error, CredentialNotSet) and not project.store.known_scope.is_identified:
        return  # Nothing says which warehouse was meant, so the readers of every one would wait.
    from dw_core.runtime.react import Reaction

    try:
        with last_known_catalog(project) as catalog:
            if isinstance(error, Unreachable):
                _add_new_tables(catalog.graph, asked.wanted)
            tables = last_known_tables(project, asked.wanted, asked.excluded)
            examinations = [_not_started(project, catalog, table, asked, error) for table in tables]
            reactions = [Reaction(project, examination) for examination in examinations]
        with project.store.write() as connection:
            for reaction in reactions:
                reaction.apply(connection)
    except DwError as failure:
        log.warning("The readers of %s could not be made to wait: %s", ", ".join(asked.wanted), failure)
    send_alerts(project)


def waiver_for(project: Project, name: str) -> acts.Act:
    """The act that ends the wait for a table's checks, also if that name turned out to be no table."""
    try:
        table = resolve(project, name).id
    except UnknownName:
        table = name.lower()
        with project.store.read() as connection:
            if not _waits(connection, table):
                raise
    policy = policy_for(project, table)
    with project.store.read() as connection:
        return acts.waiver(connection, table, policy)


def require_waiting(connection: Connection, table: str) -> None:
    """Refuse to waive the checks of a table that nobody waits for."""
    if not _waits(connection, table):
        raise Refused(f"Nothing waits for a check of {table}. To end an incident's hold, use `dw release`.")


def _waits(connection: Connection, table: str) -> bool:
    return any(hold.table == table and not hold.incident for hold in holds.on(connection, [table]))


def _add_new_tables(graph: Graph, wanted: Sequence[str]) -> None:
    """A table's first check counts too, if its name has a schema and so tells its id."""
    for name in wanted:
        try:
            if not is_selector(name) and graph.get(name) is None:
                graph.add(Node(table_id(name, graph.home), relation=name, confirmed=False))
        except (UnknownName, AmbiguousName) as error:
            log.debug("%s names no one table: %s", name, error)


def _not_started(project: Project, catalog: Catalog, table: str, asked: Asked, error: DwError) -> Examination:
    """The run that a check would have left, for the same window if that can be told."""
    node, now = catalog.graph.nodes[table], project.now()
    run = Run(table, now, now, (Result("row_count", Outcome.ERROR, detail=str(error)),), OWN_CHECKS)
    settings = catalog.settings.get(table) or TableSettings()
    on_any_rows = Examination(run, None, settings, rows_are_known=False)
    if not node.confirmed or (project.config.dbt and catalog.outline is None):
        return on_any_rows
    try:
        settings = settings_of(project, node, asked.declared)
        at, window = time_and_window(project, settings, asked.at, asked.window)
    except DwError as mistake:
        log.debug("The rows that the check of %s would have read are not known: %s", table, mistake)
        return on_any_rows
    run = replace(run, at=at, window=window, settings=dict(asked.declared or {}) or None)
    return Examination(run, node.relation, settings)
