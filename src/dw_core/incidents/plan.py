"""The plan: a frozen value that an approval names by its digest."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from typing import Literal

from dw_core.incidents.people import Person
from dw_core.incidents.policy import Target


@dataclass(frozen=True)
class Signal:
    """How dw-gate can see for itself that a step is done."""

    kind: Literal["file_changed", "query_is_zero"]
    subject: str
    """The file's path or the query."""
    before: str = ""


@dataclass(frozen=True)
class Step:
    """Something for an owner to do. dw-gate never does it."""

    id: str
    kind: Literal["diff", "cleanup", "upstream", "advice"]
    text: str
    owners: tuple[str, ...] = ()
    body: str = ""
    """The diff or the SQL."""
    undo: str = ""
    blocking: bool = False
    """Whether the rebuild waits for it."""
    signals: tuple[Signal, ...] = ()
    """The step is done once all of these show. Without any, a person marks it."""


@dataclass(frozen=True)
class Recheck:
    table: str
    check: str


@dataclass(frozen=True)
class Plan:
    checks: tuple[Recheck, ...]
    tables: tuple[str, ...] = ()
    """What to rebuild, in order."""
    select: tuple[str, ...] = ()
    """The dbt selectors of those that dbt builds."""
    full_refresh: tuple[str, ...] = ()
    """The selectors that need `--full-refresh`."""
    target: Target | None = None
    steps: tuple[Step, ...] = ()
    warnings: tuple[str, ...] = ()
    undo: str = ""
    proposers: tuple[Person, ...] = ()
    """Everyone who shaped it. Empty when dw-gate alone did."""

    @property
    def digest(self) -> str:
        """Covers what would be done, and none of the wording or evidence.

        Stored approvals name this value, so a field may join it only where the field is set.
        """
        material = [
            sorted((check.table, check.check) for check in self.checks),
            self.tables,
            self.select,
            self.full_refresh,
            self.target and (self.target.orchestrator, self.target.name),
            [(step.id, step.kind, step.body, step.undo, step.blocking) for step in self.steps],
        ]
        return hashlib.sha256(json.dumps(material).encode()).hexdigest()[:16]

    @property
    def rebuild_class(self) -> str:
        return "full_refresh" if self.full_refresh else "rerun"

    @property
    def rebuild_only(self) -> bool:
        return not any(step.blocking or step.kind in ("diff", "cleanup") for step in self.steps)
