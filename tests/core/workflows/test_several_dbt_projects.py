"""Real dbt projects under one dw.yml: finance reads a model of shop, in its warehouse or in a copy."""

import json
import shutil

import duckdb
import pytest
import yaml

import dw_core
from tests.support.dbt_project import run_dbt, write_project
from tests.support.shop import run_dw

pytestmark = pytest.mark.slow

BY_LEAD = ("--as", "data_lead", "--reason", "It is known.")
SHOP = {
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: ../shop.duckdb}}}",
    "models/base.sql": "select range as id, 10 as amount from range(100)",
    "models/orders.sql": "{{ config(materialized='table') }} select * from {{ ref('base') }}",
}
FINANCE = {
    "profiles.yml": SHOP["profiles.yml"],
    "dbt_project.yml": "{name: finance, profile: shop}",
    "models/revenue.sql": """
        {{ config(materialized='table', tags='money') }}
        select * from {{ source('shop', 'orders') }}
    """,
    "models/_.yml": {
        "sources": [{"name": "shop", "schema": "main", "tables": [{"name": "orders"}]}],
        "models": [{"name": "revenue", "columns": [{"name": "id", "data_tests": ["unique"]}]}],
        "exposures": [
            {
                "name": "ledger",
                "type": "dashboard",
                "owner": {"name": "cfo"},
                "depends_on": ["ref('revenue')"],
            }
        ],
    },
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("projects")
    for name, files in {"shop": SHOP, "finance": FINANCE}.items():
        write_project(folder / name, files)
        run_dbt(folder / name, build="build")
    return folder


class Site:
    def __init__(self, folder, is_copy):
        self.folder, self.prefix = folder, "finance:" if is_copy else ""
        self.file = "copy/shop.duckdb" if is_copy else "shop.duckdb"
        (folder / "copy").mkdir()
        shutil.copy(folder / "shop.duckdb", folder / "copy")
        self.config = {
            "warehouse": "duckdb:///shop.duckdb",
            "dbt": {"manifest": "shop/target/manifest.json"},
            "warehouses": {
                "finance": {
                    "url": f"duckdb:///{self.file}",
                    "dbt": {"manifest": "finance/target/manifest.json"},
                }
            },
            "tables": {"orders": {"key": "id"}, "finance:tag:money": {"columns": {"amount": {"min": 0}}}},
            "consumers": {"board": {"reads": "finance:revenue"}},
            "lineage": {"finance:source:shop.orders": {"reads": "orders"}} if is_copy else {},
        }

    def dw(self, *arguments):
        (self.folder / "dw.yml").write_text(yaml.safe_dump(self.config))
        return run_dw(self.folder, *arguments)

    def json(self, *arguments):
        return json.loads(self.dw(*arguments, "--json").out)

    def gates(self, *names):
        return [self.dw("gate", name).status for name in names]

    def sql(self, statement, file=None):
        with duckdb.connect(self.folder / (file or self.file)) as warehouse:
            warehouse.execute(statement)


@pytest.fixture(params=["one warehouse", "a copy"])
def site(built, tmp_path, request):
    return Site(shutil.copytree(built, tmp_path / "site"), request.param == "a copy")


def test_a_failure_holds_the_models_below_the_other_projects_source(site):
    site.sql("insert into orders values (1, 10)", "shop.duckdb")
    assert site.dw("check", "orders").status == 1

    assert site.gates("finance:revenue", "finance:tag:money", "finance:ledger", "board") == [1, 1, 1, 1]
    assert "model.shop.base" in [node["id"] for node in site.json("lineage", "finance:ledger")["upstream"]]
    assert site.json("impact", "base")["all_owners"] == ["cfo"]
    site.dw("release", "INC-1", *BY_LEAD)
    assert site.gates("finance:revenue", "board") == [0, 0]


def test_each_project_has_its_own_incident_plan_and_proof(site):
    site.sql("insert into orders values (1, 10)", "shop.duckdb")
    site.sql("update revenue set amount = -1")
    assert site.dw("check", "orders+").status == 1

    with dw_core.Project.load(site.folder) as project:
        of_shop, of_finance = dw_core.list_incidents(project)
    assert of_finance.tables == (f"{site.prefix}main.revenue",)
    assert (of_shop.plan.select, of_finance.plan.select) == (("orders",), ("revenue",))
    site.dw("approve", of_finance.id, "--as", "data_lead")
    site.sql("update revenue set amount = 1")
    assert site.dw("verify", of_finance.id).status == 0


def test_results_go_to_the_project_that_wrote_them(site):
    moved = shutil.copytree(site.folder / "finance/target", site.folder / "artifacts")
    for folder in (site.folder / "finance/target", moved):
        (report,) = site.json("import-dbt", folder / "run_results.json")["tables"]
        assert (report["table"], report["outcome"]) == (f"{site.prefix}main.revenue", "pass")

    site.sql("update revenue set amount = -1")
    assert site.dw("check-dbt", "finance:tag:money").status == 1
    assert site.gates("board", "orders") == [1, 0]
    assert (
        "Correct its prefix"
        in site.dw("check-dbt", "finance:*", "--results", "shop/target/run_results.json").err
    )
    assert site.dw("doctor").status == 0


def test_a_missing_manifest_stops_only_its_own_tables_and_their_readers(site):
    (site.folder / "finance/target/manifest.json").unlink()
    assert site.dw("check", "orders").status == 0
    assert site.gates("orders", "finance:revenue", "board") == [0, 2, 2]
    assert site.dw("tick").status == 0


def test_in_one_warehouse_a_table_has_the_same_settings_by_either_name(built, tmp_path):
    site = Site(shutil.copytree(built, tmp_path / "site"), is_copy=False)
    site.config["tables"]["main.revenue"] = {"columns": {"id": {"min": 5}}}
    site.sql("update revenue set amount = -1")
    for name in ("main.revenue", "finance:revenue"):
        (report,) = site.json("check", name)["tables"]
        assert [result["outcome"] for result in report["results"]].count("fail") == 2
