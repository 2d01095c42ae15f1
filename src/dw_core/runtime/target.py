"""Whether a dbt manifest is for the project's environment. One for another target is never used."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from sqlalchemy.engine import Connection

from dw_core.dbt.outline import Outline
from dw_core.dbt.targets import Move, Places, change_of_target, main_schema, schema_matching
from dw_core.errors import WrongTarget
from dw_core.names import database_in, fold, table_id
from dw_core.runtime.earlier_places import earlier_models
from dw_core.store import environments, known_models
from dw_core.store.known_models import KnownModel, Models, Summary
from dw_core.store.scope import Scope, scope_of
from dw_core.warehouse.connect import home_database

if TYPE_CHECKING:
    from dw_core.runtime.project import Project

_REMEDY = "Run `dbt parse` with the right --target, or choose that target's environment with DW_ENVIRONMENT."


@dataclass(frozen=True)
class Target:
    """What one manifest builds, and where."""

    dbt_project: str
    models: Models
    file: str = "dbt's manifest"
    sources: frozenset[str] = frozenset()
    """The ids of the tables that it only reads."""
    home: tuple[str, ...] = ()

    @classmethod
    def of(cls, outline: Outline) -> Target:
        """The target of the project's own manifest."""
        models, sources = {}, set()
        for node in outline.nodes:
            if node.kind == "source":
                sources.add(node.id)
            elif node.unique_id and node.relation:
                version = outline.versions.get(node.unique_id, "")
                models[node.unique_id] = KnownModel(node.id, node.relation, version, node.selector)
        return cls(outline.project_name, models, sources=frozenset(sources), home=outline.home)

    def has_become_candidate(self, unique_id: str, before: KnownModel) -> bool:
        """Whether a model is now published to where it was built before. That is no other target."""
        model = self.models.get(unique_id)
        if model is None or table_id(model.relation, self.home) == model.table:
            return False
        return table_id(before.relation, self.home) == model.table

    @cached_property
    def places(self) -> Places:
        return places_of(self.models)

    @cached_property
    def digest(self) -> str:
        """Changes with `places`."""
        return _digest("\n".join([*self.places, *self.places.values()]))

    @cached_property
    def whole_digest(self) -> str:
        """Changes with `models`."""
        return _digest(repr(self.models))


@dataclass(frozen=True)
class Known:
    """What the store has on the dbt project, for the project's warehouse and environment."""

    key: str
    scope: int
    summary: Summary


def places_of(models: Models) -> Places:
    """The relation of each."""
    return {unique_id: model.relation for unique_id, model in models.items()}


def known_in_scope(connection: Connection, key: str) -> list[Known]:
    """The warehouse's own record. A project that cannot tell its warehouse gets those of all."""
    scope, summaries = scope_of(connection), known_models.summaries(connection, key)
    if scope.is_identified and scope.number in summaries:
        return [Known(key, scope.number, summaries[scope.number])]
    return [Known(key, number, summary) for number, summary in summaries.items() if scope.covers(number)]


def require_own_target(project: Project, connection: Connection, target: Target) -> Known | None:
    """Raise WrongTarget unless the manifest is this environment's. Returns what it was compared with."""
    if not target.models:
        return None
    ours = known_in_scope(connection, require_declared_schema(project, target))
    move = None
    for known in ours:
        if known.summary.places == target.digest:
            return known
        move = _change_since(project, known_models.models(connection, known.key, known.scope), target)
        if move is None:
            return known
    if not ours:
        require_no_other_environment(project, connection, target)
        move = _change_since(project, earlier_models(connection, target.models), target)
    if move:
        raise WrongTarget(
            f"{target.file} is for another target than {_ours(project)}: it builds "
            f"{'.'.join(fold(move.after))}, which was {'.'.join(fold(move.before))}. {_REMEDY}",
            "If the tables have really moved, run `dw adopt --as NAME --reason TEXT`.",
        )
    return None


def require_declared_schema(project: Project, target: Target) -> str:
    """Compare a manifest with the schemas in dw.yml. Returns the key under which the store remembers it."""
    if pattern := _declared_schema(project):
        schema = schema_matching(target.places, pattern)
        if schema is None:
            raise WrongTarget(
                f"{target.file} is for another target than {_ours(project)}: it builds in "
                f"{main_schema(target.places)}, and `dbt.schema` is {pattern}. {_REMEDY}"
            )
        # Each developer, or each run of CI, may have a schema of their own in one environment.
        return target.dbt_project if project.environment.is_default else f"{target.dbt_project} in {schema}"
    for name, theirs in project.environment.others.items():
        if theirs and schema_matching(target.places, theirs):
            raise _belongs_to(name, project, target)
    return target.dbt_project


def require_no_other_environment(project: Project, connection: Connection, target: Target) -> None:
    """Refuse a manifest whose tables another environment checks, unless dw.yml says that both do."""
    if _declared_schema(project):
        return
    scope, home = scope_of(connection), _home(project)
    is_at_home = home is not None and home in map(database_in, target.places.values())
    for number in known_models.summaries(connection, target.dbt_project):
        other = Scope(number)
        if other.environment == scope.environment or (is_at_home and other.warehouse != scope.warehouse):
            continue
        theirs = places_of(known_models.models(connection, target.dbt_project, number))
        if theirs.keys() & target.places.keys() and not change_of_target(theirs, target.places):
            raise _belongs_to(environments.name_of(connection, other.environment), project, target)


def _change_since(project: Project, before: Models, target: Target) -> Move | None:
    is_declared = _declared_schema(project) is not None
    before = {key: model for key, model in before.items() if not target.has_become_candidate(key, model)}
    return change_of_target(places_of(before), target.places, _home(project), by_most_alone=is_declared)


def _belongs_to(name: str, project: Project, target: Target) -> WrongTarget:
    return WrongTarget(
        f"{target.file} builds in {main_schema(target.places)}, and so is for the environment {name}, "
        f"not {project.environment.name}. {_REMEDY}",
        "If both build there, set `dbt.schema` for each in dw.yml.",
    )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _ours(project: Project) -> str:
    if project.environment.others:
        return f"that of the environment {project.environment.name}"
    return "the one that is checked here"


def _declared_schema(project: Project) -> str | None:
    return project.config.dbt.target_schema if project.config.dbt else None


def _home(project: Project) -> str | None:
    return home_database(project.config.warehouse) if project.config.warehouse else None
