"""An open incident, after some of its tables were renamed or one was retired."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from datetime import datetime
from typing import Any, TypeVar

from dw_core.approvals.identity import Person
from dw_core.errors import Refused
from dw_core.incidents.followers import with_new_leaders
from dw_core.incidents.incident import Incident, State, with_event
from dw_core.incidents.plan import Plan, Recheck
from dw_core.incidents.reach import with_only_needed_holds
from dw_core.incidents.records import Decision, Failure, ImpactedNode, Settled
from dw_core.incidents.requests import REPLANNABLE, propose

T = TypeVar("T")


@dataclass(frozen=True)
class NewNames:
    """What is now called otherwise."""

    tables: Mapping[str, str]
    """The new id for each old one."""
    selectors: Mapping[str, str]
    """The same, for dbt's `--select`."""
    models: Mapping[str, tuple[str, str]]
    """By a table's new id, its model's old and new name. dbt names its generic tests after the model."""


def with_new_names(incident: Incident, names: NewNames, now: datetime) -> Incident | None:
    """The incident about the same tables under their new names. None if it concerns none of them.

    What was decided, rebuilt and verified stays on record under the names of its time.
    """
    failures = with_ids(incident.failures, names.tables)
    renamed = replace(
        incident,
        failures=tuple(_with_test_names(failure, names) for failure in failures),
        impact=_impact(incident.impact, names.tables),
        settled=with_ids(incident.settled, names.tables),
        diagnosis=with_ids(incident.diagnosis, names.tables),
    )
    plan = _plan(incident, renamed, names)
    if renamed == incident and plan == incident.plan:
        return None
    reached = {node.id for node in incident.impact}.union(incident.plan.tables)
    changed = [f"{old} is now {new}" for old, new in names.tables.items() if old in reached]
    changed = changed or [f"The model {old} is now {new}" for old, new in names.selectors.items()]
    renamed = with_event(renamed, "renamed", now, f"{'; '.join(changed) or 'A model was renamed'}.")
    return _with_plan(renamed, plan, now)


def without_table(incident: Incident, table: str, person: Person, reason: str, now: datetime) -> Incident:
    """The incident once a table that failed in it is retired. If no other has failed, it is released."""
    if incident.other_policies:
        raise Refused(
            f"{table} has failed in {incident.id}, which several domains decide. "
            f"Run `dw release {incident.id}` first."
        )
    text = f"{person.name} ({person.identity}) retired {table}: {reason}"
    digest, why = incident.plan.digest, f"{table} was retired: {reason}"
    decision = Decision("release", person, now, digest, incident.request.round, why)
    if incident.tables != (table,):
        rest = with_event(
            _settle(incident, table, decision), "table_retired", now, text, person.name, reason=reason
        )
        checks = tuple(check for check in rest.plan.checks if check.table != table)
        tables = tuple(other for other in rest.plan.tables if other != table)
        return _with_plan(rest, replace(rest.plan, checks=checks, tables=tables), now)

    decisions = (*incident.decisions, decision)
    released = replace(incident, decisions=decisions, state=State.RELEASED, closed_at=now)
    details = {"decision": "release", "plan": digest, "identity": person.identity.value, "reason": why}
    return with_event(released, "released", now, text, person.name, **details)


def _settle(incident: Incident, table: str, decision: Decision) -> Incident:
    """Take one table's failures out of an incident, as a decision on those checks alone does."""
    settled = [Settled(decision, failure) for failure in incident.failures if failure.table == table]
    others = tuple(failure for failure in incident.failures if failure.table != table)
    rest = with_only_needed_holds(replace(incident, failures=others, settled=(*incident.settled, *settled)))
    return replace(with_new_leaders(rest, rest.tables), diagnosis=None)


def _with_plan(incident: Incident, plan: Plan, now: datetime) -> Incident:
    """A rebuild that is under way has its own copy of what was approved. Another would need an approval."""
    if incident.state in REPLANNABLE:
        incident = propose(incident, plan, now)
    return replace(incident, plan=plan)


def with_ids(value: T, new_ids: Mapping[str, str]) -> T:
    """A copy of a frozen value, with the new id wherever it has an old one as a whole string."""
    found: Any = value
    if type(value) is str:
        found = new_ids.get(value, value)
    elif type(value) is tuple:
        found = tuple(with_ids(item, new_ids) for item in value)
    elif is_dataclass(found) and not isinstance(found, type):
        parts = {field.name: with_ids(getattr(value, field.name), new_ids) for field in fields(found)}
        found = replace(found, **parts)
    result: T = found
    return result


def _with_test_names(failure: Failure, names: NewNames) -> Failure:
    if failure.table not in names.models:
        return failure
    old, new = (name.replace(".", "_") for name in names.models[failure.table])
    results = []
    for result in failure.results:
        prefix = f"{result.test}_{old}_"
        if result.test and result.name and prefix in result.name:
            result = replace(result, name=result.name.replace(prefix, f"{result.test}_{new}_", 1))
        results.append(result)
    return replace(failure, results=tuple(results))


def _impact(impact: tuple[ImpactedNode, ...], new_ids: Mapping[str, str]) -> tuple[ImpactedNode, ...]:
    """dbt leaves an old table where it was, so that stays held, as if it were a copy of the new one."""
    by_id: dict[str, ImpactedNode] = {}
    for node in impact:
        renamed = with_ids(node, new_ids)
        if node.id in new_ids or renamed.id not in by_id:
            by_id[renamed.id] = renamed
    for node in impact:
        if node.held and node.id in new_ids and node.id not in by_id:
            by_id[node.id] = replace(node, kind="table", parents=(new_ids[node.id],))
    return tuple(by_id.values())


def _plan(before: Incident, after: Incident, names: NewNames) -> Plan:
    new_checks = {}
    for old, new in zip(before.failures, after.failures, strict=True):
        for old_result, new_result in zip(old.results, new.results, strict=True):
            new_checks[Recheck(old.table, old_result.key)] = Recheck(new.table, new_result.key)
    plan = before.plan
    checks = [new_checks.get(check) or with_ids(check, names.tables) for check in plan.checks]
    return replace(
        plan,
        checks=tuple(dict.fromkeys(checks)),
        tables=tuple(dict.fromkeys(with_ids(plan.tables, names.tables))),
        select=tuple(dict.fromkeys(with_ids(plan.select, names.selectors))),
        full_refresh=tuple(dict.fromkeys(with_ids(plan.full_refresh, names.selectors))),
    )
