"""`dw mcp`."""

from __future__ import annotations

import typer

from dw_core.cli.options import ConfigOption, open_project
from dw_core.runtime.project import Project


def mcp(context: typer.Context, config: ConfigOption = None) -> None:
    """Serve checks, lineage and incidents to a coding assistant, over MCP on standard input and output."""
    from dw_core.mcp.server import build_server

    path = open_project(context, config).document.path
    build_server(lambda: Project.load(path)).run()
