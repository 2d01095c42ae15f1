"""A failed check as one query, which can be asked again of tables that were built in another way."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from dw_core.checks.results import OWN_CHECKS, VALUE_CHECKS, Result
from dw_core.config.tables import Query
from dw_core.dbt.model_sql import sql_of_test
from dw_core.diagnosis.rules.cases import FailureToExplain
from dw_core.diagnosis.rules.gauges import Reading, Target
from dw_core.diagnosis.rules.symptoms import ExtraNulls, RepeatedKey, Symptom, usual_value
from dw_core.diagnosis.search.breaches import Breach, breach_of, dbt_test_of
from dw_core.diagnosis.search.probe import Probe
from dw_core.errors import DwError, logged_and_ignored
from dw_core.sql.expressions import count_star, count_where, is_null
from dw_core.sql.query_node import Untraceable
from dw_core.warehouse.family import Family
from dw_core.warehouse.measure import counts
from dw_core.warehouse.measure.metrics import batch_query, segment_label
from dw_core.warehouse.measure.scope import Scope, scope_of, stored_column

_MOST_GROUPS, _MOST_COLUMNS = 2000, 30
_NONE_WRONG = Target(0.0)
Rows = Sequence[tuple[Any, ...]]


def _only_value(rows: Rows) -> Reading:
    return _numbers({None: rows[0][0]} if rows else {})


@dataclass(frozen=True)
class Gauge:
    """`read` makes a reading of the rows of `query`."""

    query: exp.Query
    target: Target
    measure: str
    """What a reading is, such as `the row count`. Empty if it is no one number."""
    read: Callable[[Rows], Reading] = _only_value
    breach: Breach | None = None
    """If it counts the rows that break a rule."""


def gauge_of(probe: Probe, case: FailureToExplain, symptom: Symptom, result: Result) -> Gauge | None:
    """None for a check that cannot be put as one query, such as that of the schema."""
    failure = case.failure
    with logged_and_ignored(DwError, Untraceable):
        scope = Scope(probe.warehouse, probe.relation(failure.table))
        if failure.source == OWN_CHECKS:
            scope = scope_of(
                probe.warehouse, scope.relation, case.settings, failure.window, case.history.timezone
            )
        return _gauge(probe, case, scope, symptom, result)
    return None


def _gauge(
    probe: Probe, case: FailureToExplain, scope: Scope, symptom: Symptom, result: Result
) -> Gauge | None:
    table = case.failure.table
    if result.check in VALUE_CHECKS and result.query:
        return _gauge_of_values(scope, result, probe.warehouse.parse_query(result.query))
    target = Target(usual_value(case.failure, result), result.low, result.high)
    if breach := breach_of(probe, table, scope, result, case.settings):
        return Gauge(
            breach.select(count_star()),
            Target(0.0, None, result.high),
            "the number of wrong rows",
            breach=breach,
        )
    if result.check == "dbt_test" and (sql := sql_of_test(result.name or "", probe.dbt)):
        rows = probe.warehouse.parse_query(sql).subquery("dw_test")
        return Gauge(
            exp.select(count_star()).from_(rows), _NONE_WRONG, "the number of rows that the test returns"
        )
    if test := dbt_test_of(probe, table, result):
        scope, target = scope.narrowed(test.where), _NONE_WRONG

    if isinstance(symptom, RepeatedKey):
        key = [scope.relation.column(name).name for name in symptom.key]
        return Gauge(scope.select(counts.surplus(scope, key)), _NONE_WRONG, "the number of surplus rows")
    if result.column and (isinstance(symptom, ExtraNulls) or result.check == "null_rate"):
        nulls = count_where(is_null(scope.column(result.column)))
        return Gauge(scope.select(nulls, count_star()), target, "the share of NULLs", _share)
    if result.check == "row_count":
        return Gauge(scope.select(count_star()), target, "the row count")
    if result.check == "freshness" and result.column:
        newest = scope.select(exp.Max(this=scope.column(result.column)), count_star())
        return Gauge(newest, Target(), "", lambda rows: {str(rows[0][0]): 1.0})
    metrics: dict[str, Mapping[str, Query]] = {
        "metric": case.settings.metrics,
        "reconcile": case.settings.reconcile,
    }
    if metric := metrics.get(result.check, {}).get(result.name or ""):
        return _gauge_of_metric(scope, metric, result, target)
    return None


def _gauge_of_metric(scope: Scope, metric: Query, result: Result, target: Target) -> Gauge:
    def value_of_segment(rows: Rows) -> Reading:
        values = [value for label, value, *_ in rows if segment_label(label) == result.segment]
        return _numbers({None: values[0] if values else 0})

    query, _ = batch_query(scope, [metric])
    return Gauge(query, target, "its value", value_of_segment if metric.by else _only_value)


def _gauge_of_values(scope: Scope, result: Result, evidence: exp.Query) -> Gauge:
    """These checks compare a sample with the past, so all that is asked here is whether the rows differ."""
    rows = scope.select()
    rows.set("where", evidence.args.get("where"))
    if result.check == "new_rows":
        return Gauge(
            rows.select(count_star()),
            Target(result.expected, result.low, result.high),
            "the number of new rows",
        )
    if result.name == "repeats":
        return Gauge(rows.select(*_distinct_counts(scope)), Target(), "", _by_position)
    if result.column is None or result.name in ("nulls", "blanks", "zeros"):
        return Gauge(rows.select(count_star()), Target(), "the number of such rows")

    column = scope.relation.column(result.column)
    value = scope.column(result.column)
    if scope.relation.family(column).numeric and result.name in ("level", "sign", "spread", "restated"):
        by_sign = rows.select(exp.Sign(this=value), exp.Sum(this=exp.Abs(this=value.copy())))
        return Gauge(_grouped(by_sign), Target(), "", _by_label)
    return Gauge(_grouped(rows.select(value, count_star())), Target(), "", _by_label)


def _distinct_counts(scope: Scope) -> list[exp.Expr]:
    """Rows that are alike make for fewer different values, in every column but their key."""
    counts: list[exp.Expr] = [count_star()]
    for column in scope.relation.columns[:_MOST_COLUMNS]:
        family = scope.relation.family(column)
        if family.numeric or family.temporal or family is Family.TEXT:
            counts.append(exp.Count(this=exp.Distinct(expressions=[stored_column(column.name)])))
    return [exp.alias_(each, f"m{number}") for number, each in enumerate(counts)]


def _by_position(rows: Rows) -> Reading:
    return _numbers({str(position): value for position, value in enumerate(rows[0])})


def _grouped(query: exp.Select) -> exp.Select:
    named = [exp.alias_(value, f"m{number}") for number, value in enumerate(query.selects)]
    return query.select(*named, append=False).group_by("1").order_by("2 DESC", "1").limit(_MOST_GROUPS)


def _by_label(rows: Rows) -> Reading:
    return _numbers({segment_label(label): size for label, size in rows})


def _share(rows: Rows) -> Reading:
    ((part, whole),) = rows
    return {None: part / whole} if whole else {}


def _numbers(values: dict[str | None, Any]) -> Reading:
    """Without what is NULL, NaN or no number at all."""
    numbers = {label: float(value) for label, value in values.items() if hasattr(value, "__float__")}
    return {label: value for label, value in numbers.items() if math.isfinite(value)}
