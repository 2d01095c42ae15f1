"""Plan a migration's waves, and tell how it stands."""

from __future__ import annotations

from dataclasses import dataclass

from dw_core.approvals.identity import SYSTEM
from dw_core.errors import DwError, Refused, StoreUnreachable
from dw_core.incidents.records import Event
from dw_core.migration.definition import Definition
from dw_core.migration.progress import changing
from dw_core.migration.records import MIGRATION, Migration
from dw_core.migration.standing import Standing, standings
from dw_core.migration.waves import differences
from dw_core.runtime.project import Project
from dw_core.store import audit
from dw_core.words import count, some


@dataclass(frozen=True)
class Overview:
    """Every wave of a migration."""

    waves: list[Standing]
    changes: list[str]
    """How today's lineage and selection differ from the plan."""


def plan(project: Project, name: str, *, update: bool = False) -> Overview:
    """Store the waves that lineage gives. Once a table was compared, the plan changes only with `update`."""
    definition = Definition(project, name)
    with project.store.read() as connection:
        stored = MIGRATION.get(connection, name)
    begun = stored if stored and stored.comparisons else None
    fresh = definition.plan(begun)
    if begun and not update:
        return _overview(definition, begun, list(differences(begun, fresh)))
    if fresh != stored:
        _replace(project, stored, fresh)
    with changing(definition) as progress:
        progress.ask()
    return _overview(definition, progress.migration, [])


def status(project: Project, name: str) -> Overview:
    """The stored plan and results. No table is compared."""
    definition = Definition(project, name)
    stored = definition.stored()
    try:
        changes = list(differences(stored, definition.plan(stored if stored.comparisons else None)))
    except StoreUnreachable:
        raise
    except DwError as error:  # The source may be gone by now.
        changes = [f"The plan could not be compared with today's lineage: {error}"]
    return _overview(definition, stored, changes)


def _overview(definition: Definition, migration: Migration, changes: list[str]) -> Overview:
    return Overview(standings(migration, definition.conditions(migration)), changes)


def _replace(project: Project, stored: Migration | None, fresh: Migration) -> None:
    numbers = fresh.wave_numbers
    text = f"Planned {fresh.name}: {count(len(numbers), 'table')} in {count(len(fresh.waves), 'wave')}."
    if stored and (dropped := sorted(stored.wave_numbers.keys() - numbers.keys())):
        text += f" No longer in it: {some(dropped)}."
    data = {"migration": fresh.name, "waves": numbers}
    with project.store.write() as connection:
        if MIGRATION.get(connection, fresh.name) != stored:
            raise Refused(f"{fresh.name} changed while it was being planned. Try again.")
        MIGRATION.put(connection, fresh, fresh.name)
        audit.append(connection, Event("migration_planned", project.now(), SYSTEM, text, data=data))
