"""Tell people what has changed.

Each route follows the audit trail with a cursor of its own. So a change that committed is announced even if
its process died at once, or ran under a configuration that lacks the route.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import cache

from sqlalchemy.engine import Connection

from dw_core.approvals.identity import SYSTEM
from dw_core.config.alerts import Route
from dw_core.config.model import Config
from dw_core.errors import DwError
from dw_core.incidents.incident import Incident
from dw_core.incidents.records import Event
from dw_core.notify.deliver import deliver
from dw_core.notify.message import Message, Undelivered, compose, concerns, is_news
from dw_core.runtime.ledger import refreshed
from dw_core.runtime.project import Project
from dw_core.store import audit, facts, incidents, outbox

MOST_ATTEMPTS = 30
FIRST_RETRY = timedelta(seconds=30)
LONGEST_RETRY = timedelta(hours=1)
LEASE = timedelta(minutes=2)
RECENT = timedelta(minutes=10)
"""How far back a new route starts, and how long a message waits for its incident's diagnosis."""
STALE = timedelta(days=7)

log = logging.getLogger("dw_core")


def send_alerts(project: Project) -> None:
    """Called after each change has committed. It never raises, and never changes a hold."""
    routes = routes_of(project.config)
    if not routes or project.cache.get("alerts grouped"):
        return
    try:
        for name in _fill_outbox(project, routes):
            _empty_outbox(project, name, routes[name])
    except DwError as error:
        log.warning("Alerts will be sent later: %s", error)


@contextmanager
def alerts_grouped(project: Project) -> Iterator[None]:
    """Send one message at the end for all that happens inside, such as a check of many tables."""
    nested = project.cache.get("alerts grouped")
    project.cache["alerts grouped"] = True
    try:
        yield
    finally:
        project.cache["alerts grouped"] = nested
        send_alerts(project)


def routes_of(config: Config) -> dict[str, Route]:
    """The configured routes, and one for each person who has an email address."""
    people = config.people if config.alerts.smtp else {}
    personal = {f"people.{name}": Route(email=(c.email,), owners=(name,)) for name, c in people.items()}
    return personal | config.alerts.routes


def _fill_outbox(project: Project, routes: dict[str, Route]) -> list[str]:
    """Returns the routes that have something due."""
    with project.store.read() as connection:
        cursors, newest = facts.get(connection, "alert cursors") or {}, audit.head(connection).seq
        backlogs = outbox.backlogs(connection)
    if any(cursors.get(name) != newest for name in routes):
        with project.store.write() as connection:
            _route_events(project, connection, routes)
            backlogs = outbox.backlogs(connection)
    return [name for name in routes if name in backlogs and backlogs[name].due_at <= project.now()]


def _route_events(project: Project, connection: Connection, routes: dict[str, Route]) -> None:
    now = project.now()
    cursors: dict[str, int] = facts.get(connection, "alert cursors") or {}
    load = cache(lambda incident_id: incidents.get(connection, incident_id))
    for name, route in routes.items():
        since = now - (STALE if name in cursors else RECENT)
        for event in audit.read(connection, after=cursors.get(name, 0), since=since):
            heard = event.kind == "joined" and outbox.has_told(connection, name, str(event.incident))
            if is_news(event, heard_of_incident=heard):
                incident = load(event.incident) if event.incident else None
                # Those who hear of it may be the owners that its diagnosis is about to name.
                if incident and not (incident.diagnosis or incident.closed) and now - event.at < RECENT:
                    cursors[name] = event.seq - 1
                    break
                if concerns(route, event, incident):
                    outbox.add(connection, name, event.seq, now)
        else:
            cursors[name] = audit.head(connection).seq
    facts.put(connection, "alert cursors", cursors)


def _empty_outbox(project: Project, name: str, route: Route) -> None:
    with project.store.write() as connection:
        backlog = outbox.backlogs(connection).get(name)
        if backlog is None or backlog.due_at > project.now():
            return
        attempts = outbox.waiting(connection, name)
        outbox.lease(connection, name, list(attempts), project.now() + LEASE)
    try:
        deliver(route, project.config.alerts.smtp, _messages(project, route, list(attempts)))
    except Undelivered as failure:
        log.warning("The alert route %s failed, and will be tried again: %s.", name, failure)
        _retry_later(project, name, attempts, failure)
        return
    with project.store.write() as connection:
        outbox.settle(connection, name, list(attempts), sent=True)


def _messages(project: Project, route: Route, seqs: list[int]) -> list[Message]:
    with project.store.read() as connection:
        events = audit.read(connection, seqs=seqs)
        about: dict[str | None, Incident] = {
            i: refreshed(project, incidents.get(connection, i)) for i in {e.incident for e in events} if i
        }
    messages = [compose(event, about.get(event.incident), project.config.alerts.link) for event in events]
    if not route.email:
        return messages
    from dw_core.runtime.receipts import issue_receipt

    return [
        replace(m, receipt=issue_receipt(project, m.incident)[1]["html"])
        if m.incident and m.kind == "resolved"
        else m
        for m in messages
    ]


def _retry_later(project: Project, name: str, attempts: dict[int, int], failure: Undelivered) -> None:
    now = project.now()
    wait = min(FIRST_RETRY * 2 ** max(attempts.values()), LONGEST_RETRY)
    if failure.retry_after is not None:
        wait = timedelta(seconds=max(failure.retry_after, 1))
    with project.store.write() as connection:
        outbox.postpone(connection, name, list(attempts), now + wait, str(failure))
        if spent := [seq for seq, made in attempts.items() if made + 1 >= MOST_ATTEMPTS]:
            outbox.settle(connection, name, spent, sent=False)
            text = f"Gave up on {len(spent)} alert(s) to {name} after {MOST_ATTEMPTS} attempts: {failure}."
            audit.append(connection, Event("alerts_abandoned", now, SYSTEM, text, data={"events": spent}))
