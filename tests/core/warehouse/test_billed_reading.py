"""What is read where queries are billed, and where a table demands a partition filter."""

import re
from dataclasses import replace
from datetime import timedelta

import pytest
import sqlglot
from sqlglot import exp

import dw_core
from dw_core.runtime.builds.history import build_history
from tests.support.warehouses import NOW

pytestmark = pytest.mark.slow

MIDNIGHT = NOW.replace(hour=0)
DAY = dw_core.Window(MIDNIGHT - timedelta(1), MIDNIGHT)
REQUIRED = "partition by day options (require_partition_filter = true)"
SALES = """
with events as (select * from shop.events where day >= '2026-01-01')
select e.id, e.day, k.label from events e
left join shop.kinds k on e.kind = k.kind and k.day = '2026-02-01'
"""


def unfiltered_reads(script):
    """The tables that a script reads with no condition on `day` beside them, which BigQuery would refuse."""
    found = []
    for statement in sqlglot.parse(script, "bigquery"):
        for table in statement.find_all(exp.Table):
            reader = table.find_ancestor(exp.Select, exp.Delete)
            if reader and table.db and "__dw_" not in table.name:
                clauses = [reader.args.get("where"), table.find_ancestor(exp.Join)]
                if not any(
                    clause and re.search(r"day`? (>=|=) '2026", clause.sql("bigquery")) for clause in clauses
                ):
                    found.append(table.name)
    return found


@pytest.fixture
def partitioned(on_bigquery):
    on_bigquery.native(
        f"create table shop.events (id int64, kind string, day date) {REQUIRED}",
        f"create table shop.kinds (kind string, label string, day date) {REQUIRED}",
        f"create table shop.sales (id int64, day date, label string) {REQUIRED}",
        "insert into shop.events values (1, 'a', '2026-03-01'), (1, 'a', '2026-03-01'), "
        "(2, 'b', '2026-03-01'), (1, 'a', '2026-01-05'), (7, 'a', '2026-01-05'), (7, 'a', '2026-01-05')",
        "insert into shop.kinds values ('a', 'A', '2026-02-01'), ('a', 'old', '2026-01-01')",
        f"insert into shop.sales {SALES}",
    )
    return on_bigquery


def incident_of(site, settings, window=DAY):
    tables = {"sales": {"values": "off", **settings}}
    with site.dbt_project(["events", "kinds"], {"sales": SALES}, tables) as project:
        return dw_core.get_incident(project, dw_core.check(project, "sales", window=window).incident)


def test_diagnosis_and_cleanup_keep_to_the_partitions_that_were_checked(partitioned):
    site = partitioned
    incident = incident_of(site, {"window": "day", "key": "id", "null_rate": {"max": 0}})
    findings = incident.diagnosis.findings
    found = sorted((finding.kind, finding.table) for finding in findings)
    assert found == [("missing_keys", "shop.sales"), ("source_duplicates", "shop.events")], incident.diagnosis
    (cleanup,) = (step for step in incident.plan.steps if step.kind == "cleanup")
    assert "Only the rows where day >= '2026-03-01' AND day < '2026-03-02' are touched." in cleanup.text
    scripts = [*site.statements(), *(f.query for f in findings), cleanup.body, cleanup.signals[0].subject]
    assert [script for script in scripts if unfiltered_reads(script)] == []

    site.native(cleanup.body)
    site.vet(";\n".join([*(finding.query for finding in findings), cleanup.body + cleanup.undo]))
    with site.open() as warehouse:
        left = warehouse.run(
            "select id, count(*) from shop.events where day >= '2026-01-01' group by 1 order by 1"
        )
    assert left == [(1, 2), (2, 1), (7, 2)]


def test_late_data_is_followed_through_recent_partitions(partitioned):
    settings = {"filter": "day >= '2026-02-01'", "freshness": {"column": "day", "max_age": "1h"}}
    incident = incident_of(partitioned, settings, window=None)
    assert [(finding.kind, finding.table) for finding in incident.diagnosis.findings] == [
        ("stale", "shop.events")
    ]
    assert [sql for sql in partitioned.statements() if unfiltered_reads(sql)] == []


def test_on_snowflake_the_window_reaches_the_source_and_spares_a_lookup(on_snowflake):
    site = on_snowflake
    model = (
        "select e.id, e.made_at::date as day, k.label from shop.events e left join shop.kinds k using (kind)"
    )
    site.native(
        "create table shop.events (id int, kind text, made_at timestamp_ntz)",
        "insert into shop.events values"
        " (1, 'a', '2026-03-01'), (1, 'a', '2026-03-01'), (2, 'a', '2026-01-05')",
        "create table shop.kinds as select 'a' as kind, 'A' as label, '2020-01-01'::date as day",
        f"create table shop.sales as {model}",
    )
    tables = {"sales": {"values": "off", "window": "day", "key": "id"}}
    with site.dbt_project(["events", "kinds"], {"sales": model}, tables) as project:
        incident = dw_core.get_incident(project, dw_core.check(project, "sales", window=DAY).incident)
    assert [(f.kind, f.table) for f in incident.diagnosis.findings] == [("source_duplicates", "shop.events")]
    reads = [sql for sql in site.statements() if sql.startswith(("SELECT", "WITH")) and '"EVENTS"' in sql]
    assert reads
    assert [sql for sql in reads if "2026-03-01" not in sql] == []


@pytest.mark.parametrize("engine", ["snowflake", "bigquery"])
@pytest.mark.parametrize("asked", [False, True])
def test_a_passing_check_queries_no_source_unless_asked_however_it_connects(request, engine, asked):
    site = request.getfixturevalue(f"on_{engine}")
    models = {"orders": "select * from shop.loaded"}
    site.sql("create table shop.loaded as select 1 as id", f"create table shop.orders as {models['orders']}")
    connection = site.connect(port=site.port) if engine == "snowflake" else site.connect()
    diagnosis = {"count_sources": True} if asked else {}
    with site.dbt_project(["loaded"], models, {}, connection, diagnosis=diagnosis, values="off") as project:
        assert dw_core.check(project, "orders").outcome == "learning"
    counts = [sql for sql in site.statements() if re.match(r"SELECT COUNT.*loaded", sql, re.IGNORECASE)]
    assert len(counts) == (2 if asked else 0)  # Its count, and its checksums.


def test_a_sources_size_is_taken_from_the_catalogue(on_bigquery):
    site = on_bigquery
    models = {"orders": "select * from shop.loaded"}
    site.sql("create table shop.loaded as select 1 as id", f"create table shop.orders as {models['orders']}")
    reference = {"projectId": site.database, "datasetId": "shop", "tableId": "loaded"}
    table = {"tableReference": reference, "type": "TABLE", "numRows": "4242"}
    site.relay.rules.append(lambda request: "/tables/loaded" in request.path and (200, table))
    with site.dbt_project(["loaded"], models, {}, values="off") as project:
        dw_core.check(project, "orders")
        assert build_history(project, "shop.orders", NOW + timedelta(1)).last_count("shop.loaded") == 4242


def test_snowflakes_count_is_read_from_the_right_row_of_show(on_snowflake, monkeypatch):
    on_snowflake.sql("create table shop.a_b as select 1 as id")
    shown = [(None, name, "DB", "SHOP", "TABLE", "", "", rows, 0) for name, rows in (("AXB", 7), ("A_B", 42))]
    with on_snowflake.open() as warehouse:
        relation = warehouse.describe("shop.a_b")
        monkeypatch.setattr(warehouse, "run", lambda _: shown)
        assert warehouse.catalogue_rows(relation) == 42
        assert warehouse.catalogue_rows(replace(relation, name="OTHER")) is None


def test_an_owners_step_is_looked_for_rarely_through_a_callers_connection(on_bigquery):
    site = on_bigquery
    models = {"orders": "select * from shop.loaded"}
    site.sql(
        "create table shop.loaded as select 1 as id union all select 1",
        f"create table shop.orders as {models['orders']}",
    )
    with site.dbt_project(
        ["loaded"], models, {"orders": {"key": "id"}}, site.connect(), values="off"
    ) as project:
        incident = dw_core.check(project, "orders").incident
        dw_core.decide(project, incident, "approve", dw_core.Person("lead"))
        site.relay.requests.clear()
        for _ in range(3):
            dw_core.tick(project)
    assert len(site.statements()) == 1


def test_lost_rows_are_traced_to_a_source_that_demands_a_filter(partitioned):
    site = partitioned
    week_before = "select n, 'a', date '2026-02-22' from unnest(generate_array(100, 199)) as n"
    site.native(f"insert into shop.events {week_before}")
    incident = incident_of(site, {"window": "day", "row_count": {"min": 100}})
    assert [finding.table for finding in incident.diagnosis.findings] == ["shop.events"], incident.diagnosis
    assert [sql for sql in site.statements() if unfiltered_reads(sql)] == []
