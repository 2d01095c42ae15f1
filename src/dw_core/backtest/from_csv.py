"""A history from a file: a column of times, columns of values, and perhaps one of segments."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from statistics import median_low

from dw_core.backtest.csv_columns import read_values, sort_columns, stored_name
from dw_core.backtest.csv_dates import ORDERS, read_times
from dw_core.backtest.csv_errors import BadSheet
from dw_core.backtest.csv_numbers import MARKS
from dw_core.backtest.csv_sheet import read_sheet
from dw_core.backtest.history import History, Period
from dw_core.backtest.span import Span
from dw_core.checks.inputs import MetricValues, Profile
from dw_core.checks.results import Series, Window
from dw_core.config.tables import TableSettings
from dw_core.errors import DwError
from dw_core.warehouse.base import Relation

_MANY_ROWS = 10**9
"""Stands in for a row count that is not given, so that a rate is taken as exact."""


@dataclass(frozen=True)
class CsvFile:
    """A history file, with how it writes dates and numbers where it does not show that itself."""

    path: Path
    date_order: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        for option, given, known in (
            ("--date-order", self.date_order, ORDERS),
            ("--decimal", self.decimal, MARKS),
        ):
            if given and given not in known:
                raise DwError(f'{option} cannot be "{given}". Choose {" or ".join(known)}.')


def read_history(
    file: CsvFile, time_column: str | None, span: Span, settings: TableSettings, relation: Relation | None
) -> History:
    """The file's finished periods within the span. Raises DwError, naming the line, for what is unclear.

    `relation` is the table that the file describes, if its columns can be looked up.
    """
    try:
        columns = sort_columns(read_sheet(file.path), time_column, settings)
        times = read_times(columns.times, file.date_order, span.zone)
        values = read_values(columns, times, file.decimal, settings, relation)
    except BadSheet as error:
        raise DwError(f"{file.path}{error}") from None
    periods = []
    unfinished = 0
    for start in sorted(values):
        period = period_of(start, values[start], span, settings, relation)
        if period.at > span.end:
            unfinished += 1
        elif span.start is None or period.start >= span.start:
            periods.append(period)
    if not periods:
        raise DwError(f"{file.path} has no finished period in that time. Check its dates, --from and --to.")
    notes = [
        f"The column {name or 'with no name'} is left out: it is not a named column of numbers."
        for name in columns.unused
    ]
    if unfinished:
        notes.append(f"Times that are not over yet are left out: {unfinished:,}.")
    return History(tuple(periods), usual_length(periods, span), span.zone, file.path.name, notes=tuple(notes))


def usual_length(periods: list[Period], span: Span) -> timedelta:
    """The median gap between periods. It goes by the local clock, so that every day is 24 hours long."""
    starts = [period.start.astimezone(span.zone).replace(tzinfo=None) for period in periods]
    gaps = [later - earlier for earlier, later in pairwise(starts) if later > earlier]
    return median_low(gaps or [span.average_length])


def period_of(
    start: datetime,
    values: Mapping[Series, float],
    span: Span,
    settings: TableSettings,
    relation: Relation | None,
) -> Period:
    """The values of one time, as a check would have measured them."""
    rows = None
    null_rates = {}
    metrics: dict[str, dict[str | None, float]] = defaultdict(dict)
    recorded = {}
    for series, value in values.items():
        if series.check == "row_count":
            rows = int(value)
        elif series.check == "null_rate":
            null_rates[series.subject] = value
        elif series.check == "metric":
            metrics[series.subject][series.segment] = value
        else:
            recorded[series.subject, series.segment] = value
    profile = Profile(
        columns=(),
        rows=_MANY_ROWS if rows is None else rows,
        null_rates=null_rates,
        rules={stored_name(column, relation): rule for column, rule in settings.columns.items()},
        metrics={name: MetricValues(by_segment) for name, by_segment in metrics.items()},
    )
    counted = rows is not None
    if not settings.window:
        return Period(start, start, profile, None, recorded, counted)
    # Where checks go by a window, a time names the window that it begins, as in a GROUP BY.
    window = Window(start, span.after(start))
    return Period(start, span.checked_at(window), profile, window, recorded, counted)
