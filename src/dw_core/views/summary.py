"""One summary of an incident, from which alerts, pull requests and the orchestrators word their own."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dw_core.checks.results import Window
from dw_core.checks.wording import describe
from dw_core.incidents.failed_checks import check_id
from dw_core.incidents.incident import Incident
from dw_core.incidents.plan import Plan
from dw_core.incidents.records import Failure, ImpactedNode
from dw_core.incidents.status import standing
from dw_core.lineage.graph import CHART
from dw_core.views.edits import changed_lines, commit_lines
from dw_core.views.series import measure_name

MOST_LISTED = 8
MOST_BARS = 20
_BARS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class FailedCheck:
    """A check that failed, as it was first seen."""

    table: str
    description: str
    """What was measured and what was expected, in a line."""
    history: tuple[float, ...]
    """The values of its series up to the failure, oldest first. Empty if it has none."""
    measure: str | None = None
    """For a check of values, what `history` holds, such as `typical size of amount`."""
    query: str | None = None
    """For a check of values, SQL that shows the rows."""
    id: str = ""
    """By which `only` of `decide` picks it."""
    window: Window | None = None
    """The rows that failed, if not all."""

    @property
    def sparkline(self) -> str:
        """The latest values as bars, or nothing for fewer than two."""
        values = self.history[-MOST_BARS:]
        if len(values) < 2:
            return ""
        low = min(values)
        spread = (max(values) - low) or 1
        return "".join(_BARS[round((value - low) / spread * (len(_BARS) - 1))] for value in values)


@dataclass(frozen=True)
class IncidentSummary:
    """What a reader needs in order to decide. Its texts come from the warehouse, and are not escaped."""

    id: str
    tables: tuple[str, ...]
    """The tables that failed."""
    failed: tuple[FailedCheck, ...]
    cause: str | None
    """None until the diagnosis is made."""
    held: tuple[ImpactedNode, ...]
    """What the hold stops, consumers first. At L1, what it would stop."""
    plan: Plan
    standing: str
    """What the incident waits for, or how it ended."""
    commits: tuple[str, ...] = ()
    """If an edit is the cause, a line for each of its commits, or one that says that it is in none."""
    changed_lines: tuple[str, ...] = ()
    """The first lines of that edit, each led by `-` or `+`, and a count of the rest."""


def summarize(incident: Incident) -> IncidentSummary:
    """Gather what failed, why, what is held, the plan and where it stands.

    Args:
        incident: An open or closed incident.

    Returns:
        Plain text and values, for the caller to escape and lay out.
    """
    failed: list[FailedCheck] = []
    for failure in incident.failures:
        failed += _failed_checks(failure)
    held = [node for node in consumers_first(incident.impact) if node.held]
    findings = incident.diagnosis.findings if incident.diagnosis else ()
    edits = [finding.edit for finding in findings if finding.edit]
    return IncidentSummary(
        id=incident.id,
        tables=incident.tables,
        failed=tuple(failed),
        cause=incident.diagnosis.summary if incident.diagnosis else None,
        held=tuple(held),
        plan=incident.plan,
        standing=standing(incident),
        commits=commit_lines(edits),
        changed_lines=changed_lines(edits),
    )


def consumers_first(nodes: Iterable[ImpactedNode]) -> list[ImpactedNode]:
    """The consumers and then the tables, each in their given order. Charts come last, as they are many."""
    return sorted(nodes, key=lambda node: (node.kind == CHART, not node.consumer))


def short_list(items: Sequence[str], separator: str = ", ") -> str:
    """Join the first few items on one line, and count the rest."""
    text = separator.join(items[:MOST_LISTED])
    if len(items) > MOST_LISTED:
        text += f", and {len(items) - MOST_LISTED} more"
    return text


def markdown_list(lines: Iterable[str], most: int, where_more: str = "") -> str:
    """Write lines as Markdown bullets, and count those that do not fit.

    Args:
        lines: The items, already escaped. Each renderer needs its own escaping.
        most: How many to show.
        where_more: What follows "and 3 more", such as ", on the incident's page".

    Returns:
        One bullet to a line, or "" for no lines.
    """
    items = list(lines)
    if len(items) > most:
        items[most:] = [f"and {len(items) - most} more{where_more}"]
    return "\n".join(f"- {item}" for item in items)


def _failed_checks(failure: Failure) -> list[FailedCheck]:
    points_by_label = {series.label: series.points for series in failure.trails}
    checks = []
    for result in failure.results:
        history = tuple(point.value for point in points_by_label.get(result.label, ()))
        measure = measure_name(result.check, result.column, result.name) if result.query else None
        description = describe(result)
        if failure.repeats:
            description += f" (and in {len(failure.repeats):,} more windows)"
        identity = check_id(failure, result), failure.window
        checks.append(FailedCheck(failure.table, description, history, measure, result.query, *identity))
    return checks
