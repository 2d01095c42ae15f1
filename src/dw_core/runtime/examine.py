"""Measure a table and judge it. Nothing is stored here."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dw_core.baselines.days import calendar
from dw_core.baselines.errors import BadSetting
from dw_core.checks.freshness import Cutoffs
from dw_core.checks.inputs import CheckInput, LearnedShape, Profile, SeriesHistory
from dw_core.checks.masks import excuse_masked
from dw_core.checks.results import OWN_CHECKS, Outcome, Result, Run, Series, Window
from dw_core.checks.rules import judge
from dw_core.checks.shape import key_candidates, learn, learn_if_accepted
from dw_core.config.document import Document
from dw_core.config.load import validate
from dw_core.config.tables import TableSettings
from dw_core.errors import (
    AmbiguousName,
    ConfigError,
    DwError,
    QueryError,
    UnknownName,
    Unreachable,
    logged_and_ignored,
)
from dw_core.lineage.graph import Node
from dw_core.runtime.catalog import catalog_of, resolved_catalog
from dw_core.runtime.preload import preload
from dw_core.runtime.project import Project
from dw_core.store import observations, tables

if TYPE_CHECKING:
    from dw_core.runtime.lightdash.metrics import LightdashMetrics
    from dw_core.runtime.publishing.candidates import CandidateSeen
    from dw_core.runtime.values.check import ValuesCheck
    from dw_core.runtime.values.outcome import ValuesOutcome
    from dw_core.warehouse.measure.scope import Scope

Aggregates = Mapping[Hashable, Any]


@dataclass(frozen=True)
class Examination:
    """A run that has been judged and is yet to be stored."""

    run: Run
    relation: str | None
    settings: TableSettings
    shapes: tuple[LearnedShape, LearnedShape] | None = None
    """The shape to take as normal now, and the one to take if a person accepts this run."""
    retryable: bool = False
    """Whether the check could not run for a reason that may pass."""
    values: ValuesOutcome | None = None
    """What the checks of values leave to store."""
    rows_are_known: bool = True
    """False if the check stopped before its window and filter were known. Any later check makes up for it."""
    candidate: CandidateSeen | None = None
    """For a published table: the version of its candidate that was read."""


def settings_of(project: Project, node: Node, declared: Mapping[str, Any] | None = None) -> TableSettings:
    """A table's settings from dw.yml and dbt's `meta`, with what the caller `declared` laid over them."""
    if node.relation is None:
        raise UnknownName(
            f"{node.id} is not a table in the warehouse, so it cannot be checked. Check what it reads."
        )
    if declared and "publish" in declared:
        raise ConfigError(f"Gates and diagnosis must know of `publish` too. Set it for {node.id} in dw.yml.")
    by_table = catalog_of(project).settings
    if mistakes := by_table.mistakes(node.id):
        raise DwError(*mistakes)  # A ConfigError would stop the checks of the other tables too.
    settings = by_table.get(node.id) or TableSettings()
    if not declared:
        return settings
    merged = {**settings.model_dump(exclude_unset=True, by_alias=True), **declared}
    return validate(TableSettings, merged, Document(Path(f"The check declared for {node.id}")))


def holidays_of(project: Project) -> str | None:
    """The country whose holidays count. It is validated here, as the calendars are slow to import."""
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
    """Run a table's checks for the logical time `at`. A warehouse that fails gives a run with an error.

    `asked_as` is the name as typed, which tells apart tables whose names differ only in case.
    """
    from dw_core.runtime.dbt_keys import DbtKeys
    from dw_core.warehouse.measure.profile import measure
    from dw_core.warehouse.measure.scope import scope_of

    settings = settings_of(project, node, declared)
    published = resolved_catalog(project).published.by_id.get(node.id)

    def run_of(*results: Result) -> Run:
        return Run(node.id, at, project.now(), results, OWN_CHECKS, window, dict(declared or {}) or None)

    def read_history(values: ValuesCheck | None) -> tuple[dict[Series, SeriesHistory], str | None]:
        if values:
            values.read_history()
        with project.store.read() as connection:
            history = observations.history(connection, node.id, OWN_CHECKS, at)
        return history, holidays_of(project)

    with project.store.read() as connection:
        learned = tables.learned_shape(connection, node.id)
    try:
        with project.warehouse() as warehouse, ThreadPoolExecutor(1) as background:
            project.store.recognise(warehouse)
            if published:
                from dw_core.runtime.publishing.candidates import find_candidate

                relation, candidate = find_candidate(project, warehouse, published, settings, window)
            else:
                relation, candidate = warehouse.describe(node.relation or node.id, asked_as=asked_as), None
            scope = scope_of(warehouse, relation, settings, window, project.config.timezone)
            dbt_keys = DbtKeys(scope, settings, catalog_of(project).key_rules(node.id))
            keys = dbt_keys.strict_keys(node.keys)
            named_like_keys = () if keys else key_candidates(relation.columns, learned)
            candidates = list(filter(dbt_keys.may_be_learned, named_like_keys))
            values = _values_check(project, node, scope, settings, at)
            reading = background.submit(read_history, values)  # While the warehouse is at work.
            background.submit(preload)
            cutoffs = Cutoffs.of(
                at, window if settings.window else None, project.now(), project.config.timezone
            )
            more = {**dbt_keys.aggregates(), **(values.aggregates() if values else {})}
            lightdash = _lightdash_metrics(project, node, scope, settings)
            locate = partial(_relation_of, project)
            profile = _measure_with_extras(
                partial(measure, scope, settings, keys, candidates, locate, cutoffs),
                more,
                lightdash.aggregates() if lightdash else {},
            )
            of_dbt_keys = dbt_keys.results(profile)
            if values:
                values.measure(profile)
    except (Unreachable, QueryError, UnknownName, AmbiguousName) as error:
        run = run_of(Result("row_count", Outcome.ERROR, detail=str(error)))
        return Examination(run, node.relation, settings, retryable=isinstance(error, Unreachable))

    history, holidays = reading.result()
    inputs = CheckInput(
        table=node.id,
        at=at,
        settings=settings,
        profile=profile,
        learned=learned,
        history=history,
        holidays=holidays,
        timezone=project.config.timezone,
        window=window if settings.window else None,
        now=project.now(),
    )
    results, outcome = tuple(excuse_masked(judge(inputs) + of_dbt_keys, profile, relation.masked)), None
    if values:
        outcome = values.judge(results, profile.rows, holidays)
        results += outcome.results
    if lightdash:
        results += tuple(lightdash.results(inputs))
    run = run_of(*results)
    shapes = learn(inputs, failed=run.outcome is Outcome.FAIL), learn_if_accepted(inputs)
    return Examination(run, str(relation), settings, shapes, values=outcome, candidate=candidate)


def _measure_with_extras(
    measure: Callable[[Aggregates], Profile], needed: Aggregates, extras: Aggregates
) -> Profile:
    """If the `extras` take the pass over its limit of time or cost, it is made again without them."""
    from dw_core.warehouse.failures import QueryTimeout, TooCostly

    if extras:
        with logged_and_ignored(QueryTimeout, TooCostly):
            return measure({**needed, **extras})
    return measure(needed)


def _lightdash_metrics(
    project: Project, node: Node, scope: Scope, settings: TableSettings
) -> LightdashMetrics | None:
    """None if the table has none, or they are off. Then none of their code is loaded."""
    mode = settings.lightdash_metrics or project.config.lightdash_metrics
    if mode == "off" or node.id not in resolved_catalog(project).lightdash:
        return None
    from dw_core.runtime.lightdash.metrics import LightdashMetrics

    return LightdashMetrics(project, node.id, scope, settings)


def _values_check(
    project: Project, node: Node, scope: Scope, settings: TableSettings, at: datetime
) -> ValuesCheck | None:
    """None if the checks of values are off. Then none of their code is loaded."""
    if (settings.values or project.config.values) == "off":
        return None
    from dw_core.runtime.values.check import ValuesCheck

    return ValuesCheck(project, node, scope, settings, at)


def _relation_of(project: Project, name: str) -> str:
    """The relation that a name in the user's SQL or settings stands for."""
    node = catalog_of(project).graph.get(name)
    if node and node.relation:
        return node.relation
    return name
