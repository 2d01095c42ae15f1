"""`dw audit`."""

from __future__ import annotations

from typing import Annotated

import typer

from dw_core.cli.options import ConfigOption, JsonOption, open_project
from dw_core.cli.output import print_json, say, say_lines
from dw_core.views.audit import audit_problems_json, audit_trail_json
from dw_core.workflows.reading.audit import audit_trail, verify_audit


def audit(
    context: typer.Context,
    incident: Annotated[
        str | None, typer.Argument(metavar="[INCIDENT]", help="Only this incident's events.")
    ] = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Check the chain. Exits 1 if anything was altered.")
    ] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show the audit trail, or check that it is intact."""
    project = open_project(context, config)
    if verify:
        problems = verify_audit(project)
        _show_problems(problems, as_json=as_json)
        raise typer.Exit(1 if problems else 0)
    events = audit_trail(project, incident)
    if as_json:
        print_json(audit_trail_json(events))
        return
    for event in events:
        say(f"{event.seq:>5}  {event.at:%Y-%m-%d %H:%M:%S}  {event.incident or '':8} {event.text}")


def _show_problems(problems: list[str], *, as_json: bool) -> None:
    if as_json:
        print_json(audit_problems_json(problems))
    elif problems:
        say_lines(problems, "red")
    else:
        say("The audit trail is intact.", "green")
