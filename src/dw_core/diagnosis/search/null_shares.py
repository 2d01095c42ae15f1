"""Recognising a metric that is some column's share of NULLs, or of values, whatever its SQL."""

from __future__ import annotations

from collections.abc import Sequence

from dw_core.config.tables import Query
from dw_core.diagnosis.rules.symptoms import ExtraNulls, ShareChange
from dw_core.diagnosis.search.probe import Probe
from dw_core.sql.expressions import Conditions, is_null, output_columns
from dw_core.sql.fragments import from_output
from dw_core.sql.query_node import QueryNode

_TOLERANCE = 0.02
"""How far the metric and a column's share of NULLs may differ, as a share of the metric's change."""


def nulls_behind_share(
    probe: Probe, symptom: ShareChange, table: QueryNode, scope: Conditions, metric: Query | None
) -> ExtraNulls | None:
    """Restate the symptom as NULLs in the column whose share of them agrees with the metric now, if any."""
    null_share, usual_share = symptom.value, symptom.usual
    if null_share < usual_share:  # A share that fell would be that of the rows with a value.
        null_share, usual_share = 1 - null_share, 1 - usual_share

    columns = table.columns[: probe.warehouse.max_columns - 1]
    total, *null_counts = probe.counts(
        from_output(table, scope), table, *map(is_null, output_columns(columns))
    )
    agreeing = []
    for column, nulls in zip(columns, null_counts, strict=True):
        if nulls and abs(nulls / total - null_share) <= _TOLERANCE * (null_share - usual_share):
            agreeing.append(column)
    if not agreeing:
        return None
    column = _likeliest(agreeing, symptom.metric, metric)
    return ExtraNulls(symptom.table, table.spelt(column), max(usual_share, 0))


def _likeliest(columns: Sequence[str], name: str, metric: Query | None) -> str:
    """The first column that the metric's name or SQL mentions, or else the first of all."""
    sql = (metric.expr or metric.sql) if metric else None
    text = f"{name} {sql}".lower()
    for column in columns:
        if column.lower() in text:
            return column
    return columns[0]
