"""`dw receipt`."""

from __future__ import annotations

import sys
from typing import Annotated, cast

import typer

from dw_core.cli.common import ConfigOption, IncidentArgument, open_project
from dw_core.workflows import receipt as workflow


def receipt(
    context: typer.Context,
    incident: IncidentArgument,
    format: Annotated[str, typer.Option(help="json, md or html.")] = "md",
    config: ConfigOption = None,
) -> None:
    """Print an incident's receipt."""
    text = workflow.receipt(open_project(context, config), incident, cast(workflow.Format, format.lower()))
    sys.stdout.buffer.write(text.encode())
