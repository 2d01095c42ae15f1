"""The result of checking one table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from dw_core.checks.results import Outcome, Result, Window
from dw_core.checks.score import quality_score
from dw_core.checks.wording import describe
from dw_core.inert import inert
from dw_core.views.json_values import Json

MOST_DESCRIBED = 20


@dataclass(frozen=True)
class Report:
    """What the checks of one table found, and what followed from it.

    Attributes:
        table: The table's id.
        at: The logical time of the check.
        outcome: The worst outcome among the results.
        results: One for each check, and for each segment of a metric.
        incident: The table's open incident. At L2 and above it can outlast a passing run.
        enforced: False at L0 and L1, where a failure is recorded and must stop nothing.
        retryable: Whether the check could not run for a reason that may pass, such as a lost connection.
        window: The rows that were checked, if not all.
        holding: Whether `incident` holds the table's readers. One that opened at L1 does not.
    """

    table: str
    at: datetime
    outcome: Outcome
    results: tuple[Result, ...]
    incident: str | None = None
    enforced: bool = True
    retryable: bool = False
    window: Window | None = None
    holding: bool = False

    @property
    def score(self) -> int | None:
        """Quality from 0 to 100, or None while no check has a verdict."""
        return quality_score(self.results)

    @property
    def summary(self) -> str:
        """A line that counts the outcomes, then one for each check that failed or could not run."""
        counts = Counter(result.outcome for result in self.results)
        tally = ", ".join(f"{counts[outcome]} {outcome}" for outcome in Outcome if counts[outcome])
        heading = f"{self.table}: {self.outcome} ({tally})"
        if self.incident:
            heading += f", {self.incident}"
        problems = [
            describe(result) for result in self.results if result.outcome in (Outcome.FAIL, Outcome.ERROR)
        ]
        return "\n".join(map(inert, [heading, *problems[:MOST_DESCRIBED]]))

    def to_json(self) -> Json:
        """Write the report as `dw check --json` lists it.

        Returns:
            A dict that `json.dumps` accepts. Later releases may add keys.
        """
        return {
            "table": self.table,
            "at": self.at.isoformat(),
            "outcome": self.outcome.value,
            "incident": self.incident,
            "enforced": self.enforced,
            "holding": self.holding,
            "score": self.score,
            "window": checked_window_json(self.window),
            "results": [result.to_json() for result in self.results],
        }


def reports_json(reports: Iterable[Report]) -> Json:
    """What `dw check`, `dw record` and `dw import-dbt` print for `--json`."""
    return {"tables": [report.to_json() for report in reports]}


def checked_window_json(window: Window | None) -> Json | None:
    """The rows that were checked, or None for the whole table."""
    if window is None:
        return None
    return {"start": window.start.isoformat(), "end": window.end.isoformat()}
