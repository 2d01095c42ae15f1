"""One running Airflow, of whichever version is installed, with its store and warehouse as Connections."""

import os
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest
import yaml

import dw_core
from dw_airflow.demo.local_airflow import LocalAirflow
from tests.support.airflow_stack import USERS, Stack
from tests.support.airflow_warehouse import APPROVER

TABLES = ("orders", "refunds")


class ConnectedStack(Stack):
    """Stack's ways to wait and to ask, around the DAGs beside this file."""

    def __init__(self, folder, postgres):
        self.urls = {"store": postgres.database(), "warehouse": postgres.database()}
        dags = shutil.copytree(Path(__file__).with_name("dags"), folder / "dags")
        self.config = dags / "dw.yml"
        domains = {t: {"approvers": [APPROVER], "rebuild": {"airflow_dag": f"{t}_build"}} for t in TABLES}
        tables = {f"public.{t}": {"domain": t, "key": ["id"]} for t in TABLES}
        self.config.write_text(yaml.safe_dump({"domains": domains, "tables": tables}))
        self.sql("create table delivered (orders bigint)")
        for table in TABLES:
            self.sql(f"create table {table} (id int); create table raw_{table} (id int)")
        settings = {
            "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
            "TEST_WAREHOUSE": self.urls["warehouse"],
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": postgres.database().replace("://", "+psycopg2://"),
            "AIRFLOW__DW__STORE_CONN_ID": "store",
            "AIRFLOW__DW__WAREHOUSE_CONN_ID": "warehouse",
            "AIRFLOW__DW__POLL_INTERVAL": "1",
        }
        LocalAirflow.__init__(self, folder / "home", dags, env=settings, users=USERS)

    def spawn(self, name, *arguments):
        LocalAirflow.spawn(self, name, *arguments)  # Each task starts cold, as a user's does.

    def add_connections(self):
        """In Airflow's database: one in the environment would spare the triggerer from asking for it."""
        for name, url in self.urls.items():
            parts = urlsplit(url)
            place = {"host": parts.hostname, "port": parts.port, "schema": parts.path[1:]}
            body = {"connection_id": name, "conn_type": "postgres", "login": parts.username, **place}
            self.api.request("POST", "/connections", body)

    def sql(self, statement):
        with psycopg.connect(self.urls["warehouse"]) as connection:
            cursor = connection.execute(statement)
            return cursor.description and cursor.fetchall()

    def load(self, table, ids):
        self.sql(f"truncate raw_{table}; insert into raw_{table} select unnest(array{list(ids)})")

    def incident(self, incident_id):
        with dw_core.Project.load(self.config, **self.urls) as project:
            return dw_core.get_incident(project, incident_id)


@pytest.fixture(scope="session")
def airflow(tmp_path_factory, postgres):
    with ConnectedStack(tmp_path_factory.mktemp("airflow"), postgres) as running:
        running.add_connections()
        yield running
