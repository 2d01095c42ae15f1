"""What a history file's columns stand for: the time, the segments, and a series for each of numbers."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from dw_core.backtest.csv_dates import is_time
from dw_core.backtest.csv_errors import BadCell, BadSheet
from dw_core.backtest.csv_numbers import is_missing, read_numbers, readings
from dw_core.backtest.csv_sheet import Cells
from dw_core.checks.results import Series
from dw_core.config.tables import TableSettings
from dw_core.errors import did_you_mean
from dw_core.warehouse.base import Relation
from dw_core.warehouse.measure.metrics import NULL_SEGMENT

_NULL_RATE = re.compile(r"null[_ ]rate[\s_:.]+(.+)", re.IGNORECASE)
_SEGMENT = "segment"
_SAMPLE_SIZE = 5


@dataclass(frozen=True)
class Columns:
    """A file's columns, sorted by their use."""

    times: Cells
    segments: dict[str, Cells]
    """By the column's name in lower case."""
    numbers: dict[str, Cells]
    unused: list[str]
    """The names of the other columns that are not empty."""


def sort_columns(sheet: dict[str, Cells], time_column: str | None, settings: TableSettings) -> Columns:
    """Tell the columns apart. `time_column` is the name that the user gave, if any."""
    time_name = _time_column(sheet, time_column)
    segment_names = {metric.by.lower() for metric in settings.metrics.values() if metric.by} | {_SEGMENT}
    segments, numbers, unused = {}, {}, []
    for name, cells in sheet.items():
        if name == time_name:
            continue
        if name.lower() in segment_names:
            segments[name.lower()] = cells
        elif name and any(readings(text) for text in cells.values()):
            numbers[name] = cells
        elif not all(is_missing(text) for text in cells.values()):
            unused.append(name)
    return Columns(sheet[time_name], segments, numbers, unused)


def read_values(
    columns: Columns,
    times: dict[int, datetime],
    decimal: str | None,
    settings: TableSettings,
    relation: Relation | None,
) -> dict[datetime, dict[Series, float]]:
    """The value of each series at each time. `times` has the time of each line."""
    if not columns.numbers:
        raise BadSheet(" has no column of numbers beside its times. Add one, such as row_count.")
    values: dict[datetime, dict[Series, float]] = defaultdict(dict)
    for name, numbers in read_numbers(columns.numbers, decimal).items():
        series = _series_named(name, settings, relation)
        labels = _segment_labels(name, series, columns, settings)
        for line, number in numbers.items():
            _require_possible(series, number, line, columns.numbers[name][line])
            key = series
            if labels:
                key = series._replace(segment=labels[line] or NULL_SEGMENT)
            earlier = values[times[line]].setdefault(key, number)
            if earlier != number:
                remedy = "Keep one line for each time, or tell them apart in a column named segment."
                raise BadCell(line, columns.times[line], f"comes again, with another {name}. {remedy}")
    return values


def stored_name(column: str, relation: Relation | None) -> str:
    """The column as the table spells it, or as given if there is no table to ask."""
    if relation is None:
        return column
    return relation.column(column).name


def _time_column(sheet: dict[str, Cells], wanted: str | None) -> str:
    """The column that the user named, in any letter case, or else the only one with times."""
    if not wanted:
        return _only_time_column(sheet)
    for name in sheet:
        if name.lower() == wanted.lower():
            return name
    raise BadSheet(f' has no column "{wanted}".{did_you_mean(wanted, sheet) or " Check --time-column."}')


def _only_time_column(sheet: dict[str, Cells]) -> str:
    """The one column that starts with times. One that could also be numbers counts only if no other does."""
    with_times, with_certain_times = [], []
    for name, cells in sheet.items():
        sample = list(cells.values())[:_SAMPLE_SIZE]
        if 2 * sum(is_time(text) for text in sample) > len(sample):
            with_times.append(name)
            if not all(readings(text) for text in sample):
                with_certain_times.append(name)
    candidates = with_certain_times or with_times or list(sheet)
    if len(candidates) > 1:
        raise BadSheet(f": the time could be in {' or '.join(candidates)}. Choose with --time-column.")
    return candidates[0]


def _series_named(name: str, settings: TableSettings, relation: Relation | None) -> Series:
    """The series that a column's name stands for. An unknown name is a recorded value."""
    if _folded(name) == "row_count":
        return Series("row_count")
    if rate := _NULL_RATE.fullmatch(name):
        return Series("null_rate", stored_name(rate[1], relation))
    for metric in settings.metrics:
        if _folded(metric) == _folded(name):
            return Series("metric", metric)
    for recorded in settings.recorded:
        if _folded(recorded) == _folded(name):
            return Series("recorded", recorded)
    return Series("recorded", name)


def _segment_labels(name: str, series: Series, columns: Columns, settings: TableSettings) -> Cells | None:
    """The cells that give the segment of each of a column's values, or None if it has no segments."""
    if series.check == "recorded":
        return columns.segments.get(_SEGMENT)
    if series.check != "metric":
        return None
    by = (settings.metrics[series.subject].by or "").lower()
    if not by:
        return None
    labels = columns.segments.get(by) or columns.segments.get(_SEGMENT)
    if not labels:
        raise BadSheet(f": the metric {name} is by {by}. Add a column {by}, with a line for each.")
    return labels


def _folded(name: str) -> str:
    """The name in lower case, with `_` for spaces."""
    return "_".join(name.lower().split())


def _require_possible(series: Series, number: float, line: int, text: str) -> None:
    if series.check == "null_rate" and not 0 <= number <= 1:
        raise BadCell(line, text, "is not a null rate. Write it as 12% or 0.12.")
    if series.check == "row_count" and (number < 0 or number % 1):
        raise BadCell(line, text, "is not a count of rows. Correct it, or check --decimal.")
