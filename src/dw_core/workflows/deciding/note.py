"""Leave a note on a table, for its later incidents to show."""

from __future__ import annotations

from dw_core.approvals.identity import Person
from dw_core.approvals.rules import authorise
from dw_core.incidents.policy import approval_rules
from dw_core.incidents.records import Note
from dw_core.runtime.catalog import policy_for, resolve
from dw_core.runtime.members.names import locate
from dw_core.runtime.notes import write_note
from dw_core.runtime.project import Project


def leave_note(project: Project, table: str, text: str, person: Person) -> None:
    """Store a note by one of the table's approvers, or by someone to whom its requests escalate."""
    project, table = locate(project, table)
    node = resolve(project, table)
    policy = policy_for(project, node.id)
    authorise(person, approval_rules(policy), escalated=True)
    with project.store.write() as connection:
        write_note(connection, Note(node.id, text, person, project.now()))
