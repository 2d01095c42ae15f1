"""A column that has its table's name. On BigQuery the bare name means the table's whole row."""

import pytest
import sqlglot
from sqlglot import exp

import dw_core

pytestmark = pytest.mark.slow

ROWS = [(1, "new"), (2, "new"), (3, None), (4, None), (5, "paid")]
SETTINGS = {
    "key": "status",
    "values": "off",
    "filter": "status.id > 0",
    "metrics": {
        "filled": {"expr": "count(status)"},
        "kinds": {"expr": "count(distinct status.status)"},
        "whole": {"sql": "select count(status) from this"},
    },
}
EXPECTED = {"id": 0, "status": 0.4, "unique": 1, "filled": 3, "kinds": 2, "whole": 3}


def fill(site):
    values = ", ".join(exp.convert(row).sql() for row in ROWS)
    site.sql("create table shop.status (id int, status text)", f"insert into shop.status values {values}")


def measured(report):
    found = {}
    for result in report.results:
        if result.check in ("null_rate", "unique", "metric"):
            name = "unique" if result.check == "unique" else result.name or result.column
            found[name.lower()] = result.value
    return found


def run_on_zetasql(site, sql):
    query = sqlglot.parse_one(sql, "bigquery")
    for table in query.find_all(exp.Table):
        table.set("db", None)
        table.set("catalog", None)
    return site.zetasql.rows(query.sql("bigquery"), "status", {"id": "INT64", "status": "STRING"}, ROWS)


def test_the_column_is_measured_on_each_engine(site):
    fill(site)
    assert measured(site.check("shop.status", SETTINGS)) == EXPECTED


def test_bigquerys_own_evaluator_gives_the_same_answers_as_the_emulator(on_bigquery):
    site = on_bigquery
    fill(site)
    site.check("shop.status", SETTINGS)
    statements = site.statements()
    assert len(statements) >= 3
    with site.open() as warehouse:
        for sql in statements:
            assert run_on_zetasql(site, sql) == warehouse.run(sql), sql


def test_values_diagnosis_and_the_plan_never_read_the_whole_row(on_bigquery):
    site = on_bigquery
    fill(site)
    site.native(
        "update shop.status set id = 1 where id = 2", "create table shop.copy as select * from shop.status"
    )
    models = {"copy": "select * from shop.status"}
    with site.dbt_project(["status"], models, {"copy": {"key": "status"}}) as project:
        dw_core.check(project, "shop.status")
        incident = dw_core.get_incident(project, dw_core.check(project, "copy").incident)
    (cleanup,) = (step for step in incident.plan.steps if step.kind == "cleanup")
    scripts = [
        *site.statements(),
        cleanup.body,
        cleanup.signals[0].subject,
        incident.diagnosis.findings[0].query,
    ]

    for script in scripts:
        for statement in sqlglot.parse(script, "bigquery"):
            for column in statement.find_all(exp.Column):
                source = column.parent_select and column.parent_select.args.get("from_")
                is_row = source and column.sql().strip('"') == source.this.alias_or_name
                assert not is_row, script
    site.native(cleanup.body)
    site.vet(cleanup.body + cleanup.undo)
