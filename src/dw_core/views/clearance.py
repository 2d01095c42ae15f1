"""A gate's answer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from dw_core.store.holds import Hold


@dataclass(frozen=True)
class Clearance:
    name: str
    holds: tuple[Hold, ...] = ()

    @property
    def status(self) -> Literal["clear", "held", "unknown"]:
        """`unknown` means that a check has yet to run. Only `clear` lets work go on."""
        if not self.holds:
            return "clear"
        return "held" if any(hold.incident for hold in self.holds) else "unknown"

    @property
    def message(self) -> str:
        lines = [
            f"{self.name} is held by {hold.incident}: {hold.table}: {hold.detail}"
            if hold.incident
            else f"{self.name} waits until {hold.table} has been checked: {hold.detail}"
            for hold in self.holds
        ]
        return "\n".join(lines) or f"{self.name} is clear."
