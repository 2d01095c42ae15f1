"""Say beforehand that tables will change, so that the checks which this trips hold nobody."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sqlalchemy.engine import Connection

from dw_core.approvals.identity import Person, require_person
from dw_core.approvals.reasons import require_reason
from dw_core.approvals.rules import authorise
from dw_core.checks.results import CHECK_KINDS
from dw_core.errors import Refused, UnknownName, did_you_mean
from dw_core.incidents.planned_changes import PREFIX, PlannedChange
from dw_core.incidents.policy import Policy, approval_rules
from dw_core.incidents.records import Event
from dw_core.runtime import acts
from dw_core.runtime.catalog import catalog_of, policy_for, resolve
from dw_core.runtime.codes import redeem_code
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.runtime.selection import select_tables
from dw_core.store import audit, planned_changes
from dw_core.store.scope import stored_name
from dw_core.words import listed, moment

FURTHEST_END = timedelta(days=366)


@dataclass(frozen=True)
class Announcement:
    """What an approver asks for. Where several must agree, each asks for the same."""

    wanted: Sequence[str]
    """Names and selectors."""
    until: datetime | timedelta
    """A duration counts from `start`, or else from when the last approver agrees."""
    start: datetime | None = None
    excluded: Sequence[str] = ()
    checks: Sequence[str] = ()
    learn: bool = True


@dataclass(frozen=True)
class Expected:
    """What came of an announcement."""

    changes: list[PlannedChange]
    """One for each domain that has its quorum."""
    needed: dict[str, int]
    """How many more approvers must agree, for each other domain."""
    not_covered: list[str]
    """The tables downstream, which the change may reach too."""


def expect(
    project: Project, announcement: Announcement, person: Person, reason: str, code: str | None = None
) -> Expected:
    """Agree to a planned change. It takes the proof and quorum of `accept`, in each table's domain.

    Raises:
        DwError: A name, a check or the time is wrong, or the person may not decide for one of the tables.
    """
    reason, now = require_reason(reason), project.now()
    start, end = _span(announcement, now)
    checks = tuple(sorted({_check_name(text) for text in announcement.checks}))
    tables = _tables(project, announcement)
    by_policy: dict[Policy, list[str]] = defaultdict(list)
    for table in tables:
        by_policy[policy_for(project, table)].append(table)

    changes, needed = [], {}
    with project.store.write() as connection:
        person = _proved(project, connection, person, code)
        for policy, its_tables in by_policy.items():
            change = PlannedChange(
                0, tuple(its_tables), start, end, checks, announcement.learn, reason, (), policy.domain
            )
            tally = acts.vote(connection, _act(connection, policy, change, announcement), person, None, now)
            change = _record(connection, change, policy, tally, now)
            if tally.needed:
                needed[policy.domain] = tally.needed
            else:
                changes.append(change)
    send_alerts(project)
    graph = catalog_of(project).graph
    below = [table for table in graph.downstream(*tables) if graph.nodes[table].relation]
    return Expected(changes, needed, below)


def cancel(project: Project, change_id: str, person: Person, reason: str) -> PlannedChange:
    """End a planned change now. That weakens nothing, so one of its domain's approvers will do, by name."""
    reason, now = require_reason(reason), project.now()
    with project.store.write() as connection:
        change = _unfinished_change(connection, change_id, now)
        policy = project.policies.get(change.domain, project.fallback_policy)
        authorise(person, replace(approval_rules(policy), allow_self_asserted=True), escalated=False)
        planned_changes.save(connection, replace(change, end=now))
        text = (
            f"{person.name} ({person.identity}) cancelled {change.id} for {listed(change.tables)}: {reason}"
        )
        data = {"change": change.id, "domain": policy.domain, "owners": list(policy.approvers)}
        audit.append(connection, Event("change_cancelled", now, person.name, text, data=data))
    send_alerts(project)
    return change


def _span(announcement: Announcement, now: datetime) -> tuple[datetime, datetime]:
    start, until = announcement.start or now, announcement.until
    end = start + until if isinstance(until, timedelta) else until
    if end <= now:
        raise Refused(
            f"{moment(end)} has passed. Give a later --until, or `dw accept` what has failed already."
        )
    if end <= start:
        raise Refused(f"The change would end at {moment(end)}, before it starts. Correct --from or --until.")
    if end > now + FURTHEST_END:
        raise Refused(
            f"{moment(end)} is over a year ahead. To do without a check for good, change it in dw.yml."
        )
    return start, end


def _check_name(text: str) -> str:
    """A kind of check, or one check of that kind, as results spell it. A misspelt one would cover nothing."""
    kind, _, subject = " ".join(text.lower().split()).partition(" ")
    if kind not in CHECK_KINDS:
        hint = did_you_mean(kind, CHECK_KINDS) or f" The kinds are {', '.join(CHECK_KINDS)}."
        raise Refused(f'There is no check "{text}".{hint}')
    return f"{kind} {subject}".strip()


def _tables(project: Project, announcement: Announcement) -> list[str]:
    tables = set()
    for name in select_tables(project, announcement.wanted, announcement.excluded):
        node = resolve(project, name)
        if node.consumer:
            raise UnknownName(f"{node.id} is no table. For the tables that it reads, write 1+{node.id}.")
        tables.add(node.id)
    return sorted(tables)


def _proved(project: Project, connection: Connection, person: Person, code: str | None) -> Person:
    if not code:
        return person
    require_person(person, project.config.services)
    return redeem_code(connection, code, acts.planning_scope(connection, person), project.now())


def _act(connection: Connection, policy: Policy, change: PlannedChange, asked: Announcement) -> acts.Act:
    """Votes count together only if they are for the same tables, time, checks and learning."""
    terms = repr((change.tables, asked.start, asked.until, change.checks, change.learn))
    digest = hashlib.sha256(terms.encode()).hexdigest()[:16]
    key = f"{acts.EXPECT} {stored_name(connection, policy.domain)} {digest}"
    return acts.Act(key, acts.EXPECT, approval_rules(policy))


def _record(
    connection: Connection, change: PlannedChange, policy: Policy, tally: acts.Tally, now: datetime
) -> PlannedChange:
    """Put a vote on the audit trail and, if it made the quorum, the change in force."""
    change = replace(change, number=audit.head(connection).seq + 1, approvers=tally.agreeing)
    who = f"{tally.voter.name} ({tally.voter.identity})"
    data = {
        "domain": policy.domain,
        "owners": list(policy.approvers),
        "tables": list(change.tables),
        "identity": tally.voter.identity.value,
        "reason": change.reason,
    }
    if tally.needed:
        kind = "change_vote"
        text = f"{who} agreed that {change.terms}: {change.reason}{tally.remainder}"
    else:
        kind = "change_planned"
        text = f"{who} planned {change.id}, in which {change.terms}: {change.reason}"
        data["change"] = change.id
        planned_changes.save(connection, change)
    audit.append(connection, Event(kind, now, tally.voter.name, text, data=data))
    return change


def _unfinished_change(connection: Connection, typed: str, now: datetime) -> PlannedChange:
    number = re.sub(rf"^{PREFIX}?", "", typed.strip().upper())
    for change in planned_changes.unfinished(connection, now):
        if str(change.number) == number:
            return change
    raise UnknownName(f'No planned change "{typed}" is in force or to come. `dw status` lists them.')
