"""How old the data is that readers see while newer builds are kept back."""

from __future__ import annotations

from datetime import datetime

from sqlalchemy.engine import Connection

from dw_core.checks.publications import PublishingRecord
from dw_core.incidents.incident import Incident
from dw_core.runtime.publishing.pending import every_pending
from dw_core.store.named_values import PUBLISHING
from dw_core.views.publication import KeptBack, PublishedState, state_of
from dw_core.views.summary import MOST_LISTED


def kept_back(connection: Connection, now: datetime) -> tuple[KeptBack, ...]:
    """Each table whose newest build is not published, the longest kept first."""
    found: dict[str, KeptBack] = {}
    for pending in sorted(every_pending(connection), key=lambda pending: pending.since):
        for table in pending.tables:
            state = state_of(table, PUBLISHING.get(connection, table) or PublishingRecord(), now)
            if (pending.makes_readers_wait or state.in_doubt) and table not in found:
                found[table] = KeptBack(state, pending.since, pending.incidents, pending.problem)
    return tuple(found.values())


def seen_during(connection: Connection, incident: Incident, now: datetime) -> list[PublishedState]:
    """The published tables that have failed in an open incident, or that it keeps back."""
    if incident.closed or not incident.holding:
        return []
    states = {
        each.state.table: each.state for each in kept_back(connection, now) if incident.id in each.incidents
    }
    for table in incident.tables[:MOST_LISTED]:
        if table not in states and (record := PUBLISHING.get(connection, table)):
            states[table] = state_of(table, record, now)
    return list(states.values())
