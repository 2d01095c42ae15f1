"""An incident's summary in the Markdown that Dagster renders, with links to what can be done next."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence

import dw_core
from dw_core import extension
from dw_dagster.links import Links

MOST_LINES = 10
LONGEST_QUOTE = 500


def plain(text: str) -> str:
    """Escape a text from the warehouse, such as a segment's label, so that it does not become markup."""
    return re.sub(r"([\\`*_\[\]<>|~#&])", r"\\\1", " ".join(text.split()))


def shortened(lines: Sequence[str]) -> list[str]:
    """Return the first lines, and a count of the rest."""
    if len(lines) <= MOST_LINES:
        return list(lines)
    return [*lines[:MOST_LINES], f"and {len(lines) - MOST_LINES} more"]


def bullets(lines: Sequence[str]) -> str:
    """Escape the first lines, and list them."""
    return extension.markdown_list(map(plain, lines), MOST_LINES)


def describe_incident(incident: dw_core.Incident, links: Links) -> str:
    """Say where an incident stands and what failed. For an open one, add the cause and the plan."""
    summary = extension.summarize(incident)
    failed = bullets(_failed_lines(summary))
    if incident.closed:
        return f"{call_to_action(incident, links)}\n\nWhat had failed:\n\n{failed}"
    plan = summary.plan
    paragraphs = [call_to_action(incident, links), failed]
    if summary.cause is not None:
        paragraphs.append(f"**Cause.** {plain(summary.cause)}")
    paragraphs += [plain(line) for line in summary.commits]
    if summary.changed_lines:
        paragraphs.append("\n".join(f"    {line}" for line in summary.changed_lines))
    paragraphs += [f"**Plan** `{plan.digest}`", _numbered_steps(incident)]
    paragraphs += [plain(warning) for warning in plan.warnings]
    if incident.decisions:
        paragraphs += ["**Decisions so far**", bullets(_decision_lines(incident)[::-1])]
    if any(step.body for step in plan.steps):
        paragraphs.append(f"The SQL and the diffs: `dw plan {summary.id}`")
    return "\n\n".join(paragraphs)


def call_to_action(incident: dw_core.Incident, links: Links) -> str:
    """Say in one line what an incident waits for, with a link for each thing that a person can do."""
    actions, page = [], links.page(incident)
    if incident.state is dw_core.State.OPEN:
        actions.append(f"[Decide on {incident.id}]({page or links.decide(incident)})")
        if page:  # No decision depends on `dw serve` being up.
            actions.append(f"[Decide in Dagster]({links.decide(incident)})")
        if not incident.policy.allow_self_asserted:
            actions.append(f"[Get a personal code]({links.send_code(incident)})")
    elif incident.state is dw_core.State.APPROVED:
        for step in incident.waiting_steps:
            actions.append(f"[Mark {plain(step.id)} done]({links.mark_done(incident, step.id)})")
    elif incident.rebuilds and incident.rebuilds[-1].url:
        actions.append(f"[The rebuild]({incident.rebuilds[-1].url})")
    if page and incident.state is not dw_core.State.OPEN:
        actions.append(f"[Open {incident.id}]({page})")
    return f"**{incident.id}.** {plain(dw_core.standing(incident))} {' · '.join(actions)}".strip()


def _failed_lines(summary: extension.IncidentSummary) -> list[str]:
    """Say what failed. A check of values brings its bars, as Dagster has no earlier numbers of it."""
    lines = []
    for check in summary.failed:
        line = f"{check.table}: {check.description}"
        if check.measure and check.sparkline:
            line += f" {check.sparkline} ({check.measure})"
        lines.append(line)
    return lines


def _decision_lines(incident: dw_core.Incident) -> list[str]:
    """Say who chose what and why, with any note."""
    lines = []
    for decision in incident.decisions:
        line = f"{decision.at:%Y-%m-%d %H:%M} UTC: {decision.person.name} chose to {decision.kind}."
        if decision.reason:
            line += f" Reason: {textwrap.shorten(decision.reason, LONGEST_QUOTE)}"
        if decision.note:
            line += f" Note: {textwrap.shorten(decision.note, LONGEST_QUOTE)}"
        lines.append(line)
    return lines


def _numbered_steps(incident: dw_core.Incident) -> str:
    """List the plan's steps, then the rebuild and the checks."""
    plan = incident.plan
    lines = []
    for step in plan.steps:
        line = plain(step.text)
        if step.owners:
            line += f" ({plain(', '.join(step.owners))})"
        if step.blocking and step not in incident.waiting_steps:
            line += " **Done.**"
        lines.append(line)
    if plan.tables:
        line = f"Rebuild {_in_one_line(plan.tables)}."
        if plan.full_refresh:
            line += f" Fully refresh {_in_one_line(plan.full_refresh)}."
        lines.append(line)
    lines.append("Repeat the checks.")
    return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))


def _in_one_line(names: Sequence[str]) -> str:
    text = plain(", ".join(names[:MOST_LINES]))
    if len(names) > MOST_LINES:
        text += f" and {len(names) - MOST_LINES} more"
    return text
