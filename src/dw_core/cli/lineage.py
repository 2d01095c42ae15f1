"""`dw lineage` and `dw impact`."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dw_core.cli.common import ConfigOption, JsonOption, open_project, print_json, say
from dw_core.lineage.graph import Graph, Node
from dw_core.lineage.tree import tree
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.project import Project
from dw_core.views.lineage import ColumnTrace, Direction
from dw_core.workflows.reading.trace import split_column, trace, trace_column

if TYPE_CHECKING:
    from dw_core.lineage.columns import ColumnRef

Name = Annotated[str, typer.Argument(metavar="NAME", help="A table, a consumer, or table.column.")]
Column = Annotated[
    str | None, typer.Option("--column", metavar="NAME", help="Follow one column of the table.")
]
Manifest = Annotated[
    Path | None, typer.Option("--manifest", help="A dbt manifest.json, in place of dw.yml's.")
]


def lineage(
    context: typer.Context,
    name: Name,
    column: Column = None,
    manifest: Manifest = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show what a table, a column or a consumer is built from."""
    _show(_open(context, config, manifest), name, column, "upstream", as_json)


def impact(
    context: typer.Context,
    name: Name,
    column: Column = None,
    manifest: Manifest = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show every table, consumer and owner that a table or a column reaches."""
    _show(_open(context, config, manifest), name, column, "downstream", as_json)


def _open(context: typer.Context, config: Path | None, manifest: Path | None) -> Project:
    if manifest is None:
        return open_project(context, config)
    project = Project.load(config or context.obj, overrides={"dbt": {"manifest": manifest.absolute()}})
    context.call_on_close(project.close)
    return project


def _show(project: Project, name: str, column: str | None, direction: Direction, as_json: bool) -> None:
    if column is None:
        name, column = split_column(project, name)
    found = trace(project, name)
    graph = catalog_of(project).graph
    reached: Sequence[Node] = getattr(found, direction)
    columns = trace_column(project, found.node, column, direction) if column else None
    if columns:
        reached = _touched(graph, reached, columns)
    owners = sorted({owner for node in (found.node, *reached) for owner in node.owners})
    if as_json:
        entries = [_entry(graph, node, columns) for node in reached]
        gaps = {"not_followed": list(columns.gaps)} if columns else {}
        print_json({**_entry(graph, found.node, columns), direction: entries, "all_owners": owners, **gaps})
        return

    if columns:
        _say(tree(columns.start, columns.links.__getitem__, _column_name, lambda _: ""))
        for gap in columns.gaps:
            say(f"Not followed: {gap}", "yellow")
    else:
        near = graph.parents if direction == "upstream" else graph.children
        _say(tree(found.node.id, near, str, lambda node_id: _about(graph.nodes[node_id])))
    if not reached:
        say(f"Nothing is known {direction} of it.")
    elif direction == "downstream":
        consumers = [node for node in reached if node.consumer]
        say(f"\nTables reached: {sum(bool(node.relation) for node in reached)}")
        say(f"Consumers reached: {len(consumers)}")
        for node in consumers:
            features = f"Uses {', '.join(node.features)}." if node.features else None
            _say([f"  {node.id}{_about(node)}", *(f"    {t}" for t in (node.note, features, node.url) if t)])
        say(f"Owners: {', '.join(owners) or 'none named'}")


def _touched(graph: Graph, nodes: Sequence[Node], columns: ColumnTrace) -> list[Node]:
    """The tables with a column on the trail, and the consumers that may use one."""
    from dw_core.lineage.columns import consumers_using

    wanted = {place.table for place in columns.links} | consumers_using(graph, columns.links)
    return [node for node in nodes if node.id in wanted]


def _entry(graph: Graph, node: Node, columns: ColumnTrace | None) -> dict[str, Any]:
    parents = (graph.nodes[parent] for parent in graph.parents(node.id))
    extras = {"url": node.url, "note": node.note, "features": list(node.features)}
    if columns:
        extras["columns"] = [place.column for place in columns.links if place.table == node.id]
    return {
        "id": node.unique_id or node.id,
        "name": node.id,
        "kind": node.kind,
        "consumer": node.consumer,
        "owners": list(node.owners),
        "reads": [parent.unique_id or parent.id for parent in parents],
        **{key: value for key, value in extras.items() if value},
    }


def _about(node: Node) -> str:
    return f" ({node.kind}{'; ' if node.owners else ''}{', '.join(node.owners)})"


def _column_name(place: ColumnRef) -> str:
    return f"{place.table} (which rows it has)" if place.column == "*" else str(place)


def _say(lines: Iterable[str]) -> None:
    text = "\n".join(lines)
    can_draw = "utf" in (sys.stdout.encoding or "utf-8").lower()
    say(text if can_draw else text.translate(str.maketrans("└├│─", "`||-")))
