"""`dw demo`. The integrations bring the stories, through the entry point group `dw_gate.demos`."""

from __future__ import annotations

from importlib.metadata import entry_points
from typing import Annotated

import typer


def demo(
    dagster: Annotated[
        bool, typer.Option("--dagster", help="Run the Dagster story, not the Airflow one.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Approve as the example's approver.")] = False,
    ui: Annotated[
        bool, typer.Option("--ui", help="Leave the orchestrator running, and decide in its UI.")
    ] = False,
) -> None:
    """Watch a broken table get caught, held, approved, rebuilt and released, in a scratch folder."""
    entry_points(group="dw_gate.demos")["dagster" if dagster else "airflow"].load()(yes=yes, ui=ui)
