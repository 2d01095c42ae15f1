"""Where models were built, in a store whose checks were made before it remembered that."""

from __future__ import annotations

from sqlalchemy.engine import Connection

from dw_core.store import holds, tables
from dw_core.store.known_models import Models


def earlier_models(connection: Connection, models: Models) -> Models:
    """By unique id, the checked table that each model used to be. Empty if any is still in its place."""
    seen = tables.relations(connection)
    if any(model.table in seen for model in models.values()):
        return {}
    by_name = {model.table.rpartition(".")[2]: unique_id for unique_id, model in models.items()}
    earlier = {}
    for table, relation in seen.items():
        unique_id = by_name.get(table.rpartition(".")[2])
        if unique_id and _was_built_as(connection, table, unique_id, models[unique_id].selector):
            earlier[unique_id] = models[unique_id]._replace(table=table, relation=relation)
    return earlier


def _was_built_as(connection: Connection, table: str, unique_id: str, selector: str | None) -> bool:
    """The same name is not enough: a source, or another project's model, may have it too."""
    from dw_core.store.named_values import GOOD_BUILD

    if good := GOOD_BUILD.get(connection, table):
        return unique_id in good.versions
    if not holds.on(connection, [table]):
        return False
    from dw_core.store import incidents

    incident = incidents.failing(connection, table)
    return incident is not None and table in incident.plan.tables and selector in incident.plan.select
