"""An owner's or an agent's changes to a plan."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime

from dw_core.approvals.identity import SYSTEM, Person
from dw_core.errors import Refused, did_you_mean
from dw_core.incidents.incident import Incident, with_event
from dw_core.incidents.plan import Plan, Signal, Step
from dw_core.incidents.requests import propose
from dw_core.lineage.dbt_project import DbtProject
from dw_core.lineage.graph import Graph
from dw_core.repairs.plan.rebuild import with_rebuild


@dataclass(frozen=True)
class Amendment:
    """The changes asked for. `drop` holds ids of steps, and the rest hold tables' ids in the graph."""

    fix: Step | None = None
    """Takes the place of the plan's diff, and of its requests for one."""
    drop: tuple[str, ...] = ()
    add: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    full_refresh: tuple[str, ...] = ()
    no_full_refresh: tuple[str, ...] = ()


def pull_request_step(url: str, person: Person) -> Step:
    """The step that waits for an owner's own pull request to be merged."""
    url = url.strip()
    if not re.fullmatch(r"https?://[^\s/@]+/[!-~]{1,2000}", url):
        raise Refused("That is not a pull request's address. Copy it from the browser, without a user name.")
    return Step(
        id="pull_request",
        kind="pull_request",
        text=f"Merge the pull request that {person.name} attached.",
        owners=(person.name,),
        body=url,
        blocking=True,
        signals=(Signal("merged", url),),
        attached=True,
    )


def amended(plan: Plan, amendment: Amendment, graph: Graph, dbt: DbtProject) -> Plan:
    """The plan with the changes. Raises Refused for one that is contradictory or cannot work."""
    plan = replace(plan, steps=_amended_steps(plan, amendment))
    if amendment.add or amendment.skip or amendment.full_refresh or amendment.no_full_refresh:
        return _with_amended_rebuild(plan, amendment, graph, dbt)
    return plan


def propose_amended(incident: Incident, plan: Plan, person: Person, reason: str, now: datetime) -> Incident:
    """The incident with `plan` proposed by `person`, and that on its record. A repeat changes nothing."""
    if person.is_among((SYSTEM,)):
        raise Refused(f"{SYSTEM} is the name of the program. Amend the plan under your own.")
    # A reset can leave the digest as it is, and only clear the proposers.
    clears_proposers = incident.plan.proposers and not plan.proposers
    if plan.digest == incident.plan.digest and not clears_proposers:
        return incident
    proposed = replace(propose(incident, plan, now, person.name), plan=plan)
    ending = f": {reason}" if reason else "."
    text = f"{person.name} ({person.identity}) amended plan {incident.plan.digest} to {plan.digest}{ending}"
    details = {"plan": plan.digest, "identity": person.identity.value, "reason": reason}
    return with_event(proposed, "plan_amended", now, text, person.name, **details)


def _amended_steps(plan: Plan, amendment: Amendment) -> tuple[Step, ...]:
    known = [step.id for step in plan.steps]
    for step_id in amendment.drop:
        if step_id not in known:
            hint = did_you_mean(step_id, known) or f" Its steps: {', '.join(known) or 'none'}."
            raise Refused(f'The plan has no step "{step_id}".{hint}')
    steps = [amendment.fix] if amendment.fix else []
    for step in plan.steps:
        is_replaced = amendment.fix and _is_code_fix(step)
        if step.id not in amendment.drop and not is_replaced:
            steps.append(step)
    return tuple(steps)


def _is_code_fix(step: Step) -> bool:
    return step.kind in ("diff", "pull_request") or (step.kind == "advice" and step.blocking)


def _with_amended_rebuild(plan: Plan, amendment: Amendment, graph: Graph, dbt: DbtProject) -> Plan:
    """The plan with tables added to its rebuild or left out, and refreshed as asked."""
    added = {*amendment.add, *amendment.full_refresh}
    _require_sensible(amendment, added, graph, dbt)
    newly_added = added - set(plan.tables)
    tables = {*plan.tables, *added, *graph.downstream(*newly_added)} - set(amendment.skip)
    refresh = set(amendment.full_refresh)
    for table in plan.tables:
        if table in graph.nodes and graph.nodes[table].selector in plan.full_refresh:
            refresh.add(table)
    refresh -= set(amendment.no_full_refresh)
    changed = with_rebuild(plan, tables, refresh, graph, dbt, suspect=tables)
    still_refreshed = [
        table for table in amendment.no_full_refresh if graph.nodes[table].selector in changed.full_refresh
    ]
    _refuse_any(
        still_refreshed,
        "would be refreshed along with the others, as dbt's flag covers the whole run. "
        f"Leave it out with --skip, or name all of these: {', '.join(changed.full_refresh)}.",
    )
    remaining = changed.select if plan.select else changed.tables
    if plan.tables and not remaining:
        # An orchestrator takes an empty selection for all of its job.
        raise Refused("That would leave nothing to rebuild. Keep a table, or release the hold instead.")
    return changed


def _require_sensible(amendment: Amendment, added: set[str], graph: Graph, dbt: DbtProject) -> None:
    """Refuse changes to the rebuild that contradict each other, or that dbt could not carry out."""
    _refuse_any(added & set(amendment.skip), "is both added to the rebuild and left out. Choose one.")
    both_kinds = set(amendment.full_refresh) & set(amendment.no_full_refresh)
    _refuse_any(both_kinds, "is given both kinds of refresh. Choose one.")
    unbuilt = [table for table in added if graph.nodes[table].kind == "source" or graph.nodes[table].consumer]
    _refuse_any(unbuilt, "is not built by the pipeline. Name a model that reads it, or that it reads.")
    for table in amendment.full_refresh:
        node = dbt.nodes.get(table)
        if node is None or (node.materialized != "incremental" and node.resource_type != "seed"):
            raise Refused(
                f"{table} is no incremental model or seed, so a full refresh means nothing. Use --add."
            )
        if node.full_refresh is False:
            raise Refused(
                f"{table} sets full_refresh=false, so dbt would ignore the flag. "
                "Lift that setting and run `dbt parse` first."
            )


def _refuse_any(tables: Collection[str], problem: str) -> None:
    """Raise Refused for the first of the tables, if there are any."""
    if tables:
        raise Refused(f"{min(tables)} {problem}")
