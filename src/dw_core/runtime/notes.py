"""Notes that approvers leave on a table, for its later incidents to show."""

from __future__ import annotations

from collections.abc import Collection

from sqlalchemy.engine import Connection

from dw_core.approvals.identity import Identity, Person
from dw_core.approvals.reasons import clean_text
from dw_core.errors import Refused
from dw_core.incidents.records import Event, Note
from dw_core.store import audit
from dw_core.store.scope import UNKNOWN, scope_of

MOST_SHOWN = 10
_NOTED = "table_noted"


def write_note(connection: Connection, note: Note) -> None:
    """Put a note on the audit trail, which is the only place where notes are stored."""
    text = clean_text(note.text)
    if not text:
        raise Refused("The note is empty. Write what the next person should know.")
    name = note.person.name
    data = {"table": note.table, "note": text, "identity": note.person.identity.value}
    audit.append(connection, Event(_NOTED, note.at, name, f"{name} noted on {note.table}: {text}", data=data))


def notes_on(connection: Connection, tables: Collection[str]) -> tuple[Note, ...]:
    """The latest notes on any of `tables`, oldest first."""
    notes, scope = [], scope_of(connection)
    for event in audit.read(connection, kind=_NOTED):
        if event.data["table"] in tables and scope.covers(event.data.get("warehouse", UNKNOWN)):
            author = Person(event.actor, Identity(event.data["identity"]))
            notes.append(Note(event.data["table"], event.data["note"], author, event.at))
    return tuple(notes[-MOST_SHOWN:])
