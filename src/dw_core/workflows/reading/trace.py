"""What lies upstream and downstream of a table, a consumer or a column."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from dw_core.errors import UnknownName, did_you_mean
from dw_core.lineage.graph import Graph, Node
from dw_core.names import DEFAULT_WAREHOUSE
from dw_core.runtime.catalog import catalog_of, dbt_of, resolve
from dw_core.runtime.members.incidents import user_names
from dw_core.runtime.members.names import locate
from dw_core.runtime.project import Project
from dw_core.views.lineage import ColumnTrace, Direction, Trace
from dw_core.words import listed

if TYPE_CHECKING:
    from dw_core.sql.query_graph import QueryGraph


def trace(project: Project, name: str) -> Trace:
    """Look up a table or consumer by any of its names, with all that lies upstream and downstream.

    Args:
        project: From `Project.load`.
        name: A relation, a dbt name or unique id, a Dagster asset key, or a consumer.

    Returns:
        The `node`, and the nodes `upstream` and `downstream` of it, nearest first.

    Raises:
        DwError: The name is unknown, also to the warehouse, which is asked only then.
    """
    return trace_in_graph(project, name)[0]


def trace_in_graph(project: Project, name: str) -> tuple[Trace, Graph]:
    """`trace`, and the graph that has those nodes."""
    member, name = locate(project, name)
    found = catalog_of(member).graph.get(name) or resolve(member, name)
    graph, named = catalog_of(member).lineage, user_names(member)
    if member.members and member.viewpoint.name != DEFAULT_WAREHOUSE:
        graph = graph.with_ids(named)
    node = graph.nodes[named(found.id)]
    upstream = tuple(graph.nodes[node_id] for node_id in graph.upstream(node.id))
    downstream = tuple(graph.nodes[node_id] for node_id in graph.downstream(node.id))
    return Trace(node, upstream, downstream), graph


def split_column(project: Project, name: str) -> tuple[str, str | None]:
    """Read `orders.amount` as a table and a column, unless all of it names a table."""
    member, rest = locate(project, name)
    graph = catalog_of(member).graph
    table, _, column = rest.rpartition(".")
    dot_is_quoted = table.count('"') % 2 == 1
    if table and not dot_is_quoted and not graph.get(rest):
        whole_table = name.rpartition(".")[0]
        owner, table = locate(project, whole_table)
        if catalog_of(owner).graph.get(table):
            return whole_table, column
    return name, None


def trace_column(project: Project, node: Node, column: str, direction: Direction) -> ColumnTrace:
    """Follow one column of a table through the models' SQL, in one direction."""
    from dw_core.lineage.columns import ColumnLineage, ColumnRef
    from dw_core.sql.query_node import Untraceable

    if node.relation is None:
        raise UnknownName(f"{node.id} is not a table, so it has no columns. Name a table.")
    project, own_id = locate(project, node.id)
    node = replace(node, id=own_id)
    with _query_graph(project, node) as queries:
        try:
            rows = queries.stored(node.id)
        except Untraceable as reason:
            raise UnknownName(str(reason)) from None
        found = rows.find(column)
        if found is None and rows.columns:
            hint = did_you_mean(column, rows.columns) or " Check the name."
            raise UnknownName(f'{node.id} has no column "{column}".{hint}')
        lineage, start = (
            ColumnLineage(catalog_of(project).graph, queries),
            ColumnRef(node.id, rows.spelt(found or column)),
        )
        links = lineage.upstream(start) if direction == "upstream" else lineage.downstream(start)
    gaps = list(dict.fromkeys(lineage.gaps.values()))
    if not project.members:
        return ColumnTrace(start, links, tuple(gaps))

    catalog, named = catalog_of(project), user_names(project)
    for table in dict.fromkeys(ref.table for ref in (start, *links)):
        near = [
            graph.parents if direction == "upstream" else graph.children
            for graph in (catalog.lineage, catalog.graph)
        ]
        if beyond := [named(each) for each in near[0](table) if each not in near[1](table)]:
            gaps.append(f"{listed(beyond)}, in another warehouse or dbt project than {named(table)}.")

    def shown(ref: ColumnRef) -> ColumnRef:
        return ColumnRef(named(ref.table), ref.column)

    shown_links = {shown(ref): tuple(map(shown, refs)) for ref, refs in links.items()}
    return ColumnTrace(shown(start), shown_links, tuple(gaps))


@contextmanager
def _query_graph(project: Project, node: Node) -> Iterator[QueryGraph]:
    """The models' queries. Without a warehouse, their columns are read from the SQL alone."""
    from dw_core.diagnosis.search.offline import query_graph_from_manifest
    from dw_core.diagnosis.search.probe import UNLIMITED, Probe

    graph, dbt = catalog_of(project).graph, dbt_of(project)
    if not project.has_warehouse:
        yield query_graph_from_manifest(graph, dbt, node.id)
        return
    with project.warehouse() as warehouse:
        yield Probe(warehouse, graph, dbt, UNLIMITED).query_graph
