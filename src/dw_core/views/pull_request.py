"""The title and description of the pull request that carries a plan's diff."""

from __future__ import annotations

from dw_core.incidents.incident import Incident
from dw_core.incidents.plan import Step
from dw_core.views.summary import summarize


def pull_request_title(incident: Incident) -> str:
    """Name the incident and the tables that failed."""
    summary = summarize(incident)
    return f"{summary.id}: repair {', '.join(summary.tables)}"


def pull_request_description(incident: Incident, step: Step) -> str:
    """Give the cause and what the step's diff does, in Markdown, one sentence to a line."""
    summary = summarize(incident)
    paragraphs = []
    if summary.cause is not None:
        paragraphs.append(_sentence_lines(summary.cause))
    if summary.commits or summary.changed_lines:
        paragraphs.append("\n".join([*summary.commits, *summary.changed_lines]))
    paragraphs.append(_sentence_lines(step.text))
    # Fenced, so that no name or label from the warehouse can mention a user or close an issue.
    fenced = "\n\n".join(paragraphs).replace("```", "'''")
    ending = f"Opened by dw-gate. Merging this approves nothing: see `dw show {summary.id}`."
    return f"```text\n{fenced}\n```\n\n{ending}"


def _sentence_lines(text: str) -> str:
    return text.replace(". ", ".\n")
