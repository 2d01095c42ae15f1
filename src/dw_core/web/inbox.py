"""The first page: what needs the visitor now, then the other open incidents and holds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from dw_core.access import wording as grant_wording
from dw_core.access.deciders import Deciders
from dw_core.approvals.identity import Person, require_person
from dw_core.approvals.reasons import LONGEST_TEXT
from dw_core.errors import Refused
from dw_core.incidents.attention import Attention, Need
from dw_core.incidents.failures import headline
from dw_core.incidents.incident import Incident
from dw_core.incidents.plan import Step
from dw_core.incidents.status import standing
from dw_core.lineage.graph import CHART
from dw_core.migration.asked import asked_waves
from dw_core.migration.wording import still_needed
from dw_core.runtime.briefs import in_full, list_briefs
from dw_core.runtime.project import Project
from dw_core.store.holds import Hold, is_left_behind
from dw_core.web import drafts, forms, several
from dw_core.web.exchange import Denied, PageRequest, PageResponse, Visitor
from dw_core.web.layout import HEADERS, page, slice_of
from dw_core.web.search import has_all, search_terms
from dw_core.words import count, some
from dw_core.workflows.granting.browse import list_grants
from dw_core.workflows.reading import browse

ROWS = 25
_LABELS = {
    Need.FAILED_REBUILD: "Rebuild failed",
    Need.DECISION: "Your decision",
    Need.STEP: "Your step",
    Need.REBUILD_BY_HAND: "Rebuild by hand",
}


@dataclass(frozen=True)
class Request:
    """Something other than an incident that waits for the visitor."""

    label: str
    title: str
    subject: str
    standing: str
    asked_at: datetime
    path: str = ""
    """Its page, if it has one."""


class _Row(NamedTuple):
    """An incident, with what it needs of the visitor."""

    incident: Incident
    label: str
    steps: Sequence[Step]


class _Consumer(NamedTuple):
    """A row of the table of held consumers."""

    name: str
    kind: str
    owners: tuple[str, ...]


def show(
    project: Project, request: PageRequest, visitor: Visitor, status: int = 200, refusal: str = ""
) -> PageResponse:
    """List the open incidents, what they hold, and the holds that have no incident."""
    terms, person = search_terms(request), _person_of(project, visitor)
    attention = Attention(person, project.config) if person else None
    reads_all = visitor.may_read(None)

    def need_of(incident: Incident) -> Need | None:
        if attention is None:
            return None
        return attention.need_of(incident, may_decide=visitor.may_decide(forms.dag_of(incident)))

    matching = list_briefs(project, terms=terms)
    readable = [brief for brief in matching if visitor.may_read(forms.dag_of(brief))]
    needs = {brief.number: need for brief in readable if (need := need_of(brief))}
    readable.sort(key=lambda brief: needs.get(brief.number, len(Need) + 1))
    chosen = slice_of(request, readable, ROWS)
    incidents = in_full(project, chosen.items)
    rows = []
    for incident in incidents:
        need = need_of(incident)
        steps = attention.steps_of(incident) if attention and need else ()
        rows.append(_Row(incident, _LABELS[need] if need else "", steps))

    other_holds = browse.holds_without_incident(project)
    errors = [hold for hold in other_holds if not hold.awaits_publication]
    hidden = len(matching) - len(readable) + (0 if reads_all else len(errors))
    tickets = several.tickets(project, request, visitor, incidents)
    requests = []
    if person and reads_all and visitor.may_decide(None):
        requests = [each for find in OTHER_REQUESTS for each in find(project, person)]
    elif person and reads_all and visitor.may_grant:
        requests = list(_grants(project, person))
    name = visitor.name or ""
    draft = drafts.sent_with(request, name)
    if not draft.token:
        draft = drafts.recall(request, name)
    answer = page(
        request,
        "open.html",
        "Open incidents",
        status,
        refusal=refusal or (drafts.SIGNED_OUT if draft.signed_out else ""),
        draft=draft,
        tickets=tickets if len(tickets) > 1 else {},
        longest=LONGEST_TEXT,
        planned=browse.changes_ahead(project) if reads_all and not terms else (),
        chosen=chosen,
        rows=rows,
        requests=[each for each in requests if has_all(terms, each.title, each.subject, each.standing)],
        needing=len(needs),
        others=len(readable) - len(needs),
        is_named=person is not None,
        consumers=sorted(_held_consumers(incidents).items(), key=lambda row: (row[0].kind == CHART, row)),
        errors=[hold for hold in errors if reads_all and has_all(terms, hold.table, hold.detail)],
        is_any_held=bool(other_holds),
        ending=_ending,
        # How many of them a search finds would tell what they say.
        hidden=0 if terms else hidden,
        searched=bool(terms),
        stopped=browse.why_stopped(project) if readable or reads_all else None,
        now=project.now(),
        headline=headline,
        standing=standing,
    )
    if draft.signed_out:  # Told once: the person may go on to decide on the incidents' own pages.
        return replace(answer, headers={**answer.headers, **drafts.cookie(request, "", drafts.LIST)})
    return answer


def decide_several(project: Project, request: PageRequest, visitor: Visitor) -> PageResponse:
    """Take one decision on all the incidents that were ticked, and send the visitor back to the list."""
    if drafts.NAME in request.form:
        return show(project, request, visitor)
    try:
        several.decide_ticked(project, request, visitor)
    except Denied as error:
        return show(project, request, visitor, error.status, str(error))
    except Refused as error:
        return show(project, request, visitor, 403, str(error))
    return PageResponse(303, "", {**HEADERS, "Location": f"{request.base}/"})


def _waves(project: Project, person: Person) -> Iterator[Request]:
    for wave in asked_waves(project):
        if wave.awaits(person):
            tables = wave.wave.tables
            yield Request(
                "Your sign-off",
                f"Wave {wave.wave.number} of {wave.migration.name}",
                f"{count(len(tables), 'table')}: {some(tables)}",
                f"Parity held when last compared. {still_needed(wave)} "
                f"`dw migrate status {wave.migration.name}` has the results, and the command that signs off.",
                wave.request.request.asked_at,
            )


def _grants(project: Project, person: Person) -> Iterator[Request]:
    for grant in list_grants(project):
        deciders = Deciders(project, grant)
        subject = f"For {grant_wording.summary(grant)}"
        asked_at, path = grant.request.asked_at, f"/access/{grant.id}"
        if deciders.awaits(person):
            why = f"Asked by {grant_wording.asked_by(grant)}. {grant_wording.exposure(grant)}"
            yield Request("Your decision", grant.id, subject, why, asked_at, path)
        elif grant.progress.told_at and person.is_listed(deciders.names):
            why = grant_wording.standing(deciders, project.now())
            yield Request("Your step", grant.id, subject, why, asked_at, path)


OTHER_REQUESTS: Sequence[Callable[[Project, Person], Iterator[Request]]] = (_waves, _grants)
"""Each finds one kind of what waits for a person. They are asked for those who may read and decide all."""


def _person_of(project: Project, visitor: Visitor) -> Person | None:
    """None if nothing can wait for the visitor, who has no name or is a service."""
    try:
        person = forms.person_of(visitor)
        require_person(person, project.config.services)
    except (Denied, Refused):
        return None
    return person


def _ending(hold: Hold) -> str:
    """What ends a hold that has no incident, to follow "until"."""
    if is_left_behind(hold):
        return "it is retired"
    if hold.awaits_build:
        return "dbt has built it"
    return "its check has run"


def _held_consumers(incidents: Sequence[Incident]) -> dict[_Consumer, list[str]]:
    """Each consumer that is held, with the ids of the incidents that hold it."""
    held_by: dict[_Consumer, list[str]] = {}
    for incident in incidents:
        for node in incident.impact:
            if incident.holding and node.consumer and node.held:
                held_by.setdefault(_Consumer(node.id, node.kind, node.owners), []).append(incident.id)
    return held_by
