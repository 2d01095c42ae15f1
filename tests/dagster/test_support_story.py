"""The support story with its marts published: real dbt on Postgres, under the daemon's own code."""

import runpy
import threading
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import dagster as dg
import duckdb
import psycopg
import pytest
import yaml
from dagster_dbt import DbtCliResource, DbtProject, dbt_assets

import dw_core
from dw_core.demo.scratch import compiled_models, copy_example, midnight, run_dbt
from dw_dagster import DwResource, build_dw_definitions, build_dw_published_assets
from dw_dagster.demo.local_dagster import offline_dbt
from tests.support.dagster_daemon import with_daemon
from tests.support.dagster_site import Site, built, failure

pytestmark = pytest.mark.slow
EXAMPLE = Path(__file__).parents[2] / "example_dags" / "support_tickets"
STORY = runpy.run_path(str(EXAMPLE / "generate.py"))
BACKLOG = "select sum(open_tickets) from {}.backlog_by_region where region = 'EMEA'"
# One statement, so that it also shows whether the three tables changed together.
DASHBOARD = f"""select ({BACKLOG.format("marts")}),
    (select open_tickets from marts.sla_by_region where region = 'EMEA'),
    (select count(*) from marts.fct_open_tickets where region = 'EMEA')"""
SETUP = """
create schema raw; create schema marts;
create table raw.groups (id integer, name text);
create table raw.tickets (
    id bigint, group_id integer, status text, priority text,
    created_at timestamp, updated_at timestamp, loaded_at timestamp
)
"""
AGE_ON_DUCKDB = "date_diff('hour', tickets.created_at, tickets.loaded_at)"
AGE_ON_POSTGRES = "cast(extract(epoch from tickets.loaded_at - tickets.created_at) / 3600 as bigint)"


def edit(file, change):
    document = yaml.safe_load(file.read_text())
    change(document)
    file.write_text(yaml.safe_dump(document))


class Helpdesk:
    """A copy of the example, moved from DuckDB to Postgres, whose marts dbt builds as candidates."""

    def __init__(self, parent, url):
        self.url, self.folder = url, copy_example(EXAMPLE, parent)
        self.dbt = self.folder / "dbt"
        parts = urlsplit(url)
        target = {
            "type": "postgres",
            "host": parts.hostname,
            "port": parts.port,
            "schema": "main",
            "threads": 1,
        }
        target |= {"user": parts.username, "password": parts.password or "", "dbname": parts.path[1:]}
        edit(self.dbt / "profiles.yml", lambda file: file["support"]["outputs"].update(local=target))
        edit(
            self.dbt / "dbt_project.yml",
            lambda file: file["models"]["support"]["marts"].update({"+schema": "next"}),
        )
        edit(self.folder / "dw.yml", self._publish_marts)
        model = self.dbt / "models/marts/fct_open_tickets.sql"
        model.write_text(model.read_text().replace(AGE_ON_DUCKDB, AGE_ON_POSTGRES))
        self.sql(SETUP)

    def _publish_marts(self, config):
        tickets = config["tables"]["main.fct_open_tickets"]
        config["tables"] = {"path:models/marts": {"publish": {"to": "marts"}}, "fct_open_tickets": tickets}
        config["domains"]["support"]["rebuild"] = {"dagster_job": "build"}
        config["consumers"]["support_ops_assistant"]["reads"] = ["marts.backlog_by_region"]
        config["warehouse"] = self.url

    def sql(self, statement):
        with psycopg.connect(self.url) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchone() if cursor.description else None

    def load(self, day, fault=False):
        STORY["load"](self.folder / "raw_rows.duckdb", day, fault)
        with duckdb.connect(self.folder / "raw_rows.duckdb") as source, psycopg.connect(self.url) as target:
            for table in ("raw.groups", "raw.tickets"):
                source.execute(f"copy {table} to '{self.folder}/rows.csv' (header false)")
                target.execute(f"truncate {table}")
                with target.cursor().copy(f"copy {table} from stdin (format csv)") as copy:
                    copy.write((self.folder / "rows.csv").read_bytes())

    def live_through(self, project, days):
        """dbt builds the first day. The others reuse the SQL that it compiled."""
        self.load(days[0])
        run_dbt(self.dbt, "build")
        models = compiled_models(self.dbt, "table")
        for day in days:
            self.load(day)
            self.sql(";".join(f"truncate {table}; insert into {table} {sql}" for table, sql in models))
            publication = dw_core.publish(project, "path:models/marts", at=midnight(day))
            assert publication.status == "published", publication.summary

    @contextmanager
    def dashboard(self):
        """A reader with no gate, which queries without a pause worth the name. Yields each change it sees."""
        seen, stop = [self.sql(DASHBOARD)], threading.Event()

        def poll():
            with psycopg.connect(self.url, autocommit=True) as connection:
                is_last = False
                while not is_last:
                    is_last = stop.wait(0.02)
                    try:
                        row = connection.execute(DASHBOARD).fetchone()
                    except psycopg.Error as error:
                        row = error
                    if row != seen[-1]:
                        seen.append(row)

        thread = threading.Thread(target=poll)
        thread.start()
        try:
            yield seen
        finally:
            stop.set()
            thread.join()


def site_of(helpdesk, delivered):
    project = DbtProject(helpdesk.dbt)

    @dbt_assets(manifest=project.manifest_path, project=project)
    def models(context: dg.AssetExecutionContext, dbt: DbtCliResource, dw: DwResource):
        yield from dw.dbt(context, dbt, ["build"])

    @dg.asset(deps=[dg.AssetKey(["published", "next", "backlog_by_region"])])
    def delivery(context: dg.AssetExecutionContext, dw: DwResource) -> None:
        dw.gate(context)
        delivered.extend(helpdesk.sql(BACKLOG.format("marts")))

    marts = build_dw_published_assets(dg.Definitions([models]), ["path:models/marts"])
    defs = dg.Definitions(
        [models, marts, delivery],
        jobs=[dg.define_asset_job("build")],
        resources={"dbt": DbtCliResource(project)},
    )
    dw = DwResource(config=helpdesk.folder / "dw.yml", writer=helpdesk.url)
    return Site(build_dw_definitions(defs, dw, sensor_interval_seconds=1))


def test_a_dashboard_with_no_gate_never_shows_the_wrong_backlog(tmp_path, postgres, monkeypatch):
    monkeypatch.setenv("PATH", str(offline_dbt(tmp_path).parent), prepend=":")
    helpdesk, delivered = Helpdesk(tmp_path, postgres.database()), []
    with dw_core.Project.load(helpdesk.folder, writer=helpdesk.url) as project:
        helpdesk.live_through(project, STORY["HEALTHY_DAYS"][-14:])
        (yesterday,) = helpdesk.sql(BACKLOG.format("marts"))

        with with_daemon(site_of(helpdesk, delivered), monkeypatch) as site, helpdesk.dashboard() as seen:
            helpdesk.load(STORY["FAULT_DAY"], fault=True)
            result = site.run(tags={"dw/at": midnight(STORY["FAULT_DAY"]).isoformat()})
            assert "Kept back by INC-1" in failure(result)
            assert not [key for key in built(result) if key.startswith("published/")]
            assert (helpdesk.sql(BACKLOG.format("main_next")), delivered) == ((380,), [])
            assert "group\\_regions" in site.shown("published/next/fct_open_tickets", "dw_checks").description

            STORY["fix"](helpdesk.dbt)
            plan = dw_core.get_incident(project, "INC-1").plan
            assert "main.group_regions" in plan.tables
            assert site.decide("INC-1", plan.digest, name="support_lead").success
            for step in dw_core.get_incident(project, "INC-1").waiting_steps:
                dw_core.mark_done(project, "INC-1", step.id, dw_core.Person("support_lead"))
            for _ in range(5):
                if not delivered:
                    site.daemon_tick()
            runs = site.instance.get_runs(ascending=True)
            backlog = dg.AssetKey(["published", "next", "backlog_by_region"])
            (publication,) = site.instance.fetch_materializations(backlog, 5).records

        assert dw_core.get_incident(project, "INC-1").state == "resolved"
    assert seen == [(yesterday,) * 3, (2790,) * 3]
    assert delivered == [2790]
    after_approval = [(run.job_name, run.is_success) for run in runs[2:]]
    assert after_approval == [("build", True), ("dw_publish", True), ("build", True)]
    assert publication.run_id == runs[3].run_id
