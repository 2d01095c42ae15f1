"""A series and its points, for charts and for agents."""

from __future__ import annotations

from dataclasses import dataclass

from dw_core.checks.results import Series
from dw_core.incidents.records import Point


@dataclass(frozen=True)
class SeriesChart:
    label: str
    check: str
    points: tuple[Point, ...]


def label_of(series: Series) -> str:
    return f"{series.check} {series.subject}".strip() + (
        "" if series.segment is None else f" [{series.segment}]"
    )
