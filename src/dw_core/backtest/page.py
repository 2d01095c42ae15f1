"""A backtest as one HTML file that needs no script and no network."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timezone
from itertools import groupby, pairwise

from dw_core.backtest.history import History
from dw_core.backtest.replay import Checked
from dw_core.backtest.report import Backtest, standing
from dw_core.checks.results import Outcome, Result
from dw_core.checks.wording import show_range, show_value
from dw_core.incidents.records import Point
from dw_core.views.receipts.render import html_environment

MOST_CHARTS, MOST_HOLDS, MOST_REASONS = 40, 200, 4


@dataclass(frozen=True)
class Figure:
    label: str
    check: str
    points: list[Point]
    as_growth: bool

    def having(self, outcome: str) -> int:
        return sum(point.outcome == outcome for point in self.points)

    @property
    def flat(self) -> bool:
        return len({point.value for point in self.points}) == 1 and not self.having("fail")


def page(backtest: Backtest) -> str:
    figures = [f for own in backtest.series.values() if (f := _figure(own, backtest.history)).points]
    figures.sort(key=lambda f: (f.check != "row_count", -f.having("fail"), -f.having("warn")))
    drawn = figures[:1] + [figure for figure in figures[1:] if not figure.flat]
    template = html_environment("dw_core.backtest").get_template("backtest.html")
    return template.render(
        b=backtest,
        stretches=[(name, list(checks)) for name, checks in groupby(backtest.replay.checks, standing)],
        drawn=drawn[:MOST_CHARTS],
        undrawn=drawn[MOST_CHARTS:],
        flat=[figure for figure in figures[1:] if figure.flat],
        most_holds=MOST_HOLDS,
        most_reasons=MOST_REASONS,
        show_value=show_value,
        show_range=show_range,
    )


def _figure(own: list[tuple[Checked, Result]], history: History) -> Figure:
    # A chart's axis is in UTC, and periods go by the local clock.
    points = [
        Point(
            c.start.astimezone(history.zone).replace(tzinfo=timezone.utc), r.value, r.outcome, r.low, r.high
        )
        for c, r in own
        if r.value is not None and r.outcome is not Outcome.ERROR
    ]
    result, steps = own[0][1], list(pairwise(points))
    as_growth = any(r.detail.startswith("the last total") for _, r in own) and bool(steps)
    if as_growth:  # Beside a total, its band is too thin to see.
        points = [_less(point, before.value) for before, point in steps]
    return Figure(result.label, result.check, points, as_growth)


def _less(point: Point, amount: float) -> Point:
    low, high = (None if edge is None else edge - amount for edge in (point.low, point.high))
    return Point(point.at, point.value - amount, point.outcome, low, high)
