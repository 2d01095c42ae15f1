"""Keeps Dagster's checks in step with the store, whoever opened, decided or ended an incident."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Iterator, Sequence
from datetime import datetime, timezone
from typing import Any

import dagster as dg
from pydantic import BaseModel

import dw_core
from dw_dagster import evidence, names
from dw_dagster.assets import Assets
from dw_dagster.guard import held_among
from dw_dagster.lineage import keys_by_table
from dw_dagster.links import Links
from dw_dagster.runs import RunLog, tagged

Event = dg.AssetCheckEvaluation | dg.AssetObservation
MOST_BETWEEN_TICKS = 10


class Shown(BaseModel):
    """The sensor's cursor. Losing it only makes the sensor say things again."""

    at: datetime | None = None
    newest: int | None = None
    """The number of the latest incident, to notice one that opens and ends between two ticks."""
    incidents: dict[str, str] = {}
    overview: str = ""
    held: list[list[str]] = []


class Display:
    def __init__(
        self, instance: dg.DagsterInstance, project: dw_core.Project, assets: Assets, links: Links
    ) -> None:
        self.instance = instance
        self.project = project
        self.assets = assets
        self.links = links

    def changes(self, before: Shown) -> tuple[list[Event], Shown]:
        now, incidents = datetime.now(timezone.utc), dw_core.list_incidents(self.project)
        overview = evidence.of_open_incidents(incidents, self.links)
        latest = dw_core.list_incidents(self.project, open_only=False, limit=MOST_BETWEEN_TICKS)
        ended = self._ended(before, incidents, latest)
        after = Shown(
            at=now,
            newest=latest[-1].number if latest else 0,
            incidents={i.id: _digest(i.plan.digest, dw_core.standing(i)) for i in incidents},
            overview=_digest(overview.description, dw_core.list_holds(self.project)),
            held=before.held,
        )
        moved = [i for i in incidents if before.incidents.get(i.id) != after.incidents[i.id]]
        events = [event for incident in (*ended, *moved) for event in self._of_incident(incident, incidents)]
        # Runs mark holds too, and one of theirs may have ended before this sensor ever saw it.
        marked = self._marked_by_runs(before.at) if before.at else set()
        if changed := after.overview != before.overview:
            events.append(overview)
        if changed or marked:
            gated = {asset.key for asset in self.assets if asset.gated}
            held = held_among(self.project, self.assets, gated)
            known = set(map(dg.AssetKey, before.held))
            stale = gated if before.at is None else (known | marked) - held.keys()
            due = (stale & gated) | (held.keys() if changed else held.keys() - known)
            events += [evidence.of_hold(key, held.get(key), incidents, self.links) for key in sorted(due)]
            after.held = [list(key.path) for key in held]
        return events, after

    def _marked_by_runs(self, since: datetime) -> set[dg.AssetKey]:
        runs = tagged(self.instance, {names.CATCH_UP_STATE: ["due", "done"]}, updated_after=since)
        logs = (RunLog(self.instance, run.dagster_run.run_id) for run in runs)
        return {key for log in logs for key in log.evaluations(names.HOLD_CHECK)}

    def _ended(
        self, before: Shown, incidents: Sequence[dw_core.Incident], latest: Sequence[dw_core.Incident]
    ) -> list[dw_core.Incident]:
        gone = before.incidents.keys() - {incident.id for incident in incidents}
        ended = [i for i in latest if i.closed and before.newest is not None and i.number > before.newest]
        for incident_id in sorted(gone):
            with contextlib.suppress(dw_core.DwError):  # The store may have been replaced.
                ended.append(dw_core.get_incident(self.project, incident_id))
        return ended

    def _of_incident(
        self, incident: dw_core.Incident, still_open: Sequence[dw_core.Incident]
    ) -> Iterator[Event]:
        receipt = self._receipt(incident) if incident.closed else {}
        if receipt:
            yield dg.AssetObservation(
                names.INCIDENTS, f"{incident.id}: {dw_core.standing(incident)}", receipt
            )
        failing_again = {table for other in still_open if other.id != incident.id for table in other.tables}
        for table, key in keys_by_table(self.assets, self.project, incident.tables).items():
            if key in self.assets.checks and not (incident.closed and table in failing_again):
                yield evidence.of_incident(key, incident, self.links, receipt)

    def _receipt(self, incident: dw_core.Incident) -> dict[str, Any]:
        receipt: dict[str, Any] = {
            "receipt": dg.MetadataValue.md(dw_core.receipt(self.project, incident.id, "md"))
        }
        try:
            receipt["receipt file"] = dg.MetadataValue.path(
                dw_core.write_receipts(self.project, incident.id)["html"]
            )
        except dw_core.DwError as error:  # A code server's disk is often read-only.
            receipt["receipt file"] = str(error)
        return receipt


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
