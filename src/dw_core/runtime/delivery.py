"""Turn audit events into alerts, and deliver them with retries.

Each route follows the audit trail with a cursor of its own. So a change that committed is announced even if
its process died at once, or ran under a configuration that lacks the route.
"""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache, partial

from sqlalchemy.engine import Connection

from dw_core.approvals.identity import SYSTEM
from dw_core.config.alerts import Route
from dw_core.errors import ConfigError, Refused
from dw_core.incidents.incident import Incident
from dw_core.incidents.records import Event
from dw_core.notify.deliver import deliver
from dw_core.notify.message import Message, Undelivered, compose_alert, concerns, is_news
from dw_core.runtime.ledger import refreshed
from dw_core.runtime.project import Project
from dw_core.store import audit, incidents, outbox
from dw_core.store.named_values import ALERT_CURSORS

MOST_ATTEMPTS = 30
FIRST_RETRY = timedelta(seconds=30)
LONGEST_RETRY = timedelta(hours=1)
LEASE = timedelta(minutes=2)
RECENT = timedelta(minutes=10)
"""How far back a new route starts, and how long a message waits for its incident's diagnosis."""
STALE = timedelta(days=7)

log = logging.getLogger("dw_core")


def deliver_due(project: Project, routes: dict[str, Route]) -> None:
    """Queue the alerts for new events, and deliver those that are due."""
    for name in _fill_outbox(project, routes):
        _empty_outbox(project, name, routes[name])


def _fill_outbox(project: Project, routes: dict[str, Route]) -> list[str]:
    """Queue the alerts for new events. Returns the routes that have something due."""
    with project.store.read() as connection:
        cursors = ALERT_CURSORS.get(connection) or {}
        newest = audit.head(connection).seq
        backlogs = outbox.backlogs(connection)
    if any(cursors.get(name) != newest for name in routes):
        with project.store.write() as connection:
            _queue_alerts(connection, routes, project.now())
            backlogs = outbox.backlogs(connection)
    return [name for name in routes if name in backlogs and backlogs[name].due_at <= project.now()]


def _queue_alerts(connection: Connection, routes: dict[str, Route], now: datetime) -> None:
    cursors = ALERT_CURSORS.get(connection) or {}
    load_incident = cache(partial(incidents.get, connection))
    for name, route in routes.items():
        cursors[name] = _queue_for_route(connection, name, route, cursors.get(name), load_incident, now)
    ALERT_CURSORS.put(connection, cursors)


def _queue_for_route(
    connection: Connection,
    name: str,
    route: Route,
    cursor: int | None,
    load_incident: Callable[[str], Incident],
    now: datetime,
) -> int:
    """Queue the events after `cursor` that concern one route. Returns its new cursor."""
    look_back = RECENT if cursor is None else STALE
    for event in audit.read(connection, after=cursor or 0, since=now - look_back):
        heard = event.kind == "joined" and outbox.has_told(connection, name, str(event.incident))
        if not is_news(event, heard_of_incident=heard):
            continue
        incident = load_incident(event.incident) if event.incident else None
        # Those who must hear of it may be the owners that its diagnosis is about to name.
        awaits_diagnosis = incident and not incident.diagnosis and not incident.closed
        if awaits_diagnosis and now - event.at < RECENT:
            return event.seq - 1
        if concerns(route, event, incident):
            outbox.add(connection, name, event.seq, now)
    return audit.head(connection).seq


def _empty_outbox(project: Project, name: str, route: Route) -> None:
    """Deliver one route's waiting alerts together, outside the write lock."""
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
    by_id: dict[str | None, Incident] = {}
    with project.store.read() as connection:
        events = audit.read(connection, seqs=seqs)
        for event in events:
            if event.incident and event.incident not in by_id:
                by_id[event.incident] = refreshed(project, incidents.get(connection, event.incident))
    messages = [
        compose_alert(event, by_id.get(event.incident), project.config.alerts.link) for event in events
    ]
    if route.email:
        return [_with_receipt(project, message) for message in messages]
    return messages


def _with_receipt(project: Project, message: Message) -> Message:
    """Attach the receipt to the message that an incident is resolved."""
    if not message.incident or message.kind != "resolved":
        return message
    from dw_core.runtime.receipts import issue_receipt

    try:
        return replace(message, receipt=issue_receipt(project, message.incident).texts["html"])
    except (ConfigError, Refused) as error:
        log.warning("The alert about %s goes without its receipt. %s", message.incident, error)
        return message


def _retry_later(project: Project, name: str, attempts: dict[int, int], failure: Undelivered) -> None:
    now = project.now()
    wait = min(FIRST_RETRY * 2 ** max(attempts.values()), LONGEST_RETRY)
    if failure.retry_after is not None:
        wait = timedelta(seconds=max(failure.retry_after, 1))
    given_up = [seq for seq, made in attempts.items() if made + 1 >= MOST_ATTEMPTS]
    with project.store.write() as connection:
        outbox.postpone(connection, name, list(attempts), now + wait, str(failure))
        if given_up:
            outbox.settle(connection, name, given_up, sent=False)
            text = f"Gave up on {len(given_up)} alert(s) to {name} after {MOST_ATTEMPTS} attempts: {failure}."
            audit.append(connection, Event("alerts_abandoned", now, SYSTEM, text, data={"events": given_up}))
