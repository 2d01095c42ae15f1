"""`dw incidents` and `dw show`."""

from __future__ import annotations

from typing import Annotated

import typer

from dw_core.checks.wording import describe
from dw_core.cli.common import (
    ConfigOption,
    IncidentArgument,
    JsonOption,
    open_project,
    print_json,
    say,
    section,
)
from dw_core.incidents.failures import headline
from dw_core.incidents.incident import Incident
from dw_core.incidents.status import standing
from dw_core.runtime.ledger import get_incident, list_incidents
from dw_core.views.incident import incident_json


def incidents(
    context: typer.Context,
    include_closed: Annotated[bool, typer.Option("--all", help="Include those that have ended.")] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List the open incidents."""
    found = list_incidents(open_project(context, config), open_only=not include_closed)
    if as_json:
        print_json({"incidents": [incident_json(incident) for incident in found]})
    elif not found:
        say("No incidents." if include_closed else "No open incidents.")
    else:
        for incident in found:
            say(_title(incident), bold=not incident.closed)
            say(f"  {headline(incident.failures[0].results)}\n  {standing(incident)}")


def show(
    context: typer.Context,
    incident: IncidentArgument,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show an incident: what failed, why, what is held, and the plan."""
    found = get_incident(open_project(context, config), incident)
    if as_json:
        print_json(incident_json(found))
        return
    say(_title(found), bold=True)
    say(standing(found))
    section("Failed", (f"{f.table}: {describe(result)}" for f in found.failures for result in f.results))
    if diagnosis := found.diagnosis:
        evidence = (line for finding in diagnosis.findings for line in finding.evidence)
        section("Cause", [diagnosis.summary, *evidence])
        section("What changed", diagnosis.changes)
        section("Ruled out", diagnosis.ruled_out)
        section("To see it yourself", (finding.query for finding in diagnosis.findings if finding.query))
        section(
            "Earlier",
            (
                " ".join([f"{p.incident}, {p.state}: {p.summary}", *p.fix, *p.notes])
                for p in diagnosis.precedents
            ),
        )
    section(
        "Impact" if found.holding else "Would have been held",
        (
            f"{r.id} ({', '.join((r.kind, *r.owners))}){'' if r.held else ', not held'}"
            for r in sorted(found.impact, key=lambda r: not r.consumer)
        ),
    )
    section("Notes", (f"{n.person.name} on {n.table}, {n.at:%Y-%m-%d}: {n.text}" for n in found.notes))
    _show_plan(found)
    section(
        "Decisions",
        (
            f"{d.at:%Y-%m-%d %H:%M} {d.kind} by {d.person.name} ({d.person.identity}) {d.reason}"
            for d in found.decisions
        ),
    )
    say(f"\nThe plan in full: dw plan {found.id}")
    if found.awaits_decision:
        say(f"To approve: dw approve {found.id} --as NAME --plan {found.plan.digest}")


def _show_plan(incident: Incident) -> None:
    plan = incident.plan
    how = f"with {plan.target}" if plan.target else "by hand"
    lines = []
    for step in plan.steps:
        owners = f" ({', '.join(step.owners)})" if step.owners else ""
        state = "" if not step.blocking else " [waiting]" if step in incident.waiting_steps else " [done]"
        lines.append(f"{step.id}{owners}{state}: {step.text}")
    lines.append(f"Rebuild {how}: {', '.join(plan.tables) or 'nothing'}")
    if plan.full_refresh:
        lines.append(f"Full refresh: {', '.join(plan.full_refresh)}")
    lines.append(f"Then repeat: {', '.join(dict.fromkeys(recheck.check for recheck in plan.checks))}")
    section(f"Plan {plan.digest}", [*lines, *(f"Warning: {warning}" for warning in plan.warnings)])


def _title(incident: Incident) -> str:
    tables = ", ".join(incident.tables)
    return f"{incident.id}  {incident.state}  {tables}  opened {incident.opened_at:%Y-%m-%d %H:%M %Z}"
