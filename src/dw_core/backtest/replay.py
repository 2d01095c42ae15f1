"""Judging each period as a live check would have, on the periods before it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby

from dw_core.backtest.history import Period
from dw_core.baselines.history import LOOKBACK
from dw_core.checks.inputs import CheckInput, LearnedShape, SeriesHistory
from dw_core.checks.levels import null_rates, row_count
from dw_core.checks.metrics import metrics
from dw_core.checks.results import RECORDED, Outcome, Result, Series, worst
from dw_core.checks.series import judge_of, softened
from dw_core.config.tables import TableSettings, Watch
from dw_core.store.observations import is_point
from dw_core.store.runs import FEWEST_RUNS, MOST_RUNS

PATIENCE = 3
"""Failures in a row after which a person is taken to have accepted them. Without one, a shift never ends."""


@dataclass(frozen=True)
class Rules:
    table: str
    settings: TableSettings
    holidays: str | None
    timezone: str

    def judge(self, period: Period, pasts: Mapping[Series, SeriesHistory]) -> Iterator[Result]:
        settings, calendar = self.settings, (self.holidays, self.timezone)
        facts = CheckInput(
            self.table, period.at, settings, period.profile, LearnedShape(), pasts, *calendar, period.window
        )
        if period.counted:
            yield from row_count(facts)
        yield from null_rates(facts)
        yield from metrics(facts)
        judge = judge_of(facts)
        for (name, segment), value in period.recorded.items():
            watch = settings.recorded.get(name) or Watch()
            result = Result("metric", Outcome.PASS, value, name=name, segment=segment, definition=RECORDED)
            yield softened(judge(result, watch), watch.severity, settings.severity)


@dataclass(frozen=True)
class Checked:
    start: datetime
    at: datetime
    results: tuple[Result, ...]
    accepted: tuple[Result, ...] = ()
    """The failures that were then taken as the new normal."""

    @property
    def outcome(self) -> Outcome:
        return worst(result.outcome for result in self.results)

    @property
    def stopping(self) -> list[Result]:
        """After an error, readers wait too."""
        return [result for result in self.results if result.outcome in (Outcome.FAIL, Outcome.ERROR)]


@dataclass(frozen=True)
class Hold:
    """Periods in a row that would have stopped the table's readers."""

    checks: tuple[Checked, ...]

    @property
    def reasons(self) -> list[Result]:
        """The first failure of each series."""
        first: dict[Series, Result] = {}
        for check in self.checks:
            for result in check.stopping:
                first.setdefault(result.series, result)
        return list(first.values())

    @property
    def accepted(self) -> set[Series]:
        return {result.series for check in self.checks for result in check.accepted}


@dataclass
class Replay:
    checks: list[Checked] = field(default_factory=list)
    pasts: dict[Series, SeriesHistory] = field(default_factory=dict)
    """What the next check would learn from."""

    @property
    def holds(self) -> list[Hold]:
        stretches = groupby(self.checks, lambda check: bool(check.stopping))
        return [Hold(tuple(checks)) for stopped, checks in stretches if stopped]


def replay(periods: Iterable[Period], rules: Rules) -> Replay:
    found = Replay()
    failing: dict[Series, list[tuple[datetime, float]]] = defaultdict(list)
    for period in periods:
        judged = rules.judge(period, found.pasts)
        results, accepted = tuple(r for r in judged if r.outcome is not Outcome.SKIPPED), []
        for result in filter(is_point, results):
            key, at = result.series, period.at
            assert result.value is not None
            if result.outcome is not Outcome.FAIL:
                failing.pop(key, None)
                _learn(found.pasts.setdefault(key, SeriesHistory()), [(at, result.value)])
            elif _could_be_normal(result):
                failing[key].append((at, result.value))
                if len(failing[key]) == PATIENCE:
                    past = found.pasts.setdefault(key, SeriesHistory())
                    past.accepted += [moment for moment, _ in failing[key]]
                    _learn(past, failing.pop(key))
                    accepted.append(result)
        found.checks.append(Checked(period.start, period.at, results, tuple(accepted)))
    return found


def _could_be_normal(failure: Result) -> bool:
    """Accepting moves neither a fixed limit nor the rule against an empty table."""
    return failure.expected is not None or failure.detail.startswith("jumped")


def _learn(past: SeriesHistory, points: list[tuple[datetime, float]]) -> None:
    """Forgets what a check would no longer read from the store."""
    past.points += points
    since = points[-1][0] - LOOKBACK
    while len(past.points) > MOST_RUNS or (len(past.points) > FEWEST_RUNS and past.points[0][0] < since):
        del past.points[0]
