"""A person who knows better than the checks holds a table."""

from __future__ import annotations

from dataclasses import replace

from dw_core.approvals.identity import Person, require_person
from dw_core.approvals.reasons import require_reason
from dw_core.approvals.rules import authorise
from dw_core.errors import Refused
from dw_core.incidents.incident import Incident
from dw_core.incidents.policy import Policy, approval_rules
from dw_core.runtime.by_hand import hold_by_hand
from dw_core.runtime.catalog import policy_for, resolve
from dw_core.runtime.members.incidents import as_shown
from dw_core.runtime.members.names import locate
from dw_core.runtime.project import Project


def hold(project: Project, table: str, person: Person, reason: str) -> Incident:
    """Open an incident that holds a table and all that reads it. It ends as any other does.

    Raises:
        DwError: The name is no table's, the table is held by hand already, or the person may not hold it.
    """
    project, table = locate(project, table)
    reason, node = require_reason(reason), resolve(project, table)
    if node.relation is None:
        raise Refused(f"{node.id} is not a table in the warehouse. Hold a table that it reads.")
    _require_entitled(person, policy_for(project, node.id))
    return as_shown(project, hold_by_hand(project, node.id, person, reason))


def _require_entitled(person: Person, policy: Policy) -> None:
    """Anyone may hold where checks may. A domain that was promised no holds takes one of its approvers."""
    require_person(person, policy.services)
    if not policy.autonomy.holds:
        authorise(person, replace(approval_rules(policy), allow_self_asserted=True), escalated=False)
