"""`dw status`."""

from __future__ import annotations

from dataclasses import asdict
from typing import Annotated

import typer

from dw_core.checks.wording import show_duration
from dw_core.cli.common import COLOURS, ConfigOption, JsonOption, open_project, print_json, say, section
from dw_core.incidents.incident import Incident
from dw_core.incidents.status import standing
from dw_core.notify.message import some
from dw_core.store.codec import plain
from dw_core.views.incident import incident_json
from dw_core.views.status import TableStatus
from dw_core.workflows.reading.status import overview

MOST_TABLES = 30


def status(
    context: typer.Context,
    everything: Annotated[bool, typer.Option("--all", help="List every table, however many.")] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show holds, waiting decisions, each table's score, and what is still learning."""
    project = open_project(context, config)
    found = overview(project)
    if as_json:
        print_json(
            {
                "stopped": found.stopped,
                "incidents": [incident_json(incident) for incident in found.incidents],
                "waiting_for_checks": [{"table": h.table, "detail": h.detail} for h in found.unchecked],
                "tables": [plain(table) for table in found.tables],
                "would_have_held": [asdict(held) for held in found.would_have_held],
                "undelivered_alerts": {route: b.messages for route, b in found.undelivered.items()},
            }
        )
        return
    holding = [incident for incident in found.incidents if incident.holding]
    if holding or found.unchecked:
        waiting = sum(incident.awaits_decision for incident in holding)
        say(
            f"Holds: {len(holding) + len(found.unchecked)}. Waiting for a decision: {waiting}.",
            "red",
            bold=True,
        )
    else:
        say("Nothing is held.", "green", bold=True)
    if found.stopped:
        say(f"{found.stopped} (`dw resume` ends that)", "red")
    section("Incidents", map(_incident, found.incidents))
    section("Checks that could not run", (f"{hold.table}: {hold.detail}" for hold in found.unchecked))
    section(
        "At L1, these would have been held so far",
        (
            f"{h.name}: {show_duration(h.hours * 3600)}, by {some(h.incidents, ', ')}"
            for h in found.would_have_held
        ),
    )
    section(
        "Undelivered alerts",
        (f"{route}: {b.messages} ({b.detail or 'queued'})" for route, b in found.undelivered.items()),
    )
    if not found.tables:
        say("\nNo table has been checked yet. Run `dw check TABLE`.")
        return
    shown = found.tables if everything else found.tables[:MOST_TABLES]
    width = max(len("Table"), *(len(table.table) for table in shown)) + 2
    say(f"\n{'Table':{width}}{'Outcome':10}{'Score':7}Checked", bold=True)
    for table in shown:
        age = (
            f"{show_duration((project.now() - table.checked_at).total_seconds())} ago"
            if table.checked_at
            else "never"
        )
        score = "-" if table.score is None else str(table.score)
        line = f"{table.table:{width}}{table.outcome or '-'!s:10}{score:7}{age:15}{_remarks(table)}"
        say(line.rstrip(), COLOURS.get(table.outcome or ""))
    if len(shown) < len(found.tables):
        say(f"and {len(found.tables) - len(shown)} more, which --all lists")


def _incident(incident: Incident) -> str:
    consumers = [reached.id for reached in incident.impact if reached.consumer and reached.held]
    holds = f", holding {some(consumers, ', ')}" if consumers and incident.holding else ""
    return f"{incident.id}  {some(incident.tables, ', ')}{holds}\n  {standing(incident)}"


def _remarks(table: TableStatus) -> str:
    learning = [f"{len(table.learning)} series still learning"] if table.learning else []
    return "; ".join(filter(None, [some(table.trouble, ", "), *learning]))
