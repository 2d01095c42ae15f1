"""Measure a table and judge it. Nothing is stored here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy.engine import Connection

from dw_core.checks.facts import Facts, Learned
from dw_core.checks.results import OWN_CHECKS, Outcome, Result, Run, Window
from dw_core.checks.rules import judge
from dw_core.checks.shape import key_candidates, learn
from dw_core.config.document import Document
from dw_core.config.load import validate
from dw_core.config.tables import TableSettings
from dw_core.errors import QueryError, UnknownName, Unreachable
from dw_core.lineage.graph import Node
from dw_core.store import observations, runs, tables
from dw_core.workflows.catalog import catalog_of
from dw_core.workflows.project import Project


@dataclass(frozen=True)
class Examination:
    run: Run
    relation: str | None
    settings: TableSettings
    learned: tuple[Learned, Learned] | None = None
    """The shape to take as normal now, and the one to take if a person accepts this run."""
    retryable: bool = False


def settings_of(project: Project, node: Node, declared: Mapping[str, Any] | None = None) -> TableSettings:
    if node.relation is None:
        raise UnknownName(
            f"{node.id} is not a table in the warehouse, so it cannot be checked. Check what it reads."
        )
    settings = catalog_of(project).settings.get(node.id) or TableSettings()
    if not declared:
        return settings
    merged = {**settings.model_dump(exclude_unset=True), **declared}
    return validate(TableSettings, merged, Document(Path(f"The check declared for {node.id}")))


def examine(
    project: Project, node: Node, at: datetime, window: Window | None, declared: Mapping[str, Any] | None
) -> Examination:
    from dw_core.warehouse.profile import measure

    settings = settings_of(project, node, declared)

    window = None  # The whole table is checked, so the run stands for every interval.

    def run_of(*results: Result) -> Run:
        return Run(
            node.id, at, project.now(), results, OWN_CHECKS, window, dict(declared) if declared else None
        )

    with project.store.read() as connection:
        learned = tables.learned(connection, node.id)
        history = observations.history(connection, node.id, OWN_CHECKS, at)
    keys = (settings.key,) if settings.key else node.keys
    try:
        with project.warehouse() as warehouse:
            relation = warehouse.describe(node.relation)
            profile = measure(
                warehouse, relation, settings, keys or key_candidates(relation.columns, learned)
            )
    except (Unreachable, QueryError, UnknownName) as error:
        run = run_of(Result("row_count", Outcome.ERROR, detail=str(error)))
        return Examination(run, node.relation, settings, retryable=isinstance(error, Unreachable))

    config = project.config
    facts = Facts(node.id, at, settings, keys, profile, learned, history, config.holidays, config.timezone)
    run = run_of(*judge(facts))
    shapes = learn(facts, accepting=run.outcome is not Outcome.FAIL), learn(facts, accepting=True)
    return Examination(run, str(relation), settings, shapes)


def remember(connection: Connection, examination: Examination) -> None:
    """Store the run and what it teaches."""
    run = examination.run
    if examination.relation:  # An ephemeral model has dbt tests, and no relation.
        observations.save(connection, tables.register(connection, run.table, examination.relation), run)
    if runs.save(connection, run) and examination.learned:
        tables.teach(connection, run.table, *examination.learned)
