"""A shop's dbt project on Postgres, with a dozen models, that lives a day at a time in a running Airflow.

The schema `truth` has what really happened. The loader copies it to `raw`, and a fault spoils only that copy.
"""

import json
import shutil
from datetime import date, timedelta
from pathlib import Path

import psycopg

import dw_core
from dw_core.demo.scratch import compiled_models, midnight, run_dbt
from tests.support.dbt_project import write_project
from tests.support.shop import run_dw

FIRST_DAY = date(2026, 3, 2)
MARTS = "path:models/marts"
LEAD = ("--as", "data_lead")
FEEDS = {"orders": "ordered_at", "payments": "paid_at", "tickets": "opened_at"}


def _tested(model, **tests):
    return {"name": model, "columns": [{"name": name, "data_tests": its} for name, its in tests.items()]}


_SOURCES = (*FEEDS, "customers", "products")
MODELS = {
    **{f"staging/stg_{name}": f"select * from {{{{ source('raw', '{name}') }}}}" for name in _SOURCES},
    "intermediate/int_order_totals": """
        select order_id, sum(amount) as amount from {{ ref('stg_payments') }} group by order_id
    """,
    "marts/finance/fct_payments": "select * from {{ ref('stg_payments') }}",
    "marts/finance/fct_orders": """
        select orders.order_id, customer_id, product_id, ordered_at, totals.amount
        from {{ ref('stg_orders') }} as orders
        join {{ ref('int_order_totals') }} as totals on totals.order_id = orders.order_id
    """,
    "marts/finance/daily_revenue": """
        select cast(ordered_at as date) as order_date, count(*) as orders, sum(amount) as revenue
        from {{ ref('fct_orders') }} group by 1
    """,
    # It reads no other mart, and one day is too little of its sums for its own checks to notice.
    "marts/marketing/dim_customers": """
        select customers.customer_id, country, sum(totals.amount) as lifetime_value
        from {{ ref('stg_customers') }} as customers
        join {{ ref('stg_orders') }} as orders on orders.customer_id = customers.customer_id
        join {{ ref('int_order_totals') }} as totals on totals.order_id = orders.order_id
        group by 1, 2
    """,
    "marts/marketing/dim_products": "select * from {{ ref('stg_products') }}",
    "marts/support/fct_tickets": "select * from {{ ref('stg_tickets') }}",
}
SCHEMA = {
    "sources": [{"name": "raw", "tables": [{"name": name} for name in _SOURCES]}],
    "models": [
        _tested("stg_orders", customer_id=["not_null"]),
        _tested("fct_orders", order_id=["unique"]),
    ],
    "exposures": [
        {
            "name": "campaign",
            "type": "ml",
            "owner": {"name": "marketing"},
            "depends_on": ["ref('dim_customers')"],
        }
    ],
}
DW_YML = """
    warehouse: {warehouse}
    store: {store}
    dbt: {{manifest: target/manifest.json, schema: prod}}
    domains:
      default: {{approvers: [data_lead], rebuild: {{airflow_dag: month_dbt}}}}
    environments:
      dev:
        dbt: {{manifest: target/dev/manifest.json, schema: dev}}
"""
# About 300 orders on a weekday and 200 at the weekend, from 150 days before the month to its end.
_TRUTH = f"""
    create schema truth; create schema raw; select setseed(0.5);
    create table raw.customers as
        select id as customer_id, (array['DE', 'FR', 'US'])[1 + id % 3] as country
        from generate_series(1, 400) id;
    create table raw.products as select id as product_id, 5 + id as price from generate_series(1, 40) id;
    create table truth.orders as
        with days as (
            select timestamp '{FIRST_DAY}' + n * interval '1 day' as start, random() * 20 as extra
            from generate_series(-150, 31) n
        )
        select row_number() over () as order_id, 1 + floor(random() * 400)::int as customer_id,
            1 + floor(random() * 40)::int as product_id, start + random() * interval '23 hours' as ordered_at
        from days,
            generate_series(1, (extra + case when extract(isodow from start) > 5 then 190 else 290 end)::int);
    create table truth.payments as
        select order_id as payment_id, order_id, 20 + floor(random() * 60)::int as amount,
            ordered_at as paid_at
        from truth.orders;
    create table truth.tickets as
        select order_id as ticket_id, (array['mail', 'chat'])[1 + floor(random() * 2)::int] as channel,
            ordered_at as opened_at
        from truth.orders where order_id % 3 = 0;
"""


class Month:
    def __init__(self, stack, postgres):
        self.stack = stack
        self.folder = stack.data.folder / "month"
        self.url = postgres.database()
        self.day = FIRST_DAY - timedelta(days=1)
        self.revenue_model = "daily_revenue"
        self._tables = []
        self._write_project(postgres)
        self.sql(_TRUTH, *(f"create table raw.{feed} (like truth.{feed})" for feed in FEEDS))
        self.load(FIRST_DAY - timedelta(days=60), FIRST_DAY)

    def __enter__(self):
        self.stack.cli("dags", "reserialize")
        self.project = dw_core.Project.load(self.folder)
        return self

    def __exit__(self, *_):
        self.project.close()
        self.stack.api.request("PATCH", "/dags/month_repair_watch", {"is_paused": True})

    def sql(self, *statements):
        with psycopg.connect(self.url, autocommit=True) as warehouse:
            cursor = [warehouse.execute(statement) for statement in statements][-1]
            return cursor.fetchone() if cursor.description else None

    def dw(self, *arguments, status=0):
        done = run_dw(self.folder, *arguments)
        assert done.status == status, done.out + done.err
        return done.out + done.err

    def load(self, start, end, feeds=tuple(FEEDS)):
        for feed in feeds:
            within = f"{FEEDS[feed]} >= '{start}' and {FEEDS[feed]} < '{end}'"
            self.sql(
                f"insert into raw.{feed} select * from truth.{feed} where {within}", f"analyze raw.{feed}"
            )

    def reload_today(self, feed):
        self.sql(f"delete from raw.{feed} where {FEEDS[feed]} >= '{self.day}'")
        self.load(self.day, self.day + timedelta(days=1), [feed])

    def next_day(self, *, closed=False):
        self.day += timedelta(days=1)
        if not closed:
            self.load(self.day, self.day + timedelta(days=1))

    @property
    def night(self):
        """When the day's rows are built."""
        return midnight(self.day + timedelta(days=1))

    def quiet_days(self, days):
        """Load, run the SQL that dbt compiled, and check. Airflow and dbt would prove nothing new."""
        for _ in range(days):
            self.next_day()
            self.sql(*(f"truncate {table}; insert into {table} {query}" for table, query in self._tables))
            reports = dw_core.check_all(self.project, MARTS, at=self.night)
            assert dw_core.list_holds(self.project) == (), "\n".join(report.summary for report in reports)

    def build(self, expected="success"):
        """Run the night's DAG. Returns the reports of its check."""
        run = self.stack.api.trigger("month_dbt", logical_date=self.night)
        state = self.stack.finish("month_dbt", run)
        assert state == expected, "".join(
            self.stack.task_log("month_dbt", run, t) for t in ("dbt_build", "check")
        )
        if state == "success":
            self._tables = compiled_models(self.folder, "table")
        return self._xcom("month_dbt", run, "check")["tables"]

    def build_dev(self):
        """A developer's build, in the same checkout and database."""
        run_dbt(self.folder, "build", "--target", "dev", "--target-path", "target/dev")

    def start_readers(self):
        conf = {
            "warehouse": self.url,
            "finance": f"select sum(revenue)::bigint from prod.{self.revenue_model}",
            "marketing": "select sum(lifetime_value)::bigint from prod.dim_customers",
        }
        return self.stack.api.trigger("month_readers", conf)

    def figures_read(self, run):
        """What the two readers got, once they have run."""
        assert self.stack.finish("month_readers", run) == "success"
        return [json.loads(self._xcom("month_readers", run, name))[0] for name in ("finance", "marketing")]

    def true_revenue(self):
        """Of all the orders that have been loaded."""
        loaded = "order_id in (select order_id from raw.orders)"
        return self.sql(f"select sum(amount) from truth.payments where {loaded}")[0]

    def _xcom(self, dag_id, run, task_id):
        return self.stack.task(dag_id, run, task_id, "/xcomEntries/return_value")["value"]

    def _write_project(self, postgres):
        server = {"type": "postgres", "host": "127.0.0.1", "port": postgres.port, "user": "postgres"}
        server |= {"password": "", "dbname": self.url.rpartition("/")[2]}
        outputs = {target: server | {"schema": target} for target in ("prod", "dev")}
        kinds = {"intermediate": {"+materialized": "ephemeral"}, "marts": {"+materialized": "table"}}
        files = {
            **{f"models/{name}.sql": query for name, query in MODELS.items()},
            "models/schema.yml": SCHEMA,
            "dbt_project.yml": {"name": "shop", "profile": "shop", "models": {"shop": kinds}},
            "profiles.yml": {"shop": {"target": "prod", "outputs": outputs}},
            "dw.yml": DW_YML.format(warehouse=self.url, store=postgres.database()),
        }
        write_project(self.folder, files)
        shutil.copy(Path(__file__).with_name("month_dags.py"), self.folder)
