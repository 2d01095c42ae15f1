"""What a Required Action shows: the incident's summary, in the Markdown that Airflow renders."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import dw_core
from dw_airflow.links import incident_url
from dw_core import extension

MOST_LISTED = 12
LONGEST_CODE = 6000


def subject(incident: dw_core.Incident) -> str:
    """Return the question that the list of Required Actions shows."""
    tables = incident.tables[0]
    if len(incident.tables) > 1:
        tables += f" and {len(incident.tables) - 1} more"
    return f"{incident.id}: approve the repair of {tables}?"


def body(incident: dw_core.Incident, refusal: str = "") -> str:
    """Return the text above the form: why the last answer was refused, the evidence and the plan."""
    summary = extension.summarize(incident)
    page = f"[Open the incident]({incident_url(summary.id)})"
    paragraphs = [
        f"{escape(summary.standing)} {page} for charts, or to accept or release the data.",
        *_evidence(summary),
        *_plan(summary),
        "Rejecting keeps the hold. Airflow reports any answer as a success, but only an approver's counts. "
        "After any other, a new request says why it was refused.",
    ]
    if refusal:
        paragraphs.insert(0, f"> **{escape(refusal)}**")
    return "\n\n".join(paragraphs)


def escape(text: str) -> str:
    """Escape a text from the warehouse. Otherwise 3*4*5 is shown as 345, and HTML is dropped."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))


def _evidence(summary: extension.IncidentSummary) -> Iterator[str]:
    """Yield the paragraphs on what failed, why, and what is held."""
    yield "#### What failed"
    failed = []
    for check in summary.failed:
        trend = check.sparkline
        if trend and check.measure:
            trend += f" ({escape(check.measure)})"
        failed.append(f"**{escape(check.table)}**: {escape(check.description)} {trend}".strip())
    yield _bullets(failed)
    for check in summary.failed[:MOST_LISTED]:
        if check.query:
            yield f"To see it in {escape(check.table)}:"
            yield _code(check.query, "sql")
    if summary.cause is not None:
        yield "#### Cause"
        yield escape(summary.cause)
    if summary.commits:
        yield _bullets([escape(line) for line in summary.commits])
    if summary.changed_lines:
        yield _code("\n".join(summary.changed_lines), "diff")
    yield "#### Held"
    held = []
    for node in summary.held:
        label = f"{node.id} ({node.kind})" if node.consumer else node.id
        held.append(escape(label))
    yield _bullets(held)


def _plan(summary: extension.IncidentSummary) -> Iterator[str]:
    """Yield the paragraphs on what an approval would set off."""
    plan = summary.plan
    yield f"#### Plan {plan.digest}"
    for warning in plan.warnings:
        yield f"> {escape(warning)}"
    for step in plan.steps:
        text = step.text
        if step.owners:
            text += f" Owner: {', '.join(step.owners)}."
        if step.blocking:
            # It must stay true when the step is done, since Airflow cannot reword the request.
            text += " This comes before the rebuild. The incident's page shows whether it is done."
        yield escape(text)
        if step.body:
            yield _code(step.body, "sql" if step.kind == "cleanup" else "diff")
    how = f"Run the {plan.target} once" if plan.target else "Rebuild by hand"
    yield escape(f"{how}, for:")
    yield _bullets([escape(table) for table in plan.tables])
    if plan.full_refresh:
        yield "**Full refresh:** " + escape(", ".join(plan.full_refresh))
    yield "The hold ends only when the failed checks pass again."
    if plan.undo:
        yield "**Undo:** " + escape(plan.undo)


def _bullets(lines: Sequence[str]) -> str:
    return extension.markdown_list(lines, MOST_LISTED, ", on the incident's page")


def _code(text: str, language: str) -> str:
    """Put the start of a text in a code block, whose fence is longer than any run of backticks in it."""
    fence = "```"
    while fence in text:
        fence += "`"
    block = f"{fence}{language}\n{text[:LONGEST_CODE].rstrip()}\n{fence}"
    if len(text) > LONGEST_CODE:
        block += "\n\nThat is only the start. Read the rest on the incident's page."
    return block
