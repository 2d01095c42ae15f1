"""A person approves, rejects, accepts or releases."""

from __future__ import annotations

from sqlalchemy.engine import Connection

from dw_core.approvals.codes import CodeScope
from dw_core.approvals.identity import Person, require_person
from dw_core.checks.results import OWN_CHECKS
from dw_core.incidents import decisions
from dw_core.incidents.incident import Incident, State
from dw_core.incidents.records import DecisionKind, Note
from dw_core.runtime.codes import redeem_code
from dw_core.runtime.ledger import update_incident
from dw_core.runtime.notes import write_note
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.store import loads, observations, tables


def decide(
    project: Project,
    incident: str,
    decision: DecisionKind,
    person: Person,
    *,
    reason: str | None = None,
    plan: str | None = None,
    note: str | None = None,
    code: str | None = None,
    once: str | None = None,
) -> Incident:
    """Record a person's decision. It takes effect once enough approvers have taken it.

    Args:
        project: From `Project.load`.
        incident: Its id, such as INC-7.
        decision: approve, reject, accept (the data is the new normal) or release (this once).
        person: Who decides, and how their name was proved.
        reason: Goes on the receipt. A release needs one.
        plan: The digest that the person saw. If the plan has changed since, the decision is refused.
        note: Is left on the table, for its later incidents to show.
        code: A personal code from `send_code`, which proves the name.
        once: Names the act (a task instance, a form), so that replaying it decides nothing again.

    Returns:
        The incident after the decision.

    Raises:
        Refused: The domain's rules or the incident's state forbid it.
    """

    def change(connection: Connection, before: Incident) -> Incident:
        if once and any(earlier.once == once for earlier in before.decisions):
            return before
        now = project.now()
        who = person
        if code:
            require_person(person, before.policy.services)
            who = redeem_code(connection, code, CodeScope(before.id, before.plan.digest, person), now)
        after = decisions.decide(before, decision, who, now, reason=reason or "", plan=plan, once=once)
        if note and after.decisions != before.decisions:
            write_note(connection, Note(after.tables[0], note, who, now))
        if after.state is State.ACCEPTED and not before.closed:
            _learn(connection, after)
        return after

    decided = update_incident(project, incident, change)
    send_alerts(project)
    return decided


def mark_done(project: Project, incident: str, step: str, person: Person) -> Incident:
    """Say that an owner's step is done, where dw-gate cannot see that for itself.

    Args:
        project: From `Project.load`.
        incident: Its id, such as INC-7.
        step: The step's id, from `incident.plan.steps`.
        person: Any person. They need not be an approver.

    Raises:
        Refused: There is no such step, the incident has ended, or `person` is a service.
    """

    def change(_: Connection, before: Incident) -> Incident:
        require_person(person, before.policy.services)
        return decisions.mark_done(before, step, person, project.now())

    return update_incident(project, incident, change)


def _learn(connection: Connection, incident: Incident) -> None:
    """Take what failed as normal from now on."""
    for failure in incident.failures:
        series = (result.series for result in failure.results)
        observations.accept(connection, failure.table, series, failure.first_at, failure.at)
        if failure.source == OWN_CHECKS:
            tables.accept_shape(connection, failure.table)
            loads.accept(connection, failure.table, failure.first_at, failure.at)
