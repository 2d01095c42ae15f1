"""Judging each period as a live check would have, on the periods before it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import TYPE_CHECKING

from dw_core.backtest.history import Period
from dw_core.baselines.history import LOOKBACK
from dw_core.checks.inputs import CheckInput, LearnedShape, SeriesHistory
from dw_core.checks.levels import null_rates, row_count
from dw_core.checks.masks import excuse_masked
from dw_core.checks.metrics import metrics
from dw_core.checks.results import RECORDED, Outcome, Result, Series, Window, worst
from dw_core.checks.series import judge_of, softened
from dw_core.config.tables import TableSettings, Watch
from dw_core.store.observations import is_point
from dw_core.store.runs import FEWEST_RUNS, MOST_RUNS

if TYPE_CHECKING:
    from dw_core.backtest.values_replay import ValuesReplay

PATIENCE = 3
"""Failures in a row after which a person is taken to have accepted them. Without one, a shift never ends."""


@dataclass(frozen=True)
class Rules:
    """What live checks of one table go by."""

    table: str
    settings: TableSettings
    holidays: str | None
    timezone: str
    masked: frozenset[str] = frozenset()

    def judge(self, period: Period, pasts: Mapping[Series, SeriesHistory]) -> Iterator[Result]:
        """The results of one period, given what each series has learned before it."""
        settings = self.settings
        check_input = CheckInput(
            self.table,
            period.at,
            settings,
            period.profile,
            LearnedShape(),
            pasts,
            self.holidays,
            self.timezone,
            period.window,
            period=Window(period.start, period.at) if period.start < period.at else None,
        )
        if period.counted:
            yield from row_count(check_input)
        yield from excuse_masked(null_rates(check_input), period.profile, self.masked)
        yield from metrics(check_input)
        judge = judge_of(check_input)
        for (name, segment), value in period.recorded.items():
            watch = settings.recorded.get(name) or Watch()
            result = Result("metric", Outcome.PASS, value, name=name, segment=segment, definition=RECORDED)
            yield softened(judge(result, watch), watch.severity, settings.severity)


@dataclass(frozen=True)
class ReplayedCheck:
    """The results of one period's check."""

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
        """The results that would have stopped readers. After an error, they wait too."""
        return [result for result in self.results if result.outcome in (Outcome.FAIL, Outcome.ERROR)]


@dataclass(frozen=True)
class SimulatedHold:
    """Periods in a row that would have stopped the table's readers."""

    checks: tuple[ReplayedCheck, ...]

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
        """The series that were taken as accepted during the hold."""
        series = set()
        for check in self.checks:
            for result in check.accepted:
                series.add(result.series)
        return series


@dataclass
class Replay:
    """The check of each period, oldest first."""

    checks: list[ReplayedCheck] = field(default_factory=list)
    pasts: dict[Series, SeriesHistory] = field(default_factory=dict)
    """What the next check would learn from."""

    @property
    def holds(self) -> list[SimulatedHold]:
        stretches = groupby(self.checks, lambda check: bool(check.stopping))
        return [SimulatedHold(tuple(checks)) for stopped, checks in stretches if stopped]


def replay(periods: Iterable[Period], rules: Rules, values: ValuesReplay | None = None) -> Replay:
    """Judge each period in turn, and let the baselines learn from it as they would have."""
    replayed = Replay()
    failing: dict[Series, list[tuple[datetime, float]]] = defaultdict(list)
    for period in periods:
        judged = rules.judge(period, replayed.pasts)
        results = tuple(result for result in judged if result.outcome is not Outcome.SKIPPED)
        accepted = _learn_from(results, period.at, replayed.pasts, failing)
        if values:
            results += values.judge(period.at, results)
            accepted += values.learn(period.at, results, PATIENCE)
        replayed.checks.append(ReplayedCheck(period.start, period.at, results, accepted))
    return replayed


def _learn_from(
    results: tuple[Result, ...],
    at: datetime,
    pasts: dict[Series, SeriesHistory],
    failing: dict[Series, list[tuple[datetime, float]]],
) -> tuple[Result, ...]:
    """Add each result to its series' past, or to its failures in a row. Returns those now accepted."""
    accepted = []
    for result in results:
        if not is_point(result):
            continue
        assert result.value is not None
        series = result.series
        if result.outcome is not Outcome.FAIL:
            failing.pop(series, None)
            _remember(pasts.setdefault(series, SeriesHistory()), [(at, result.value)])
        elif _could_be_normal(result):
            failing[series].append((at, result.value))
            if len(failing[series]) == PATIENCE:
                points = failing.pop(series)
                past = pasts.setdefault(series, SeriesHistory())
                past.accepted += [moment for moment, _ in points]
                _remember(past, points)
                accepted.append(result)
    return tuple(accepted)


def _could_be_normal(failure: Result) -> bool:
    """Whether accepting would end the failure. It moves no fixed limit, nor the rule against no rows."""
    return failure.expected is not None or failure.detail.startswith("jumped")


def _remember(past: SeriesHistory, points: list[tuple[datetime, float]]) -> None:
    """Add the points, and forget what a check would no longer read from the store."""
    past.points += points
    since = points[-1][0] - LOOKBACK
    while len(past.points) > MOST_RUNS or (len(past.points) > FEWEST_RUNS and past.points[0][0] < since):
        del past.points[0]
