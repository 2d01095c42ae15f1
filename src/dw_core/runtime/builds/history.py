"""Reading back what was on record at a table's last good build."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from functools import cache

from sqlalchemy.engine import Connection

from dw_core.checks.builds import Code, GoodBuild, SourceLog
from dw_core.checks.contents import Contents
from dw_core.checks.inputs import Column, Key, LearnedShape
from dw_core.checks.results import OWN_CHECKS, Series
from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.runtime.builds.sources import RECOUNT_AFTER, sources_of
from dw_core.runtime.catalog import Catalog, catalog_of
from dw_core.runtime.project import Project
from dw_core.store import observations, tables
from dw_core.store.named_values import (
    CODE_VERSIONS,
    GOOD_BUILD,
    PASSED_TESTS,
    SOURCE_CONTENTS,
    SOURCE_LOG,
    label_key,
)


def build_history(project: Project, table: str, at: datetime, source: str = OWN_CHECKS) -> BuildHistory:
    """What is known of a table and its sources from before `at`, when the checks of `source` failed."""
    catalog = catalog_of(project)
    source_logs = {}
    with project.store.read() as connection:
        good = _last_good_build(connection, table, source)
        until = good.at if good else at - RECOUNT_AFTER
        for name in sources_of(catalog.graph, table):
            source_log = (SOURCE_LOG.get(connection, name) or SourceLog()).until(until)
            if not source_log.counts:
                source_log = replace(source_log, counts=_counts_from_checks(connection, name, at))
            source_logs[name] = source_log
        key = label_key(connection)

    @cache
    def learned_shape(name: str) -> LearnedShape:
        with project.store.read() as connection:
            return tables.learned_shape(connection, name)

    def keys(name: str) -> list[Key]:
        return _declared_keys(catalog, name) or [(column,) for column in learned_shape(name).keys]

    def accepted_columns(name: str) -> tuple[Column, ...]:
        return learned_shape(name).schema

    @cache
    def code(unique_id: str) -> list[Code]:
        with project.store.read() as connection:
            versions = CODE_VERSIONS.get(connection, unique_id) or []
        return [version for version in versions if good and version.record <= good.record]

    @cache
    def contents(name: str) -> list[Contents]:
        with project.store.read() as connection:
            recorded = SOURCE_CONTENTS.get(connection, name) or []
        unbroken: list[Contents] = []
        for each in recorded:
            if good and each.record <= good.record:
                unbroken = [*unbroken, each] if each.checksum else []
        return unbroken

    return BuildHistory(
        at=at,
        good=good,
        logs=source_logs,
        edited=catalog.edited_since(good.versions, table) if good else frozenset(),
        keys=keys,
        accepted_columns=accepted_columns,
        holidays=project.config.holidays,
        timezone=project.config.timezone,
        code=code,
        contents=contents,
        checksum_key=key,
    )


def _last_good_build(connection: Connection, table: str, source: str) -> GoodBuild | None:
    """The last that the checks which have now failed had passed, or else that any had."""
    if source != OWN_CHECKS:
        tested = PASSED_TESTS.get(connection, table)
        if tested and tested.source == source:
            return tested
    return GOOD_BUILD.get(connection, table)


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
