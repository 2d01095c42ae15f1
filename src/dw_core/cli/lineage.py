"""`dw lineage` and `dw impact`."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dw_core.cli.options import ConfigOption, JsonOption, open_project
from dw_core.cli.output import MOST_LINES, print_json, say
from dw_core.lineage.graph import CHART, Node
from dw_core.lineage.tree import tree
from dw_core.runtime.project import Project
from dw_core.views.lineage import ColumnTrace, Direction, Lineage, lineage_json, lineage_of
from dw_core.workflows.reading.trace import split_column, trace_column, trace_in_graph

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
    project = _open_with_manifest(context, config, manifest)
    _show(_follow(project, name, column, "upstream"), as_json=as_json)


def impact(
    context: typer.Context,
    name: Name,
    column: Column = None,
    manifest: Manifest = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show every table, consumer and owner that a table or a column reaches."""
    project = _open_with_manifest(context, config, manifest)
    _show(_follow(project, name, column, "downstream"), as_json=as_json)


def _open_with_manifest(context: typer.Context, config: Path | None, manifest: Path | None) -> Project:
    if manifest is None:
        return open_project(context, config)
    project = Project.load(config or context.obj, overrides={"dbt": {"manifest": manifest.absolute()}})
    for each in (project, *project.members.values()):
        each.takes_any_manifest = True
    context.call_on_close(project.close)
    return project


def _follow(project: Project, name: str, column: str | None, direction: Direction) -> Lineage:
    if column is None:
        name, column = split_column(project, name)
    traced, graph = trace_in_graph(project, name)
    columns = trace_column(project, traced.node, column, direction) if column else None
    return lineage_of(graph, traced, direction, columns)


def _show(found: Lineage, *, as_json: bool) -> None:
    if as_json:
        print_json(lineage_json(found))
        return
    if found.columns:
        _show_column_tree(found.columns)
    else:
        _show_node_tree(found)
    if not found.reached:
        say(f"Nothing is known {found.direction} of it.")
    elif found.direction == "downstream":
        _show_readers(found)


def _show_column_tree(columns: ColumnTrace) -> None:
    _say_lines(tree(columns.start, columns.links.__getitem__, _column_name, lambda _: ""))
    for gap in columns.gaps:
        say(f"Not followed: {gap}", "yellow")


def _show_node_tree(found: Lineage) -> None:
    graph = found.graph
    neighbours = graph.parents if found.direction == "upstream" else graph.children
    folded = _folded_charts(found)

    def shown(node_id: str) -> list[str]:
        return [each for each in neighbours(node_id) if each not in folded]

    _say_lines(tree(found.start.id, shown, str, lambda node_id: _kind_and_owners(graph.nodes[node_id])))


def _folded_charts(found: Lineage) -> set[str]:
    """The charts that nothing reads, if they are too many to list."""
    charts = {node.id for node in found.reached if node.kind == CHART and not found.graph.children(node.id)}
    return charts if len(charts) > MOST_LINES else set()


def _show_readers(found: Lineage) -> None:
    tables = [node for node in found.reached if node.relation]
    consumers = [node for node in found.reached if node.consumer]
    say(f"\nTables reached: {len(tables)}")
    say(f"Consumers reached: {len(consumers)}")
    folded = _folded_charts(found)
    for consumer in consumers:
        if consumer.id not in folded:
            _say_lines(_consumer_lines(consumer))
    if folded:
        say(f"  and {len(folded):,} charts, which --json lists")
    say(f"Owners: {', '.join(found.owners) or 'none named'}")


def _consumer_lines(consumer: Node) -> Iterator[str]:
    yield f"  {consumer.id}{_kind_and_owners(consumer)}"
    if consumer.note:
        yield f"    {consumer.note}"
    if consumer.features:
        yield f"    Uses {', '.join(consumer.features)}."
    if consumer.url:
        yield f"    {consumer.url}"


def _kind_and_owners(node: Node) -> str:
    if node.owners:
        return f" ({node.kind}; {', '.join(node.owners)})"
    return f" ({node.kind})"


def _column_name(column: ColumnRef) -> str:
    if column.column == "*":
        return f"{column.table} (which rows it has)"
    return str(column)


def _say_lines(lines: Iterable[str]) -> None:
    """Print lines, with ASCII for a tree's branches where the terminal cannot draw them."""
    can_draw = "utf" in (sys.stdout.encoding or "utf-8").lower()
    for line in lines:
        say(line if can_draw else line.translate(str.maketrans("└├│─", "`||-")))
