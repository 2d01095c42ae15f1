"""The plan: a frozen value that an approval names by its digest."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from typing import Literal

from dw_core.approvals.identity import Person
from dw_core.incidents.policy import Target
from dw_core.names import split_prefix


@dataclass(frozen=True)
class Signal:
    """How dw-gate can see for itself that a step is done."""

    kind: Literal["file_changed", "query_is_zero", "merged"]
    subject: str
    """The file's path from the dbt project's folder, the query, or the pull request's address."""
    before: str = ""
    """The file's checksum when the plan was made."""
    fault: int = 0
    """Signals of one fault are alternatives, since there is more than one way to mend it."""


@dataclass(frozen=True)
class Step:
    """Something for an owner to do. dw-gate never does it."""

    id: str
    kind: Literal["diff", "pull_request", "cleanup", "upstream", "advice"]
    text: str
    owners: tuple[str, ...] = ()
    body: str = ""
    """The diff, the SQL, or the address of an owner's pull request."""
    undo: str = ""
    blocking: bool = False
    """Whether the rebuild waits for it."""
    signals: tuple[Signal, ...] = ()
    """The step is done once one shows for each fault. A person can always mark it instead."""
    query: str = ""
    """SQL that shows the owner the evidence."""
    link: str = ""
    """The pull request that dw-gate opened for the diff."""
    attached: bool = False
    """Whether a person or an agent supplied the body."""

    @property
    def material(self) -> str:
        """The body without a cleanup's comments, whose row counts move while the fault lasts."""
        if self.kind != "cleanup":
            return self.body
        return "\n".join(line for line in self.body.split("\n") if not line.startswith("-- "))


@dataclass(frozen=True)
class Recheck:
    """A check that verification must see pass."""

    table: str
    check: str


@dataclass(frozen=True)
class Plan:
    """An incident's repair: the owners' steps, what to rebuild, and the checks to repeat."""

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
    basis: str = ""
    """A digest of the causes that the steps answer. While they are the same, the steps are kept."""
    microbatch: bool = False
    """Whether dbt is to be told which windows to build. Never with a full refresh, which drops the rest."""

    @property
    def digest(self) -> str:
        """A hash of what would be done, and of none of the wording or evidence.

        Stored approvals name this value, so a field may join it only where the field is set.
        """
        # A plan that is shown has its warehouse's prefix on each table, and the same digest.
        tables = [split_prefix(table)[1] for table in self.tables]
        checks = sorted((split_prefix(check.table)[1], check.check) for check in self.checks)
        target = (self.target.orchestrator, self.target.name) if self.target else None
        steps = [(step.id, step.kind, step.material, step.undo, step.blocking) for step in self.steps]
        material = [checks, tables, self.select, self.full_refresh, target, steps]
        return hashlib.sha256(json.dumps(material).encode()).hexdigest()[:16]

    @property
    def rebuild_class(self) -> str:
        """The kind of rebuild, by which a domain keeps its track record: `rerun` or `full_refresh`."""
        return "full_refresh" if self.full_refresh else "rerun"

    @property
    def rebuild_only(self) -> bool:
        """Whether the rebuild is all that the repair needs. Any steps are then only suggestions."""
        return not any(step.blocking for step in self.steps)
