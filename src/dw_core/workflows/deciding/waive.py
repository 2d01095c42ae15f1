"""Stop waiting for a check that will never run, such as that of a retired table or an abandoned window."""

from __future__ import annotations

from dw_core.approvals.identity import Person
from dw_core.approvals.reasons import require_reason
from dw_core.approvals.rules import authorise
from dw_core.errors import Refused
from dw_core.incidents.policy import approval_rules
from dw_core.incidents.records import Event
from dw_core.runtime.catalog import policy_for, resolve
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.store import audit, holds


def waive(project: Project, table: str, person: Person, reason: str) -> None:
    """Free the readers that wait for a table's check, on an approver's word.

    An incident's hold is untouched, and the next check that cannot run makes readers wait again.
    """
    node = resolve(project, table)
    policy = policy_for(project, node.id)
    authorise(person, approval_rules(policy), escalated=False)
    reason = require_reason(reason)
    text = f"{person.name} ({person.identity}) waived the checks of {node.id} that could not run: {reason}"
    data = {"table": node.id, "domain": policy.domain, "identity": person.identity.value, "reason": reason}
    with project.store.write() as connection:
        if not holds.lift_errors(connection, node.id):
            raise Refused(
                f"Nothing waits for a check of {node.id}. To end an incident's hold, use `dw release`."
            )
        audit.append(connection, Event("waived", project.now(), person.name, text, data=data))
    send_alerts(project)
