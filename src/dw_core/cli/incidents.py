"""`dw incidents` and `dw show`."""

from __future__ import annotations

from typing import Annotated

import typer

from dw_core.cli.options import ConfigOption, IncidentArgument, JsonOption, open_project
from dw_core.cli.output import print_json, query_lines, say, section
from dw_core.incidents.diagnosis import Diagnosis
from dw_core.incidents.failures import headline
from dw_core.incidents.incident import Incident
from dw_core.incidents.plan import Step
from dw_core.incidents.records import Decision, ImpactedNode, Note, Settled
from dw_core.incidents.status import standing
from dw_core.runtime.ledger import get_incident, list_incidents
from dw_core.views.edits import changed_lines, commit_lines
from dw_core.views.incident import incident_json, incidents_json
from dw_core.views.summary import FailedCheck, consumers_first, summarize


def incidents(
    context: typer.Context,
    include_closed: Annotated[bool, typer.Option("--all", help="Include those that have ended.")] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List the open incidents."""
    found = list_incidents(open_project(context, config), open_only=not include_closed)
    if as_json:
        print_json(incidents_json(found))
    elif not found:
        say("No incidents." if include_closed else "No open incidents.")
    else:
        for incident in found:
            say(_title(incident), bold=not incident.closed)
            say(f"  {headline(incident.failures[0].results)}")
            say(f"  {standing(incident)}")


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
    else:
        _show_incident(found)


def _show_incident(incident: Incident) -> None:
    summary = summarize(incident)
    say(_title(incident), bold=True)
    say(summary.standing)
    section("Failed", map(_failed_line, summary.failed))
    section("Decided separately", map(_settled_line, incident.settled))
    section("To see the rows", (query_lines(check.query) for check in summary.failed if check.query))
    if incident.diagnosis:
        _show_diagnosis(incident.diagnosis)
    impact_title = "Impact" if incident.holding else "Would have been held"
    section(impact_title, (_impact_lines(node) for node in consumers_first(incident.impact)))
    section("Notes", (_note_line(note) for note in incident.notes))
    _show_plan(incident)
    section("Decisions", (_decision_line(decision) for decision in incident.decisions))
    say(f"\nThe plan in full: dw plan {incident.id}")
    if incident.awaits_decision:
        say(f"To approve: dw approve {incident.id} --as NAME --plan {incident.plan.digest}")
    if len(summary.failed) > 1 and not incident.closed:
        say(f"To dismiss one check: dw release {incident.id} --only ID --as NAME --reason TEXT")


def _failed_line(check: FailedCheck) -> str:
    rows = f"{check.table}, {check.window}" if check.window else check.table
    return f"[{check.id}] {rows}: {check.description}"


def _settled_line(settled: Settled) -> str:
    failure = settled.failure
    rows = f"{failure.table}, {failure.window}" if failure.window else failure.table
    return f"{rows}: {headline(failure.results)}. {_decision_line(settled.decision)}"


def _show_diagnosis(diagnosis: Diagnosis) -> None:
    section("Cause", _cause_lines(diagnosis))
    section("What changed", diagnosis.changes)
    section("Ruled out", diagnosis.ruled_out)
    queries = [finding.query for finding in diagnosis.findings if finding.query]
    section("To see it yourself", map(query_lines, queries))
    earlier = []
    for precedent in diagnosis.precedents:
        opening = f"{precedent.incident}, {precedent.state}: {precedent.summary}"
        earlier.append(" ".join([opening, *precedent.fix, *precedent.notes]))
    section("Earlier", earlier)


def _cause_lines(diagnosis: Diagnosis) -> list[str | list[str]]:
    """The summary, the edit if there is one, and then each finding's evidence."""
    edits = [finding.edit for finding in diagnosis.findings if finding.edit]
    lines: list[str | list[str]] = [diagnosis.summary, *commit_lines(edits)]
    if changed := changed_lines(edits):
        lines.append([f"  {line}" for line in changed])
    for finding in diagnosis.findings:
        if finding.effect_of and finding.summary not in diagnosis.summary:
            lines.append(f"As a result: {finding.summary}")
        lines += finding.evidence
    return lines


def _show_plan(incident: Incident) -> None:
    plan = incident.plan
    lines = [_step_line(incident, step) for step in plan.steps]
    how = f"with {plan.target}" if plan.target else "by hand"
    lines.append(f"Rebuild {how}: {', '.join(plan.tables) or 'nothing'}")
    if plan.full_refresh:
        lines.append(f"Full refresh: {', '.join(plan.full_refresh)}")
    checks = []
    for recheck in plan.checks:
        if recheck.check not in checks:
            checks.append(recheck.check)
    lines.append(f"Then repeat: {', '.join(checks)}")
    for warning in plan.warnings:
        lines.append(f"Warning: {warning}")
    section(f"Plan {plan.digest}", lines)


def _step_line(incident: Incident, step: Step) -> str:
    label = step.id
    if step.owners:
        label += f" ({', '.join(step.owners)})"
    if step in incident.waiting_steps:
        label += " [waiting]"
    elif step.blocking:
        label += " [done]"
    return f"{label}: {step.text}"


def _impact_lines(node: ImpactedNode) -> list[str]:
    line = f"{node.id} ({', '.join((node.kind, *node.owners))})"
    if not node.held:
        line += ", not held"
    return [line, f"  {node.note}"] if node.consumer and node.note else [line]


def _note_line(note: Note) -> str:
    return f"{note.person.name} on {note.table}, {note.at:%Y-%m-%d}: {note.text}"


def _decision_line(decision: Decision) -> str:
    who = f"{decision.person.name} ({decision.person.identity})"
    return f"{decision.at:%Y-%m-%d %H:%M} {decision.kind} by {who} {decision.reason}"


def _title(incident: Incident) -> str:
    tables = ", ".join(incident.tables)
    return f"{incident.id}  {incident.state}  {tables}  opened {incident.opened_at:%Y-%m-%d %H:%M %Z}"
