"""`dw verify`."""

from __future__ import annotations

import typer

from dw_core.checks.results import Outcome
from dw_core.checks.wording import describe
from dw_core.cli.options import ConfigOption, IncidentArgument, open_project
from dw_core.cli.output import COLOURS, say
from dw_core.cli.publish import show_publications
from dw_core.incidents.incident import Incident
from dw_core.incidents.status import standing
from dw_core.workflows.publishing.publish import publish_kept_back
from dw_core.workflows.rebuilding import verify as workflow


def verify(context: typer.Context, incident: IncidentArgument, config: ConfigOption = None) -> None:
    """Repeat an approved incident's checks. Exits 0 if that resolves it, 1 if they still fail."""
    project = open_project(context, config)
    verified = workflow.verify(project, incident)
    if verified.verifications:
        for rechecked in verified.verifications[-1].results:
            outcome = rechecked.result.outcome
            say(f"  {outcome.value:8} {rechecked.table}: {describe(rechecked.result)}", COLOURS.get(outcome))
    say(f"{verified.id} is {verified.state}. {standing(verified)}", bold=True)
    if verified.closed:
        show_publications(publish_kept_back(project))
    raise typer.Exit(_exit_status(verified))


def _exit_status(incident: Incident) -> int:
    if incident.closed:
        return 0
    if incident.verifications and incident.verifications[-1].outcome is Outcome.ERROR:
        return 2
    return 1
