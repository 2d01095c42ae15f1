"""A dbt project without dbt: tables built directly in DuckDB, and a manifest shaped like dbt's."""

import hashlib
import json
import re
from datetime import datetime, timedelta, timezone

import yaml

import dw_core
from tests.support.duckdb_files import kept_open, opened

START = datetime(2026, 3, 2, 6, tzinfo=timezone.utc)
_REF = re.compile(r"\{\{ (?:ref\(|source\('raw', )'(\w+)'\) \}\}")
_VARIABLE = re.compile(r"\{\{ (?:env_)?var\('(\w+)'\) \}\}")
_INCREMENTAL = re.compile(r"\{% if is_incremental\(\) %\}(.*?)\{% endif %\}", re.DOTALL)


class Pipeline:
    """In a model's SQL, `@name` is short for its `ref` or `source`."""

    def __init__(self, folder, compiled=True):
        self.folder = folder
        self.compiled = compiled
        self.now = START
        self.nodes = {}
        self.tests = {}
        self.macros = {}
        self.variables = {}
        """As SQL, for both `var` and `env_var`."""
        self.config = {"warehouse": "duckdb:///shop.duckdb", "dbt": {"manifest": "manifest.json"}}
        self._pending = []
        self._project = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._project:
            self._project.close()

    def source(self, name, sql, **more):
        self.nodes[name] = _entry("source", name, "raw", source_name="raw", **more)
        self.sql(f"create or replace table raw.{name} as {sql}")

    def seed(self, name, sql):
        self.nodes[name] = _entry(
            "seed", name, "main", config={"materialized": "seed"}, checksum=_checksum(sql)
        )
        self.sql(f"create or replace table main.{name} as {sql}")

    def model(self, name, sql, materialized="table", unique=None, **more):
        def reference(match):
            is_source = self.nodes[match[1]]["resource_type"] == "source"
            return f"{{{{ source('raw', '{match[1]}') }}}}" if is_source else f"{{{{ ref('{match[1]}') }}}}"

        code = re.sub(r"@(\w+)", reference, sql)
        parents = [self.nodes[parent]["unique_id"] for parent in dict.fromkeys(_REF.findall(code))]
        self.nodes[name] = node = _entry(
            "snapshot" if materialized == "snapshot" else "model",
            name,
            "main",
            config={"materialized": materialized},
            raw_code=code,
            checksum=_checksum(code),
            depends_on={"nodes": parents},
            **more,
        )
        if materialized == "ephemeral":
            node["relation_name"] = None
        if unique:
            self.tests[f"test.shop.unique_{name}"] = {
                "resource_type": "test",
                "name": f"unique_{name}",
                "test_metadata": {"name": "unique", "kwargs": {"column_name": unique}},
                "attached_node": node["unique_id"],
                "depends_on": {"nodes": [node["unique_id"]]},
            }

    def id(self, name):
        node = self.nodes[name]
        return f"{node['schema']}.{name}" if node["relation_name"] else node["unique_id"]

    def sql(self, *statements):
        """Run with the next build."""
        self._pending += statements

    def query(self, sql):
        with opened(self.folder / "shop.duckdb") as warehouse:
            return warehouse.execute(sql).fetchall()

    def build(self, skip=()):
        with opened(self.folder / "shop.duckdb") as warehouse:
            warehouse.execute(";".join(["begin", "create schema if not exists raw", *self._pending]))
            built = {name for (name,) in warehouse.execute("show tables").fetchall()}
            for name, node in self.nodes.items():
                kind = node["config"].get("materialized")
                if "raw_code" not in node or name in skip or kind == "ephemeral":
                    continue
                appends = name in built and "is_incremental" in node["raw_code"]
                sql = self._compile(name, appends)
                if self.compiled:
                    node["compiled_code"] = sql
                made = "view" if kind == "view" else "table"
                verb = f"insert into main.{name}" if appends else f"create or replace {made} main.{name} as"
                warehouse.execute(f"{verb} ({sql})")
            warehouse.execute("commit")
        self._pending = []
        self.write_manifest()

    def write_manifest(self):
        entries = {node["unique_id"]: node for node in self.nodes.values()}
        manifest = {
            "metadata": {"project_name": "shop", "adapter_type": "duckdb"},
            "nodes": {u: e for u, e in entries.items() if not u.startswith("source")} | self.tests,
            "sources": {u: e for u, e in entries.items() if u.startswith("source")},
            "macros": self.macros,
        }
        (self.folder / "manifest.json").write_text(json.dumps(manifest))

    @property
    def project(self):
        if self._project is None:
            (self.folder / "dw.yml").write_text(yaml.safe_dump(self.config))
            self._project = dw_core.Project.load(self.folder / "dw.yml", clock=lambda: self.now)
        return self._project

    def good_days(self, *tables, days=1, **settings):
        """Build, and see the tables pass. `settings` are the first table's in dw.yml."""
        if settings:
            self.config["tables"] = {self.id(tables[0]): settings}
        if self._pending or not (self.folder / "manifest.json").exists():
            self.build()
        with kept_open(self.folder / "shop.duckdb"):
            for _ in range(days):
                for table in tables:
                    report = dw_core.check(self.project, table)
                    assert report.outcome not in ("fail", "error"), report.summary
                self.now += timedelta(days=1)

    def incident(self, table):
        with kept_open(self.folder / "shop.duckdb"):
            report = dw_core.check(self.project, table)
        assert report.outcome == "fail", report.summary
        return dw_core.get_incident(self.project, report.incident)

    def diagnosis(self, table, *faults, skip=()):
        self.sql(*faults)
        self.build(skip)
        return self.incident(table).diagnosis

    def _compile(self, name, appends=False):
        """As dbt does, with ephemeral models written in front as CTEs."""
        inlined = {}

        def resolve(name):
            def relation(match):
                if found := self.nodes[match[1]]["relation_name"]:
                    return found
                inlined[match[1]] = resolve(match[1])
                return f"__dbt__cte__{match[1]}"

            code = _INCREMENTAL.sub(r"\1" if appends else "", self.nodes[name]["raw_code"])
            code = _VARIABLE.sub(lambda match: self.variables[match[1]], code)
            return _REF.sub(relation, code).replace("{{ this }}", f'"shop"."main"."{name}"')

        sql = resolve(name).strip()
        if not inlined:
            return sql
        ctes = ", ".join(f"__dbt__cte__{parent} as (\n{code}\n)" for parent, code in inlined.items())
        return f"with {ctes}, {sql[4:]}" if sql.startswith("with") else f"with {ctes} {sql}"


def causes(diagnosis):
    return [(each.kind, each.table) for each in diagnosis.findings if not each.effect_of] or diagnosis


def effects(diagnosis):
    return [(each.kind, each.table) for each in diagnosis.findings if each.effect_of]


def _entry(kind, name, schema, **more):
    return {
        "unique_id": f"{kind}.shop.{'raw.' if kind == 'source' else ''}{name}",
        "resource_type": kind,
        "name": name,
        "package_name": "shop",
        "database": "shop",
        "schema": schema,
        "relation_name": f'"shop"."{schema}"."{name}"',
        "config": {},
        **more,
    }


def _checksum(text):
    return {"name": "sha256", "checksum": hashlib.sha256(text.encode()).hexdigest()}
