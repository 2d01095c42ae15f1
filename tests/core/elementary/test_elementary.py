"""Elementary's tables give first baselines, and the details of an anomaly.

The tables here have the columns, and spell their values, as version 0.25.1 of its dbt package does.
"""

import hashlib
import json
import sqlite3
from datetime import datetime, timedelta

import duckdb
import pytest

import dw_core
from dw_core.runtime.ledger import alterations
from dw_core.store import runs
from dw_core.views.summary import summarize
from dw_core.warehouse.base import Warehouse
from tests.support.manifests import model, write_manifest
from tests.support.shop import LOST_REGIONS, START

TODAY = START.replace(tzinfo=None)
MIDNIGHT = TODAY.replace(hour=0)
DAY = timedelta(days=1)
TABLES = {
    "data_monitoring_metrics": "id text, full_table_name text, column_name text, metric_name text,"
    " metric_value float, bucket_start timestamp, bucket_end timestamp, updated_at timestamp,"
    " dimension text, metric_properties text",
    "elementary_test_results": "id text, data_issue_id text, test_unique_id text, model_unique_id text,"
    " invocation_id text, test_type text, status text",
    "test_result_rows": "elementary_test_results_id text, result_row text",
}
TEST = "test.shop.orders_anomalies"
DAILY = "alter table orders add created_at timestamp default '2026-03-01 12:00'"


class Elementary:
    """Gathers rows, and writes them to the shop's warehouse."""

    def __init__(self, shop):
        self.shop, self.rows = shop, {name: [] for name in TABLES}
        self.write_manifest()
        shop.configure(dbt={"manifest": "target/manifest.json"}, values="off")

    def write_manifest(self, where=None):
        own = [
            model(name, unique_id=f"model.elementary.{name}", relation_name=f'"shop"."elementary"."{name}"')
            for name in TABLES
        ]
        test = {
            "unique_id": TEST,
            "resource_type": "test",
            "name": "orders_anomalies",
            "attached_node": "model.shop.orders",
            "config": {"where": where},
            "test_metadata": {"name": "volume_anomalies", "namespace": "elementary"},
        }
        columns = {"amount": {"tags": ["pii"]}}
        orders = model("orders", columns=columns, relation_name='"shop"."main"."orders"')
        write_manifest(self.shop.folder / "target/manifest.json", orders, test, *own)

    def measure(self, end, value, metric="row_count", column=None, *, start=None, updated=None, **more):
        table, dimension = more.pop("table", "SHOP.MAIN.ORDERS"), more.pop("dimension", None)
        properties = {"timestamp_column": start and "created_at", "where_expression": None, **more}
        key = hashlib.md5(repr((table, column, metric, end, dimension, properties)).encode()).hexdigest()
        row = key, table, column, metric, value, start, end, updated or end, dimension, json.dumps(properties)
        self.rows["data_monitoring_metrics"].append(row)
        return key

    def fortnight(self, value=1000, *what, bucket=None, **more):
        """A value for each of the last 14 days. Returns their ids, the newest first."""
        if bucket:
            ends = [MIDNIGHT - back * DAY for back in range(1, 15)]
            return [self.measure(end, value, *what, start=end - bucket, **more) for end in ends]
        return [self.measure(TODAY - back * DAY, value, *what, **more) for back in range(1, 15)]

    def fail(self, last, *rows, invocation="this run"):
        key = str(len(self.rows["elementary_test_results"]))
        result = key, last, TEST, "model.shop.orders", invocation, "anomaly_detection", "fail"
        self.rows["elementary_test_results"].append(result)
        self.rows["test_result_rows"] += [(key, json.dumps({"is_anomalous": True, **row})) for row in rows]

    def write(self):
        with duckdb.connect(self.shop.folder / "shop.duckdb") as warehouse:
            warehouse.execute("create schema if not exists elementary")
            for name, columns in TABLES.items():
                warehouse.execute(f"create or replace table elementary.{name} ({columns})")
                if rows := self.rows[name]:
                    marks = ", ".join([f"({', '.join('?' * len(rows[0]))})"] * len(rows))
                    values = [value for row in rows for value in row]
                    warehouse.execute(f"insert into elementary.{name} values {marks}", values)

    def keep(self):
        self.write()
        return self.shop.dw("backtest", "orders", "--elementary", "--keep", "--to", self.shop.now.isoformat())

    def import_failure(self):
        """The description of the failed test in its incident."""
        metadata = {"invocation_id": "this run", "generated_at": START.isoformat()}
        results = {"metadata": metadata, "results": [{"unique_id": TEST, "status": "fail", "failures": 1}]}
        (report,) = dw_core.import_dbt_results(self.shop.project, results)
        assert self.shop.gate() == "held"
        return summarize(self.shop.incident(report.incident)).failed[0].description


@pytest.fixture
def elementary(shop):
    return Elementary(shop)


def stored(shop):
    """Each observation's time, value and outcome."""
    with sqlite3.connect(shop.folder / ".dw/store.db") as store:
        return store.execute("select at, value, outcome from dw_observations order by at, value").fetchall()


@pytest.mark.parametrize(
    ("imports", "fault", "failed"),
    [
        (True, "delete from orders where order_id % 2 = 0", ["row_count"]),
        (True, LOST_REGIONS, ["null_rate region"]),
        (False, "delete from orders where order_id % 2 = 0", []),
        (False, LOST_REGIONS, []),
        (True, "insert into orders values (1000, 1, null, 10)", []),
    ],
)
def test_a_fault_on_the_first_day_is_caught_only_with_the_import(shop, elementary, imports, fault, failed):
    shop.sql("update orders set region = null where order_id < 30")
    elementary.fortnight()
    elementary.fortnight(3.0, "null_percent", "REGION")
    if imports:
        assert "Kept 28 values of 2 series" in elementary.keep().out
    shop.sql(fault)
    assert [result.key for result in shop.check().results if result.outcome == "fail"] == failed


def test_buckets_seed_a_window_in_its_own_zone_and_the_newest_measurement_counts(shop, elementary):
    shop.sql(DAILY)
    shop.configure(table={"window": "created_at", "filter": "amount > 0"}, timezone="Europe/Oslo")
    elementary.fortnight(1000, bucket=DAY, where_expression="(amount>0)", updated=TODAY)
    elementary.fortnight(700, bucket=DAY, where_expression="(amount>0)")
    assert elementary.keep().status == 0
    at, value, _ = stored(shop)[-1]
    assert (datetime(1970, 1, 1) + timedelta(microseconds=at), value) == (datetime(2026, 2, 28, 23), 1000)
    shop.sql("delete from orders where order_id % 2 = 0")
    assert shop.check().outcome == "fail"


@pytest.mark.parametrize(
    ("table", "measured", "reason"),
    [
        ({}, {"table": "SHOP.DEV.ORDERS"}, "no row count or null rate of shop.main.orders"),
        ({}, {"dimension": "region"}, "no row count or null rate"),
        ({}, {"where_expression": "amount > 0"}, "is not the table's `filter`: 14"),
        ({"filter": "amount > 0"}, {}, "is not the table's `filter`: 14"),
        ({}, {"bucket": DAY}, "the table has no `window`"),
        ({"window": "created_at"}, {}, "they are of the whole table"),
        ({"window": "created_at"}, {"bucket": DAY / 2}, "`time_bucket` is not"),
        ({"window": "created_at"}, {"bucket": DAY, "timestamp_column": "sent_at"}, "is not the column"),
        ({"window": "sent_at"}, {"bucket": DAY, "timestamp_column": "sent_at"}, "days may not be ours"),
    ],
)
def test_history_that_means_something_else_is_refused(shop, elementary, table, measured, reason):
    shop.sql(DAILY, "alter table orders add sent_at timestamptz default '2026-03-01 12:00:00+00'")
    shop.configure(table=table)
    elementary.fortnight(**measured)
    done = elementary.keep()
    assert (done.status, stored(shop)) == (2, [])
    assert reason in " ".join(done.err.split())


def test_a_tests_where_leaves_no_trace_in_the_tables_so_its_kind_of_value_is_not_taken(shop, elementary):
    elementary.write_manifest(where="region = 'north'")
    elementary.fortnight()
    elementary.fortnight(0, "null_percent", "region")
    assert "Kept 14 values of 1 series" in elementary.keep().out
    assert {value for _, value, _ in stored(shop)} == {0}


def test_what_elementary_found_anomalous_is_not_learned(shop, elementary):
    ids = elementary.fortnight()
    odd = elementary.measure(TODAY - 15 * DAY, 400)  # So early that the replay could not tell.
    elementary.fail(ids[-1], {"metric_id": odd}, {"metric_id": ids[-1], "is_anomalous": False})
    elementary.fail(ids[3])  # Its rows are gone, so either of two days may have been the one.
    assert "found them anomalous: 3" in elementary.keep().out
    assert [value for _, value, _ in stored(shop)] == [1000] * 12


def test_a_second_import_changes_nothing_and_leaves_our_own_observations(shop, elementary):
    shop.now -= 2 * DAY
    shop.build(rows=1001)
    shop.run_days(2)
    ours = stored(shop)
    elementary.fortnight()
    elementary.keep()
    once = stored(shop)
    elementary.keep()
    assert stored(shop) == once
    assert (once[12:], {value for _, value, _ in once[:12]}) == (ours, {1000})


def test_without_elementary_in_the_manifest_the_error_says_so(shop, elementary):
    write_manifest(shop.folder / "target/manifest.json", model("orders"))
    done = elementary.keep()
    assert done.status == 2
    assert "no model.elementary.data_monitoring_metrics" in " ".join(done.err.split())


def scored(metric, value, column=None, **more):
    times = {"bucket_start": "2026-03-01T00:00:00", "bucket_end": "2026-03-02T00:00:00"}
    numbers = {"metric_value": value, "min_metric_value": 0, "max_metric_value": 12.25}
    return {"metric_name": metric, "column_name": column, "dimension": None, **times, **numbers, **more}


@pytest.mark.parametrize(
    ("row", "said"),
    [
        (scored("row_count", 200.0), "row_count was 200 {when}, expected 0 to 12"),
        (
            scored("null_percent", 36.5, "amount"),
            "null_percent of amount was 36.5% {when}, expected 0.0% to 12.2%",
        ),
        (
            scored("average", 99.5, "weight", bucket_start=None),
            "average of weight was 99.5 at 2026-03-02 00:00 UTC, expected 0 to 12.25",
        ),
        (
            scored("dimension", 73, dimension="region", dimension_value="north"),
            "row_count for one value of region was 73 {when}, expected 0 to 12",
        ),
        (scored("max", 987654, "weight"), "max of weight was anomalous {when}"),
        (scored("average", 2538.5, "amount"), "average of amount was anomalous {when}"),
        (scored("sum", 2538.5, "salary"), "sum of salary was anomalous {when}"),
    ],
)
def test_an_incident_has_this_runs_anomaly_without_labels_or_row_values(elementary, row, said):
    elementary.fail("m", row, {**row, "is_anomalous": False})
    elementary.fail("m", scored("row_count", 5), invocation="an earlier run")
    elementary.write()
    when = "from 2026-03-01 00:00 to 2026-03-02 00:00"
    assert (
        elementary.import_failure()
        == f"dbt_test orders_anomalies is 1 (Elementary: {said.format(when=when)})"
    )


def test_the_hold_is_in_place_while_the_details_are_looked_up(shop, elementary, monkeypatch):
    elementary.fail("m", scored("row_count", 200))
    elementary.write()
    gates, run = [], Warehouse.run

    def asking_the_gate(self, sql, **options):
        if "anomaly_detection" in sql:
            gates.append(shop.gate())
        return run(self, sql, **options)

    monkeypatch.setattr(Warehouse, "run", asking_the_gate)
    assert "row_count was 200" in elementary.import_failure()
    assert gates == ["held"]
    with shop.project.store.read() as connection:
        (latest,) = runs.latest_of_each(connection, ["main.orders"])["main.orders"]
        assert "row_count was 200" in latest.results[0].detail
        assert alterations(connection) == []


@pytest.mark.parametrize("damage", ["no tables", "odd row", "no warehouse"])
def test_the_hold_opens_although_the_details_cannot_be_read(shop, elementary, damage, caplog):
    elementary.fail("m", scored("row_count", 5, bucket_end="a secret"))
    if damage == "odd row":
        elementary.write()
    elif damage == "no warehouse":
        (shop.folder / "shop.duckdb").write_text("not a database")
    assert elementary.import_failure().endswith("(rows that the test returned)")
    (warning,) = [message for message in caplog.messages if "have no details" in message]
    assert "secret" not in warning
