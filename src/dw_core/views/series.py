"""A series and its points, for charts and for assistants."""

from __future__ import annotations

from dataclasses import dataclass

from dw_core.checks.results import VALUE_CHECKS, Outcome, Series
from dw_core.incidents.records import Point
from dw_core.views.json_values import Json, time_json

_MEASURES = {
    "repeats": "share of rows that are like another",
    "nulls": "share of NULLs in {}",
    "blanks": "share of blanks in {}",
    "not numbers": "share of NaN and infinity in {}",
    "zeros": "share of zeros in {}",
    "sign": "share of negative values in {}",
    "stuck": "share of the commonest value in {}",
    "one value": "share of the commonest value in {}",
    "level": "typical size of {}",
    "renamed label": "share of the new labels in {}",
    "new label": "share of the new labels in {}",
    "vanished label": "share of the lost label in {}",
    "label share": "share of one label in {}",
    "segment gap": "share of NULLs and zeros in {}, in one segment",
    "variety": "number of different values in {}",
    "spread": "spread of {}, as a factor",
    "lost": "share of old rows that are gone",
    "restated": "change in the mean of {} in old rows",
}


@dataclass(frozen=True)
class SeriesChart:
    """The latest points of one series, oldest first."""

    label: str
    check: str
    points: tuple[Point, ...]
    unit: str
    """What `show_number` takes to show its values."""
    incident: str | None = None
    """The incident that kept it, for a series of a check of values. It ends with the failure."""

    @property
    def last_failure(self) -> Point | None:
        """The newest point that failed."""
        return next((point for point in reversed(self.points) if point.outcome is Outcome.FAIL), None)


def measure_name(check: str, column: str | None, kind: str | None) -> str:
    """What the number of a check of values is, such as `typical size of amount`."""
    if check == "new_rows":
        return "rows in a day"
    return _MEASURES.get(kind or "", "{}").format(column or "the rows")


def series_label(series: Series) -> str:
    """Name a series, as in `metric revenue [north]`."""
    if series.check in VALUE_CHECKS:
        return f"{series.check}: {series.subject}"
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
