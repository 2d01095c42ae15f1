"""A backtest as one HTML file that needs no script and no network."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timezone
from itertools import groupby, pairwise

from dw_core.backtest.history import History
from dw_core.backtest.report import Backtest, SeriesResults, status_of
from dw_core.checks.results import VALUE_CHECKS, Outcome
from dw_core.checks.wording import show_range, show_value
from dw_core.incidents.records import Point
from dw_core.views.receipts.render import html_environment

MOST_CHARTS, MOST_HOLDS, MOST_REASONS = 40, 200, 4


@dataclass(frozen=True)
class Figure:
    """One series, ready to be drawn."""

    label: str
    check: str
    points: list[Point]
    as_growth: bool
    """Whether the points are the growth of a total, and not the total itself."""

    def count(self, outcome: str) -> int:
        """How many points have this outcome."""
        return sum(point.outcome == outcome for point in self.points)

    @property
    def flat(self) -> bool:
        """Whether it never moved or failed, and so needs no chart."""
        return len({point.value for point in self.points}) == 1 and not self.count("fail")


def page(backtest: Backtest) -> str:
    """The report as HTML. Its charts start with the row count, and go on with what failed most."""
    figures = []
    for series, results in backtest.series.items():
        if series.check == "values":  # Each of its numbers may be of another column, in another unit.
            continue
        figure = _figure(results, backtest.history)
        if figure.points:
            figures.append(figure)
    figures.sort(key=_chart_order)
    # The first is drawn even if it is flat.
    drawn, flat = figures[:1], []
    for figure in figures[1:]:
        if figure.flat:
            flat.append(figure)
        else:
            drawn.append(figure)
    stretches = [(status, list(checks)) for status, checks in groupby(backtest.replay.checks, status_of)]
    template = html_environment("dw_core.backtest").get_template("backtest.html")
    return template.render(
        backtest=backtest,
        stretches=stretches,
        drawn=drawn[:MOST_CHARTS],
        undrawn=drawn[MOST_CHARTS:],
        flat=flat,
        most_holds=MOST_HOLDS,
        most_reasons=MOST_REASONS,
        show_value=show_value,
        show_range=show_range,
        value_checks=VALUE_CHECKS,
    )


def _chart_order(figure: Figure) -> tuple[bool, int, int]:
    return figure.check != "row_count", -figure.count("fail"), -figure.count("warn")


def _figure(results: SeriesResults, history: History) -> Figure:
    points = []
    for check, result in results:
        if result.value is None or result.outcome is Outcome.ERROR:
            continue
        # A chart's axis is in UTC, and periods go by the local clock.
        at = check.start.astimezone(history.zone).replace(tzinfo=timezone.utc)
        points.append(Point(at, result.value, result.outcome, result.low, result.high))
    is_total = any(result.detail.startswith("the last total") for _, result in results)
    as_growth = is_total and len(points) > 1
    if as_growth:  # Beside a total, its band is too thin to see.
        points = [_growth(previous, point) for previous, point in pairwise(points)]
    _, first = results[0]
    return Figure(first.label, first.check, points, as_growth)


def _growth(previous: Point, point: Point) -> Point:
    """The point and its band, less the previous value."""
    low, high = point.low, point.high
    if low is not None:
        low -= previous.value
    if high is not None:
        high -= previous.value
    return Point(point.at, point.value - previous.value, point.outcome, low, high)
