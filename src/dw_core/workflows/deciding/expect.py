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
from dw_core.errors import Refused, UnknownName, did_you_mean, logged_and_ignored
from dw_core.incidents.planned_changes import PREFIX, PlannedChange
from dw_core.incidents.policy import Policy, approval_rules
from dw_core.incidents.records import Event
from dw_core.runtime import acts
from dw_core.runtime.catalog import catalog_of, policy_for, resolve
from dw_core.runtime.codes import redeem_code
from dw_core.runtime.members.incidents import entry_of, stored_members, user_names
from dw_core.runtime.members.results import shown_change
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.runtime.selection import select_in_members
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
    by_policy: dict[tuple[Project, Policy], list[str]] = defaultdict(list)
    for member, table in tables:
        member.store.scope(register=True)
        by_policy[member, policy_for(member, table)].append(table)

    changes, needed = [], {}
    with project.store.write() as connection:
        person = _proved(project, connection, person, code)
        for (member, policy), its_tables in by_policy.items():
            change = PlannedChange(
                0, tuple(its_tables), start, end, checks, announcement.learn, reason, (), policy.domain
            )
            with member.store.standing_in(connection):
                tally = acts.vote(
                    connection, _act(connection, member, policy, change, announcement), person, None, now
                )
                change = shown_change(member, _record(connection, change, policy, tally, now))
            if tally.needed:
                needed[policy.domain] = tally.needed
            else:
                changes.append(change)
    send_alerts(project)
    return Expected(changes, needed, _below(tables))


def _below(tables: Sequence[tuple[Project, str]]) -> list[str]:
    below: dict[str, None] = {}
    for member in dict.fromkeys(member for member, _ in tables):
        graph, named = catalog_of(member).lineage, user_names(member)
        reached = graph.downstream(*(table for its, table in tables if its is member))
        below.update({named(table): None for table in reached if graph.nodes[table].relation})
    covered = {user_names(member)(table) for member, table in tables}
    return [table for table in below if table not in covered]


def cancel(project: Project, change_id: str, person: Person, reason: str) -> PlannedChange:
    """End a planned change now. That weakens nothing, so one of its domain's approvers will do, by name."""
    reason, now = require_reason(reason), project.now()
    project = _member_with(project, change_id)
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
    return shown_change(project, change)


def _member_with(project: Project, change_id: str) -> Project:
    for member in stored_members(project) if project.is_whole else ():
        with logged_and_ignored(UnknownName), member.store.read() as connection:
            _unfinished_change(connection, change_id, project.now())
            return member
    return project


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


def _tables(project: Project, announcement: Announcement) -> list[tuple[Project, str]]:
    tables = set()
    for member, name in select_in_members(project, announcement.wanted, announcement.excluded):
        node = resolve(member, name)
        if node.consumer:
            raise UnknownName(f"{node.id} is no table. For the tables that it reads, write 1+{node.id}.")
        tables.add((member, node.id))
    return sorted(tables, key=lambda each: (each[0].member_name, each[1]))


def _proved(project: Project, connection: Connection, person: Person, code: str | None) -> Person:
    if not code:
        return person
    require_person(person, project.config.services)
    return redeem_code(connection, code, acts.planning_scope(connection, person), project.now())


def _act(
    connection: Connection, member: Project, policy: Policy, change: PlannedChange, asked: Announcement
) -> acts.Act:
    """Votes count together only if they are for the same tables, time, checks and learning."""
    terms = repr((change.tables, asked.start, asked.until, change.checks, change.learn))
    terms += entry_of(member)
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
