"""An anomaly in our own words. Elementary's description is never used: it names labels and rows' values."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from dw_core.checks.wording import show_number
from dw_core.values.columns import looks_sensitive

MOST_NAMED = 3
_COUNTS = ("row_count", "dimension", "null_count", "missing_count", "zero_count", "count_true", "count_false")
_PERCENTS = tuple(f"{no}{kind}_percent" for no in ("", "not_") for kind in ("null", "missing", "zero"))
_AGES = ("freshness", "event_freshness")
_BLENDS = ("sum", "average", "average_length", "standard_deviation", "variance")
"""Shown unless the column is sensitive. Any other metric, such as `max`, may be one row's value."""


def describe_anomalies(rows: Sequence[Mapping[str, Any]], sensitive: Collection[str]) -> str:
    """The newest few of one test's anomalous rows. `sensitive` has column names in lower case."""
    newest_first = sorted(
        rows, key=lambda row: (str(row["bucket_end"]), str(row["metric_name"])), reverse=True
    )
    phrases = [_phrase(row, sensitive) for row in newest_first[:MOST_NAMED]]
    if len(rows) > MOST_NAMED:
        phrases.append(f"and {len(rows) - MOST_NAMED:,} more")
    return f"Elementary: {'; '.join(phrases)}"


def _phrase(row: Mapping[str, Any], sensitive: Collection[str]) -> str:
    metric, column = str(row["metric_name"]), str(row.get("column_name") or "").strip('"`')
    subject = "row_count" if metric == "dimension" else metric
    if column:
        subject += f" of {column}"
    if row.get("dimension"):
        subject += f" for one value of {row['dimension']}"
    when = f"at {_time(row['bucket_end'])} UTC"
    if row.get("bucket_start"):
        when = f"from {_time(row['bucket_start'])} to {_time(row['bucket_end'])}"

    is_private = column.lower() in sensitive or looks_sensitive(column) or row.get("dimension")
    if metric not in (*_COUNTS, *_PERCENTS, *_AGES) and (is_private or metric not in _BLENDS):
        return f"{subject} was anomalous {when}"
    value, low, high = (_number(metric, row.get(f"{end}metric_value")) for end in ("", "min_", "max_"))
    expected = f", expected {low} to {high}" if low and high else ""
    return f"{subject} was {value or 'anomalous'} {when}{expected}"


def _number(metric: str, value: object) -> str | None:
    if not isinstance(value, (int, float)) or not math.isfinite(value):
        return None
    if metric in _PERCENTS:
        return show_number("share", value / 100)
    if metric in _COUNTS:
        return f"{value:,.0f}"
    return show_number("freshness" if metric in _AGES else "metric", value)


def _time(text: object) -> str:
    return f"{datetime.fromisoformat(str(text)[:19]):%Y-%m-%d %H:%M}"
