"""`dw demo`. Loaded for every `dw --help`, so nothing heavy is imported until it runs."""

from __future__ import annotations

from typing import Annotated

import typer

from dw_core.demo.preconditions import require_extras, require_terminal


def demo(
    yes: Annotated[bool, typer.Option("--yes", help="Approve the repair as the example's approver.")] = False,
    ui: Annotated[
        bool, typer.Option("--ui", help="Leave Airflow running, and decide in its UI. Ctrl-C stops it.")
    ] = False,
    story: Annotated[
        str | None,
        typer.Option(help="support_tickets (the default) or drug_safety (the default on Airflow 2)."),
    ] = None,
) -> None:
    """Watch an incident go from detection to receipt, in a scratch Airflow with real dbt."""
    require_extras("airflow")
    if not (yes or ui):
        require_terminal()

    from dw_airflow.demo.play import play

    play(story, yes=yes, ui=ui)
