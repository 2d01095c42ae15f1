"""Measure a table and judge it. Nothing is stored here."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy.engine import Connection

from dw_core.baselines.days import calendar
from dw_core.baselines.errors import BadSetting
from dw_core.checks.inputs import CheckInput, LearnedShape, SeriesHistory
from dw_core.checks.results import OWN_CHECKS, Outcome, Result, Run, Series, Window
from dw_core.checks.rules import judge
from dw_core.checks.shape import key_candidates, learn, learn_if_accepted
from dw_core.config.document import Document
from dw_core.config.load import validate
from dw_core.config.tables import TableSettings
from dw_core.errors import AmbiguousName, QueryError, UnknownName, Unreachable
from dw_core.lineage.graph import Node
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.project import Project
from dw_core.store import observations, runs, tables


@dataclass(frozen=True)
class Examination:
    run: Run
    relation: str | None
    settings: TableSettings
    learned: tuple[LearnedShape, LearnedShape] | None = None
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


def holidays_of(project: Project) -> str | None:
    """Checked here, not on loading, because the calendars are slow to import."""
    if country := project.config.holidays:
        try:
            calendar(country)
        except BadSetting as error:
            raise project.document.error(("holidays",), str(error)) from None
    return country


def examine(
    project: Project,
    node: Node,
    at: datetime,
    window: Window | None,
    declared: Mapping[str, Any] | None,
    asked_as: str | None = None,
) -> Examination:
    """`asked_as` is the name as typed, which tells apart tables whose names differ only in case."""
    from dw_core.warehouse.measure.profile import measure
    from dw_core.warehouse.measure.scope import scope_of

    settings = settings_of(project, node, declared)

    def run_of(*results: Result) -> Run:
        return Run(
            node.id, at, project.now(), results, OWN_CHECKS, window, dict(declared) if declared else None
        )

    def recall() -> tuple[dict[Series, SeriesHistory], str | None]:
        with project.store.read() as connection:
            history = observations.history(connection, node.id, OWN_CHECKS, at)
        return history, holidays_of(project)

    with project.store.read() as connection:
        learned = tables.learned(connection, node.id)
    try:
        with project.warehouse() as warehouse, ThreadPoolExecutor(1) as aside:
            relation = warehouse.describe(node.relation or node.id, asked_as=asked_as)
            scope = scope_of(warehouse, relation, settings, window, project.config.timezone)
            keys = (settings.key,) if settings.key else node.keys
            candidates = () if keys else key_candidates(relation.columns, learned)
            recalled = aside.submit(recall)  # While the warehouse is at work.
            profile = measure(scope, settings, keys, candidates, partial(_locate, project))
    except (Unreachable, QueryError, UnknownName, AmbiguousName) as error:
        run = run_of(Result("row_count", Outcome.ERROR, detail=str(error)))
        return Examination(run, node.relation, settings, retryable=isinstance(error, Unreachable))

    history, holidays = recalled.result()
    zone, checked = project.config.timezone, window if settings.window else None
    facts = CheckInput(
        node.id, at, settings, profile, learned, history, holidays, zone, checked, project.now()
    )
    run = run_of(*judge(facts))
    shapes = learn(facts, failed=run.outcome is Outcome.FAIL), learn_if_accepted(facts)
    return Examination(run, str(relation), settings, shapes)


def _locate(project: Project, name: str) -> str:
    node = catalog_of(project).graph.get(name)
    return node.relation if node and node.relation else name


def remember(connection: Connection, examination: Examination) -> None:
    """Store the run and what it teaches."""
    run = examination.run
    if examination.relation:  # An ephemeral model has dbt tests, and no relation.
        observations.save(connection, tables.register(connection, run.table, examination.relation), run)
    if runs.save(connection, run) and examination.learned:
        tables.teach(connection, run.table, *examination.learned)
