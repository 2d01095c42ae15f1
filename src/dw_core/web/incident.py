"""An incident's page, its forms and its receipt."""

from __future__ import annotations

from typing import cast, get_args

from dw_core.approvals.identity import Identity, Person
from dw_core.errors import Refused
from dw_core.incidents.decisions import LONGEST_TEXT, authorise_for, require_person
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
    target = incident.policy.target
    return target.name if target and target.orchestrator == "airflow" else None


def show(
    project: Project, request: PageRequest, visitor: Visitor, name: str, status: int = 200, refusal: str = ""
) -> PageResponse:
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
        offered, obstacle = _offer(incident, person)
    return page(
        request,
        "incident.html",
        incident.id,
        status,
        r=document,
        token=token,
        offered=offered,
        obstacle=obstacle,
        refusal=refusal,
        stopped=browse.why_stopped(project),
        longest=LONGEST_TEXT,
    )


def submit(project: Project, request: PageRequest, visitor: Visitor, name: str) -> PageResponse:
    incident, form = get_incident(project, name), request.form
    _require_reader(visitor, incident)
    # These refusals get a bare page: what another site sent must not come back as a filled-in form.
    person, plan = _actor(visitor, incident), form.get("plan", "")
    form_id, round_shown = tokens.redeem(
        form.get("token", ""), request.secret, person.name, incident.id, plan, project.now()
    )
    try:
        kind = form.get("decision", "")
        once = f"form {form_id} {kind}"
        if not any(earlier.once == once for earlier in incident.decisions):
            # The same plan is put again after a failed rebuild, which a page from before did not show.
            if plan != incident.plan.digest or (kind and round_shown != incident.request.round):
                raise Denied(409, _MOVED_ON)
            if "step" in form:
                mark_done(project, incident.id, form["step"], person)
            else:
                _decide(project, request, incident, person, once)
    except Denied as error:
        return show(project, request, visitor, name, error.status, str(error))
    except Refused as error:
        return show(project, request, visitor, name, 403, str(error))
    return PageResponse(303, "", {**HEADERS, "Location": f"{request.base}/incidents/{incident.id}"})


def download(
    project: Project, request: PageRequest, visitor: Visitor, name: str, format: Format
) -> PageResponse:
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


def _offer(incident: Incident, person: Person) -> tuple[list[str], str]:
    """The decisions that make sense now and are this person's to take, and why any others are not."""
    kinds: list[DecisionKind] = ["accept", "release"]
    if incident.holding:
        kinds[:0] = ["approve", "reject"] if incident.state is State.OPEN else ["reject"]
    offered: list[str] = []
    obstacle = ""
    for kind in kinds:
        try:
            authorise_for(incident, kind, person)
            offered.append(kind)
        except Refused as error:
            obstacle = str(error)
    return offered, obstacle


def _decide(project: Project, request: PageRequest, incident: Incident, person: Person, once: str) -> None:
    kind = request.form.get("decision", "")
    reason, note = (request.form.get(name, "").replace("\r\n", "\n").strip() for name in ("reason", "note"))
    if kind not in get_args(DecisionKind):
        raise Denied(400, "Choose one of the decisions.")
    if kind == "release" and not reason:
        raise Denied(400, "A release needs a reason.")
    plan = request.form["plan"]
    decide(
        project, incident.id, cast(DecisionKind, kind), person, reason=reason, plan=plan, note=note, once=once
    )


def _require_reader(visitor: Visitor, incident: Incident) -> None:
    if not visitor.may_read(dag_of(incident)):
        raise Denied(
            403, f"Your Airflow role may not read the DAGs of {incident.id}. Ask your administrator."
        )


def _actor(visitor: Visitor, incident: Incident) -> Person:
    if visitor.name is None:
        raise Denied(403, "This Airflow does not ask who you are, and a decision needs a signed-in person.")
    if not visitor.may_decide(dag := dag_of(incident)):
        raise Denied(
            403, f"Deciding needs permission to trigger {dag or 'DAGs'}, which your Airflow role lacks."
        )
    person = Person(visitor.name, Identity.SIGNED_IN)
    require_person(person, incident.policy.services)
    return person
