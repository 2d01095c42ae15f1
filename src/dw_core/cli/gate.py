"""`dw gate`."""

from __future__ import annotations

from typing import Annotated

import typer

from dw_core.cli.options import ConfigOption, JsonOption, open_project, parse_age, parse_window
from dw_core.cli.output import print_json, say_lines
from dw_core.views.clearance import clearance_json
from dw_core.workflows.checking import gate as workflow

_EXIT_STATUSES = {"clear": 0, "held": 1, "unknown": 2}


def gate(
    context: typer.Context,
    name: Annotated[
        str,
        typer.Argument(metavar="NAME", help="A table, a consumer, or a selector such as path:models/marts."),
    ],
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="SELECTOR", help="Leave these tables out.")
    ] = None,
    checked_within: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Also ask for a check this recent, such as 2h.")
    ] = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="The start of the window that is read.")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="Its end, not included.")] = None,
    last_good: Annotated[
        bool, typer.Option("--last-good", help="Go on with what was last published, and do not wait.")
    ] = False,
    max_age: Annotated[
        str | None, typer.Option(metavar="DURATION", help="The same, if that is no older than this.")
    ] = None,
    run_id: Annotated[
        str | None, typer.Option(help="The calling run: a hold lets its own rebuild through.")
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Ask whether a table or consumer may go ahead. Exits 0 if clear, 1 if held, 2 if it cannot tell."""
    within = parse_age(checked_within, "--checked-within") if checked_within else None
    project, excluded = open_project(context, config), " ".join(exclude or ())
    window = parse_window(start, end, project)
    oldest = parse_age(max_age, "--max-age") if max_age else last_good
    clearance = workflow.gate(
        project, name, exclude=excluded, run_id=run_id, checked_within=within, window=window, last_good=oldest
    )
    waits = []
    if clearance.holds:
        from dw_core.workflows.checking.explain import waits_behind

        waits = waits_behind(project, clearance.holds)
    if as_json:
        print_json({**clearance_json(clearance), "waits": [wait.to_json() for wait in waits]})
    else:
        say_lines(clearance.message.split("\n"), "green" if clearance.status == "clear" else "red")
        for wait in waits:
            say_lines(wait.text.split("\n"))
    raise typer.Exit(_EXIT_STATUSES[clearance.status])
