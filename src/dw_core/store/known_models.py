"""Where dbt built each of a project's models, as the manifest said when something was last checked."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlalchemy.engine import Connection

from dw_core.store.scope import scope_of
from dw_core.store.value_kind import NamedValue


class KnownModel(NamedTuple):
    """A model, seed or snapshot that is stored as a table."""

    table: str
    relation: str
    version: str
    """The checksum of its code."""
    selector: str | None


Models = dict[str, KnownModel]
"""By dbt's unique id."""


class GoneModel(NamedTuple):
    """A model that the manifest no longer has, and that nobody has renamed or retired."""

    model: KnownModel
    successors: tuple[str, ...]
    """The unique ids of the models that may be it under a new name."""


@dataclass(frozen=True)
class Summary:
    """All that a gate reads while the manifest has its models in the same places."""

    places: str
    """A digest of the unique ids and their relations."""
    whole: str
    """A digest of all that is known of the models."""
    gone: dict[str, GoneModel] = field(default_factory=dict)
    """By unique id."""


MODELS = NamedValue("dbt models", Models)
"""By a key for the dbt project, followed by the number of the scope."""

SUMMARIES = NamedValue("dbt summaries", dict[int, Summary])
"""By that key alone."""


def summaries(connection: Connection, key: str) -> dict[int, Summary]:
    """By scope, for every warehouse and environment in which the dbt project has been checked."""
    return SUMMARIES.get(connection, key) or {}


def models(connection: Connection, key: str, scope: int) -> Models:
    """The dbt project's models in one scope."""
    return MODELS.get(connection, f"{key} {scope}") or {}


def save(connection: Connection, key: str, known: Models, summary: Summary) -> None:
    """Remember the dbt project's models for the transaction's scope."""
    scope = scope_of(connection).number
    MODELS.put(connection, known, f"{key} {scope}")
    SUMMARIES.put(connection, {**summaries(connection, key), scope: summary}, key)


def forget_gone(connection: Connection, key: str, scope: int, table: str) -> None:
    """Take a table off those that are gone."""
    by_scope = summaries(connection, key)
    summary = by_scope[scope]
    gone = {unique_id: found for unique_id, found in summary.gone.items() if found.model.table != table}
    SUMMARIES.put(connection, {**by_scope, scope: replace(summary, gone=gone)}, key)
