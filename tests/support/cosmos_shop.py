"""A dbt project on Postgres with a seed, an ephemeral model, two tables and a snapshot, for Cosmos to run."""

import psycopg
import yaml

from tests.support.dbt_project import run_dbt, write_project

_ID_IS_UNIQUE = [{"name": "id", "data_tests": ["unique"]}]
FILES = {
    "seeds/regions.csv": "region,name\n0,north\n1,south\n",
    "models/stg_orders.sql": """
        {{ config(materialized='ephemeral') }} select * from {{ source('raw', 'orders') }}
    """,
    "models/orders.sql": "{{ config(materialized='table') }} select * from {{ ref('stg_orders') }}",
    "models/big_orders.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('orders') }}",
    "models/revenue.sql": """
        {{ config(materialized='table') }}
        select name, sum(amount) as amount
        from {{ ref('big_orders') }} join {{ ref('regions') }} using (region) group by name
    """,
    "snapshots/orders_history.sql": """
        {% snapshot orders_history %}
        {{ config(unique_key='id', strategy='check', check_cols='all') }}
        select * from {{ ref('orders') }}
        {% endsnapshot %}
    """,
    "models/schema.yml": {
        "sources": [{"name": "raw", "tables": [{"name": "orders"}]}],
        "models": [{"name": "orders", "columns": _ID_IS_UNIQUE}],
    },
}


class CosmosShop:
    def __init__(self, folder, postgres):
        self.folder = folder
        self.url = postgres.database()
        output = {"type": "postgres", "host": "127.0.0.1", "port": postgres.port, "schema": "shop"}
        output |= {"user": "postgres", "password": "", "dbname": self.url.rpartition("/")[2]}
        profiles = yaml.safe_dump({"shop": {"target": "dev", "outputs": {"dev": output}}})
        write_project(folder, FILES | {"profiles.yml": profiles})
        self.sql("create schema raw; create table raw.orders (id int, region int, amount int)")
        self.load()
        run_dbt(folder, first="build")

    def load(self, copies=1):
        rows = f"select id, id % 2, 10 from generate_series(1, 100) id, generate_series(1, {copies}) copy"
        self.sql(f"truncate raw.orders; insert into raw.orders {rows}")

    def sql(self, statement):
        with psycopg.connect(self.url) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None
