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

_SLACK = 0.01


@dataclass(frozen=True)
class Keeping:
    pasts: Mapping[Series, SeriesHistory] = field(default_factory=dict)
    doubts: Mapping[str, str] = field(default_factory=dict)
    """By the label of each series that is not kept, the reason."""
    refusal: str | None = None
    """Why nothing is kept."""

    @property
    def values(self) -> int:
        return sum(len(past.points) for past in self.pasts.values())


def choose(
    history: History, replay: Replay, rules: Rules, real: Mapping[Series, Sequence[Point]], now: Period | None
) -> Keeping:
    """`real` is what live checks have observed, and `now` what one would measure at present."""
    latest = {result.series: result for check in replay.checks for result in check.results}
    pasts = {key: _before(past, real.get(key), history) for key, past in replay.pasts.items()}
    pasts = {key: past for key, past in pasts.items() if past.points}
    doubts = {
        key: f"its newest value fails: {describe(latest[key])}"
        for key in pasts
        if latest[key].outcome is Outcome.FAIL and latest[key].expected is not None
    }
    for result in _false_holds(rules, pasts, real, now) if now else ():
        doubts[result.series] = f"a check now would fail on it: {describe(result)}"
    for key in pasts.keys() & real.keys():
        if conflict := _conflict(key, replay.pasts[key].points, real[key], history):
            doubts[key] = conflict
    rows = next((why for key, why in doubts.items() if key.check == "row_count"), None)
    if rows and history.cumulative:  # Then the table did not grow as supposed, and no total can be trusted.
        return Keeping(
            refusal=f"The rebuilt row count is in doubt, because {rows}. If the table's next load is due, "
            "try again after it. If rows are deleted or replaced, give it a `window`, or let it learn live."
        )
    kept = {key: past for key, past in pasts.items() if key not in doubts}
    refusal = "No series can be trusted." if doubts and not kept else None
    return Keeping(kept, {latest[key].label: why for key, why in doubts.items()}, refusal)


def _before(past: SeriesHistory, real: Sequence[Point] | None, history: History) -> SeriesHistory:
    """Stops a period short of the real history. Mixed, the two would make a false rhythm."""
    if not real:
        return past
    last = (real[0].at.astimezone(history.zone) - history.length).timestamp()
    return SeriesHistory([point for point in past.points if point[0].timestamp() <= last], past.accepted)


def _false_holds(
    rules: Rules, pasts: Mapping[Series, SeriesHistory], real: Mapping[Series, Sequence[Point]], now: Period
) -> list[Result]:
    """What fails now with this history, and would not without it."""
    seen = {
        key: SeriesHistory(
            [(p.at, p.value) for p in points if p.outcome is not Outcome.FAIL and p.at < now.at]
        )
        for key, points in real.items()
    }
    joined = {
        key: SeriesHistory(
            [p for p in past.points if p[0] < now.at] + seen.get(key, SeriesHistory()).points, past.accepted
        )
        for key, past in pasts.items()
    }
    anyway = {result.series for result in rules.judge(now, seen) if result.outcome is Outcome.FAIL}
    failures = (result for result in rules.judge(now, seen | joined) if result.outcome is Outcome.FAIL)
    return [result for result in failures if result.series in pasts and result.series not in anyway]


def _conflict(
    key: Series, rebuilt: Sequence[tuple[datetime, float]], real: Sequence[Point], history: History
) -> str | None:
    """Whether most real checks saw something else than the periods around them now show."""
    times, compared, differing = [at for at, _ in rebuilt], 0, []
    for point in real:
        following = bisect_right(times, point.at)
        if point.outcome is Outcome.FAIL or not 0 < following < len(times):
            continue
        # A check may have run before its period's load, or have seen a part of the next.
        around = [value for _, value in rebuilt[max(0, following - 2) : following + 1]]
        slack = _SLACK if key.check == "null_rate" else _SLACK * abs(point.value)
        compared += 1
        if not min(around) - slack <= point.value <= max(around) + slack:
            differing.append((point, rebuilt[following - 1][1]))
    if 2 * len(differing) <= compared:
        return None
    point, value = differing[0]
    return (
        f"the check of {history.name(point.at)} saw {show_number(key.check, point.value)}, "
        f"where this history has {show_number(key.check, value)}"
    )
