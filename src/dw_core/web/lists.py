"""The pages that list things: open incidents and holds, receipts, tables, and a table's series."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from dw_core.approvals.reasons import LONGEST_TEXT
from dw_core.checks.results import Outcome, Result
from dw_core.checks.wording import show_number, show_range
from dw_core.errors import Refused
from dw_core.incidents.failures import headline
from dw_core.incidents.incident import Incident
from dw_core.incidents.records import Point
from dw_core.incidents.status import standing
from dw_core.runtime.ledger import list_incidents
from dw_core.runtime.project import Project
from dw_core.views.series import series_label
from dw_core.web import several
from dw_core.web.exchange import Denied, PageRequest, PageResponse, Visitor
from dw_core.web.forms import dag_of
from dw_core.web.layout import HEADERS, page, page_number, slice_of
from dw_core.workflows.checking.gate import list_holds
from dw_core.workflows.reading import browse

ROWS, CHARTS = 50, 24
LENGTHS = ("30", "90", "365")
DEFAULT_LENGTH = "90"


class _Consumer(NamedTuple):
    """A row of the table of held consumers."""

    name: str
    kind: str
    owners: tuple[str, ...]


def open_incidents(
    project: Project, request: PageRequest, visitor: Visitor, status: int = 200, refusal: str = ""
) -> PageResponse:
    """List the open incidents, newest first, what they hold, and the checks that could not run."""
    everything = list_incidents(project)[::-1]
    readable = _readable(everything, visitor)
    wanted = _search_text(request)
    matching = [incident for incident in readable if _mentions(incident, wanted)]
    rows = slice_of(request, matching, ROWS)
    errors = [hold for hold in list_holds(project) if hold.incident is None and not hold.awaits_publication]
    reads_all = visitor.may_read(None)
    shown_errors = errors if reads_all else []
    return page(
        request,
        "open.html",
        "Open incidents",
        status,
        refusal=refusal,
        tickets=several.tickets(project, request, visitor, rows.items) if len(rows.items) > 1 else {},
        longest=LONGEST_TEXT,
        planned=browse.changes_ahead(project) if reads_all else (),
        rows=rows,
        consumers=sorted(_held_consumers(rows.items).items()),
        errors=[hold for hold in shown_errors if wanted in hold.table.lower()],
        hidden=len(everything) - len(readable) + len(errors) - len(shown_errors),
        stopped=browse.why_stopped(project) if readable or reads_all else None,
        now=project.now(),
        headline=headline,
        standing=standing,
    )


def decide_several(project: Project, request: PageRequest, visitor: Visitor) -> PageResponse:
    """Take one decision on all the incidents that were ticked, and send the visitor back to the list."""
    # A refusal fills nothing in again: it may be the answer to a form that another site made.
    try:
        several.decide_ticked(project, request, visitor)
    except Denied as error:
        return open_incidents(project, request, visitor, error.status, str(error))
    except Refused as error:
        return open_incidents(project, request, visitor, 403, str(error))
    return PageResponse(303, "", {**HEADERS, "Location": f"{request.base}/"})


def receipts(project: Project, request: PageRequest, visitor: Visitor) -> PageResponse:
    """List all incidents, newest first, with links to their receipts."""
    newest = list_incidents(project, open_only=False, limit=page_number(request) * ROWS + 1)[::-1]
    rows = slice_of(request, newest, ROWS)
    readable = _readable(rows.items, visitor)
    return page(request, "receipts.html", "Receipts", rows=rows, readable=readable)


def tables(project: Project, request: PageRequest, visitor: Visitor) -> PageResponse:
    """List the tables that have a history, each with its latest run."""
    _require_reader_of_all(visitor)
    wanted = _search_text(request)
    matching = [name for name in browse.known_tables(project) if wanted in name.lower()]
    rows = slice_of(request, matching, ROWS)
    runs = browse.latest_runs(project, rows.items)
    return page(request, "tables.html", "Metric history", rows=rows, runs=runs)


def history(project: Project, request: PageRequest, visitor: Visitor) -> PageResponse:
    """Chart each of a table's series."""
    _require_reader_of_all(visitor)
    table, wanted = request.query.get("table", ""), _search_text(request)
    length = request.query.get("runs", "")
    if length not in LENGTHS:
        length = DEFAULT_LENGTH
    keys = [key for key in browse.series_of(project, table) if wanted in series_label(key).lower()]
    rows = slice_of(request, keys, CHARTS)
    series = browse.histories(project, table, rows.items, int(length))
    return page(
        request,
        "history.html",
        table,
        rows=rows,
        series=series,
        length=length,
        lengths=LENGTHS,
        new_rows=browse.new_rows_of(project, table),
        reading=_reading,
    )


def _reading(unit: str, point: Point) -> str:
    """A point's value with its band, as in `12, expected 90 to 110`."""
    value = show_number(unit, point.value)
    band = show_range(Result(unit, Outcome.PASS, low=point.low, high=point.high))
    return f"{value}, expected {band}" if band else value


def _search_text(request: PageRequest) -> str:
    return request.query.get("q", "").strip().lower()


def _mentions(incident: Incident, text: str) -> bool:
    """Whether `text` is in the incident's id, or in the name of something that it reaches."""
    return text in incident.id.lower() or any(text in node.id.lower() for node in incident.impact)


def _held_consumers(incidents: Sequence[Incident]) -> dict[_Consumer, list[str]]:
    """Each consumer that is held, with the ids of the incidents that hold it."""
    held_by: dict[_Consumer, list[str]] = {}
    for incident in incidents:
        for node in incident.impact:
            if incident.holding and node.consumer and node.held:
                held_by.setdefault(_Consumer(node.id, node.kind, node.owners), []).append(incident.id)
    return held_by


def _readable(incidents: Sequence[Incident], visitor: Visitor) -> list[Incident]:
    may_read = cache(visitor.may_read)
    return [incident for incident in incidents if may_read(dag_of(incident))]


def _require_reader_of_all(visitor: Visitor) -> None:
    if not visitor.may_read(None):
        raise Denied(403, "Metric history needs permission to read all DAGs. Ask your Airflow administrator.")
