"""Reading the tables that Elementary's dbt package fills."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from sqlglot import exp

from dw_core.errors import DwError, QueryError
from dw_core.warehouse.base import Warehouse
from dw_core.warehouse.measure.scope import Scope

METRICS = "model.elementary.data_monitoring_metrics"
RESULTS = "model.elementary.elementary_test_results"
RESULT_ROWS = "model.elementary.test_result_rows"
MOST_ROWS = 500_000
_ANOMALOUS = '%"is_anomalous": true%'


@dataclass(frozen=True)
class Measurement:
    """A row of `data_monitoring_metrics`. Its times have no zone."""

    id: str
    column: str | None
    metric: str
    value: float | None
    start: datetime | None
    """None for a measurement of the whole table."""
    end: datetime
    """The bucket's end on the clock of its column, or for the whole table dbt's start in UTC."""
    time_column: str | None
    where: str | None


@dataclass(frozen=True)
class Anomaly:
    """A value that one of Elementary's tests found anomalous."""

    test: str
    """The test's unique id."""
    last_measurement: str | None
    """The id of the newest measurement that the test saw, which need not be the anomalous one."""
    row: Mapping[str, Any]
    """Elementary's own row, which may hold labels and values of rows. Empty if it is no longer kept."""


class ElementaryTables:
    """`relations` has the name of each of the package's models, by its unique id."""

    def __init__(self, warehouse: Warehouse, relations: Mapping[str, str | None]) -> None:
        self._warehouse, self._relations = warehouse, relations

    def measurements(self, full_name: str, metrics: tuple[str, ...], since: datetime) -> list[Measurement]:
        """Those of one table that are not by dimension. Of one that was taken again, only the newest."""
        table = self._table(METRICS)
        column = table.column
        names = ("id", "column_name", "metric_name", "metric_value", "bucket_start", "bucket_end")
        query = table.select(*map(column, (*names, "metric_properties"))).where(
            column("full_table_name").eq(full_name.upper()),
            column("metric_name").isin(*metrics),
            column("dimension").is_(exp.null()),
            column("bucket_end") >= exp.Literal.string(f"{since:%Y-%m-%d}"),
        )
        newest = {}
        for key, name, metric, value, start, end, written in self._rows(query.order_by(column("updated_at"))):
            properties = _document(written)
            if "where_expression" in properties:  # Without them, nothing says what was measured.
                rows = properties.get("timestamp_column"), properties["where_expression"]
                number = None if value is None else float(value)
                newest[key] = Measurement(
                    key, name, metric, number, start and _naive(start), _naive(end), *rows
                )
        return list(newest.values())

    def anomalies(self, column: str, value: str, timeout: float | None = None) -> list[Anomaly]:
        """Those of the anomaly tests that did not pass, and whose result has this value in this column."""
        results, rows = self._table(RESULTS), self._table(RESULT_ROWS)
        names = {"id": "id", "test_unique_id": "test", "data_issue_id": "measurement"}
        failed = results.select(*(results.column(name).as_(alias) for name, alias in names.items())).where(
            results.column(column).eq(value),
            results.column("test_type").eq("anomaly_detection"),
            results.column("status").isin("fail", "warn"),
        )
        anomalous = rows.select(
            rows.column("elementary_test_results_id").as_("id"), rows.column("result_row").as_("scored")
        ).where(rows.column("result_row").like(exp.Literal.string(_ANOMALOUS)))
        query = exp.select("f.test", "f.measurement", "a.scored").from_(failed.subquery("f"))
        query = query.join(anomalous.subquery("a"), on="a.id = f.id", join_type="left")
        return [Anomaly(test, last, _document(row)) for test, last, row in self._rows(query, timeout)]

    def _table(self, unique_id: str) -> Scope:
        name = self._relations.get(unique_id)
        if not name:
            raise DwError(
                f"dbt's manifest has no {unique_id}. Point `dbt.manifest` at that of the project and target "
                "in which Elementary runs."
            )
        relation = self._warehouse.describe(name)
        if relation.refusal:
            raise QueryError(relation.refusal)
        return Scope(self._warehouse, relation)

    def _rows(self, query: exp.Select, timeout: float | None = None) -> list[tuple[Any, ...]]:
        rows = self._warehouse.query(query.limit(MOST_ROWS + 1), timeout=timeout)
        if len(rows) > MOST_ROWS:
            raise QueryError(f"Elementary has over {MOST_ROWS:,} rows for this table. Give a later --from.")
        return rows


def _document(text: object) -> dict[str, Any]:
    """A JSON object, or an empty one for NULL and for text that the column's length has cut short."""
    try:
        document = json.loads(str(text))
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}


def _naive(moment: datetime) -> datetime:
    """On some engines every timestamp has a zone, and Elementary's are then in UTC."""
    return moment.astimezone(timezone.utc).replace(tzinfo=None) if moment.tzinfo else moment
