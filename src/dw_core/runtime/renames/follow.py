"""Bring the store up to date with the manifest: remember where its models are, and follow the renamed."""

from __future__ import annotations

import logging

from sqlalchemy.engine import Connection

from dw_core.errors import AmbiguousName, ConfigError, UnknownName, WrongTarget
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.project import Project
from dw_core.runtime.renames.changes import Changes, changes_between
from dw_core.runtime.renames.succession import doubt_in_words
from dw_core.runtime.target import Known, Target, require_declared_schema, require_own_target
from dw_core.store import holds, known_models, tables
from dw_core.store.known_models import GoneModel, Summary
from dw_core.store.scope import scope_of

log = logging.getLogger("dw_core")


def follow_renames(project: Project) -> None:
    """Call it before a table's history or incident is used for a write. Mostly there is nothing to do."""
    if project.config.dbt is None:
        return
    succession = catalog_of(project).succession
    if succession and not succession.is_remembered and remember(project, succession.target):
        project.cached_catalog = None


def follow_renames_if_possible(project: Project) -> None:
    """The same, for work on incidents, which must go on where the manifest is missing or another target's."""
    if project.config.dbt is None:
        return
    with project.store.read() as connection:
        if not holds.on(connection, None):  # These callers poll, and need no manifest while all is well.
            return
    try:
        follow_renames(project)
    except (ConfigError, UnknownName, AmbiguousName, WrongTarget) as error:
        log.debug("Renames were not looked for: %s", error)


def remember(project: Project, target: Target) -> bool:
    """Store a manifest's models, and follow its renames. Returns whether this project may.

    One that cannot tell which warehouse it has must leave the models of all alone.
    """
    if not target.models or (project.has_warehouse and not project.store.scope(register=True).is_identified):
        return False
    with project.store.write() as connection:
        known, scope = require_own_target(project, connection, target), scope_of(connection)
        if known and known.scope != scope.number and not scope.is_identified:
            return False
        changes = changes_since(connection, known, target)
        if changes.renames:
            from dw_core.runtime.renames.move import move_tables

            move_tables(project, connection, changes.renames)
        save_models(connection, require_declared_schema(project, target), target, changes, known)
    return True


def changes_since(connection: Connection, known: Known | None, target: Target) -> Changes:
    """What has become of the models that the store knows."""
    if known is None:
        return Changes()
    before = known_models.models(connection, known.key, known.scope)
    return changes_between(before, known.summary.gone, target.models, target.sources)


def save_models(
    connection: Connection, key: str, target: Target, changes: Changes, known: Known | None
) -> None:
    """Store the manifest's models, with those that are gone and were checked or are held."""
    gone_before = known.summary.gone if known else {}
    gone: dict[str, GoneModel] = {}
    for unique_id, found in changes.gone.items():
        table = found.model.table
        if holds.on(connection, [table]):
            gone[unique_id] = found
        elif unique_id in gone_before:  # With nothing at stake, it casts no doubt on every later model.
            suspected = [other for other in found.successors if other in gone_before[unique_id].successors]
            gone[unique_id] = GoneModel(found.model, tuple(suspected))
        elif tables.number_of(connection, table):
            gone[unique_id] = found
    known_models.save(connection, key, target.models, Summary(target.digest, target.whole_digest, gone))


def warn_if_in_doubt(project: Project, table: str) -> None:
    """Say in the log that a table may be one that is gone, under a new name."""
    succession = project.cached_catalog and project.cached_catalog.succession
    if not succession or not succession.doubts:
        return
    with project.store.read() as connection:
        doubts = succession.again(connection).doubts
    for gone, successors in doubts.items():
        if table in successors:
            log.warning("%s", doubt_in_words(gone, table))
