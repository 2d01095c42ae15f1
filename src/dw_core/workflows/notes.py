"""Notes that approvers leave on a table, for its later incidents to show."""

from __future__ import annotations

from collections.abc import Collection

from sqlalchemy.engine import Connection

from dw_core.errors import Refused
from dw_core.incidents.decisions import authorise, clean_text
from dw_core.incidents.people import Identity, Person
from dw_core.incidents.records import Event, Note
from dw_core.store import audit
from dw_core.workflows.catalog import policy_for, resolve
from dw_core.workflows.project import Project

MOST_SHOWN = 10


def leave_note(project: Project, table: str, text: str, person: Person) -> None:
    node = resolve(project, table)
    policy = policy_for(project, node.id)
    authorise(person, policy, policy.approvers and (*policy.approvers, *policy.escalate_to))
    with project.store.write() as connection:
        write_note(connection, Note(node.id, text, person, project.now()))


def write_note(connection: Connection, note: Note) -> None:
    if not (text := clean_text(note.text)):
        raise Refused("The note is empty. Write what the next person should know.")
    data = {"table": note.table, "note": text, "identity": note.person.identity.value}
    name = note.person.name
    audit.append(
        connection, Event("table_noted", note.at, name, f"{name} noted on {note.table}: {text}", data=data)
    )


def notes_on(connection: Connection, tables: Collection[str]) -> tuple[Note, ...]:
    events = [event for event in audit.read(connection, kind="table_noted") if event.data["table"] in tables]
    return tuple(
        Note(e.data["table"], e.data["note"], Person(e.actor, Identity(e.data["identity"])), e.at)
        for e in events[-MOST_SHOWN:]
    )
