"""A history from Elementary's past runs: only the values that mean what one of our series means."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone

from dw_core.backtest.from_csv import period_of, usual_length
from dw_core.backtest.history import History
from dw_core.backtest.span import DAY, Span
from dw_core.checks.results import Series
from dw_core.checks.shape import watched
from dw_core.config.tables import TableSettings
from dw_core.elementary.tables import METRICS, RESULT_ROWS, RESULTS, Anomaly, ElementaryTables, Measurement
from dw_core.errors import AmbiguousName, DwError, QueryError, UnknownName
from dw_core.lineage.dbt_project import DbtNode, DbtProject
from dw_core.names import split_name
from dw_core.warehouse.base import Family, Relation, Warehouse
from dw_core.warehouse.measure.scope import Scope

SOURCE = "Elementary"
_DETECTION_PERIOD = timedelta(days=2)
"""How far back, by default, a test of Elementary's looks for anomalies."""
_COUNT_ROWS = ("volume_anomalies", "table_anomalies", "collect_metrics")
_COUNT_NULLS = ("column_anomalies", "all_columns_anomalies", "collect_metrics")


class _NotOurs(Exception):
    """Why a measurement belongs to none of our series, as a clause about several."""


def read_history(
    warehouse: Warehouse, relation: Relation, dbt: DbtProject, table: str, settings: TableSettings, span: Span
) -> History:
    """The row counts and null rates that Elementary measured. Raises DwError if none can be used."""
    node = dbt.nodes.get(table)
    if node is None or node.relation is None:
        raise DwError(
            f"{table} is not in dbt's manifest, so Elementary has not measured it. Drop --elementary."
        )
    own = (METRICS, RESULTS, RESULT_ROWS)
    tables = ElementaryTables(
        warehouse, {uid: dbt.by_unique_id[uid].relation for uid in own if uid in dbt.by_unique_id}
    )
    full_name = ".".join(part.text for part in split_name(node.relation))
    since = span.start or span.end - 180 * DAY
    measurements = tables.measurements(full_name, ("row_count", "null_percent"), since - DAY)
    anomalous = _anomalous(measurements, tables.anomalies("model_unique_id", node.unique_id))

    matcher = _Matcher(Scope(warehouse, relation), node, settings, span)
    values: dict[datetime, dict[Series, float]] = defaultdict(dict)
    left_out: Counter[str] = Counter()
    for each in measurements:
        try:
            start, series = matcher.place_of(each)
            if each.id in anomalous:
                raise _NotOurs("Elementary found them anomalous")
        except _NotOurs as reason:
            left_out[str(reason)] += 1
            continue
        if each.value is not None and start >= since:
            values[start][series] = each.value if series.check == "row_count" else each.value / 100

    periods = [period_of(start, values[start], span, settings, relation) for start in sorted(values)]
    periods = [period for period in periods if period.at <= span.end]
    notes = [f"Values left out because {reason}: {number:,}." for reason, number in left_out.items()]
    if not periods:
        found = f"Elementary has no row count or null rate of {full_name} that means what its checks measure."
        raise DwError(" ".join((found, *notes, "Run `dw backtest` without --elementary.")))
    return History(tuple(periods), usual_length(periods, span), span.zone, SOURCE, notes=tuple(notes))


def _anomalous(measurements: Sequence[Measurement], anomalies: Sequence[Anomaly]) -> set[str]:
    """The ids of those that were anomalous. Where a failed test's rows are gone, of all that it judged."""
    ids = {str(anomaly.row.get("metric_id")) for anomaly in anomalies}
    unexplained = {anomaly.last_measurement for anomaly in anomalies if not anomaly.row}
    for last in (each for each in measurements if each.id in unexplained):
        for each in measurements:
            is_same_series = (each.metric, each.column) == (last.metric, last.column)
            if is_same_series and last.end - _DETECTION_PERIOD < each.end <= last.end:
                ids.add(each.id)
    return ids


class _Matcher:
    """Compares what Elementary measured with what the table's checks do."""

    def __init__(self, scope: Scope, node: DbtNode, settings: TableSettings, span: Span) -> None:
        self._scope, self._settings, self._span = scope, settings, span
        self._narrowed_tests = [test for test in node.tests if test.where]
        self._watched = {column.name for column in watched(scope.relation.columns, settings)}
        self._json_nulls = {self._stored(name) for name, rule in settings.columns.items() if rule.json_null}
        self._is_our_filter = {settings.filter: True}

    def place_of(self, measurement: Measurement) -> tuple[datetime, Series]:
        """The time of its check or the start of its window, and its series. Raises _NotOurs."""
        if measurement.where not in self._is_our_filter:
            self._is_our_filter[measurement.where] = self._means_our_filter(measurement.where)
        if not self._is_our_filter[measurement.where]:
            raise _NotOurs("their `where_expression` is not the table's `filter`")
        start, series = self._start_of(measurement), self._series_of(measurement)
        # Elementary stores these under the same id as those of all the rows.
        for test in self._narrowed_tests:
            kinds = _COUNT_ROWS if series.check == "row_count" else _COUNT_NULLS
            columns = list(map(self._stored, test.columns)) if test.name == "column_anomalies" else []
            if test.name in kinds and (not columns or series.subject in columns):
                raise _NotOurs("a test with dbt's `where` may have measured them, on only some rows")
        return start, series

    def _means_our_filter(self, where: str | None) -> bool:
        ours, parse = self._settings.filter, self._scope.warehouse.parse_expression
        if not where or not ours:
            return not where and not ours
        try:
            return parse(where).unnest() == parse(ours).unnest()
        except QueryError:
            return False

    def _start_of(self, measurement: Measurement) -> datetime:
        window, span = self._settings.window, self._span
        if window is None:
            if measurement.time_column or measurement.start:
                raise _NotOurs("they are of time buckets, and the table has no `window`")
            return measurement.end.replace(tzinfo=timezone.utc)
        if not measurement.time_column or not measurement.start:
            raise _NotOurs("they are of the whole table, which is checked by `window`")
        column = self._stored(measurement.time_column)
        if column is None or column != self._stored(window.column):
            raise _NotOurs("their `timestamp_column` is not the column of the table's `window`")
        if self._scope.relation.families.get(column) not in (Family.DATE, Family.TIMESTAMP):
            raise _NotOurs(f"{column} is no date or time without a zone, so their days may not be ours")
        edges = measurement.start, measurement.end
        start, end = (edge.replace(tzinfo=span.zone).astimezone(timezone.utc) for edge in edges)
        if span.floor(start) != start or span.after(start) != end:
            raise _NotOurs("their `time_bucket` is not the length of the table's `window`")
        return start

    def _series_of(self, measurement: Measurement) -> Series:
        if measurement.metric == "row_count" and not measurement.column:
            return Series("row_count")
        column = self._stored(measurement.column or "") if measurement.metric == "null_percent" else None
        if column is None or column not in self._watched:
            raise _NotOurs("their column is gone or ignored")
        counts_more = column in self._json_nulls or self._scope.counts_empty_as_null(column)
        if counts_more or column in self._scope.relation.masked:
            raise _NotOurs("checks count the NULLs of their column in another way")
        return Series("null_rate", column)

    def _stored(self, name: str) -> str | None:
        """The catalogue's spelling of a column, if the table has it."""
        try:
            return self._scope.relation.column(name).name
        except (UnknownName, AmbiguousName):
            return None
