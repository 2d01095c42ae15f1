"""What the checks of values found in one run, and storing it."""

from __future__ import annotations

from dataclasses import dataclass

from sqlalchemy.engine import Connection

from dw_core.checks.results import Outcome, Result, Run
from dw_core.incidents.records import FailedSeries
from dw_core.store.loads import LoadHistory
from dw_core.store.named_values import TABLE_LAYOUT
from dw_core.values.layout import Layout
from dw_core.values.profile import Load, LoadStatus, StoredLoad


@dataclass(frozen=True)
class ValuesOutcome:
    """The results, and all that is stored along with their run."""

    results: tuple[Result, ...] = ()
    series: tuple[FailedSeries, ...] = ()
    """The history of what failed, for an incident's charts."""
    history: LoadHistory | None = None
    layout: Layout | None = None
    """Set when it is to be remembered."""
    past: StoredLoad | None = None
    load: Load | None = None
    is_repeat: bool = False

    def save(self, connection: Connection, run: Run) -> None:
        """Store the load. If anything failed, it is learned from only once a person has accepted it."""
        if self.history is None or self.load is None:
            return
        if self.layout:
            TABLE_LAYOUT.put(connection, self.layout, run.table)
        if self.past:
            self.history.save(connection, self.past)
        if run.outcome is Outcome.FAIL:
            self.history.save(connection, StoredLoad(run.at, LoadStatus.FAILED, self.load))
        elif not self.is_repeat:
            self.history.save(connection, StoredLoad(run.at, LoadStatus.PASSED, self.load))
