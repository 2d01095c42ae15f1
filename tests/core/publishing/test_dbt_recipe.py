"""The recipe in docs/publishing.md, with real dbt."""

import re
from pathlib import Path

import duckdb
import pytest

import dw_core
from tests.support.dbt_project import run_dbt, write_project
from tests.support.shop import run_dw

pytestmark = pytest.mark.slow
RECIPE = (Path(__file__).parents[3] / "docs/publishing.md").read_text().partition("## With dbt")[2]
DBT_PROJECT, DW_YML = re.findall(r"```yaml\n(.*?)```", RECIPE, re.DOTALL)[:2]
FILES = {
    "models/staging/stg_orders.sql": "select range as id, range % 5 as shop, 10 as amount from range(200)",
    "models/staging/stg_shops.sql": "select range % 5 as shop from range({{ var('shops', 5) }})",
    "models/marts/orders.sql": (
        "select * from {{ ref('stg_orders') }} join {{ ref('stg_shops') }} using (shop)"
    ),
    "models/marts/revenue.sql": "select shop, sum(amount) as total from {{ ref('orders') }} group by 1",
    "models/marts/marts.yml": {
        "models": [{"name": "orders", "columns": [{"name": "id", "data_tests": ["unique"]}]}],
        "exposures": [
            {"name": "board", "type": "dashboard", "owner": {"name": "cfo"}, "depends_on": ["ref('revenue')"]}
        ],
    },
}
SETTINGS = "warehouse: duckdb:///shop.duckdb\ndbt: {manifest: target/manifest.json}\n"


def total(folder):
    with duckdb.connect(folder / "shop.duckdb", read_only=True) as warehouse:
        return warehouse.execute("select sum(total) from main_marts.revenue").fetchone()[0]


def test_a_folder_of_marts_keeps_its_names_history_lineage_and_exposures(tmp_path):
    before = "{name: shop, profile: shop, models: {shop: {marts: {+schema: marts, +materialized: table}}}}"
    write_project(tmp_path, {**FILES, "dbt_project.yml": before, "dw.yml": SETTINGS})
    run_dbt(tmp_path, before="run")
    assert run_dw(tmp_path, "check", "path:models/marts").status == 0

    write_project(
        tmp_path,
        {"dbt_project.yml": f"name: shop\nprofile: shop\n{DBT_PROJECT}", "dw.yml": SETTINGS + DW_YML},
    )
    run_dbt(tmp_path, good="build")
    checked = run_dw(tmp_path, "check-dbt", "path:models")
    assert checked.status == 0, checked.err
    published = run_dw(tmp_path, "publish", "path:models/marts")
    assert published.status == 0, published
    assert "main_marts.revenue is published: 5 rows." in published.out

    run_dbt(tmp_path, bad='run --vars {"shops":6}')
    assert run_dw(tmp_path, "publish", "path:models/marts").status == 1
    assert total(tmp_path) == 2000
    with dw_core.Project.load(tmp_path / "dw.yml") as project:
        (incident,) = dw_core.list_incidents(project)
        assert incident.tables[0] == "main_marts.orders"
        assert {finding.table for finding in incident.diagnosis.findings} == {"main.stg_shops"}
        assert dw_core.gate(project, "board").status == "held"
        assert dw_core.gate(project, "board", last_good=True).status == "clear"

    run_dw(tmp_path, "approve", incident.id, "--as", "sales_lead")
    for step in incident.plan.steps:
        run_dw(tmp_path, "done", incident.id, step.id, "--as", "sales_lead")
    run_dbt(tmp_path, mended="run")
    assert "main_marts.revenue is published" in run_dw(tmp_path, "verify", incident.id).out
    assert run_dw(tmp_path, "gate", "board").status == 0
    assert "renamed" not in run_dw(tmp_path, "doctor").out
