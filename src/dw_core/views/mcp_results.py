"""What each MCP tool returns. An assistant's context is small, so a long list is cut, and says so."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dw_core.checks.results import Outcome
from dw_core.incidents.diagnosis import Diagnosis
from dw_core.incidents.incident import Incident
from dw_core.incidents.records import Event
from dw_core.incidents.status import standing
from dw_core.lineage.graph import Node
from dw_core.views.audit import event_json
from dw_core.views.clearance import Clearance
from dw_core.views.diagnosis import diagnosis_json
from dw_core.views.incident import failure_json, note_json
from dw_core.views.json_values import Json, without_empty
from dw_core.views.lineage import Trace, owners_of
from dw_core.views.plan import plan_json
from dw_core.views.report import Report, checked_window_json
from dw_core.views.series import SeriesChart, series_json
from dw_core.views.status import TableStatus, table_status_json

MOST_ITEMS = 200


def quality_check(report: Report) -> Json:
    """A check's results, worst first, so that a cut loses only those that passed."""
    ranks = list(Outcome)
    results = sorted(report.results, key=lambda result: ranks.index(result.outcome))
    return {
        "table": report.table,
        "at": report.at.isoformat(),
        "outcome": report.outcome.value,
        "score": report.score,
        "window": checked_window_json(report.window),
        **_limited("results", [result.to_json() for result in results]),
    }


def quality_scores(statuses: Iterable[TableStatus]) -> Json:
    """Each table's latest outcome and score."""
    return _limited("tables", [table_status_json(status) for status in statuses])


def metric_history(table: str, shown: Sequence[SeriesChart], matching: int) -> Json:
    """Some of a table's series. `matching` is how many were asked for."""
    return {
        "table": table,
        "series": [series_json(series) for series in shown],
        "left_out": matching - len(shown),
    }


def lineage(trace: Trace) -> Json:
    """A node, and both directions from it."""
    return {
        **_node_json(trace.node),
        **_limited("upstream", [_node_json(node) for node in trace.upstream]),
        **_limited("downstream", [_node_json(node) for node in trace.downstream]),
    }


def blast_radius(trace: Trace, clearance: Clearance) -> Json:
    """All that lies downstream of a table, and whether the table is held."""
    return {
        "table": trace.node.id,
        "gate": clearance.message,
        "owners": owners_of((trace.node, *trace.downstream)),
        **_limited("consumers", [_node_json(node) for node in trace.downstream if node.consumer]),
        **_limited("tables", [_node_json(node) for node in trace.downstream if not node.consumer]),
    }


def fresh_diagnosis(diagnosis: Diagnosis) -> Json:
    """A diagnosis that was made just now, and not stored."""
    return {"diagnosis": diagnosis_json(diagnosis)}


def root_cause(incident: Incident) -> Json:
    """What failed, and the diagnosis that was stored."""
    return {
        "id": incident.id,
        "state": incident.state.value,
        "standing": standing(incident),
        "failures": [failure_json(failure) for failure in incident.failures],
        "diagnosis": diagnosis_json(incident.diagnosis),
        "notes": [note_json(note) for note in incident.notes],
    }


def incident_history(incidents: Sequence[Incident]) -> Json:
    """A few lines on each incident. They are given oldest first, and listed newest first."""
    return {"incidents": [_brief_incident_json(incident) for incident in reversed(incidents)]}


def audit_trail(events: Sequence[Event], limit: int, *, intact: bool) -> Json:
    """The newest events, without their data."""
    shown = []
    for event in events[-limit:]:
        entry = event_json(event)
        del entry["data"]
        shown.append(entry)
    return {"intact": intact, "events": shown, "left_out": len(events) - len(shown)}


def repair_plan(incident: Incident) -> Json:
    """An incident's plan, and what it waits for."""
    return {"id": incident.id, "standing": standing(incident), "plan": plan_json(incident.plan)}


def _brief_incident_json(incident: Incident) -> Json:
    return {
        "id": incident.id,
        "state": incident.state.value,
        "opened_at": incident.opened_at.isoformat(),
        "tables": list(incident.tables),
        "cause": incident.diagnosis.summary if incident.diagnosis else None,
        "standing": standing(incident),
    }


def _node_json(node: Node) -> Json:
    optional = {"unique_id": node.unique_id, "owners": list(node.owners), "note": node.note, "url": node.url}
    return {"id": node.id, "kind": node.kind, **without_empty(optional)}


def _limited(key: str, items: list[Json]) -> Json:
    """The first items under `key`, and the number of any others under `<key>_left_out`."""
    limited: Json = {key: items[:MOST_ITEMS]}
    if len(items) > MOST_ITEMS:
        limited[f"{key}_left_out"] = len(items) - MOST_ITEMS
    return limited
