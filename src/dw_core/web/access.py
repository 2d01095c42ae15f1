"""The pages of requests for access. A decision changes the store alone, and the next tick carries it out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from dw_core.access.deciders import Deciders
from dw_core.access.ledger import get_grant
from dw_core.access.receipt import grant_receipt
from dw_core.access.records import Grant
from dw_core.access.view import grant_json
from dw_core.approvals.approval import require_not_proposer
from dw_core.approvals.identity import Person
from dw_core.approvals.reasons import LONGEST_TEXT
from dw_core.errors import Refused
from dw_core.runtime.project import Project
from dw_core.web import drafts, forms, tokens
from dw_core.web.exchange import Denied, PageRequest, PageResponse, Visitor
from dw_core.web.layout import HEADERS, attachment, page, slice_of
from dw_core.workflows.granting import browse, decide

ROWS = 25


def show_all(project: Project, request: PageRequest, visitor: Visitor) -> PageResponse:
    """List the grants, with those that are not over first."""
    _require_reader(visitor)
    grants = sorted(browse.list_grants(project, with_past=True), key=lambda grant: bool(grant.outcome))
    chosen = slice_of(request, grants, ROWS)
    shown = [grant_json(project, grant) for grant in chosen.items]
    return page(request, "grants.html", "Access", grants=shown, chosen=chosen)


def show(project: Project, request: PageRequest, visitor: Visitor, name: str) -> PageResponse:
    """Show one request, with the form that this visitor may use and any text that outlived their sign-in."""
    _require_reader(visitor)
    grant = get_grant(project, name)
    draft = drafts.recall(request, visitor.name or "", grant.id)
    if not draft.signed_out:
        return _page(project, request, visitor, grant)
    answer = _page(project, request, visitor, grant, refusal=drafts.SIGNED_OUT, typed=draft.reason)
    return replace(answer, headers={**answer.headers, **drafts.cookie(request, "", f"/access/{grant.id}")})


def submit(project: Project, request: PageRequest, visitor: Visitor, name: str) -> PageResponse:
    """Take a decision, and send the visitor back to the request."""
    if drafts.NAME in request.form:
        return show(project, request, visitor, name)
    _require_reader(visitor)
    grant, form = get_grant(project, name), request.form
    person = _actor(visitor)
    proof = (form.get("token", ""), request.secret, person.name, grant.id, grant.terms.digest)
    tokens.require_shown(*proof)
    reason = forms.typed_text(form, "reason")
    try:
        tokens.redeem(*proof, project.now())
        _decide(project, grant, person, form.get("decision", ""), reason)
    except Denied as error:
        return _page(project, request, visitor, get_grant(project, name), error.status, str(error), reason)
    except Refused as error:
        return _page(project, request, visitor, get_grant(project, name), 403, str(error), reason)
    return PageResponse(303, "", {**HEADERS, "Location": f"{request.base}/access/{grant.id}"})


def download(
    project: Project, request: PageRequest, visitor: Visitor, name: str, format: str
) -> PageResponse:
    """Issue the grant's receipt as a file."""
    _require_reader(visitor)
    grant = get_grant(project, name)
    return attachment(grant.id, format, grant_receipt(project, grant.id, format))


def _page(
    project: Project,
    request: PageRequest,
    visitor: Visitor,
    grant: Grant,
    status: int = 200,
    refusal: str = "",
    typed: str = "",
) -> PageResponse:
    deciders = Deciders(project, grant)
    offered: list[str] = []
    token, obstacle = "", ""
    try:
        person = _actor(visitor)
        offered, obstacle = _offered(project, deciders, person)
        shown = (grant.id, grant.terms.digest, deciders.request.round)
        token = tokens.issue_for(request.secret, person.name, *shown, project.now())
    except Denied as error:
        obstacle = str(error)
    return page(
        request,
        "grant.html",
        grant.id,
        status,
        grant=grant_json(project, grant),
        events=browse.history(project, grant),
        offered=offered,
        obstacle=obstacle,
        token=token,
        refusal=refusal,
        typed=typed,
        longest=LONGEST_TEXT,
    )


def _decide(project: Project, grant: Grant, person: Person, decision: str, reason: str) -> None:
    if decision == "approve":
        decide.approve(project, grant.id, grant.terms.digest, person, reason)
        return
    if decision not in ("reject", "revoke"):
        raise Denied(400, "Choose one of the decisions.")
    if not reason:
        raise Denied(400, "This needs a reason.")
    end: Callable[..., Grant] = decide.reject if decision == "reject" else decide.revoke
    end(project, grant.id, person, reason)


def _offered(project: Project, deciders: Deciders, person: Person) -> tuple[list[str], str]:
    """The decisions that are this person's to take now, and why any others are not."""
    grant, obstacle = deciders.grant, ""
    if grant.state == "requested":
        try:
            require_not_proposer(person, deciders.subject, deciders.rules)
            deciders.question().authorise(person)
        except Refused as error:
            obstacle = str(error)
        else:
            return (
                (["approve", "reject"], "") if deciders.awaits(person) else (["reject"], "You have approved.")
            )
    elif not grant.is_wanted(project.now()):
        return [], ""
    try:
        deciders.question(with_requesters=True).authorise(person)
    except Refused as error:
        return [], obstacle or str(error)
    return ["revoke"], obstacle


def _require_reader(visitor: Visitor) -> None:
    if not visitor.may_read(None):
        raise Denied(403, "Requests for access are for those who may read every DAG. Ask your administrator.")


def _actor(visitor: Visitor) -> Person:
    person = forms.person_of(visitor)
    if not (visitor.may_grant or visitor.may_decide(None)):
        why = "Your role may only read. Deciding needs permission to trigger every DAG."
        raise Denied(403, visitor.why_read_only or why)
    return person
