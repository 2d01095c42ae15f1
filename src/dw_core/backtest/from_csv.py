"""A history from a file: a column of times, columns of values, and perhaps one of segments."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from statistics import median_low

from dw_core.backtest.csv_dates import ORDERS, is_time, read_times
from dw_core.backtest.csv_numbers import MARKS, is_missing, read_numbers, readings
from dw_core.backtest.csv_sheet import BadCell, BadSheet, read_sheet
from dw_core.backtest.history import History, Period
from dw_core.backtest.span import Span
from dw_core.checks.inputs import MetricValues, Profile
from dw_core.checks.results import Series, Window
from dw_core.config.tables import TableSettings
from dw_core.errors import DwError, did_you_mean
from dw_core.warehouse.base import Relation
from dw_core.warehouse.measure.metrics import NULL_SEGMENT

_NULL_RATE = re.compile(r"null[_ ]rate[\s_:.]+(.+)", re.IGNORECASE)
_MANY_ROWS = 10**9
"""Stands in for a row count that is not given, so that a rate is taken as exact."""

Columns = dict[str, dict[int, str]]


@dataclass(frozen=True)
class CsvFile:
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
    try:
        columns = read_sheet(file.path, is_time)
        cells = columns.pop(_time_column(columns, time_column))
        times = read_times(cells, file.date_order, span.zone)
        grouping = {"segment", *(metric.by.lower() for metric in settings.metrics.values() if metric.by)}
        segments = {name.lower(): columns.pop(name) for name in list(columns) if name.lower() in grouping}
        numeric = {name: own for name, own in columns.items() if name and any(map(readings, own.values()))}
        if not numeric:
            raise BadSheet(" has no column of numbers beside its times. Add one, such as row_count.")
        values: dict[datetime, dict[Series, float]] = defaultdict(dict)
        for name, numbers in read_numbers(numeric, file.decimal).items():
            key, by = _meaning(name, settings, relation)
            labels = segments.get(by or "") or segments.get("segment")
            if by and not labels:
                raise BadSheet(f": the metric {name} is by {by}. Add a column {by}, with a line for each.")
            for line, number in numbers.items():
                _require_possible(key, number, line, numeric[name][line])
                own = key._replace(segment=labels[line] or NULL_SEGMENT) if labels and by is not None else key
                if values[times[line]].setdefault(own, number) != number:
                    remedy = "Keep one line for each time, or tell them apart in a column named segment."
                    raise BadCell(line, cells[line], f"comes again, with another {name}. {remedy}")
    except BadSheet as error:
        raise DwError(f"{file.path}{error}") from None
    periods = [_period(start, values[start], span, settings, relation) for start in sorted(values)]
    chosen = [p for p in periods if p.at <= span.end and (not span.start or p.start >= span.start)]
    if not chosen:
        raise DwError(f"{file.path} has no finished period in that time. Check its dates, --from and --to.")
    notes = [
        f"The column {name or 'with no name'} is left out: it is not a named column of numbers."
        for name, own in columns.items()
        if name not in numeric and not all(map(is_missing, own.values()))
    ]
    if unfinished := sum(period.at > span.end for period in periods):
        notes.append(f"Times that are not over yet are left out: {unfinished:,}.")
    walls = [period.start.astimezone(span.zone).replace(tzinfo=None) for period in chosen]
    length = median_low([b - a for a, b in pairwise(walls) if b > a] or [span.length])
    return History(tuple(chosen), length, span.zone, file.path.name, notes=tuple(notes))


def _time_column(columns: Columns, named: str | None) -> str:
    if named:
        if found := next((name for name in columns if name.lower() == named.lower()), None):
            return found
        raise BadSheet(f' has no column "{named}".{did_you_mean(named, columns) or " Check --time-column."}')
    openings = {name: list(cells.values())[:5] for name, cells in columns.items()}
    timely = [name for name, texts in openings.items() if 2 * sum(map(is_time, texts)) > len(texts)]
    likely = [name for name in timely if not all(map(readings, openings[name]))] or timely or list(columns)
    if len(likely) > 1:
        raise BadSheet(f": the time could be in {' or '.join(likely)}. Choose with --time-column.")
    return likely[0]


def _meaning(name: str, settings: TableSettings, relation: Relation | None) -> tuple[Series, str | None]:
    """What a column's name stands for, and the column of its segments: empty for any, None for none."""
    if _folded(name) == "row_count":
        return Series("row_count"), None
    if rate := _NULL_RATE.fullmatch(name):
        return Series("null_rate", relation.column(rate[1]).name if relation else rate[1]), None
    for known, metric in settings.metrics.items():
        if _folded(known) == _folded(name):
            return Series("metric", known), metric.by and metric.by.lower()
    return Series("recorded", next((n for n in settings.recorded if _folded(n) == _folded(name)), name)), ""


def _folded(name: str) -> str:
    return "_".join(name.lower().split())


def _require_possible(key: Series, number: float, line: int, text: str) -> None:
    if key.check == "null_rate" and not 0 <= number <= 1:
        raise BadCell(line, text, "is not a null rate. Write it as 12% or 0.12.")
    if key.check == "row_count" and (number < 0 or number % 1):
        raise BadCell(line, text, "is not a count of rows. Correct it, or check --decimal.")


def _period(
    start: datetime,
    values: Mapping[Series, float],
    span: Span,
    settings: TableSettings,
    relation: Relation | None,
) -> Period:
    """Where checks go by a window, a time names the window that it begins, as in a GROUP BY."""
    found: dict[str, dict[str, dict[str | None, float]]] = defaultdict(lambda: defaultdict(dict))
    for key, value in values.items():
        found[key.check][key.subject][key.segment] = value
    rows = values.get(Series("row_count"))
    profile = Profile(
        columns=(),
        rows=_MANY_ROWS if rows is None else int(rows),
        null_rates={column: rate[None] for column, rate in found["null_rate"].items()},
        rules={relation.column(n).name if relation else n: rule for n, rule in settings.columns.items()},
        metrics={name: MetricValues(own) for name, own in found["metric"].items()},
    )
    recorded = {(name, s): value for name, own in found["recorded"].items() for s, value in own.items()}
    window = Window(start, span.after(start)) if settings.window else None
    return Period(start, window.end if window else start, profile, window, recorded, rows is not None)
