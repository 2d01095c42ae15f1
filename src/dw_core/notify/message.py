"""Which events are news, who should hear of them, and what is said."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from dw_core.config.alerts import Route
from dw_core.incidents.incident import Incident
from dw_core.incidents.records import Event
from dw_core.inert import inert
from dw_core.notify.buttons import Buttons
from dw_core.views.summary import IncidentSummary, short_list, summarize

LONGEST_RETRY_SECONDS = 86400
TITLES = {
    "opened": "opened",
    "joined": "has spread",
    "held": "now holds its readers",
    "plan_proposed": "has a new plan",
    "reminded": "still needs a decision",
    "expired": "is overdue",
    "passing": "passes again",
    "approved": "approved",
    "rejected": "rejected",
    "rebuild_queued": "is being rebuilt without an approval",
    "rebuild_failed": "failed its rebuild",
    "verification_failed": "failed verification",
    "resolved": "resolved",
    "recovered": "recovered",
    "accepted": "accepted",
    "released": "released",
    "partly_decided": "was decided in part",
    "change_planned": "A change is planned",
    "change_vote": "A planned change needs another approver",
    "changed_as_planned": "A table changed as planned",
    "change_cancelled": "A planned change was cancelled",
    "check_error": "A check could not run",
    "waived": "Readers go on without a check",
    "check_ran": "A check has run again",
    "publish_failed": "A table could not be published",
    "published_at_last": "A table that was kept back is published",
    "restored": "A table has its previous version again",
    "rename_agreed": "A table was renamed",
    "retire_agreed": "A table was retired",
    "adopt_agreed": "Tables have moved to other schemas",
    "wave_failed": "A migration's wave lacks parity",
    "wave_ready": "A migration's wave needs its sign-off",
    "wave_vote": "A migration's wave needs another approver",
    "wave_overdue": "The sign-off of a migration's wave is overdue",
    "wave_rejected": "A migration's wave was rejected",
    "wave_closed": "A migration's wave is closed",
    "wave_reopened": "A migration's wave is open again",
    "spend_jumped": "A model's spend has jumped",
    "access_requested": "A request for access needs a decision",
    "access_vote": "A request for access needs another approver",
    "access_reminded": "A request for access still needs a decision",
    "access_approved": "A request for access was approved",
    "access_rejected": "A request for access was rejected",
    "access_withdrawn": "A request for access was withdrawn",
    "access_granted": "Access is granted",
    "access_stuck": "Approved access is not in force",
    "access_widened": "A grant reaches further than was approved",
    "access_overdue": "Access is overdue to be revoked",
    "access_ended": "Access has ended",
    "stopped": "Rebuilds are stopped",
    "resumed": "Rebuilds have resumed",
}


@dataclass(frozen=True)
class Page:
    """What a pager is told about one of its alerts."""

    action: str
    """`trigger` or `resolve`."""
    key: str
    severity: str = "error"


@dataclass(frozen=True)
class Message:
    """One alert, before a route gives it its form."""

    id: int
    """The audit event's number. Delivery is at least once, so a receiver can drop repeats by it."""
    kind: str
    at: datetime
    title: str
    fields: tuple[tuple[str, str], ...]
    """Each a label and its text."""
    incident: str | None = None
    link: str | None = None
    receipt: str | None = None
    """The HTML receipt, for a route that can attach it."""
    environment: str | None = None
    """Set if the project has several. The title then starts with it."""
    pages: tuple[Page, ...] = ()
    """For a route that is a pager."""
    buttons: Buttons | None = None
    """For a route at which people decide."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "title", inert(self.title))
        object.__setattr__(self, "fields", tuple((label, inert(text)) for label, text in self.fields))

    @property
    def resolves_a_page(self) -> bool:
        """Whether an alert in a pager stays open until this arrives."""
        return any(page.action == "resolve" for page in self.pages)

    @property
    def text(self) -> str:
        """The whole message as plain text."""
        lines = [self.title]
        for label, value in self.fields:
            lines.append(f"{label}: {value}")
        if self.link:
            lines.append(self.link)
        return "\n".join(lines)


class Undelivered(Exception):
    """A route did not take a message. The reason is stored and logged, so it names no URL or secret."""

    def __init__(self, reason: str, retry_after: str | None = None) -> None:
        super().__init__(reason)
        self.delivered: tuple[int, ...] = ()
        """The ids of the messages that went before the failure, if the route sends them one by one."""
        self.retry_after: int | None = None
        if retry_after and retry_after.isdecimal():
            self.retry_after = min(int(retry_after), LONGEST_RETRY_SECONDS)


class PartlyDelivered(Undelivered):
    """A mail server took a message for some of its recipients, and refused the others."""

    def __init__(self, refused: Mapping[str, int]) -> None:
        answers = ", ".join(f"{address} ({code})" for address, code in refused.items())
        super().__init__(f"the mail server refused {answers}")
        self.refused = tuple(refused)


def is_news(event: Event, *, heard_of_incident: bool) -> bool:
    """Whether an event is worth an alert. A change of state is; the same failure seen again is not."""
    if event.kind == "joined":
        return not heard_of_incident
    if event.kind == "plan_proposed":
        return bool(event.data.get("asks_again"))
    if event.kind == "changed_as_planned":
        return bool(event.data.get("first"))
    if event.kind == "rebuild_queued":
        return bool(event.data.get("automatic"))
    return event.kind in TITLES


def concerns(route: Route, event: Event, incident: Incident | None) -> bool:
    """Whether a route should get an event. One that names no domains and no owners gets them all."""
    if not (route.domains or route.owners) or event.kind in ("stopped", "resumed"):
        return True
    domains, people = event.data.get("domains") or [event.data.get("domain")], event.data.get("owners", ())
    if incident:
        domains = [policy.domain for policy in (incident.policy, *incident.other_policies)]
        people = _people_involved(incident)
    if any(domain.lower() in domains for domain in route.domains):
        return True
    wanted = {owner.casefold() for owner in route.owners}
    return any(name.casefold() in wanted for name in people)


def _people_involved(incident: Incident) -> list[str]:
    """The approvers of each domain that failed, and the owners of what is reached and of the plan's steps."""
    people: list[str] = []
    for policy in (incident.policy, *incident.other_policies):
        people += incident.approvers_in(policy)
    for node in incident.impact:
        people += node.owners
    for step in incident.plan.steps:
        people += step.owners
    return people


def compose_alert(event: Event, incident: Incident | None, link: str | None) -> Message:
    """Word the alert for an event. `link` is the address of an incident's page, with `{incident}` in it."""
    if "access" in event.data:
        return _about_access(event, link)
    if incident is None:
        return Message(event.seq, event.kind, event.at, TITLES[event.kind], (("What happened", event.text),))
    summary = summarize(incident)
    title = f"{summary.id} {TITLES[event.kind]}: {short_list(summary.tables)}"
    fields = list(_fields(event, incident, summary))
    if link is None:
        fields.append(("More", f"dw show {summary.id}"))
    else:
        link = link.replace("{incident}", summary.id)
    return Message(event.seq, event.kind, event.at, title, tuple(fields), summary.id, link)


def _about_access(event: Event, link: str | None) -> Message:
    """It links to the grant's page, if `link` leads to dw-gate's own pages."""
    grant = event.data["access"]
    title = f"{TITLES[event.kind]}: {event.data['table']}"
    fields = [("What happened", event.text)]
    pages, is_ours, _ = (link or "").partition("/incidents/{incident}")
    if not is_ours:
        fields.append(("More", f"dw access show {grant}"))
    link = f"{pages}/access/{grant}" if is_ours else None
    return Message(event.seq, event.kind, event.at, title, tuple(fields), link=link)


def _fields(event: Event, incident: Incident, summary: IncidentSummary) -> Iterator[tuple[str, str]]:
    if event.kind != "opened":
        yield "What happened", event.text
    yield "What broke", short_list(_what_broke(summary), "; ")
    if summary.cause is not None:
        yield "Cause", summary.cause
    if summary.commits:
        yield "Edit", "; ".join(summary.commits)
    if summary.changed_lines:
        yield "Changed lines", " | ".join(" ".join(line.split()) for line in summary.changed_lines)
    yield _held_label(incident), short_list([node.id for node in summary.held])
    if models := [
        f"{node.id}: {node.note}" for node in summary.held if node.kind == "ml_model" and node.note
    ]:
        yield "Models", short_list(models, " ")  # Such as their governed bundles.
    yield "Now", summary.standing
    if event.kind == "resolved" and incident.rebuilds and not incident.rebuilds[-1].approvers:
        yield "For review", f"This ran without an approval. Read `dw receipt {summary.id}`."


def _held_label(incident: Incident) -> str:
    if not incident.holding:
        return "Would be held"
    if incident.closed:
        return "Was held"
    return "Held"


def title_of(messages: Sequence[Message]) -> str:
    """The subject under which messages go out together."""
    if len(messages) == 1:
        return messages[0].title
    where = f"[{messages[0].environment}] " if messages[0].environment else ""
    return f"{where}{len(messages)} updates from dw-gate"


def _what_broke(summary: IncidentSummary) -> list[str]:
    """Each finding once, with its tables if the incident has several."""
    tables: dict[str, list[str]] = {}
    for check in summary.failed:
        tables.setdefault(check.description, []).append(check.table)
    if len(summary.tables) == 1:
        return list(tables)
    return [f"{text} (in {short_list(list(dict.fromkeys(names)))})" for text, names in tables.items()]
