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
    """Tables are ids in the graph."""

    fix: Step | None = None
    """Takes the place of the plan's diff, and of its requests for one."""
    drop: tuple[str, ...] = ()
    add: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    full_refresh: tuple[str, ...] = ()
    no_full_refresh: tuple[str, ...] = ()


def pull_request_step(url: str, person: Person) -> Step:
    url = url.strip()
    if not re.fullmatch(r"https?://[^\s/@]+/[!-~]{1,2000}", url):
        raise Refused("That is not a pull request's address. Copy it from the browser, without a user name.")
    text = f"Merge the pull request that {person.name} attached."
    signals = (Signal("merged", url),)
    return Step(
        "pull_request",
        "pull_request",
        text,
        (person.name,),
        url,
        blocking=True,
        signals=signals,
        attached=True,
    )


def amended(plan: Plan, amendment: Amendment, graph: Graph, dbt: DbtProject) -> Plan:
    known = [step.id for step in plan.steps]
    for step_id in amendment.drop:
        if step_id not in known:
            hint = did_you_mean(step_id, known) or f" Its steps: {', '.join(known) or 'none'}."
            raise Refused(f'The plan has no step "{step_id}".{hint}')
    steps = [step for step in plan.steps if step.id not in amendment.drop]
    if amendment.fix:
        steps = [amendment.fix, *(step for step in steps if not _is_code_fix(step))]
    plan = replace(plan, steps=tuple(steps))
    if amendment.add or amendment.skip or amendment.full_refresh or amendment.no_full_refresh:
        return _rebuilt(plan, amendment, graph, dbt)
    return plan


def propose_amended(incident: Incident, plan: Plan, person: Person, reason: str, now: datetime) -> Incident:
    if person.is_among((SYSTEM,)):
        raise Refused(f"{SYSTEM} is the name of the program. Amend the plan under your own.")
    if plan.digest == incident.plan.digest and (plan.proposers or not incident.plan.proposers):
        return incident
    # A reset can leave the digest as it is, and only clear the proposers.
    after = replace(propose(incident, plan, now, person.name), plan=plan)
    text = f"{person.name} ({person.identity}) amended plan {incident.plan.digest} to {plan.digest}"
    data = {"plan": plan.digest, "identity": person.identity.value, "reason": reason}
    return with_event(
        after, "plan_amended", now, text + (f": {reason}" if reason else "."), person.name, **data
    )


def _is_code_fix(step: Step) -> bool:
    return step.kind in ("diff", "pull_request") or (step.kind == "advice" and step.blocking)


def _rebuilt(plan: Plan, amendment: Amendment, graph: Graph, dbt: DbtProject) -> Plan:
    asked = {*amendment.add, *amendment.full_refresh}
    refreshed = {n for n in plan.tables if n in graph.nodes and graph.nodes[n].selector in plan.full_refresh}
    _refuse(asked & {*amendment.skip}, "is both added to the rebuild and left out. Choose one.")
    _refuse(
        {*amendment.full_refresh} & {*amendment.no_full_refresh},
        "is given both kinds of refresh. Choose one.",
    )
    unbuilt = [n for n in asked if graph.nodes[n].kind == "source" or graph.nodes[n].consumer]
    _refuse(unbuilt, "is not built by the pipeline. Name a model that reads it, or that it reads.")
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
    tables = {*plan.tables, *asked, *graph.downstream(*asked - {*plan.tables})} - {*amendment.skip}
    refresh = {*refreshed, *amendment.full_refresh} - {*amendment.no_full_refresh}
    after = with_rebuild(plan, tables, refresh, graph, dbt, spoilt=tables)
    still = [n for n in amendment.no_full_refresh if graph.nodes[n].selector in after.full_refresh]
    _refuse(
        still,
        "would be refreshed along with the others, as dbt's flag covers the whole run. "
        f"Leave it out with --skip, or name all of these: {', '.join(after.full_refresh)}.",
    )
    if plan.tables and not (after.select if plan.select else after.tables):
        # An orchestrator takes an empty selection for all of its job.
        raise Refused("That would leave nothing to rebuild. Keep a table, or release the hold instead.")
    return after


def _refuse(tables: Collection[str], why: str) -> None:
    if tables:
        raise Refused(f"{min(tables)} {why}")
