"""Which of a replay's series live checks may learn from. A wrong history is worse than none."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from dw_core.backtest.history import History, Period
from dw_core.backtest.replay import Replay, Rules
from dw_core.checks.inputs import SeriesHistory
from dw_core.checks.results import Outcome, Result, Series
from dw_core.checks.wording import describe, show_number
from dw_core.incidents.records import Point

_TOLERANCE = 0.01


@dataclass(frozen=True)
class Retention:
    """What `--keep` stores for the baselines, and why it leaves out the rest."""

    pasts: Mapping[Series, SeriesHistory] = field(default_factory=dict)
    """The histories to store."""
    doubts: Mapping[str, str] = field(default_factory=dict)
    """By the label of each series that is not kept, the reason."""
    refusal: str | None = None
    """Why nothing is kept."""
    profiles: int = 0
    """How many profiles of new rows are stored for the checks of values."""

    @property
    def values(self) -> int:
        """How many values are stored in all."""
        return sum(len(past.points) for past in self.pasts.values())


Observed = Mapping[Series, Sequence[Point]]
"""What live checks have observed of each series, oldest first."""


def choose(
    history: History, replay: Replay, rules: Rules, observed: Observed, now: Period | None
) -> Retention:
    """Pick the series that are safe to store. `now` is what a live check would measure at present."""
    latest = _latest_results(replay)
    pasts = _pasts_before_live_checks(replay, observed, history)
    doubts = {}
    for series in pasts:
        newest = latest[series]
        if newest.outcome is Outcome.FAIL and newest.expected is not None:
            doubts[series] = f"its newest value fails: {describe(newest)}"
    if now:
        for result in _false_failures(rules, pasts, observed, now):
            doubts[result.series] = f"a check now would fail on it: {describe(result)}"
    for series in pasts.keys() & observed.keys():
        if conflict := _conflict(series, replay.pasts[series].points, observed[series], history):
            doubts[series] = conflict
    labelled_doubts = {}
    for series, reason in doubts.items():
        # Then the table did not grow as supposed, and no total can be trusted.
        if series.check == "row_count" and history.cumulative:
            return Retention(
                refusal=f"The rebuilt row count is in doubt, because {reason}. If the table's next load is "
                "due, try again after it. If rows are deleted or replaced, give it a `window`, or let it "
                "learn live."
            )
        labelled_doubts[latest[series].label] = reason
    trusted = {series: past for series, past in pasts.items() if series not in doubts}
    if doubts and not trusted:
        return Retention(doubts=labelled_doubts, refusal="No series can be trusted.")
    return Retention(trusted, labelled_doubts)


def _latest_results(replay: Replay) -> dict[Series, Result]:
    latest = {}
    for check in replay.checks:
        for result in check.results:
            latest[result.series] = result
    return latest


def _pasts_before_live_checks(
    replay: Replay, observed: Observed, history: History
) -> dict[Series, SeriesHistory]:
    """Each replayed past, up to a period short of the live one. Mixed, the two would make a false rhythm."""
    pasts = {}
    for series, past in replay.pasts.items():
        points = past.points
        if observed.get(series):
            first_live = observed[series][0].at.astimezone(history.zone)
            cutoff = (first_live - history.length).timestamp()
            points = [(at, value) for at, value in points if at.timestamp() <= cutoff]
        if points:
            pasts[series] = SeriesHistory(points, past.accepted)
    return pasts


def _false_failures(
    rules: Rules, pasts: Mapping[Series, SeriesHistory], observed: Observed, now: Period
) -> list[Result]:
    """What fails now with this history, and would not without it."""
    live = {}
    for series, points in observed.items():
        live[series] = SeriesHistory()
        for point in points:
            if point.outcome is not Outcome.FAIL and point.at < now.at:
                live[series].points.append((point.at, point.value))
    combined = dict(live)
    for series, past in pasts.items():
        earlier = [(at, value) for at, value in past.points if at < now.at]
        later = live.get(series, SeriesHistory()).points
        combined[series] = SeriesHistory(earlier + later, past.accepted)
    failing_anyway = {result.series for result in rules.judge(now, live) if result.outcome is Outcome.FAIL}
    failures = []
    for result in rules.judge(now, combined):
        if result.outcome is Outcome.FAIL and result.series in pasts and result.series not in failing_anyway:
            failures.append(result)
    return failures


def _conflict(
    series: Series, rebuilt: Sequence[tuple[datetime, float]], observed: Sequence[Point], history: History
) -> str | None:
    """An example, if most live checks saw something else than the periods around them now show."""
    times = [at for at, _ in rebuilt]
    values = [value for _, value in rebuilt]
    compared = 0
    differing = []
    for point in observed:
        following = bisect_right(times, point.at)
        if point.outcome is Outcome.FAIL or not 0 < following < len(times):
            continue
        compared += 1
        # A check may have run before its period's load, or have seen a part of the next.
        around = values[max(0, following - 2) : following + 1]
        tolerance = _TOLERANCE
        if series.check != "null_rate":  # A rate is a share already.
            tolerance *= abs(point.value)
        if not min(around) - tolerance <= point.value <= max(around) + tolerance:
            differing.append((point, values[following - 1]))
    if 2 * len(differing) <= compared:
        return None
    point, value = differing[0]
    return (
        f"the check of {history.name(point.at)} saw {show_number(series.check, point.value)}, "
        f"where this history has {show_number(series.check, value)}"
    )
