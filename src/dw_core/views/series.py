"""A series and its points, for charts and for assistants."""

from __future__ import annotations

from dataclasses import dataclass

from dw_core.checks.results import Series
from dw_core.incidents.records import Point
from dw_core.views.json_values import Json, time_json


@dataclass(frozen=True)
class SeriesChart:
    """The latest points of one series, oldest first."""

    label: str
    check: str
    points: tuple[Point, ...]


def series_label(series: Series) -> str:
    """Name a series, as in `metric revenue [north]`."""
    label = f"{series.check} {series.subject}".strip()
    if series.segment is None:
        return label
    return f"{label} [{series.segment}]"


def series_json(series: SeriesChart) -> Json:
    """Each point, with the range that it was judged against."""
    points = [_point_json(point) for point in series.points]
    return {"label": series.label, "check": series.check, "points": points}


def _point_json(point: Point) -> Json:
    return {
        "at": time_json(point.at),
        "value": point.value,
        "outcome": point.outcome.value,
        "low": point.low,
        "high": point.high,
    }
