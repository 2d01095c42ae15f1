"""Move all that the store has on some tables to their new names, in the caller's transaction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy.engine import Connection

from dw_core.approvals.identity import SYSTEM
from dw_core.incidents.records import Event
from dw_core.incidents.renaming import NewNames, with_new_names
from dw_core.runtime.ledger import refreshed
from dw_core.runtime.project import Project
from dw_core.runtime.renames.changes import Rename, name_in_dbt
from dw_core.store import audit, holds, incidents, planned_changes, renaming


def move_tables(project: Project, connection: Connection, renames: Sequence[Rename]) -> None:
    """Move history, holds, planned changes and open incidents. Tables may also swap names."""
    moved = [rename for rename in renames if rename.old.table != rename.new.table]
    new_ids = {rename.old.table: rename.new.table for rename in moved}
    relations = {rename.new.table: rename.new.relation for rename in moved}
    kept_their_own = renaming.move_history(connection, new_ids, relations)
    renaming.move_error_holds(connection, new_ids)
    for change in planned_changes.every(connection):
        if new_ids.keys() & change.tables:
            tables = tuple(new_ids.get(table, table) for table in change.tables)
            planned_changes.save(connection, replace(change, tables=tables))

    for old, new in new_ids.items():
        renaming.forget_left_behind(connection, new)
        holding = [hold.incident for hold in holds.on(connection, [old]) if hold.incident]
        if holding and old not in relations:
            renaming.hold_left_behind(connection, old, new, holding[0])
        text = f"{old} is now {new}. Its history and holds have followed."
        if new in kept_their_own:
            text = f"{old} is now {new}, which keeps its own, longer history. Its holds have followed."
        data = {"table": new, "was": old}
        audit.append(connection, Event("table_renamed", project.now(), SYSTEM, text, data=data))

    names = _new_names(renames, new_ids)
    for stored in incidents.find(connection):
        incident = with_new_names(refreshed(project, stored), names, project.now())
        if incident is not None:
            holds.lift(connection, incident.id)  # Saving writes them out again, under the new names.
            incidents.save(connection, incident)


def _new_names(renames: Sequence[Rename], new_ids: dict[str, str]) -> NewNames:
    selectors, models = {}, {}
    for old, new, old_unique_id, new_unique_id in renames:
        if old.selector and new.selector and old.selector != new.selector:
            selectors[old.selector] = new.selector
        if old_unique_id and new_unique_id and old_unique_id != new_unique_id:
            models[new.table] = name_in_dbt(old_unique_id), name_in_dbt(new_unique_id)
    return NewNames(new_ids, selectors, models)
