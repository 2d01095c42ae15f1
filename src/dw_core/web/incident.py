"""An incident's page, its forms and its receipt."""

from __future__ import annotations

from collections.abc import Mapping

from dw_core.approvals.identity import Person
from dw_core.approvals.reasons import LONGEST_TEXT
from dw_core.errors import Refused
from dw_core.incidents.incident import Incident
from dw_core.runtime.ledger import get_incident
from dw_core.runtime.project import Project
from dw_core.runtime.receipts import Format
from dw_core.views.summary import summarize
from dw_core.web import forms, tokens
from dw_core.web.exchange import Denied, PageRequest, PageResponse, Visitor
from dw_core.web.layout import HEADERS, NO_SCRIPTS, page
from dw_core.workflows.deciding.decide import Ballot, decide_all, mark_done
from dw_core.workflows.reading import browse
from dw_core.workflows.reading.receipt import receipt

_MEDIA = {"html": "text/html", "md": "text/markdown", "json": "application/json"}
_ONLY = "only-"
"""Leads the name of a failed check's checkbox."""
_MOVED_ON = "The plan or the request has changed since you opened this page. Read it again, then decide."


def show(
    project: Project, request: PageRequest, visitor: Visitor, name: str, status: int = 200, refusal: str = ""
) -> PageResponse:
    """Show an incident, with the forms that this visitor may use. `refusal` says why one was not taken."""
    incident, document = browse.look_at(project, name)
    forms.require_reader(visitor, incident)
    token, obstacle = "", ""
    offered: list[str] = []
    try:
        person = forms.actor(visitor, incident)
        token = tokens.issue(request.secret, person.name, incident, project.now())
    except (Denied, Refused) as error:
        obstacle = str(error)
    else:
        offered, obstacle = forms.decisions_offered(incident, person)
    return page(
        request,
        "incident.html",
        incident.id,
        status,
        receipt=document,
        token=token,
        offered=offered,
        failed=summarize(incident).failed,
        obstacle=obstacle,
        refusal=refusal,
        stopped=browse.why_stopped(project),
        longest=LONGEST_TEXT,
    )


def submit(project: Project, request: PageRequest, visitor: Visitor, name: str) -> PageResponse:
    """Take a decision, or mark a step done, and send the visitor back to the incident."""
    incident = get_incident(project, name)
    forms.require_reader(visitor, incident)
    # These refusals get a bare page: what another site sent must not come back as a filled-in form.
    person = forms.actor(visitor, incident)
    token, plan = request.form.get("token", ""), request.form.get("plan", "")
    shown = tokens.redeem(token, request.secret, person.name, incident.id, plan, project.now())
    try:
        _apply_form(project, request.form, incident, person, shown)
    except Denied as error:
        return show(project, request, visitor, name, error.status, str(error))
    except Refused as error:
        return show(project, request, visitor, name, 403, str(error))
    return PageResponse(303, "", {**HEADERS, "Location": f"{request.base}/incidents/{incident.id}"})


def download(
    project: Project, request: PageRequest, visitor: Visitor, name: str, format: Format
) -> PageResponse:
    """Issue the incident's receipt as a file."""
    incident = get_incident(project, name)
    forms.require_reader(visitor, incident)
    headers = {
        **HEADERS,
        "Content-Type": f"{_MEDIA[format]}; charset=utf-8",
        "Content-Security-Policy": NO_SCRIPTS,
        # Always the file itself: a page saved from a browser is rewritten, and would fail its check.
        "Content-Disposition": f'attachment; filename="{incident.id}.{format}"',
    }
    return PageResponse(200, receipt(project, incident.id, format), headers)


def _apply_form(
    project: Project, form: Mapping[str, str], incident: Incident, person: Person, shown: tokens.ShownForm
) -> None:
    """Do what a form asks, unless that was done already or the page was out of date."""
    kind = form.get("decision", "")
    once = forms.act_of(shown, kind)
    if incident.was_decided_by(once):
        return
    plan_changed = form.get("plan", "") != incident.plan.digest
    # The same plan is put again after a failed rebuild, which a page from before did not show.
    asked_again = shown.round != incident.request.round
    if plan_changed or (kind and asked_again):
        raise Denied(409, _MOVED_ON)
    if "step" in form:
        mark_done(project, incident.id, form["step"], person)
    else:
        _decide(project, form, incident, person, once)


def _decide(project: Project, form: Mapping[str, str], incident: Incident, person: Person, once: str) -> None:
    kind, reason = forms.decision_in(form)
    only = [name.removeprefix(_ONLY) for name in form if name.startswith(_ONLY)]
    note = forms.typed_text(form, "note")
    ballot = Ballot(incident.id, kind, person, reason, form["plan"], note, once=once, only=only)
    decide_all(project, [ballot])
