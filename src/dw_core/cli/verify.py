"""`dw verify`."""

from __future__ import annotations

import typer

from dw_core.checks.results import Outcome
from dw_core.checks.wording import describe
from dw_core.cli.common import COLOURS, ConfigOption, IncidentArgument, open_project, say
from dw_core.incidents.status import standing
from dw_core.workflows.rebuilding import verify as workflow


def verify(context: typer.Context, incident: IncidentArgument, config: ConfigOption = None) -> None:
    """Repeat an approved incident's checks. Exits 0 if that resolves it, 1 if they still fail."""
    verified = workflow.verify(open_project(context, config), incident)
    last = verified.verifications[-1] if verified.verifications else None
    for rechecked in last.results if last else ():
        outcome = rechecked.result.outcome
        say(f"  {outcome.value:8} {rechecked.table}: {describe(rechecked.result)}", COLOURS.get(outcome))
    say(f"{verified.id} is {verified.state}. {standing(verified)}", bold=True)
    raise typer.Exit(0 if verified.closed else 2 if last and last.outcome is Outcome.ERROR else 1)
