"""Notes that approvers leave on a table, for its later incidents to show."""

from __future__ import annotations

from collections.abc import Collection

from sqlalchemy.engine import Connection

from dw_core.approvals.identity import Identity, Person
from dw_core.errors import Refused
from dw_core.incidents.decisions import clean_text
from dw_core.incidents.records import Event, Note
from dw_core.store import audit

MOST_SHOWN = 10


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
