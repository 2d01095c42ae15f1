"""Say that a table is another under a new name, where the manifest does not show it."""

from __future__ import annotations

from dw_core.approvals.identity import Person
from dw_core.approvals.reasons import clean_text
from dw_core.runtime import acts
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.runtime.renames.acts import locate_renamed, record_vote, renaming, settle
from dw_core.runtime.renames.move import move_tables


def rename(
    project: Project, old: str, new: str, person: Person, reason: str = "", code: str | None = None
) -> int:
    """Agree that `old`'s history, holds and incident go to `new`. Returns how many more approvers must."""
    project, old, new = locate_renamed(project, old, new)
    act, renamed = renaming(project, old, new)
    with project.store.write() as connection:
        tally = acts.vote(connection, act, person, code, project.now())
        record_vote(project, connection, act, tally, clean_text(reason), renamed.old.table)
        if not tally.needed:
            move_tables(project, connection, [renamed])
            settle(project, connection, renamed.old.table)
    project.cached_catalog = None
    send_alerts(project)
    return tally.needed
