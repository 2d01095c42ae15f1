"""What to rebuild, in what order, and which models need a full refresh."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from dw_core.incidents.diagnosis import Edit, Finding
from dw_core.incidents.incident import Incident
from dw_core.incidents.plan import Plan
from dw_core.lineage.dbt_project import DbtNode, DbtProject
from dw_core.lineage.graph import Graph, Node
from dw_core.warehouse.engines import traits_of
from dw_core.words import listed

_UNDO = "The rebuild writes only what the code and the sources give. To go back, undo the steps and rebuild."
_NO_UNDO = " A full refresh cannot be undone: copy those tables first if their old rows matter."


def smallest_rebuild(incident: Incident, findings: Sequence[Finding], graph: Graph, dbt: DbtProject) -> Plan:
    """A plan that rebuilds from each origin down, and above it only what the fix must pass through."""
    failed = [table for table in incident.tables if table in graph.nodes]
    wanted: set[str] = set()
    suspect: set[str] = set()
    beside: set[str] = set()
    reshaped_seeds: set[str] = set()
    for finding in findings:
        origins = {finding.effect_of or finding.table, finding.table, *_users_of_edit(finding.edit, dbt)}
        reached = {*origins, *graph.downstream(*origins)}
        suspect |= {table for table in reached if _may_hold_wrong_rows(finding, table, dbt)}
        route = _route_of_fix(finding, graph, dbt)
        wanted |= reached | route
        beside |= route - reached
        # A plain run refills a seed's table, and keeps its columns.
        if finding.kind == "schema" and _materialization(finding.table, dbt) == "seed":
            reshaped_seeds.add(finding.table)
    wanted |= _models_and_seeds_above(set(failed) - wanted, graph)
    wanted |= {*failed, *graph.downstream(*failed)}
    # A table that dbt does not know and that nothing feeds is an input, unless it is what failed.
    tables = {table for table in wanted if table in failed or table in dbt.nodes or graph.parents(table)}
    refresh = {table for table in suspect if _materialization(table, dbt) == "incremental"}
    refresh -= _mended_by_window(incident, findings, suspect, graph, dbt)
    plan = Plan(incident.failing_checks, target=incident.policy.target)
    return with_rebuild(plan, tables, refresh | reshaped_seeds, graph, dbt, suspect | beside)


def with_rebuild(
    plan: Plan,
    tables: Collection[str],
    refresh: Collection[str],
    graph: Graph,
    dbt: DbtProject,
    suspect: Collection[str],
) -> Plan:
    """The plan with `tables` as its rebuild, in order, and with the warnings and undo that go with that.

    Those in `refresh` need a full refresh, and those in `suspect` may hold wrong rows.
    """
    nodes = {table: dbt.nodes[table] for table in tables if table in dbt.nodes}
    refreshed = _fully_refreshed(nodes, refresh)
    undo = _UNDO
    if refreshed:
        undo += _NO_UNDO
        # A full refresh replaces seeds too, where a plain run refills them.
        seeds = [table for table, node in nodes.items() if node.resource_type == "seed"]
        tables = {*tables, *_dropped_views(seeds, graph, dbt)}
    built = _in_build_order(tables, graph)
    order = tuple(node.id for node in built)
    select, full_refresh = [], []
    for node in built:
        if not node.selector:  # dbt does not build it.
            continue
        select.append(node.selector)
        if node.id in refreshed:
            full_refresh.append(node.selector)
    return replace(
        plan,
        tables=order,
        select=tuple(select),
        full_refresh=tuple(full_refresh),
        warnings=_warnings(order, nodes, refreshed, suspect),
        undo=undo,
        microbatch=not refreshed and any(map(_is_microbatch, nodes.values())),
    )


def _mended_by_window(
    incident: Incident, findings: Sequence[Finding], suspect: set[str], graph: Graph, dbt: DbtProject
) -> set[str]:
    """The microbatch models whose wrong rows all lie in the batches of the windows that failed."""
    # Changed code or columns concern every batch.
    if any(finding.edit or finding.kind == "schema" for finding in findings):
        return set()
    if not all(failure.window for failure in incident.failures):
        return set()
    failed = [table for table in incident.tables if table in graph.nodes]
    confined = {*failed, *graph.upstream(*failed)}
    for node in _in_build_order(suspect - confined, graph):
        # dbt narrows an input to the batch only if that has an event time.
        inputs = suspect.intersection(graph.parents(node.id))
        is_narrowed = all(table in confined and _has_event_time(table, dbt) for table in inputs)
        if is_narrowed and _is_microbatch(dbt.nodes.get(node.id)):
            confined.add(node.id)
    return {table for table in confined if _is_microbatch(dbt.nodes.get(table))}


def _is_microbatch(node: DbtNode | None) -> bool:
    return node is not None and (node.materialized, node.incremental_strategy) == (
        "incremental",
        "microbatch",
    )


def _has_event_time(table: str, dbt: DbtProject) -> bool:
    return table in dbt.nodes and bool(dbt.nodes[table].config.get("event_time"))


def _in_build_order(tables: Collection[str], graph: Graph) -> list[Node]:
    """Each table after all that it reads, also by way of a model that is not rebuilt."""
    between = set(graph.downstream(*tables)) & set(graph.upstream(*tables))
    return [node for node in graph.buildable({*tables, *between}) if node.id in tables]


def _users_of_edit(edit: Edit | None, dbt: DbtProject) -> set[str]:
    """The tables whose SQL changes when the edit is taken back: a macro may have many users."""
    if edit is None:
        return set()
    # Code without an earlier text stays as it is, if the rest can be put back.
    reverted = [code for code in edit.code if code.before] or edit.code
    changed = {code.unique_id for code in reverted}
    users = set()
    for table, node in dbt.nodes.items():
        if changed & {node.unique_id, *dbt.macros_used_by(node)}:
            users.add(table)
    return users


def _models_and_seeds_above(unexplained: set[str], graph: Graph) -> set[str]:
    """All that could have caused a failure that no finding explains."""
    return {table for table in graph.upstream(*unexplained) if graph.nodes[table].kind in ("model", "seed")}


def _fully_refreshed(nodes: dict[str, DbtNode], asked: Collection[str]) -> set[str]:
    """The tables that get a full refresh if those in `asked` are to get one."""
    refreshable = {table for table, node in nodes.items() if node.full_refresh is not False}
    refreshed = refreshable.intersection(asked)
    if not refreshed:
        return set()
    # dbt's flag covers a whole run, so the plan owns up to everything that it reaches.
    return refreshed | {table for table in refreshable if nodes[table].materialized == "incremental"}


def _warnings(
    order: tuple[str, ...], nodes: dict[str, DbtNode], refreshed: set[str], suspect: Collection[str]
) -> tuple[str, ...]:
    """What the approver must know about the tables that keep their rows from run to run."""
    refreshed_names = []
    warnings = []
    for table in order:
        if table not in nodes or not nodes[table].keeps_rows:
            continue
        if table in refreshed:
            refreshed_names.append(nodes[table].name)
        elif table in suspect and not refreshed and _is_microbatch(nodes[table]):
            warnings.append(_batches_warning(nodes[table]))
        elif table in suspect:
            warnings.append(_wrong_rows_warning(nodes[table]))
    if refreshed_names:
        warnings.insert(0, _full_refresh_warning(refreshed_names))
    return tuple(warnings)


def _full_refresh_warning(names: list[str]) -> str:
    verb = "are" if len(names) > 1 else "is"
    return (
        f"{listed(names)} {verb} incremental. Mending or deduplicating staging alone would leave the wrong "
        "rows there, so the rebuild is a full refresh, which keeps only the history that the sources still "
        "hold."
    )


def _batches_warning(node: DbtNode) -> str:
    remedy = f"amend the plan with --full-refresh {node.name}"
    if node.full_refresh is False:
        remedy = "have its owner run those again, as it sets full_refresh=false"
    return (
        f"{node.name} is a microbatch model, so the rebuild replaces only the batches of the windows that "
        f"failed, or the latest if no window did. If others are wrong, {remedy}."
    )


def _wrong_rows_warning(node: DbtNode) -> str:
    """Why the rebuild leaves the node's wrong rows, and what to do about it."""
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


def _may_hold_wrong_rows(finding: Finding, table: str, dbt: DbtProject) -> bool:
    """Whether the fault may have left rows in the table that an ordinary run would not replace."""
    if finding.edit:
        return True
    is_merged = table in dbt.nodes and dbt.nodes[table].unique_key
    if finding.kind == "source_duplicates" and finding.duplicates and is_merged:
        # A model that merged the repeats on its key has none to lose.
        return any(model.table == table for model in finding.absorbed)
    # An ordinary run picks up late rows.
    return finding.kind != "stale"


def _route_of_fix(finding: Finding, graph: Graph, dbt: DbtProject) -> set[str]:
    """What must be rebuilt for a fix in a join's lookup to reach the joining model, and its other readers."""
    join = finding.join
    if join is None or finding.edit or finding.effect_of:
        return set()
    start: str | None = join.root or join.lookup
    if finding.kind == "filtered_keys":
        start = join.filter_table
    if not start or start == finding.table:
        return set()
    if start in dbt.nodes and not dbt.nodes[start].source_name:
        return {start, *graph.downstream(start)}
    between = set(graph.downstream(start)) & set(graph.upstream(finding.table))
    route = {start} | {table for table in between if not _is_view(table, dbt)}
    # A seed is refilled in place, and a model replaced.
    replaced = [table for table in route if table in dbt.nodes and dbt.nodes[table].resource_type == "model"]
    return route | _dropped_views(replaced, graph, dbt)


def _dropped_views(replaced: Iterable[str], graph: Graph, dbt: DbtProject) -> set[str]:
    """The views that are dropped, on some engines, when dbt replaces these tables."""
    if not traits_of(dbt.adapter).dbt_drops_dependent_views:
        return set()
    views: set[str] = set()
    waiting = list(replaced)
    while waiting:
        for child in graph.children(waiting.pop()):
            if child not in views and _is_view(child, dbt):
                views.add(child)
                waiting.append(child)
    return views


def _is_view(table: str, dbt: DbtProject) -> bool:
    return _materialization(table, dbt) in ("view", "ephemeral")


def _materialization(table: str, dbt: DbtProject) -> str | None:
    if table not in dbt.nodes:
        return None
    return dbt.nodes[table].materialized
