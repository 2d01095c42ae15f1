"""A gate's answer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from dw_core.inert import inert
from dw_core.store.holds import Hold, is_left_behind
from dw_core.views.json_values import Json

if TYPE_CHECKING:
    from dw_core.views.publication import PublishedState


@dataclass(frozen=True)
class Clearance:
    """Whether a table or consumer may go ahead, and if not, what stops it.

    Attributes:
        name: The id of the table or consumer that was asked about, or the selector.
        holds: What stops it. Each has the `table` at fault, a `detail`, and its `incident`,
            which is None while a check has yet to run.
        stale: For a reader that asked for the last good data: the published tables that it goes on with
            while a newer build is kept back, each with its age.
    """

    name: str
    holds: tuple[Hold, ...] = ()
    stale: tuple[PublishedState, ...] = ()

    @property
    def status(self) -> Literal["clear", "held", "unknown"]:
        """`unknown` means that a check has yet to run. Only `clear` lets work go on."""
        if not self.holds:
            return "clear"
        if any(hold.incident for hold in self.holds):
            return "held"
        return "unknown"

    @property
    def message(self) -> str:
        """The answer in words, with one line for each hold."""
        lines = []
        # Of a long chain that dbt did not build, the table that broke is the one to read of first.
        for hold in sorted(self.holds, key=lambda hold: hold.was_skipped):
            if hold.incident:
                lines.append(f"{self.name} is held by {hold.incident}: {hold.table}: {hold.detail}")
            elif is_left_behind(hold):
                lines.append(f"{self.name} waits: {hold.table} {hold.detail}")
            elif hold.awaits_publication:
                lines.append(f"{self.name} waits until the newest build of {hold.table} is published.")
            elif hold.awaits_build:
                cause = hold.detail.removeprefix("dbt_build: ")
                lines.append(f"{self.name} waits until {hold.table} has been built: {cause}")
            else:
                lines.append(f"{self.name} waits until {hold.table} has been checked: {hold.detail}")
        if not lines and self.stale:
            lines = [f"{self.name} goes on with the last good data.", *(table.text for table in self.stale)]
        return "\n".join(map(inert, lines or [f"{self.name} is clear."]))


def clearance_json(clearance: Clearance) -> Json:
    """What `dw gate --json` prints."""
    holds = [
        {"table": hold.table, "incident": hold.incident, "detail": hold.detail} for hold in clearance.holds
    ]
    stale = [table.to_json() for table in clearance.stale]
    return {"name": clearance.name, "holds": holds, "status": clearance.status, "stale": stale}
