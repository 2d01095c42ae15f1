"""`dw status`."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

import typer

from dw_core.checks.wording import show_duration
from dw_core.cli.options import ConfigOption, JsonOption, open_project
from dw_core.cli.output import COLOURS, print_json, say, say_lines, section
from dw_core.incidents.incident import Incident
from dw_core.incidents.status import standing
from dw_core.views.status import Overview, TableStatus, WouldHaveHeld, overview_json
from dw_core.views.summary import MOST_LISTED, consumers_first, short_list
from dw_core.words import some
from dw_core.workflows.reading.status import overview

MOST_TABLES = 30


def status(
    context: typer.Context,
    everything: Annotated[bool, typer.Option("--all", help="List every table, however many.")] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show holds, waiting decisions, each table's score, what is still learning and what is not covered."""
    project = open_project(context, config)
    found = overview(project, most_ids=None if as_json else MOST_LISTED)
    if as_json:
        print_json(overview_json(found))
        return
    _show_holds(found)
    section("Incidents", (_incident_lines(incident) for incident in found.incidents))
    section("Checks that could not run", (f"{hold.table}: {hold.detail}" for hold in found.unchecked))
    section("Not published", (table.text for table in found.kept_back))
    section("Planned changes", (f"{each.id}: {each.terms}. {each.reason}" for each in found.planned))
    section("At L1, these would have been held so far", (_l1_line(held) for held in found.would_have_held))
    backlogs = []
    for route, backlog in found.undelivered.items():
        backlogs.append(f"{route}: {backlog.messages} ({backlog.detail or 'queued'})")
    section("Undelivered alerts", backlogs)
    _show_tables(found.tables, project.now(), everything=everything)
    section("Not covered", _not_covered_lines(found, everything=everything))


def _show_holds(found: Overview) -> None:
    holding = [incident for incident in found.incidents if incident.holding]
    holds = len(holding) + len(found.unchecked) or len(found.kept_back)
    if holds:
        waiting = sum(incident.awaits_decision for incident in holding)
        say(f"Holds: {holds}. Waiting for a decision: {waiting}.", "red", bold=True)
    else:
        say("Nothing is held.", "green", bold=True)
    if found.stopped:
        say(f"{found.stopped} (`dw resume` ends that)", "red")


def _incident_lines(incident: Incident) -> list[str]:
    heading = f"{incident.id}  {short_list(incident.tables)}"
    consumers = [node.id for node in consumers_first(incident.impact) if node.consumer and node.held]
    if consumers and incident.holding:
        heading += f", holding {short_list(consumers)}"
    return [heading, f"  {standing(incident)}"]


def _l1_line(held: WouldHaveHeld) -> str:
    line = f"{held.name}: {show_duration(held.hours * 3600)}, by {', '.join(held.incidents)}"
    if held.count > len(held.incidents):
        line += f", and {held.count - len(held.incidents)} more"
    return line


def _not_covered_lines(found: Overview, *, everything: bool) -> list[str]:
    gaps = found.not_covered
    kinds = {
        "Neither under `tables` nor ever checked": gaps.unlisted,
        "Listed, but never checked": gaps.never_checked,
        "Selectors that match no known table": gaps.selectors,
    }
    lines = []
    for label, names in kinds.items():
        if names:
            lines.append(f"{label}: {some(names, len(names) if everything else MOST_LISTED)}")
    with_results = {table.table for table in found.tables if table.checked_at}
    if with_results.intersection([*gaps.unlisted, *gaps.never_checked]):
        lines.append("Some have an outcome above, but dbt's tests and recorded values do not count here.")
    return lines


def _show_tables(tables: Sequence[TableStatus], now: datetime, *, everything: bool) -> None:
    if not tables:
        say("\nNo table has been checked yet. Run `dw check TABLE`.")
        return
    shown = tables if everything else tables[:MOST_TABLES]
    longest_name = max(len(table.table) for table in shown)
    width = max(len("Table"), longest_name) + 2
    say(f"\n{'Table':{width}}{'Outcome':10}{'Score':7}Checked", bold=True)
    for table in shown:
        say(_table_row(table, width, now), COLOURS.get(table.outcome or ""))
    if len(shown) < len(tables):
        say(f"and {len(tables) - len(shown)} more, which --all lists")
    layouts = [f"  {table.table}: {table.new_rows}" for table in shown if table.new_rows]
    if layouts:
        say("\nWhich rows are new", bold=True)
        say_lines(layouts)


def _table_row(table: TableStatus, name_width: int, now: datetime) -> str:
    outcome = str(table.outcome or "-")
    score = "-" if table.score is None else str(table.score)
    age = "never"
    if table.checked_at:
        age = f"{show_duration((now - table.checked_at).total_seconds())} ago"
    remarks = []
    if table.trouble:
        remarks.append(short_list(table.trouble))
    if table.learning:
        remarks.append(f"{len(table.learning)} series still learning")
    return f"{table.table:{name_width}}{outcome:10}{score:7}{age:15}{'; '.join(remarks)}".rstrip()
