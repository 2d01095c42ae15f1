"""Replaying `new_rows` and `values`, and choosing the profiles that live checks may learn from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from dw_core.backtest.past_loads import PastLoads
from dw_core.checks.results import VALUE_CHECKS, Outcome, Result
from dw_core.config.tables import TableSettings
from dw_core.runtime.values.check import FEWEST_LOADS_READ, MOST_COLUMN_PROFILES, MOST_LOADS
from dw_core.runtime.values.evidence import with_evidence
from dw_core.values.layout import Layout
from dw_core.values.profile import LoadStatus, RowsProfile, StoredLoad
from dw_core.values.table import judge_load
from dw_core.values.verdict import ValuesInput

_INSTANT = timedelta(microseconds=1)


@dataclass
class ValuesReplay:
    """Call `judge` and then `learn` for each period, oldest first."""

    loads: PastLoads
    settings: TableSettings
    holidays: str | None
    only_warn: bool
    like_live: bool
    """Whether live checks find new rows by the same column, and so can learn from these loads."""
    _learned: list[StoredLoad] = field(default_factory=list)
    _failing: list[StoredLoad] = field(default_factory=list)
    _failures: list[Result] = field(default_factory=list)

    def judge(self, at: datetime, others: Sequence[Result]) -> tuple[Result, ...]:
        """The results of the check at this time, given those of its other checks."""
        load, timeline = self.loads.by_time.get(at), self.loads.timeline
        if load is None or not self._is_measured(at):
            return ()
        inputs = ValuesInput(
            at=at,
            load=load,
            earlier=self._learned[-self._most_read :],
            roles=self.loads.plan.roles,
            settings=self.settings,
            zone=timeline.times.zone,
            holidays=self.holidays,
            others=others,
            masked=timeline.scope.relation.masked,
            named_columns=self.loads.plan.named_columns,
        )
        layout = Layout(timeline.name, "the backtest goes by it")
        verdicts = judge_load(inputs, layout, has_new_rows=True, only_warn=self.only_warn)
        results, _ = with_evidence(verdicts, timeline.scope, timeline, at)
        return tuple(result for result in results if result.outcome is not Outcome.SKIPPED)

    def learn(self, at: datetime, results: Sequence[Result], patience: int) -> tuple[Result, ...]:
        """Learn from a load if no check failed, or `patience` in a row did. Returns what is now accepted."""
        if not self._is_measured(at):
            return ()
        load = self.loads.by_time[at]
        failures = [result for result in results if result.outcome is Outcome.FAIL]
        accepted: tuple[Result, ...] = ()
        if failures:
            self._failing.append(StoredLoad(at, LoadStatus.ACCEPTED, load))
            self._failures += [result for result in failures if result.check in VALUE_CHECKS]
            if len(self._failing) < patience:
                return ()
            self._learned += self._failing
            accepted = tuple(self._failures)
        else:
            # As rebuilt, since these rows may have been updated after their day.
            self._learned.append(StoredLoad(at, LoadStatus.REBUILT, load))
        self._failing, self._failures = [], []
        return accepted

    def to_keep(self, first_live: StoredLoad | None) -> StoredLoad | None:
        """The periods that passed since the last accepted change and before any live check, as one load."""
        cutoff = _start_of(first_live) if first_live else None
        passed: list[StoredLoad] = []
        for stored in self._learned:
            if cutoff and stored.at > cutoff:
                break
            if stored.status is LoadStatus.ACCEPTED:
                passed.clear()
            else:
                passed.append(stored)
        if not passed:
            return None
        profiles: list[RowsProfile] = []
        for stored in passed:
            profiles += stored.load.new
        last = passed[-1]
        load = replace(last.load, new=tuple(profiles[-self._most_read :]))
        # Just before the last period's end, so that a live check with that logical time finds it.
        return StoredLoad(last.at - _INSTANT, LoadStatus.REBUILT, load)

    @property
    def _most_read(self) -> int:
        """As many loads as a live check reads."""
        most = MOST_COLUMN_PROFILES // max(1, len(self.loads.plan.roles))
        return min(MOST_LOADS, max(FEWEST_LOADS_READ, most))

    def _is_measured(self, at: datetime) -> bool:
        """A live check of an empty window measures no values."""
        load = self.loads.by_time.get(at)
        return load is not None and (self.settings.window is None or load.new[0].rows > 0)


def _start_of(stored: StoredLoad) -> datetime:
    """The time from which a live check saw the rows."""
    starts = [profile.start for profile in stored.load.new if profile.start]
    return min([stored.at, *starts])
