"""A project unlike the examples: below its git root, with CRLF, `tests:`, own folders and Jinja in joins."""

import json
import subprocess
import sys
from datetime import datetime, timezone

import duckdb
import pytest

import dw_core
from tests.support.shop import run_dw

pytestmark = pytest.mark.slow
FILES = {
    "dbt_project.yml": """name: fleet
profile: fleet
model-paths: [transform]
seed-paths: [reference data]
test-paths: [quality]
vars: {status: active}
flags: {require_generic_test_arguments_property: false}
seeds: {+delimiter: ";"}""",
    "profiles.yml": "fleet: {target: dev, outputs: {dev: {type: duckdb, path: ../../fleet.duckdb}}}",
    "reference data/depots.csv": "City;Code;Note\nOslo;OSL;\nRome;ROM;south",
    "transform/schema.yaml": """sources:
- name: erp
  tables: [{name: trips, identifier: trip_rows}, {name: drivers}]
models:
- name: trips  # The one that matters.
  columns:
  - {name: trip_id, tests: [unique]}""",
    "transform/depot_list.sql": "select Code as depot_code, City as city from {{ ref('depots') }}",
    "transform/located.sql": """{{ config(materialized='ephemeral') }}
SELECT t.id AS trip_id, t.driver, t.depot, d.city
FROM {{ source("erp", "trips") }} t LEFT OUTER JOIN {{ ref("depot_list") }} d ON d.depot_code = t.depot""",
    "transform/trips.sql": """{{ config(materialized='table', alias='all_trips') }}
SELECT l.*, dr.team {# and dr.status #}
FROM {{ ref('located') }} l
LEFT JOIN {{ source('erp', 'drivers') }} dr
  ON dr.status = '{{ var("status") }}' -- Who's working
  AND dr.id = l.driver""",
}


def dbt(folder, *arguments):
    command = [sys.executable, "-c", "from dbt.cli.main import cli; cli()", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode < 2, done.stdout
    results = json.loads((folder / "target/run_results.json").read_text())["results"]
    return sorted(r["unique_id"].split(".")[2] for r in results if r["status"] not in ("pass", "success"))


def test_two_faults_make_one_diff_that_git_applies_and_dbt_builds(tmp_path):
    folder = tmp_path / "data/fleet"
    for path, text in FILES.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.replace("\n", "\r\n").encode())
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    (tmp_path / "dw.yml").write_text(
        "warehouse: duckdb:///fleet.duckdb\ndbt: {manifest: data/fleet/target/manifest.json}"
    )

    def sql(script):
        with duckdb.connect(tmp_path / "fleet.duckdb") as warehouse:
            warehouse.execute(script)

    sql(
        "create schema erp;"
        "create table erp.drivers as select range as id, 'a' as team, 'active' as status from range(10);"
        "create table erp.trip_rows as"
        " select range as id, range % 10 as driver, ['OSL', 'ROM'][range % 2 + 1] as depot from range(600)"
    )
    assert dbt(folder, "build") == []
    with dw_core.Project.load(tmp_path / "dw.yml") as project:
        dw_core.check(project, "trips", at=datetime(2026, 3, 2, tzinfo=timezone.utc))
        sql("update erp.trip_rows set depot = 'A;B' where id % 3 = 0")
        sql("update erp.drivers set status = 'left' where id < 3")
        compiled = (folder / "target/compiled/fleet/transform/trips.sql").read_text()
        sql(f"create or replace table all_trips as {compiled}")
        assert dw_core.check(project, "trips", at=datetime(2026, 3, 3, tzinfo=timezone.utc)).outcome == "fail"

        diff = run_dw(tmp_path, "plan", "INC-1", "--diff").out
        subprocess.run(["git", "apply"], cwd=tmp_path, input=diff.encode(), check=True)
        seed = folder / "reference data/depots.csv"
        assert seed.read_bytes().endswith(b'south\r\nFILL_IN;"A;B";FILL_IN')
        assert (
            (folder / "transform/trips.sql")
            .read_bytes()
            .endswith(b" ON -- Who's working\r\n  dr.id = l.driver")
        )
        failing = dbt(folder, "test")
        assert failing[:2] == ["not_null_trips_city", "not_null_trips_team"]
        assert failing[2].startswith("relationships_located_depot")

        seed.write_bytes(seed.read_bytes().replace(b"FILL_IN", b"Bern"))
        approved = dw_core.decide(project, "INC-1", "approve", dw_core.Person("fleet_lead"))
        assert approved.plan.select == ("depots", "depot_list", "trips")
        assert dbt(folder, "build", "--select", *approved.plan.select) == []
        assert dw_core.verify(project, "INC-1").state == "resolved"
