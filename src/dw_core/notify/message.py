"""Which events are news, who should hear of them, and what is said."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from dw_core.checks.wording import describe
from dw_core.config.alerts import Route
from dw_core.incidents.incident import Incident
from dw_core.incidents.records import Event
from dw_core.incidents.status import standing

MOST_LISTED = 8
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
    "check_error": "A check could not run",
    "waived": "Readers go on without a check",
    "check_ran": "A check has run again",
    "stopped": "Rebuilds are stopped",
    "resumed": "Rebuilds have resumed",
}


@dataclass(frozen=True)
class Message:
    id: int
    """The audit event's number. Delivery is at least once, so a receiver can drop repeats by it."""
    kind: str
    at: datetime
    title: str
    fields: tuple[tuple[str, str], ...]
    incident: str | None = None
    link: str | None = None
    receipt: str | None = None
    """The HTML receipt, for a route that can attach it."""

    @property
    def text(self) -> str:
        lines = [self.title, *(f"{label}: {value}" for label, value in self.fields)]
        return "\n".join([*lines, self.link] if self.link else lines)


class Undelivered(Exception):
    """The reason is stored and logged, so it names no address or credential."""

    def __init__(self, reason: str, retry_after: str | None = None) -> None:
        super().__init__(reason)
        self.retry_after = min(int(retry_after), 86400) if retry_after and retry_after.isdecimal() else None


def is_news(event: Event, *, heard_of_incident: bool) -> bool:
    """A change of state is news. The same failure seen again is not."""
    if event.kind == "joined":
        return not heard_of_incident
    if event.kind == "plan_proposed":
        return bool(event.data.get("asks_again"))
    if event.kind == "rebuild_queued":
        return bool(event.data.get("automatic"))
    return event.kind in TITLES


def concerns(route: Route, event: Event, incident: Incident | None) -> bool:
    if not (route.domains or route.owners) or event.kind in ("stopped", "resumed"):
        return True
    domains, people = [event.data.get("domain")], event.data.get("owners", ())
    if incident:
        policies = (incident.policy, *incident.other_policies)
        domains = [policy.domain for policy in policies]
        owned = [
            *map(incident.approvers_in, policies),
            *(r.owners for r in incident.impact),
            *(step.owners for step in incident.plan.steps),
        ]
        people = [name for names in owned for name in names]
    wanted = set(map(str.casefold, route.owners))
    return any(d.lower() in domains for d in route.domains) or not wanted.isdisjoint(
        map(str.casefold, people)
    )


def compose(event: Event, incident: Incident | None, link: str | None) -> Message:
    if incident is None:
        return Message(event.seq, event.kind, event.at, TITLES[event.kind], (("What happened", event.text),))
    fields = [] if event.kind == "opened" else [("What happened", event.text)]
    fields.append(("What broke", some([describe(r) for f in incident.failures for r in f.results], "; ")))
    if incident.diagnosis:
        fields.append(("Cause", incident.diagnosis.summary))
    held = [r.id for r in sorted(incident.impact, key=lambda r: not r.consumer) if r.held]
    label = "Would be held" if not incident.holding else "Was held" if incident.closed else "Held"
    fields += [(label, some(held, ", ")), ("Now", standing(incident))]
    if event.kind == "resolved" and incident.rebuilds and not incident.rebuilds[-1].approvers:
        fields.append(("For review", f"This ran without an approval. Read `dw receipt {incident.id}`."))
    if link is None:
        fields.append(("More", f"dw show {incident.id}"))
    title = f"{incident.id} {TITLES[event.kind]}: {some(incident.tables, ', ')}"
    address = link and link.replace("{incident}", incident.id)
    return Message(event.seq, event.kind, event.at, title, tuple(fields), incident.id, address)


def some(items: Sequence[str], separator: str) -> str:
    more = f", and {len(items) - MOST_LISTED} more" if len(items) > MOST_LISTED else ""
    return separator.join(items[:MOST_LISTED]) + more


def title_of(messages: Sequence[Message]) -> str:
    return messages[0].title if len(messages) == 1 else f"{len(messages)} updates from dw-gate"
