"""An incident's page, its forms and its receipt."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast, get_args

from dw_core.approvals.identity import Identity, Person, require_person
from dw_core.approvals.reasons import LONGEST_TEXT
from dw_core.errors import Refused
from dw_core.incidents.decisions import authorise_for
from dw_core.incidents.incident import Incident, State
from dw_core.incidents.records import DecisionKind
from dw_core.runtime.ledger import get_incident
from dw_core.runtime.project import Project
from dw_core.runtime.receipts import Format
from dw_core.web import tokens
from dw_core.web.exchange import Denied, PageRequest, PageResponse, Visitor
from dw_core.web.layout import HEADERS, NO_SCRIPTS, page
from dw_core.workflows.deciding.decide import decide, mark_done
from dw_core.workflows.reading import browse
from dw_core.workflows.reading.receipt import receipt

_MEDIA = {"html": "text/html", "md": "text/markdown", "json": "application/json"}
_MOVED_ON = "The plan or the request has changed since you opened this page. Read it again, then decide."


def dag_of(incident: Incident) -> str | None:
    """The Airflow DAG that rebuilds the incident, whose permissions then apply to its pages."""
    target = incident.policy.target
    if target and target.orchestrator == "airflow":
        return target.name
    return None


def show(
    project: Project, request: PageRequest, visitor: Visitor, name: str, status: int = 200, refusal: str = ""
) -> PageResponse:
    """Show an incident, with the forms that this visitor may use. `refusal` says why one was not taken."""
    incident, document = browse.look_at(project, name)
    _require_reader(visitor, incident)
    token, obstacle = "", ""
    offered: list[str] = []
    try:
        person = _actor(visitor, incident)
        token = tokens.issue(request.secret, person.name, incident, project.now())
    except (Denied, Refused) as error:
        obstacle = str(error)
    else:
        offered, obstacle = _decisions_offered(incident, person)
    return page(
        request,
        "incident.html",
        incident.id,
        status,
        receipt=document,
        token=token,
        offered=offered,
        obstacle=obstacle,
        refusal=refusal,
        stopped=browse.why_stopped(project),
        longest=LONGEST_TEXT,
    )


def submit(project: Project, request: PageRequest, visitor: Visitor, name: str) -> PageResponse:
    """Take a decision, or mark a step done, and send the visitor back to the incident."""
    incident = get_incident(project, name)
    _require_reader(visitor, incident)
    # These refusals get a bare page: what another site sent must not come back as a filled-in form.
    person = _actor(visitor, incident)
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
    _require_reader(visitor, incident)
    headers = {
        **HEADERS,
        "Content-Type": f"{_MEDIA[format]}; charset=utf-8",
        "Content-Security-Policy": NO_SCRIPTS,
        # Always the file itself: a page saved from a browser is rewritten, and would fail its check.
        "Content-Disposition": f'attachment; filename="{incident.id}.{format}"',
    }
    return PageResponse(200, receipt(project, incident.id, format), headers)


def _decisions_offered(incident: Incident, person: Person) -> tuple[list[str], str]:
    """The decisions that make sense now and are this person's to take, and why any others are not."""
    kinds: list[DecisionKind] = []
    if incident.holding and incident.state is State.OPEN:
        kinds.append("approve")
    if incident.holding:
        kinds.append("reject")
    kinds += ["accept", "release"]
    offered: list[str] = []
    obstacle = ""
    for kind in kinds:
        try:
            authorise_for(incident, kind, person)
            offered.append(kind)
        except Refused as error:
            obstacle = str(error)
    return offered, obstacle


def _apply_form(
    project: Project, form: Mapping[str, str], incident: Incident, person: Person, shown: tokens.ShownForm
) -> None:
    """Do what a form asks, unless that was done already or the page was out of date."""
    kind = form.get("decision", "")
    once = f"form {shown.id} {kind}"
    if any(earlier.once == once for earlier in incident.decisions):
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
    kind = cast(DecisionKind, form.get("decision", ""))
    reason, note = _typed_text(form, "reason"), _typed_text(form, "note")
    if kind not in get_args(DecisionKind):
        raise Denied(400, "Choose one of the decisions.")
    if kind == "release" and not reason:
        raise Denied(400, "A release needs a reason.")
    decide(project, incident.id, kind, person, reason=reason, plan=form["plan"], note=note, once=once)


def _typed_text(form: Mapping[str, str], name: str) -> str:
    """A text area's content. Browsers send its line breaks as CRLF."""
    return form.get(name, "").replace("\r\n", "\n").strip()


def _require_reader(visitor: Visitor, incident: Incident) -> None:
    if not visitor.may_read(dag_of(incident)):
        raise Denied(
            403, f"Your Airflow role may not read the DAGs of {incident.id}. Ask your administrator."
        )


def _actor(visitor: Visitor, incident: Incident) -> Person:
    """The person in whose name the visitor acts. Raises Denied or Refused if they may only read."""
    if visitor.name is None:
        raise Denied(403, "This Airflow does not ask who you are, and a decision needs a signed-in person.")
    dag = dag_of(incident)
    if not visitor.may_decide(dag):
        raise Denied(
            403, f"Deciding needs permission to trigger {dag or 'DAGs'}, which your Airflow role lacks."
        )
    person = Person(visitor.name, Identity.SIGNED_IN)
    require_person(person, incident.policy.services)
    return person
