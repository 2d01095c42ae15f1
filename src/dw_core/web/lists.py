"""The pages that list things: open incidents and holds, receipts, tables, and a table's series."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from dw_core.incidents.failures import headline
from dw_core.incidents.incident import Incident
from dw_core.incidents.status import standing
from dw_core.runtime.ledger import list_incidents
from dw_core.runtime.project import Project
from dw_core.views.series import label_of
from dw_core.web.exchange import Denied, PageRequest, PageResponse, Visitor
from dw_core.web.incident import dag_of
from dw_core.web.layout import page, page_number, slice_of
from dw_core.workflows.checking.gate import list_holds
from dw_core.workflows.reading import browse

ROWS, CHARTS = 50, 24
LENGTHS = ("30", "90", "365")


def open_incidents(project: Project, request: PageRequest, visitor: Visitor) -> PageResponse:
    everything = list_incidents(project)[::-1]
    readable = _readable(everything, visitor)
    wanted = _wanted(request)
    found = [i for i in readable if any(wanted in name.lower() for name in (i.id, *(r.id for r in i.impact)))]
    rows = slice_of(request, found, ROWS)
    consumers: dict[tuple[str, str, tuple[str, ...]], list[str]] = {}
    for incident in (incident for incident in rows.items if incident.holding):
        for node in (node for node in incident.impact if node.consumer and node.held):
            consumers.setdefault((node.id, node.kind, node.owners), []).append(incident.id)
    errors = [hold for hold in list_holds(project) if hold.incident is None]
    shown_errors = errors if visitor.may_read(None) else []
    return page(
        request,
        "open.html",
        "Open incidents",
        rows=rows,
        consumers=sorted(consumers.items()),
        errors=[hold for hold in shown_errors if wanted in hold.table.lower()],
        hidden=len(everything) - len(readable) + len(errors) - len(shown_errors),
        stopped=browse.why_stopped(project),
        now=project.now(),
        headline=headline,
        standing=standing,
    )


def receipts(project: Project, request: PageRequest, visitor: Visitor) -> PageResponse:
    newest = list_incidents(project, open_only=False, limit=page_number(request) * ROWS + 1)[::-1]
    rows = slice_of(request, newest, ROWS)
    readable = _readable(rows.items, visitor)
    return page(request, "receipts.html", "Receipts", rows=rows, readable=readable)


def tables(project: Project, request: PageRequest, visitor: Visitor) -> PageResponse:
    _require_all(visitor)
    wanted = _wanted(request)
    rows = slice_of(request, [name for name in browse.known_tables(project) if wanted in name.lower()], ROWS)
    return page(
        request, "tables.html", "Metric history", rows=rows, runs=browse.latest_runs(project, rows.items)
    )


def history(project: Project, request: PageRequest, visitor: Visitor) -> PageResponse:
    _require_all(visitor)
    table, wanted = request.query.get("table", ""), _wanted(request)
    length = request.query["runs"] if request.query.get("runs") in LENGTHS else LENGTHS[1]
    keys = [key for key in browse.series_of(project, table) if wanted in label_of(key).lower()]
    rows = slice_of(request, keys, CHARTS)
    series = browse.histories(project, table, rows.items, int(length))
    return page(request, "history.html", table, rows=rows, series=series, length=length, lengths=LENGTHS)


def _wanted(request: PageRequest) -> str:
    return request.query.get("q", "").strip().lower()


def _readable(incidents: Sequence[Incident], visitor: Visitor) -> list[Incident]:
    may_read = cache(visitor.may_read)
    return [incident for incident in incidents if may_read(dag_of(incident))]


def _require_all(visitor: Visitor) -> None:
    if not visitor.may_read(None):
        raise Denied(403, "Metric history needs permission to read all DAGs. Ask your Airflow administrator.")
