"""`dw lineage` and `dw impact`."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from dw_core.cli.common import ConfigOption, JsonOption, open_project, print_json, say
from dw_core.lineage.graph import Node
from dw_core.workflows.trace import trace

Name = Annotated[str, typer.Argument(metavar="NAME", help="A table or consumer.")]


def lineage(
    context: typer.Context, name: Name, as_json: JsonOption = False, config: ConfigOption = None
) -> None:
    """Show what a table or consumer is built from."""
    found = trace(open_project(context, config), name)
    _show(found.node, "upstream", list(found.upstream), as_json)


def impact(
    context: typer.Context, name: Name, as_json: JsonOption = False, config: ConfigOption = None
) -> None:
    """Show everything that reads a table."""
    found = trace(open_project(context, config), name)
    _show(found.node, "downstream", list(found.downstream), as_json)


def _show(node: Node, direction: str, reached: list[Node], as_json: bool) -> None:
    if as_json:
        print_json({**_entry(node), direction: [_entry(other) for other in reached]})
        return
    say(node.id, bold=True)
    for other in reached:
        say(f"  {other.id} ({', '.join((other.kind, *other.owners))})")


def _entry(node: Node) -> dict[str, Any]:
    return {"id": node.unique_id or node.id, "kind": node.kind, "owners": list(node.owners)}
