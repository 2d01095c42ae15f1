"""A small dbt project with a written manifest, for plans that need no run of dbt itself.

raw.parcels and the seed zones -> stg_parcels -> parcel_log (incremental) -> parcel_report
"""

import json
import re
import subprocess
from datetime import datetime, timedelta, timezone

import yaml

import dw_core
from tests.support.duckdb_files import opened
from tests.support.shop import run_dw

LEAD = dw_core.Person("depot_lead")
SEED = "seeds/zones.csv"
FILES = {
    "dbt_project.yml": "name: depot\n",
    SEED: "hub,zone\n0,north\n1,south\n",
    "models/schema.yml": "sources:\n  - name: raw\n    tables:\n      - name: parcels\n",
    "models/stg_parcels.sql": (
        "select p.id, p.hub, z.zone\nfrom {{ source('raw', 'parcels') }} as p\n"
        "left join {{ ref('zones') }} as z on p.hub = z.hub\n"
    ),
    "models/parcel_log.sql": "select * from {{ ref('stg_parcels') }}\n",
    "models/parcel_report.sql": "select zone, count(*) as parcels from {{ ref('parcel_log') }} group by 1\n",
    "models/zone_list.sql": "select distinct zone from {{ ref('zones') }}\n",
}
MODELS = {"stg_parcels": "view", "parcel_log": "incremental", "parcel_report": "table", "zone_list": "table"}
NEW_HUB = "update raw.parcels set hub = 7 where id % 4 = 0"
REPEATS = "insert into raw.parcels select * from raw.parcels where id < 30"


class Depot:
    def __init__(self, folder, *, files=None, configs=None, domain=None, **top):
        self.folder, self.dbt = folder, folder / "dbt"
        self.now = datetime(2026, 3, 2, 6, tzinfo=timezone.utc)
        self.files, self.configs = {**FILES, **(files or {})}, configs or {}
        for path, text in self.files.items():
            self.write(path, text)
        settings = {
            "warehouse": "duckdb:///depot.duckdb",
            "dbt": {"manifest": "dbt/target/manifest.json"},
            "domains": {
                "depot": {"approvers": [LEAD.name], "rebuild": {"airflow_dag": "build"}, **(domain or {})}
            },
            "tables": {"parcel_log": {"key": ["id"]}},
        }
        (folder / "dw.yml").write_text(yaml.safe_dump({**settings, **top}))
        self.project = dw_core.Project.load(folder / "dw.yml", clock=lambda: self.now)
        self.sql(
            "create schema raw;"
            "create table raw.parcels as select range as id, range % 2 as hub from range(400)"
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.project.close()

    def write(self, path, text):
        (self.dbt / path).parent.mkdir(parents=True, exist_ok=True)
        (self.dbt / path).write_bytes(text.encode())

    def read(self, path):
        return (self.dbt / path).read_bytes().decode()

    def sql(self, script):
        with opened(self.folder / "depot.duckdb") as warehouse:
            return warehouse.execute(script).fetchall()

    def build(self):
        """What `dbt build --full-refresh` would leave."""
        source = _entry("source", "parcels", "models/schema.yml", schema="raw", source_name="raw")
        source["meta"] = {"owner": "scanner_team"}
        nodes = {"seed.depot.zones": _entry("seed", "zones", SEED, config={"materialized": "seed"})}
        script = [f"create or replace table zones as from read_csv('{self.dbt / SEED}', header = true)"]
        ids = {"parcels": "source.depot.raw.parcels", "zones": "seed.depot.zones"}
        for name, materialized in MODELS.items():
            raw = self.read(f"models/{name}.sql")
            sql = re.sub(r"\{\{ ref\('(\w+)'\) }}", r"depot.main.\1", raw)
            sql = sql.replace("{{ source('raw', 'parcels') }}", "depot.raw.parcels")
            parents = [ids.get(n, f"model.depot.{n}") for n in re.findall(r"'(\w+)'\) }}", raw)]
            config = {"materialized": materialized, **self.configs.get(name, {})}
            nodes[f"model.depot.{name}"] = _entry(
                "model", name, f"models/{name}.sql", raw_code=raw, compiled_code=sql, config=config
            ) | {"depends_on": {"nodes": parents}}
            script.append(f"create or replace {materialized.replace('incremental', 'table')} {name} as {sql}")
        self.sql(";".join(script))
        metadata = {"project_name": "depot", "dbt_version": "1.11.0", "adapter_type": "duckdb"}
        metadata["dbt_schema_version"] = "https://schemas.getdbt.com/dbt/manifest/v12.json"
        manifest = {"metadata": metadata, "nodes": nodes, "sources": {ids["parcels"]: source}}
        self.write("target/manifest.json", json.dumps(manifest))

    def check(self):
        self.build()
        self.now += timedelta(days=1)
        return dw_core.check(self.project, "parcel_log")

    def break_with(self, fault):
        """A healthy day, then the fault: SQL, or a function that edits files."""
        self.check()
        fault() if callable(fault) else self.sql(fault)
        report = self.check()
        assert report.outcome == "fail", report.summary
        return self.incident

    @property
    def incident(self):
        return dw_core.get_incident(self.project, "INC-1")

    def step(self, step_id):
        return next(step for step in self.incident.plan.steps if step.id == step_id)

    def apply(self, diff):
        subprocess.run(["git", "apply"], cwd=self.dbt, input=diff.encode(), check=True)

    def approve(self):
        return dw_core.decide(self.project, "INC-1", "approve", LEAD)

    def claim(self):
        return dw_core.claim_rebuilds(self.project, "airflow")

    def dw(self, *arguments):
        return run_dw(self.folder, *arguments)


def _entry(kind, name, path, schema="main", **more):
    place = {"database": "depot", "schema": schema, "original_file_path": path}
    return {"resource_type": kind, "name": name, "package_name": "depot", **place, **more}
