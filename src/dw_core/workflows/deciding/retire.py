"""Say that a table is gone for good."""

from __future__ import annotations

from dw_core.approvals.identity import Person
from dw_core.approvals.reasons import require_reason
from dw_core.errors import Refused
from dw_core.incidents.renaming import without_table
from dw_core.runtime import acts
from dw_core.runtime.ledger import refreshed
from dw_core.runtime.members.names import locate
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.runtime.publishing.pending import give_up
from dw_core.runtime.renames.acts import is_listed, record_vote, retirement, settle
from dw_core.store import holds, incidents, renaming


def retire(project: Project, name: str, person: Person, reason: str, code: str | None = None) -> int:
    """Agree that a table leaves the status, and that its own holds end. Returns how many more must agree."""
    project, name = locate(project, name)
    act, table = retirement(project, name)
    reason = require_reason(reason)
    if is_listed(project, table):
        raise Refused(f"dw.yml still lists {table} under `tables`. Remove that entry, and retire it then.")
    with project.store.write() as connection:
        tally = acts.vote(connection, act, person, code, project.now())
        record_vote(project, connection, act, tally, reason, table)
        failing = incidents.failing(connection, table)
        # Made at every vote, so that the first approver already hears of a refusal.
        after = failing and without_table(
            refreshed(project, failing), table, tally.voter, reason, project.now()
        )
        if not tally.needed:
            if after:
                holds.lift(connection, after.id)  # Saving writes them out again, for what still fails.
                incidents.save(connection, after)
            give_up(connection, table)
            holds.lift_errors(connection, table)
            renaming.delete_history(connection, table)
            settle(project, connection, table)
    project.cached_catalog = None
    send_alerts(project)
    return tally.needed
