"""One dbt project as real dbt sees it for several targets and edits, and a checkout in which to use them."""

import shutil
from datetime import timedelta

import duckdb
import yaml

import dw_core
from tests.support.dbt_project import run_dbt, write_project
from tests.support.shop import START, run_dw

DATABASE = "bookshop"
LEAD = dw_core.Person("finance_lead")
REVENUE = "select order_id, amount from {{ ref('orders') }}"


def _only_as(name):
    return {"+enabled": f"{{{{ (env_var('MART', 'daily_revenue') == '{name}') | as_bool }}}}"}


def _unique_orders(name):
    return {"name": name, "columns": [{"name": "order_id", "data_tests": ["unique"]}]}


FILES = {
    "profiles.yml": {
        "shop": {
            "target": "prod",
            "outputs": {
                target: {"type": "duckdb", "path": f"{DATABASE}.duckdb", "schema": schema}
                for target, schema in {"prod": "analytics", "dev": "dbt_dev"}.items()
            },
        }
    },
    "dbt_project.yml": {
        "name": "shop",
        "profile": "shop",
        "models": {
            "shop": {
                "+materialized": "table",
                "daily_revenue": {
                    **_only_as("daily_revenue"),
                    "+alias": "{{ env_var('ALIAS', 'daily_revenue') }}",
                },
                "revenue_by_day": _only_as("revenue_by_day"),
                "takings": _only_as("takings"),
            }
        },
    },
    "models/schema.yml": {
        "sources": [{"name": "raw", "tables": [{"name": "payments"}]}],
        "models": [_unique_orders("daily_revenue"), _unique_orders("revenue_by_day")],
    },
    "models/orders.sql": "select * from {{ source('raw', 'payments') }}",
    "models/stores.sql": "select 1 as id",
    "models/daily_revenue.sql": REVENUE,
    "models/revenue_by_day.sql": REVENUE,
    "models/takings.sql": f"{REVENUE} where amount > 0",
}
RUNS = {
    "prod": "build",
    "dev": "build --target dev",
    "renamed": ("build", {"MART": "revenue_by_day"}),
    "aliased": ("parse", {"ALIAS": "revenue"}),
    "rewritten": ("parse", {"MART": "takings"}),
}


def run_all(folder):
    """Returns the folder that has each run's artifacts."""
    write_project(folder, FILES)
    with duckdb.connect(folder / f"{DATABASE}.duckdb") as warehouse:
        warehouse.execute(
            "create schema raw; create table raw.payments as select 1 as order_id, 10 as amount"
        )
    run_dbt(folder, **RUNS)
    return folder / "runs"


class Checkout:
    """Starts with production's manifest, and healthy tables for both targets. `url` is for Postgres."""

    def __init__(self, folder, runs, url=None):
        self.folder, self.runs, self.url, self.now = folder, runs, url, START
        self.config = {
            "warehouse": url or f"duckdb:///{DATABASE}.duckdb",
            "values": "off",
            "diagnosis": {"max_queries": 0},
            "dbt": {"manifest": "target/manifest.json"},
            "domains": {"finance": {"approvers": ["finance_lead"], "rebuild": {"airflow_dag": "daily"}}},
            "consumers": {"payouts": {"reads": ["raw.payments"]}, "board": {"reads": ["daily_revenue"]}},
        }
        self.configure()
        self.sql(*(f"create schema {schema}" for schema in ("raw", "analytics", "dbt_dev")))
        self.build("raw.payments", "analytics.orders", "analytics.daily_revenue")
        self.build("dbt_dev.orders", "dbt_dev.daily_revenue")
        self.dbt("prod")

    def configure(self, **top):
        self.config.update(top)
        (self.folder / "dw.yml").write_text(yaml.safe_dump(self.config))

    def dbt(self, run):
        """Leave the manifest of one of `RUNS` in the target folder."""
        (self.folder / "target").mkdir(exist_ok=True)
        shutil.copyfile(self.runs / run / "manifest.json", self.folder / "target/manifest.json")

    def sql(self, *statements):
        if self.url:
            import psycopg2

            connection = psycopg2.connect(self.url)
        else:
            connection = duckdb.connect(self.folder / f"{DATABASE}.duckdb")
        connection.cursor().execute(";".join(statements))
        connection.commit()
        connection.close()

    def build(self, *tables, rows=500):
        select = f"select n as order_id, 10 as amount from generate_series(1, {rows}) as numbers(n)"
        self.sql(*(f"drop table if exists {table}; create table {table} as {select}" for table in tables))

    def project(self, environment=None):
        return dw_core.Project.load(self.folder, environment=environment, clock=lambda: self.now)

    def call(self, function, *arguments, environment=None, **options):
        """Call a function of dw_core with a project of its own, as another process would."""
        with self.project(environment) as project:
            return function(project, *arguments, **options)

    def check(self, table="daily_revenue", environment=None):
        self.now += timedelta(days=1)
        return self.call(dw_core.check, table, environment=environment)

    def gate(self, name="daily_revenue", **options):
        return self.call(dw_core.gate, name, **options).status

    def break_revenue(self):
        """One healthy check, and then an empty table. Returns the incident's id."""
        self.check()
        self.build("analytics.daily_revenue", rows=0)
        return self.check().incident

    def dw(self, *arguments):
        return run_dw(self.folder, *arguments)
