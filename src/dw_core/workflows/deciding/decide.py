"""A person approves, rejects, accepts or releases."""

from __future__ import annotations

from sqlalchemy.engine import Connection

from dw_core.approvals.identity import Person
from dw_core.checks.results import OWN_CHECKS
from dw_core.incidents import decisions
from dw_core.incidents.incident import Incident, State
from dw_core.incidents.records import DecisionKind, Note
from dw_core.runtime.ledger import update_incident
from dw_core.runtime.notes import write_note
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.store import observations, tables
from dw_core.workflows.deciding.send_code import spend_code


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
    """Record a decision, or raise Refused.

    `plan` is the digest that the person saw. `note` is left on the table for later incidents to show.
    `code` is a personal code from `send_code`, which proves the name.
    `once` names the act (a task instance, a form), so that replaying it decides nothing again.
    """

    def rule(connection: Connection, before: Incident) -> Incident:
        if once and any(earlier.once == once for earlier in before.decisions):
            return before
        now = project.now()
        who = spend_code(project, connection, before, person, code) if code else person
        after = decisions.decide(before, decision, who, now, reason=reason or "", plan=plan, once=once)
        if note and after.decisions != before.decisions:
            write_note(connection, Note(after.tables[0], note, who, now))
        if after.state is State.ACCEPTED and not before.closed:
            _learn(connection, after)
        return after

    decided = update_incident(project, incident, rule)
    send_alerts(project)
    return decided


def mark_done(project: Project, incident: str, step: str, person: Person) -> Incident:
    """Say that an owner's step is done, where dw-gate cannot see it."""

    def rule(_: Connection, before: Incident) -> Incident:
        decisions.require_person(person, before.policy.services)
        return decisions.mark_done(before, step, person, project.now())

    return update_incident(project, incident, rule)


def _learn(connection: Connection, incident: Incident) -> None:
    for failure in incident.failures:
        series = (result.series for result in failure.results)
        observations.accept(connection, failure.table, series, failure.first_at, failure.at)
        if failure.source == OWN_CHECKS:
            tables.accept(connection, failure.table)
