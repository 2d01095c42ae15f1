"""`dw demo`. The integrations bring the stories, through the entry point group `dw_gate.demos`."""

from __future__ import annotations

from importlib.metadata import entry_points
from typing import Annotated

import typer

from dw_core.errors import DwError


def demo(
    dagster: Annotated[
        bool, typer.Option("--dagster", help="Run the Dagster story, not the Airflow one.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Approve as the example's approver.")] = False,
    ui: Annotated[
        bool, typer.Option("--ui", help="Leave the orchestrator running, and decide in its UI.")
    ] = False,
    story: Annotated[
        str | None, typer.Option(help="For Airflow: support_tickets, drug_safety or payments.")
    ] = None,
) -> None:
    """Watch a broken table get caught, held, approved, rebuilt and released, in a scratch folder."""
    if dagster and story:
        raise DwError("Dagster has one story. Leave out --story.")
    orchestrator = "dagster" if dagster else "airflow"
    play = entry_points(group="dw_gate.demos")[orchestrator].load()
    if story:
        play(yes=yes, ui=ui, story=story)
    else:
        play(yes=yes, ui=ui)
