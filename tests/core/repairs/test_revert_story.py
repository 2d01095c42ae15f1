"""An edit to a macro, from its commit to the repair, with real dbt and git."""

import json

import duckdb
import pytest

import dw_core
from tests.support.dbt_project import run_dbt, write_project
from tests.support.git import commit, git

pytestmark = pytest.mark.slow
MACROS = """\
{% macro dollars(cents) %}
    {{ cents }} / 100.0
{% endmacro %}

{% macro price(cents) %}{{ dollars(cents) }}{% endmacro %}
"""
INCREMENTAL = """\
{{ config(materialized='incremental') }}
select id, status, AMOUNT as amount from {{ source('raw', 'payments') }}
{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}
"""
FILES = {
    "macros/money.sql": MACROS,
    "models/sources.yml": "sources:\n  - name: raw\n    tables:\n      - name: payments\n",
    "models/sales.sql": INCREMENTAL.replace("AMOUNT", "{{ dollars('cents') }}"),
    "models/ledger.sql": INCREMENTAL.replace("AMOUNT", "{{ price('cents') }}"),
}
CONFIG = """\
warehouse: duckdb:///shop.duckdb
dbt: {manifest: target/manifest.json}
domains:
  shop: {approvers: [lead], rebuild: {airflow_dag: build}}
tables:
  sales:
    columns:
      amount: {max: 100}
"""


def sql(folder, script):
    with duckdb.connect(folder / "shop.duckdb") as warehouse:
        return warehouse.execute(script).fetchall()


def statuses_of_tests(folder, run):
    results = json.loads((folder / f"runs/{run}/run_results.json").read_text())["results"]
    return [result["status"] for result in results if result["unique_id"].startswith("test.")]


def test_an_edited_macro_is_put_back_and_each_incremental_model_that_used_it_is_repaired(tmp_path):
    write_project(tmp_path, {"dw.yml": CONFIG})
    git(tmp_path, "init")
    commit(tmp_path, "Start", FILES)
    payments = "select range as id, 'paid' as status, 500 + range as cents from range({}, {})"
    sql(tmp_path, f"create schema raw; create table raw.payments as {payments.format(0, 200)}")
    run_dbt(tmp_path, good="run")

    with dw_core.Project.load(tmp_path / "dw.yml") as project:
        assert dw_core.check(project, "sales").outcome != "fail"
        short_hash = commit(tmp_path, "Keep cents", {"macros/money.sql": MACROS.replace("100.0", "1.0")})
        sql(tmp_path, f"insert into raw.payments {payments.format(200, 220)}")
        run_dbt(tmp_path, faulty="run")
        incident = dw_core.get_incident(project, dw_core.check(project, "sales").incident)
        (finding,) = incident.diagnosis.findings
        assert finding.edit.commits == (f"{short_hash} Keep cents",)
        dw_core.decide(project, incident.id, "approve", dw_core.Person("lead"))
        assert not dw_core.claim_rebuilds(project, "airflow")

        (step,) = incident.plan.steps
        git(tmp_path, "apply", given=step.body)
        assert (tmp_path / "macros/money.sql").read_text() == MACROS
        (rebuild,) = dw_core.claim_rebuilds(project, "airflow")
        assert rebuild.full_refresh == ("ledger", "sales")
        select = " ".join(rebuild.select)
        run_dbt(tmp_path, plain=f"build -s {select}", refreshed=f"build -s {select} --full-refresh")
        assert statuses_of_tests(tmp_path, "plain") == ["fail"]
        assert statuses_of_tests(tmp_path, "refreshed") == ["pass"]
        dw_core.finish_rebuild(project, rebuild, succeeded=True)
        assert dw_core.verify(project, incident.id).state == "resolved"
    assert sql(tmp_path, "select count(*), max(amount) from ledger") == [(220, 7.19)]
