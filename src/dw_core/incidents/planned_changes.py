"""A change that approvers have announced, so that the checks which it trips hold nobody. Stored as JSON."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from dw_core.words import listed, moment

if TYPE_CHECKING:
    from dw_core.checks.results import Result, Run

PREFIX = "CHG-"


@dataclass(frozen=True)
class PlannedChange:
    """Some tables of one domain, and the time in which they are expected to change."""

    number: int
    """That of the audit event which recorded it."""
    tables: tuple[str, ...]
    start: datetime
    end: datetime
    checks: tuple[str, ...]
    """Kinds of check, or single ones such as `null_rate region`, in lower case. Empty means all."""
    learn: bool
    """Whether what fails becomes the new normal, as if accepted. Otherwise it is left out, as if released."""
    reason: str
    approvers: tuple[str, ...]
    domain: str
    seen: tuple[str, ...] = ()
    """The tables whose change has shown, and been alerted."""

    @property
    def id(self) -> str:
        """Such as CHG-41."""
        return f"{PREFIX}{self.number}"

    @property
    def terms(self) -> str:
        """What was agreed, in words."""
        checks = listed(self.checks) or "any check"
        afterwards = "learned" if self.learn else "left out of the baselines"
        return (
            f"{listed(self.tables)} may fail {checks} from {moment(self.start)} until {moment(self.end)}, "
            f"and what fails is {afterwards}"
        )

    def covers(self, run: Run, result: Result) -> bool:
        """Whether this result of this run is among what was expected."""
        is_named = not self.checks or result.check in self.checks or result.key.lower() in self.checks
        return is_named and run.table in self.tables and self._is_in_time(run)

    def _is_in_time(self, run: Run) -> bool:
        """A window that lies within the change is covered for good. Other runs are only until its end."""
        window = run.window
        if window and self.start <= window.start and window.end <= self.end:
            return True
        rows_from = window.start if window else run.at
        if max(run.checked_at, rows_from) >= self.end:
            return False
        return max(run.checked_at, rows_from) >= self.start
