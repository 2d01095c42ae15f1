"""Tolerant tests, snapshots and files, in a project that dbt itself builds."""

import json
import shutil

import duckdb
import pytest
import yaml

from tests.support.dbt_project import run_dbt, write_project
from tests.support.shop import run_dw

pytestmark = pytest.mark.slow
TOLERANCES = {
    "strict": {},
    "warns": {"severity": "WARN"},
    "few_keys": {"error_if": ">2"},
    "many_keys": {"error_if": ">=2"},
    "quiet": {"error_if": ">10", "warn_if": ">5"},
    "outside": {"where": "id > 1"},
    "inside": {"where": "id > 0"},
}
SNAPSHOTS = {
    "plain": {"unique_key": "id"},
    "paired": {"unique_key": ["id", "region"], "hard_deletes": "new_record"},
    "renamed": {
        "unique_key": "id",
        "snapshot_meta_column_names": {"dbt_valid_to": "ended"},
        "dbt_valid_to_current": "cast('9999-12-31' as timestamp)",
    },
}
SCHEMA = {
    "sources": [
        {"name": "raw", "tables": [{"name": "orders"}, {"name": "people"}]},
        {
            "name": "files",
            "config": {"meta": {"external_location": "../data/{name}.parquet"}},
            "tables": [
                {"name": "rates", "columns": [{"name": "id", "data_tests": ["unique"]}]},
                {"name": "called", "config": {"meta": {"external_location": "read_csv('../data/*.csv')"}}},
            ],
        },
    ],
    "models": [
        {"name": name, "columns": [{"name": "id", "data_tests": [{"unique": {"config": config}}]}]}
        for name, config in TOLERANCES.items()
    ],
    "snapshots": [
        {
            "name": name,
            "relation": "source('raw', 'people')",
            "config": {"strategy": "check", "check_cols": ["plan"], **config},
        }
        for name, config in SNAPSHOTS.items()
    ],
}
FILES = {
    "models/schema.yml": SCHEMA,
    **{f"models/{name}.sql": "select * from {{ source('raw', 'orders') }}" for name in TOLERANCES},
    "models/above_snapshot.sql": "select * from {{ ref('plain') }}",
    "models/from_file.sql": "select * from {{ source('files', 'rates') }}",
    "models/exported.sql": "{{ config(materialized='external', location='out.parquet') }} select 1 as id",
}
CONFIG = {"warehouse": "duckdb:///dbt/shop.duckdb", "dbt": {"manifest": "dbt/target/manifest.json"}}


def sql(folder, statement):
    with duckdb.connect(folder / "dbt/shop.duckdb") as warehouse:
        warehouse.execute(statement)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The project after dbt's second run. before.duckdb is its warehouse after the first."""
    folder = tmp_path_factory.mktemp("real")
    write_project(folder / "dbt", FILES)
    (folder / "data").mkdir()
    (folder / "dw.yml").write_text(yaml.safe_dump(CONFIG))
    sql(folder, "create schema raw; create table raw.orders as select range as id from range(200)")
    sql(folder, "create table raw.people as select range as id, 'a' as region, 1 as plan from range(200)")
    sql(folder, f"copy (select range as id from range(200)) to '{folder}/data/rates.parquet'")
    run_dbt(folder / "dbt", first="build")
    sql(folder, "checkpoint")
    shutil.copy(folder / "dbt/shop.duckdb", folder / "before.duckdb")
    sql(
        folder,
        "insert into raw.orders values (0), (0), (1), (1); update raw.people set plan = 2 where id < 9",
    )
    run_dbt(folder / "dbt", second="build --select resource_type:snapshot resource_type:test")
    sql(folder, "checkpoint")
    return folder


@pytest.fixture
def shop(built, tmp_path):
    return shutil.copytree(built, tmp_path / "shop")


@pytest.fixture
def tables_only(shop):
    """The same without the sources that are files."""
    file = shop / "dbt/target/manifest.json"
    manifest = json.loads(file.read_text())
    manifest["sources"] = {uid: entry for uid, entry in manifest["sources"].items() if ".raw." in uid}
    file.write_text(json.dumps(manifest))
    return shop


def check(folder, *tables):
    done = run_dw(folder, "check", *tables, "--json")
    return {report["table"].removeprefix("main."): report for report in json.loads(done.out)["tables"]}


def check_before_and_after(folder, *tables):
    warehouse = folder / "dbt/shop.duckdb"
    after = warehouse.rename(folder / "after.duckdb")
    shutil.copy(folder / "before.duckdb", warehouse)
    check(folder, *tables)
    after.replace(warehouse)
    return check(folder, *tables)


def outcome_of_key(report):
    (result,) = [r for r in report["results"] if r["check"] == "unique" and "id" in r["column"].split(", ")]
    return result["outcome"]


def test_a_key_ends_as_dbt_s_own_test_of_it_does(tables_only):
    reports = check_before_and_after(tables_only, *TOLERANCES)
    of_dbt = {}
    for entry in json.loads((tables_only / "dbt/runs/second/run_results.json").read_text())["results"]:
        if entry["unique_id"].startswith("test.shop.unique_"):
            name = entry["unique_id"].split(".")[2]
            of_dbt[name.removeprefix("unique_").removesuffix("_id")] = entry["status"]
    assert set(of_dbt.values()) == {"pass", "warn", "fail"}
    assert {name: outcome_of_key(report) for name, report in reports.items()} == of_dbt
    assert (reports["warns"]["outcome"], reports["warns"]["incident"]) == ("warn", None)


def test_a_table_can_ask_that_dbt_s_warnings_fail(tables_only):
    config = {**CONFIG, "tables": {"warns": {"dbt_warnings": "fail"}}}
    (tables_only / "dw.yml").write_text(yaml.safe_dump(config))
    assert outcome_of_key(check(tables_only, "warns")["warns"]) == "fail"


def test_init_does_not_make_a_strict_key_of_a_tolerant_test(tables_only):
    (tables_only / "dw.yml").unlink()
    run_dw(tables_only, "init")
    reports = check(tables_only, "strict", "warns")
    assert [outcome_of_key(reports[name]) for name in ("strict", "warns")] == ["fail", "warn"]


@pytest.mark.parametrize("listed", [{}, {"plain": {"key": "id"}}])
def test_a_snapshot_s_key_is_unique_among_its_current_rows(tables_only, listed):
    (tables_only / "dw.yml").write_text(yaml.safe_dump({**CONFIG, "tables": listed}))
    tables = [*SNAPSHOTS, "above_snapshot"]
    reports = check_before_and_after(tables_only, *tables)
    assert [name for name, report in reports.items() if report["outcome"] in ("fail", "error")] == []

    for name in SNAPSHOTS:
        sql(tables_only, f"insert into {name} select * from {name} where id = 100")
    reports = check(tables_only, *tables)
    assert {name: outcome_of_key(report) for name, report in reports.items()} == dict.fromkeys(tables, "fail")
    for incident in {report["incident"] for report in reports.values()}:
        plan = run_dw(tables_only, "plan", incident)
        assert plan.status == 0
        assert "DELETE" not in plan.out


def test_a_source_that_is_a_file_breaks_nothing_and_its_tests_hold_its_readers(shop):
    assert run_dw(shop, "gate", "strict").status == 0
    assert "files.rates" in run_dw(shop, "lineage", "from_file").out
    assert "is not a table in the warehouse" in run_dw(shop, "check", "files.called").err
    assert run_dw(shop, "doctor").status == 0

    file = shop / "dbt/runs/first/run_results.json"
    results = json.loads(file.read_text())
    for entry in results["results"]:
        if "source_unique_files" in entry["unique_id"]:
            entry.update(status="fail", failures=1)
    file.write_text(json.dumps(results))
    assert run_dw(shop, "import-dbt", file).status == 1
    assert run_dw(shop, "gate", "from_file").status == 1


def test_relative_files_are_read_from_dbt_s_folder(tables_only):
    reports = check(tables_only, "from_file", "exported")
    assert [report["results"][0]["value"] for report in reports.values()] == [200, 1]


def test_a_fault_in_a_file_gets_its_incident(shop):
    check(shop, "from_file")
    sql(shop, f"copy (select range % 150 as id from range(200)) to '{shop}/data/rates.parquet'")
    incident = check(shop, "from_file")["from_file"]["incident"]
    assert "dbt build --select from_file" in run_dw(shop, "plan", incident).out
    assert run_dw(shop, "receipt", incident).status == 0


def test_the_project_s_folder_may_start_at_home(tables_only, monkeypatch):
    monkeypatch.setenv("HOME", str(tables_only))
    config = {**CONFIG, "dbt": {**CONFIG["dbt"], "project": "~/dbt"}}
    (tables_only / "dw.yml").write_text(yaml.safe_dump(config))
    assert check(tables_only, "exported")["exported"]["results"][0]["value"] == 1
