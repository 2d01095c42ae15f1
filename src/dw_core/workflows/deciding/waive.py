"""Stop waiting for a check that will never run, such as that of a retired table or an abandoned window."""

from __future__ import annotations

from dw_core.approvals.identity import Person
from dw_core.approvals.reasons import require_reason
from dw_core.incidents.records import Event
from dw_core.runtime import acts
from dw_core.runtime.members.names import locate
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.runtime.publishing.pending import give_up
from dw_core.runtime.unchecked import require_waiting, waiver_for
from dw_core.store import audit, holds


def waive(project: Project, table: str, person: Person, reason: str, code: str | None = None) -> int:
    """Agree to free the readers that wait for a table's check. Returns how many more approvers must.

    An incident's hold is untouched, and the next check that cannot run makes readers wait again.
    """
    project, table = locate(project, table)
    act = waiver_for(project, table)
    reason = require_reason(reason)
    with project.store.write() as connection:
        tally = acts.vote(connection, act, person, code, project.now())
        require_waiting(connection, act.subject)
        kind, verb = "waive_vote", "agreed to waive"
        if not tally.needed:
            kind, verb = "waived", "waived"
            give_up(connection, act.subject)
            holds.lift_errors(connection, act.subject)
        voter = tally.voter
        text = (
            f"{voter.name} ({voter.identity}) {verb} the checks of {act.subject} that could not run: {reason}"
        )
        data = {
            "table": act.subject,
            "domain": act.rules.domain,
            "identity": voter.identity.value,
            "reason": reason,
        }
        audit.append(connection, Event(kind, project.now(), voter.name, text + tally.remainder, data=data))
    send_alerts(project)
    return tally.needed
