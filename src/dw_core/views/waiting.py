"""Why a gate is closed, for whoever waits at it: what failed, since when, who must decide, and where."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from dw_core.incidents.diagnosis import CAUSE_NOT_FOUND
from dw_core.incidents.incident import Incident, State
from dw_core.inert import inert
from dw_core.store.holds import Hold
from dw_core.views.json_values import Json
from dw_core.views.publication import KeptBack
from dw_core.views.summary import summarize
from dw_core.words import moment

MOST_FAILURES = 3


@dataclass(frozen=True)
class Wait:
    """One incident, or one table that has yet to be built or checked."""

    table: str
    incident: str | None
    since: datetime | None
    approvers: tuple[str, ...]
    """Empty means any named person."""
    link: str | None
    lines: tuple[str, ...]

    @property
    def text(self) -> str:
        heading, *details = map(inert, self.lines)
        return "\n  ".join([heading, *details])

    def to_json(self) -> Json:
        return {
            "table": self.table,
            "incident": self.incident,
            "since": self.since.isoformat() if self.since else None,
            "approvers": list(self.approvers),
            "link": self.link,
            "text": self.text,
        }


def wait_for_incident(incident: Incident, link: str | None) -> Wait:
    """`link` is the address of an incident's page, with `{incident}` for its id."""
    summary = summarize(incident)
    lines = [f"{incident.id} has been open since {moment(incident.opened_at)}."]
    for check in summary.failed[:MOST_FAILURES]:
        lines.append(f"Failed: {check.table}: {check.description}")
    if len(summary.failed) > MOST_FAILURES:
        lines.append(f"Failed: {len(summary.failed) - MOST_FAILURES:,} more.")
    if summary.cause == CAUSE_NOT_FOUND:
        lines.append(summary.cause)
    elif summary.cause:
        lines.append(f"Cause: {summary.cause}")
    lines.append(summary.standing)

    page = link.replace("{incident}", incident.id) if link else None
    undecided = incident.state is State.OPEN
    if page:
        lines.append(f"Decide at {page}" if undecided else f"Follow it at {page}")
    elif undecided:
        lines.append(
            f"To decide, read `dw show {incident.id}`, then run `dw approve {incident.id} --as NAME`, "
            "or reject, accept or release."
        )
    else:
        lines.append(f"Follow it with `dw show {incident.id}`.")
    return Wait(incident.tables[0], incident.id, incident.opened_at, incident.approvers, page, tuple(lines))


def wait_for_table(hold: Hold, since: datetime | None, approvers: tuple[str, ...]) -> Wait:
    """The wait for a build that broke, or for a check that could not run."""
    heading = f"{hold.table} has waited for {'a build' if hold.awaits_build else 'a check'}"
    heading += f" since {moment(since)}." if since else "."
    who = " or ".join(approvers) or "any named person"
    remedy = (
        f"That needs no decision. If none will come, {who} can run "
        f"`dw waive {hold.table} --as NAME --reason TEXT`."
    )
    return Wait(hold.table, None, since, approvers, None, (heading, remedy))


def wait_for_publication(hold: Hold, table: KeptBack) -> Wait:
    """The wait for a build that nothing holds any more, or that could not be written."""
    remedy = f"The orchestrator's watcher or `dw tick` publishes it, as does `dw publish {hold.table}`."
    way_out = f"If it is never to be, an approver can run `dw waive {hold.table} --as NAME --reason TEXT`."
    lines = filter(None, (table.state.text, table.problem, remedy, way_out))
    return Wait(hold.table, None, table.since, (), None, tuple(lines))
