"""The result of checking one table."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from dw_core.checks.results import Outcome, Result, Window
from dw_core.checks.score import quality_score
from dw_core.checks.wording import describe


@dataclass(frozen=True)
class Report:
    table: str
    at: datetime
    outcome: Outcome
    results: tuple[Result, ...]
    incident: str | None = None
    """The table's open incident. At L2 and above it can outlast a passing run."""
    enforced: bool = True
    """False at L0 and L1, where a failure is recorded and must stop nothing."""
    retryable: bool = False
    """Whether the check could not run for a reason that may pass, such as a lost connection."""
    window: Window | None = None
    """The rows that were checked, if not all."""

    @property
    def score(self) -> int | None:
        """Quality from 0 to 100, or None while no check has a verdict."""
        return quality_score(self.results)

    @property
    def summary(self) -> str:
        counts = Counter(result.outcome for result in self.results)
        tally = ", ".join(f"{counts[outcome]} {outcome}" for outcome in Outcome if counts[outcome])
        bad = [describe(r) for r in self.results if r.outcome in (Outcome.FAIL, Outcome.ERROR)]
        incident = f", {self.incident}" if self.incident else ""
        return "\n".join([f"{self.table}: {self.outcome} ({tally}){incident}", *bad[:20]])

    def to_json(self) -> dict[str, Any]:
        return {
            "table": self.table,
            "at": self.at.isoformat(),
            "outcome": self.outcome.value,
            "incident": self.incident,
            "enforced": self.enforced,
            "score": self.score,
            "window": self.window
            and {"start": self.window.start.isoformat(), "end": self.window.end.isoformat()},
            "results": [result.to_json() for result in self.results],
        }
