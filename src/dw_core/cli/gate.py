"""`dw gate`."""

from __future__ import annotations

from dataclasses import asdict
from typing import Annotated

import typer

from dw_core.cli.common import ConfigOption, JsonOption, open_project, parse_age, print_json, say
from dw_core.workflows.checking import gate as workflow


def gate(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="TABLE_OR_CONSUMER")],
    checked_within: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Also ask for a check this recent, such as 2h.")
    ] = None,
    run_id: Annotated[
        str | None, typer.Option(help="The calling run: a hold lets its own rebuild through.")
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Ask whether a table or consumer may go ahead. Exits 0 if clear, 1 if held, 2 if it cannot tell."""
    within = parse_age(checked_within, "--checked-within") if checked_within else None
    clearance = workflow.gate(open_project(context, config), name, run_id=run_id, checked_within=within)
    if as_json:
        print_json({**asdict(clearance), "status": clearance.status})
    else:
        say(clearance.message, "green" if clearance.status == "clear" else "red")
    raise typer.Exit(("clear", "held", "unknown").index(clearance.status))
