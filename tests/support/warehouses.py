"""An empty schema named `shop` on each engine, and a project that checks it."""

import http.client
import json
import re
import uuid
from contextlib import closing
from datetime import datetime, timezone
from urllib.parse import quote

import pytest
import sqlglot
from sqlglot import exp

import dw_core
from dw_core.warehouse.connect import connected
from tests.support.duckdb_files import opened
from tests.support.stand_ins import Relay

NOW = datetime(2026, 3, 2, 6, tzinfo=timezone.utc)


class Site:
    dialect: str
    url: str

    def __init__(self, folder):
        self.folder = folder

    def connect(self):
        """A connection of the kind that a caller would have."""
        raise NotImplementedError

    def native(self, *statements):
        with closing(self.connect()) as connection:
            for statement in statements:
                connection.cursor().execute(statement)

    def sql(self, *statements):
        """Run statements that are written for DuckDB."""
        self.native(*(sqlglot.transpile(s, read="duckdb", write=self.dialect)[0] for s in statements))

    def open(self, source=None, url=None):
        return connected(source or self.url, self.folder, url)

    def project(self, tables=None, warehouse=None, settings="", **more):
        (self.folder / "dw.yml").write_text(f"timezone: UTC\n{settings}")
        return dw_core.Project.load(
            self.folder / "dw.yml",
            warehouse=warehouse or self.url,
            overrides={"tables": tables or {}, **more},
            clock=lambda: NOW,
        )

    def dbt_project(self, sources, models, tables, warehouse=None, **more):
        """A project whose manifest has these sources, and `models` as SQL by name, all in `shop`."""
        nodes = {}
        for name in (*sources, *models):
            nodes[name] = {"name": name, "relation_name": f"shop.{name}", "resource_type": "source"}
        ids = {name: f"source.p.raw.{name}" for name in sources} | {
            name: f"model.p.{name}" for name in models
        }
        for name in sources:
            nodes[name]["source_name"] = "raw"
        for name, sql in models.items():
            parents = [ids[other] for other in ids if re.search(rf"shop\.{other}\b", sql)]
            nodes[name] |= {"resource_type": "model", "compiled_code": sql, "depends_on": {"nodes": parents}}
        manifest = {
            "sources": {ids[name]: nodes[name] for name in sources},
            "nodes": {ids[name]: nodes[name] for name in models},
        }
        (self.folder / "manifest.json").write_text(json.dumps(manifest))
        return self.project(tables, warehouse, dbt={"manifest": "manifest.json"}, **more)

    def check(self, table, settings=None, *, warehouse=None, **options):
        with self.project(settings and {table: settings}, warehouse) as project:
            return dw_core.check(project, table, **options)

    def stored(self):
        """Every byte that dw-gate has written."""
        return b"".join(path.read_bytes() for path in (self.folder / ".dw").rglob("*") if path.is_file())

    def close(self):
        pass


class DuckDbSite(Site):
    dialect = "duckdb"
    database = "site"
    url = "duckdb:///site.duckdb"

    def __init__(self, folder):
        super().__init__(folder)
        self.native("create schema shop")

    def connect(self):
        import duckdb

        return duckdb.connect(self.folder / "site.duckdb")

    def native(self, *statements):
        with opened(self.folder / "site.duckdb") as connection:
            for statement in statements:
                connection.execute(statement)


class PostgresSite(Site):
    dialect = "postgres"

    def __init__(self, folder, url):
        super().__init__(folder)
        self.url = url
        self.database = self.url.rpartition("/")[2]
        # Emptying one database is much quicker than making another.
        self.native(
            "drop schema if exists shop, public cascade; create schema shop; create schema public",
            f"alter database {self.database} reset all",
        )

    def connect(self, **options):
        import psycopg

        return psycopg.connect(self.url, **{"autocommit": True, **options})


class RelayedSite(Site):
    def __init__(self, folder, port):
        super().__init__(folder)
        self.relay = Relay(port)
        self.port = self.relay.server_port

    def error_after(self, answer):
        """What is raised when the service gives `answer` to `select nope`. The next query must still run."""
        self.relay.rules.append(lambda request: "nope" in request.text and answer)
        with self.open() as warehouse:
            with pytest.raises(dw_core.DwError) as caught:
                warehouse.run("select nope")
            assert warehouse.run("select 1") == [(1,)]
        return caught.value

    def close(self):
        self.relay.stop()


class SnowflakeSite(RelayedSite):
    dialect = "snowflake"

    def __init__(self, folder, port):
        super().__init__(folder, port)
        self.database = f"DB_{uuid.uuid4().hex[:12].upper()}"
        self.place = f"acme/{self.database}/SHOP?host=127.0.0.1&port={self.port}&protocol=http"
        self.url = f"snowflake://checker:hunter2@{self.place}"

    def connect(self, port=None):
        from snowflake import connector

        there = {
            "host": "127.0.0.1",
            "port": port or self.relay.target,
            "protocol": "http",
            "platform_detection_timeout_seconds": 0.0,
        }
        return connector.connect(
            account="acme", user="builder", password="-", database=self.database, schema="SHOP", **there
        )

    def statements(self):
        return [request.body["sqlText"] for request in self.relay.requests if "sqlText" in request.body]


class DatabricksSite(RelayedSite):
    dialect = "databricks"
    database = "main"

    def __init__(self, folder, port):
        super().__init__(folder, port)
        self.place = f"127.0.0.1:{self.port}/main/shop?http_path=/sql/1.0/warehouses/abc123&protocol=http"
        self.url = f"databricks://token:hunter2@{self.place}"
        self.native("drop schema if exists shop cascade", "create schema shop")

    def connect(self):
        from databricks.sdk import WorkspaceClient

        client = WorkspaceClient(host=f"http://127.0.0.1:{self.port}", token="hunter2", auth_type="pat")
        client.close = lambda: None  # The other engines' connections have this.
        return client

    def native(self, *statements):
        """Tables come out as on Databricks, and not as in Sail: named in lower case, and taking NULLs."""
        for statement in statements:
            statement = re.sub(r"shop\.`\w+`", lambda name: name[0].lower(), statement)
            if made := re.fullmatch(r"(?is)create table (\S+) as (.*)", statement):
                table, query = made.groups()
                columns = self.send(f"select * from ({query}) limit 0")["manifest"]["schema"]["columns"]
                typed = ", ".join(f"`{column['name']}` {column['type_text']}" for column in columns)
                self.send(f"create table {table} ({typed})")
                statement = f"insert into {table} {query}"
            self.send(statement)

    def send(self, statement):
        with closing(http.client.HTTPConnection("127.0.0.1", self.relay.target)) as server:
            request = {"statement": statement, "wait_timeout": "50s"}
            server.request("POST", "/api/2.0/sql/statements", json.dumps(request))
            answer = json.load(server.getresponse())
        assert answer["status"]["state"] == "SUCCEEDED", (answer["status"], statement)
        return answer

    def add_column_by_copying(self, request):
        """A rule for the relay, as Sail cannot alter a table. It takes only the documented statement."""
        if added := re.search(
            r"ALTER TABLE (\S+) ADD COLUMN (`\w+`) (\w+)$", request.body.get("statement", "")
        ):
            table, column, kind = added.groups()
            self.native(
                f"create table shop.wider as select *, cast(null as {kind}) as {column} from {table}",
                f"drop table {table}",
                f"create table {table} as select * from shop.wider",
            )
            return 200, self.send("drop table shop.wider")
        return None

    def open(self, source=None, url=None):
        return super().open(source, url or self.url)

    def project(self, tables=None, warehouse=None, **more):
        """A client does not name the SQL warehouse or the catalog, so dw.yml does."""
        return super().project(tables, warehouse, settings=f"warehouse: databricks://{self.place}\n", **more)

    def statements(self):
        return [request.body["statement"] for request in self.relay.requests if "statement" in request.body]


class BigQuerySite(RelayedSite):
    dialect = "bigquery"

    def __init__(self, folder, port, zetasql):
        super().__init__(folder, port)
        self.zetasql = zetasql
        self.database = f"project-{uuid.uuid4().hex[:12]}"
        self.url = f"bigquery://{self.database}/shop?api_endpoint=http://127.0.0.1:{self.port}"
        self.native("create schema shop")

    def connect(self, **options):
        from google.auth.credentials import AnonymousCredentials
        from google.cloud import bigquery

        there = {"api_endpoint": f"http://127.0.0.1:{self.port}"}
        return bigquery.Client(self.database, AnonymousCredentials(), client_options=there, **options)

    def native(self, *statements):
        with closing(self.connect()) as client:
            for statement in statements:
                client.query(statement).result()
        self.relay.requests.clear()

    def vet_queries(self):
        """Have ZetaSQL analyze each query of dw-gate's that the emulator took, on the tables of its time."""
        tables, seen = {}, set()
        for request, status, content in list(self.relay.exchanges):
            answer = json.loads(content or "{}") if status == 200 else {}
            if "tableReference" in answer:
                tables[self.database, "shop", answer["tableReference"]["tableId"]] = _fields_of(answer)
            job = request.body.get("configuration", {})
            was_taken = answer.get("status") and "errorResult" not in answer["status"]
            if was_taken and job.get("labels", {}).get("tool") and job["query"].get("query") not in seen:
                seen.add(job["query"]["query"])
                self.vet(job["query"]["query"], tables)

    def vet(self, script, known=None):
        """Fail unless ZetaSQL takes each statement. Tables that are not `known` are looked up now."""
        for sql in filter(str.strip, script.split(";\n")):
            tables = {}
            for name in {table.name for table in sqlglot.parse_one(sql, "bigquery").find_all(exp.Table)}:
                fields = (known or {}).get((self.database, "shop", name)) or self._fields_now(name)
                if fields:
                    tables |= dict.fromkeys([(self.database, "shop", name), ("shop", name), (name,)], fields)
            error = self.zetasql.error_in(sql, tables)
            assert error is None, f"{error}\n{sql}"

    def _fields_now(self, name):
        path = f"/bigquery/v2/projects/{self.database}/datasets/shop/tables/{quote(name)}"
        with closing(http.client.HTTPConnection("127.0.0.1", self.relay.target)) as emulator:
            emulator.request("GET", path)
            return _fields_of(json.load(emulator.getresponse()))

    def jobs(self):
        return [
            request.body["configuration"]
            for request in self.relay.requests
            if "configuration" in request.body
        ]

    def statements(self):
        return [job["query"]["query"] for job in self.jobs()]


def _fields_of(table):
    fields = table.get("schema", {}).get("fields", [])
    partitioning = table.get("timePartitioning")
    if partitioning and not partitioning.get("field"):
        return [*fields, {"name": "_PARTITIONTIME", "type": "TIMESTAMP", "pseudo": True}]
    return fields
