"""What a Required Action shows: the evidence and the plan, in the Markdown that Airflow renders."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

import dw_core
from dw_airflow.links import incident_url

MOST_LISTED = 12
LONGEST_CODE = 6000
_BARS = "▁▂▃▄▅▆▇█"


def subject(incident: dw_core.Incident) -> str:
    others = f" and {len(incident.tables) - 1} more" if len(incident.tables) > 1 else ""
    return f"{incident.id}: approve the repair of {incident.tables[0]}{others}?"


def body(incident: dw_core.Incident) -> str:
    page = f"[Open the incident]({incident_url(incident.id)})"
    parts = [
        f"{escape(dw_core.standing(incident))} {page} for charts, or to accept or release the data.",
        *_evidence(incident),
        *_plan(incident),
        "Rejecting keeps the hold. This request comes back if the answer is not an approver's.",
    ]
    return "\n\n".join(parts)


def escape(text: str) -> str:
    """Labels come from the warehouse: unescaped, 3*4*5 is shown as 345, and HTML is dropped."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))


def _evidence(incident: dw_core.Incident) -> Iterator[str]:
    yield "#### What failed"
    lines = []
    for failure in incident.failures:
        history = {trail.label: [point.value for point in trail.points] for trail in failure.trails}
        for result in failure.results:
            trend = _sparkline(history.get(result.label, ()))
            lines.append(f"**{escape(failure.table)}**: {escape(dw_core.describe(result))} {trend}".strip())
    yield _bullets(lines)
    if incident.diagnosis:
        yield "#### Cause"
        yield escape(incident.diagnosis.summary)
    yield "#### Held"
    held = sorted((reached for reached in incident.impact if reached.held), key=lambda r: not r.consumer)
    yield _bullets(escape(f"{r.id} ({r.kind})" if r.consumer else r.id) for r in held)


def _plan(incident: dw_core.Incident) -> Iterator[str]:
    plan = incident.plan
    yield f"#### Plan {plan.digest}"
    for warning in plan.warnings:
        yield f"> {escape(warning)}"
    for step in plan.steps:
        owners = f" Owner: {', '.join(step.owners)}." if step.owners else ""
        yield escape(step.text + owners + (" The rebuild waits for this." if step.blocking else ""))
        if step.body:
            yield _code(step.body, "sql" if step.kind == "cleanup" else "diff")
    how = f"Run the {plan.target} once" if plan.target else "Rebuild by hand"
    yield escape(f"{how}, for:")
    yield _bullets(map(escape, plan.tables))
    if plan.full_refresh:
        yield "**Full refresh:** " + escape(", ".join(plan.full_refresh))
    yield "The hold ends only when the failed checks pass again."
    if plan.undo:
        yield "**Undo:** " + escape(plan.undo)


def _bullets(lines: Iterable[str]) -> str:
    shown = list(lines)
    if len(shown) > MOST_LISTED:
        shown[MOST_LISTED:] = [f"and {len(shown) - MOST_LISTED} more, on the incident's page"]
    return "\n".join(f"- {line}" for line in shown)


def _code(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    cut = "\n\nThat is only the start. Read the rest on the incident's page." * (len(text) > LONGEST_CODE)
    return f"{fence}{language}\n{text[:LONGEST_CODE].rstrip()}\n{fence}{cut}"


def _sparkline(values: Sequence[float]) -> str:
    values = values[-20:]
    if len(values) < 2:
        return ""
    low, spread = min(values), (max(values) - min(values)) or 1
    return "".join(_BARS[round((value - low) / spread * (len(_BARS) - 1))] for value in values)
