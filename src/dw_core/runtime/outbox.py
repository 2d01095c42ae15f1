"""When alerts are sent, and by which routes. `delivery` sends them, and is loaded only if it is needed."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from dw_core.config.alerts import Route
from dw_core.config.model import Config
from dw_core.errors import DwError
from dw_core.runtime.members.incidents import stored_members
from dw_core.runtime.project import Project

log = logging.getLogger("dw_core")


def send_alerts(project: Project) -> None:
    """Deliver what is due. Call it after a change has committed: it never raises, nor changes a hold."""
    routes = routes_of(project.config)
    if not routes or project.alerts_deferred:
        return
    from dw_core.runtime.delivery import deliver_due

    try:
        for member in stored_members(project):
            deliver_due(member, routes)
    except DwError as error:
        log.warning("Alerts will be sent later: %s", error)


@contextmanager
def alerts_grouped(project: Project) -> Iterator[None]:
    """Send one message at the end for all that happens inside, such as a check of many tables."""
    were_deferred = {each: each.alerts_deferred for each in (project, *project.members.values())}
    for each in were_deferred:
        each.alerts_deferred = True
    try:
        yield
    finally:
        for each, was_deferred in were_deferred.items():
            each.alerts_deferred = was_deferred
        send_alerts(project)


def routes_of(config: Config) -> dict[str, Route]:
    """The configured routes, and one for each person who has an email address."""
    routes = {}
    if config.alerts.smtp:
        for name, contact in config.people.items():
            routes[f"people.{name}"] = Route(email=(contact.email,), owners=(name,))
    return routes | config.alerts.routes
