"""What to rebuild, in what order, and which models need a full refresh."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from dw_core.incidents.diagnosis import Finding
from dw_core.incidents.incident import Incident
from dw_core.incidents.plan import Plan
from dw_core.lineage.dbt_project import DbtNode, DbtProject
from dw_core.lineage.graph import Graph
from dw_core.warehouse.engines import traits_of
from dw_core.words import listed

_UNDO = "The rebuild writes only what the code and the sources give. To go back, undo the steps and rebuild."
_NO_UNDO = " A full refresh cannot be undone: copy those tables first if their old rows matter."


def smallest_rebuild(incident: Incident, findings: Iterable[Finding], graph: Graph, dbt: DbtProject) -> Plan:
    """From each origin down. Of what lies above it, only the tables through which the fix must pass."""
    failed = [table for table in incident.tables if table in graph.nodes]
    wanted: set[str] = set()
    spoilt: set[str] = set()
    for finding in findings:
        reach = {finding.table, *graph.downstream(finding.table)}
        wanted |= reach | _route_of_fix(finding, graph, dbt)
        spoilt |= {table for table in reach if _may_keep(finding, table, dbt)}
    unexplained = [table for table in failed if table not in wanted]
    wanted |= {n for n in graph.upstream(*unexplained) if graph.nodes[n].kind in ("model", "seed")}
    wanted |= {*failed, *graph.downstream(*failed)}
    # A table that dbt does not know and that nothing feeds is an input, unless it is what failed.
    wanted = {n for n in wanted if n in failed or n in dbt.nodes or graph.parents(n)}
    refresh = {n for n in spoilt if n in dbt.nodes and dbt.nodes[n].materialized == "incremental"}
    plan = Plan(incident.failing_checks, target=incident.policy.target)
    return with_rebuild(plan, wanted, refresh, graph, dbt, spoilt)


def with_rebuild(
    plan: Plan,
    tables: Collection[str],
    refresh: Collection[str],
    graph: Graph,
    dbt: DbtProject,
    spoilt: Collection[str],
) -> Plan:
    """`refresh` need a full refresh, and `spoilt` may hold wrong rows."""
    facts = {n: dbt.nodes[n] for n in tables if n in dbt.nodes}
    refreshed = {n for n in refresh if n in facts and facts[n].full_refresh is not False}
    if refreshed:
        # dbt's flag covers a whole run, so the plan owns up to everything that it reaches.
        refreshed |= {
            n for n, f in facts.items() if f.materialized == "incremental" and f.full_refresh is not False
        }
        seeds = [n for n, f in facts.items() if f.resource_type == "seed"]
        tables = {*tables, *_views_on(seeds, graph, dbt)}
    built = graph.buildable(tables)
    keeping = [node.id for node in built if node.id in facts and facts[node.id].keeps_rows]
    warnings = [_keeps_wrong_rows(facts[n]) for n in keeping if n in spoilt and n not in refreshed]
    if names := [facts[n].name for n in keeping if n in refreshed]:
        which = f"{listed(names)} {'are' if names[1:] else 'is'}"
        warnings.insert(
            0,
            f"{which} incremental. Mending or deduplicating staging alone would leave the wrong rows there, "
            "so the rebuild is a full refresh, which keeps only the history that the sources still hold.",
        )
    return replace(
        plan,
        tables=tuple(node.id for node in built),
        select=tuple(node.selector for node in built if node.selector),
        full_refresh=tuple(node.selector for node in built if node.selector and node.id in refreshed),
        warnings=tuple(warnings),
        undo=_UNDO + _NO_UNDO * bool(refreshed),
    )


def _may_keep(finding: Finding, table: str, dbt: DbtProject) -> bool:
    """An ordinary run picks up late rows. A model that merged the copies on its key has none to lose."""
    if finding.kind == "source_duplicates" and table in dbt.nodes and dbt.nodes[table].unique_key:
        return any(absorbed.table == table for absorbed in finding.absorbed)
    return finding.kind != "stale"


def _keeps_wrong_rows(node: DbtNode) -> str:
    if node.materialized == "snapshot":
        return (
            f"{node.name} is a snapshot. It will record the corrected rows, and keeps any wrong ones as "
            "history. Only its owner can remove those."
        )
    if node.full_refresh is False:
        return (
            f"{node.name} sets full_refresh=false, so dbt would ignore a full refresh and its wrong rows "
            "will stay. Have its owner remove them, or lift that setting and amend the plan with "
            f"--full-refresh {node.name}."
        )
    return (
        f"{node.name} is incremental, so a plain rebuild leaves its old rows as they are. If they are "
        f"wrong, amend the plan with --full-refresh {node.name}."
    )


def _route_of_fix(finding: Finding, graph: Graph, dbt: DbtProject) -> set[str]:
    join = finding.join
    start = join and (join.filter_table if finding.kind == "filtered_keys" else join.root or join.lookup)
    if not start or start == finding.table:
        return set()
    between = set(graph.downstream(start)) & set(graph.upstream(finding.table))
    route = {start, *(n for n in between if not _is_view(n, dbt))}
    # A seed is refilled in place, and a model replaced.
    replaced = [n for n in route if n in dbt.nodes and dbt.nodes[n].resource_type == "model"]
    return route | _views_on(replaced, graph, dbt)


def _views_on(tables: Iterable[str], graph: Graph, dbt: DbtProject) -> set[str]:
    """The views that are dropped, on some engines, when dbt replaces these."""
    waiting = list(tables) if traits_of(dbt.adapter).dbt_drops_dependent_views else []
    found: set[str] = set()
    for table in waiting:
        views = {child for child in graph.children(table) if _is_view(child, dbt)} - found
        found |= views
        waiting += views
    return found


def _is_view(table: str, dbt: DbtProject) -> bool:
    return table in dbt.nodes and dbt.nodes[table].materialized in ("view", "ephemeral")
