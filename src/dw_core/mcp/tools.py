"""The tools. Their docstrings are what the assistant reads.

None takes SQL, returns rows, or decides anything, and `remediate` is the only one that changes an incident.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from dw_core.approvals.identity import Identity, Person
from dw_core.checks.results import Outcome
from dw_core.errors import Refused
from dw_core.incidents.incident import State
from dw_core.incidents.status import standing
from dw_core.lineage.graph import Node
from dw_core.runtime.catalog import resolve
from dw_core.runtime.ledger import get_incident, list_incidents
from dw_core.runtime.project import Project
from dw_core.store.codec import plain
from dw_core.views.incident import incident_json
from dw_core.views.series import label_of
from dw_core.workflows.checking import preview
from dw_core.workflows.checking.gate import gate
from dw_core.workflows.deciding.amend import amend_plan
from dw_core.workflows.reading import audit as trail
from dw_core.workflows.reading import browse
from dw_core.workflows.reading import status as overview
from dw_core.workflows.reading.trace import trace

AGENT = Person("dw-mcp", Identity.SERVICE)
MOST = 200

Json = dict[str, Any]
Table = Annotated[str, Field(description="A relation, dbt name, dbt unique id or Dagster asset key.")]
IncidentId = Annotated[str, Field(description="An incident's id, such as INC-7.")]
Limit = Annotated[int, Field(ge=1, le=MOST)]


def run_quality_check(project: Project, table: Table) -> Json:
    """Measure a table now and judge it against its history. Nothing is stored, held or released."""
    report = preview.preview_check(project, table)
    document, ranks = report.to_json(), list(Outcome)
    results = sorted(report.results, key=lambda result: ranks.index(result.outcome))
    summary = {key: document[key] for key in ("table", "at", "outcome", "score", "window")}
    return summary | _some("results", [result.to_json() for result in results])


def get_quality_score(project: Project, table: Table | None = None) -> Json:
    """The score (0 to 100) and outcome of the latest stored checks, for one table or for all, worst first."""
    return _some("tables", [plain(status) for status in overview.table_statuses(project, table)])


def monitor_metrics(
    project: Project,
    table: Table,
    metric: Annotated[str | None, Field(description="Only series whose label contains this.")] = None,
    points: Limit = 14,
) -> Json:
    """A table's row count, null rates and metrics over time, each point with its expected range."""
    table_id = resolve(project, table).id
    series = [s for s in browse.series_of(project, table_id) if (metric or "").lower() in label_of(s).lower()]
    shown = browse.histories(project, table_id, series[: max(1, 2 * MOST // points)], points)
    return {"table": table_id, "series": list(map(plain, shown)), "left_out": len(series) - len(shown)}


def trace_cross_platform_lineage(project: Project, name: Table) -> Json:
    """What a table or consumer is built from and what reads it, in dbt and outside it, nearest first."""
    found = trace(project, name)
    up, down = (list(map(_node, nodes)) for nodes in (found.upstream, found.downstream))
    return _node(found.node) | _some("upstream", up) | _some("downstream", down)


def blast_radius_analysis(project: Project, table: Table) -> Json:
    """Every model, consumer and owner that a fault in this table would reach, and whether it is held now."""
    found = trace(project, table)
    return {
        "table": found.node.id,
        "gate": gate(project, found.node.id).message,
        "owners": sorted({owner for node in (found.node, *found.downstream) for owner in node.owners}),
        **_some("consumers", [_node(node) for node in found.downstream if node.consumer]),
        **_some("tables", [_node(node) for node in found.downstream if not node.consumer]),
    }


def diagnose_incident(project: Project, incident: IncidentId) -> Json:
    """Search upstream for an incident's cause again, on the data as it is now. Nothing is stored."""
    return {"diagnosis": plain(preview.preview_diagnosis(project, incident))}


def get_root_cause(project: Project, incident: IncidentId) -> Json:
    """What failed in an incident, and the cause that was measured at the time, with its evidence."""
    found = incident_json(get_incident(project, incident))
    return {key: found[key] for key in ("id", "state", "standing", "failures", "diagnosis", "notes")}


def get_incident_history(project: Project, table: Table | None = None, limit: Limit = 20) -> Json:
    """Open and past incidents, newest first: all, or those that failed on or reached a table or consumer."""
    touching = resolve(project, table).id if table else None
    incidents = list_incidents(project, open_only=False, touching=touching, limit=limit)
    return {
        "incidents": [
            {
                "id": incident.id,
                "state": incident.state.value,
                "opened_at": incident.opened_at.isoformat(),
                "tables": incident.tables,
                "cause": incident.diagnosis and incident.diagnosis.summary,
                "standing": standing(incident),
            }
            for incident in reversed(incidents)
        ]
    }


def get_audit_trail(project: Project, incident: IncidentId | None = None, limit: Limit = 50) -> Json:
    """The newest audit events, of one incident or of all, and whether the hash chain is intact."""
    events = trail.audit_trail(project, incident)
    shown = [{key: value for key, value in plain(e).items() if key != "data"} for e in events[-limit:]]
    return {"intact": not trail.verify_audit(project), "events": shown, "left_out": len(events) - len(shown)}


def remediate(
    project: Project,
    incident: IncidentId,
    diff: Annotated[str | None, Field(description="A unified diff of the dbt project, as the fix.")] = None,
    rebuild: Annotated[Sequence[str], Field(description="More tables to rebuild.")] = (),
    full_refresh: Annotated[Sequence[str], Field(description="Tables to refresh fully.")] = (),
    reason: str | None = None,
) -> Json:
    """Return an incident's repair plan, or propose a change to it. Nothing runs until a person approves."""
    found = get_incident(project, incident)
    if diff is not None or rebuild or full_refresh:
        if found.state is not State.OPEN:
            raise Refused(f"{found.id} is {found.state}, so only a person can change its plan.")
        changes: Json = {"diff": diff, "add": rebuild, "full_refresh": full_refresh}
        found = amend_plan(project, incident, AGENT, reason=reason, plan=found.plan.digest, **changes)
    return {"id": found.id, "standing": standing(found), "plan": incident_json(found)["plan"]}


def _node(node: Node) -> Json:
    facts = {"unique_id": node.unique_id, "owners": node.owners, "note": node.note, "url": node.url}
    return {"id": node.id, "kind": node.kind, **{key: value for key, value in facts.items() if value}}


def _some(key: str, items: list[Json]) -> Json:
    """An assistant's context is small, so a long list is cut, and says so."""
    return {key: items[:MOST], **({f"{key}_left_out": len(items) - MOST} if len(items) > MOST else {})}


READING = (
    run_quality_check,
    get_quality_score,
    monitor_metrics,
    trace_cross_platform_lineage,
    blast_radius_analysis,
    diagnose_incident,
    get_root_cause,
    get_incident_history,
    get_audit_trail,
)
