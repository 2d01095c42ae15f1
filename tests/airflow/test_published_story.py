"""The support story with its marts published, in real Airflow, while a dashboard with no gate looks on."""

import subprocess
import sys
from contextlib import contextmanager

import duckdb
import pytest
import yaml

import dw_core
from dw_airflow.demo.example import Example, midnight
from tests.support import live_dashboard

MARTS = "path:models/marts"
EMEA_BACKLOG = """
    select (select sum(open_tickets) from {0}.backlog_by_region where region = 'EMEA'),
        (select count(*) from {0}.fct_open_tickets where region = 'EMEA')
"""


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def publish_the_marts(example):
    """What docs/publishing.md and docs/airflow.md tell its owner to do."""
    table = "+materialized: table"
    edit(example.dbt_project / "dbt_project.yml", table, f"{table}\n      +schema: candidates")
    config = yaml.safe_load(example.config.read_text())
    config["tables"][MARTS] = {"domain": "support", "publish": {"to": "main"}}
    example.config.write_text(yaml.safe_dump(config))
    dag_file = example.folder / "support_dbt.py"
    edit(dag_file, "DwCheckOperator, ", "DwCheckOperator, DwPublishOperator, ")
    publish = f'DwPublishOperator(task_id="publish", table="{MARTS}", config="dw.yml")'
    edit(dag_file, 'config="dw.yml")', f'config="dw.yml") >> {publish}')


def backlog(example, schema):
    with duckdb.connect(example.database, read_only=True) as warehouse:
        return warehouse.execute(EMEA_BACKLOG.format(schema)).fetchone()


@contextmanager
def dashboard(example):
    """Yields a function that gives each pair of figures that it has shown so far."""
    output = example.folder / "dashboard.txt"
    command = [sys.executable, live_dashboard.__file__, example.database, EMEA_BACKLOG.format("main")]
    with output.open("w") as file, subprocess.Popen(command, stdout=file) as process:

        def shown():
            assert process.poll() is None, "Its query failed."
            return output.read_text().splitlines()

        try:
            yield shown
        finally:
            process.kill()


@pytest.fixture
def example(stack):
    if stack.major < 3:
        pytest.skip("The example's DAGs are written for Airflow 3.")
    example = Example.copy("support_tickets", stack.data.folder)
    publish_the_marts(example)
    yield example
    stack.api.request("PATCH", "/dags/support_repair_watch", {"is_paused": True})


def test_a_dashboard_with_no_gate_never_shows_a_wrong_number(stack, example):
    with dw_core.Project.load(example.config) as project:
        example.measure_history(project)
        yesterday = dw_core.publish(project, MARTS, at=midnight(example.healthy_days[-1]))
        assert yesterday.status == "published", yesterday.summary
        good, _ = backlog(example, "main")
        stack.cli("dags", "reserialize")

        with dashboard(example) as shown:
            stack.until(shown, "the dashboard")
            load = stack.api.trigger("support_load", {"fault": True}, midnight(example.fault_day))
            assert stack.finish("support_load", load) == "success"
            (build,) = stack.run_ids("support_dbt")
            assert stack.finish("support_dbt", build) == "failed"
            assert "Kept back by INC-1" in stack.task_log("support_dbt", build, "publish")
            assert backlog(example, "main_candidates") == (380, 380)
            delivery = stack.api.trigger("support_delivery")
            stack.reach("support_delivery", delivery, "gate", "deferred")

            (incident,) = dw_core.list_incidents(project)
            example.apply_diffs(incident)
            dw_core.decide(project, incident.id, "approve", dw_core.Person("support_lead"))

            assert stack.finish("support_delivery", delivery) == "success"
            stack.until(lambda: len(shown()) > 1, "the dashboard to change")
            assert shown() == [f"{good} {good}", "2790 2790"]

        repaired = dw_core.get_incident(project, incident.id)
    assert (repaired.state, len(repaired.rebuilds)) == ("resolved", 1)
    assert stack.api.task_states("support_dbt", repaired.rebuilds[0].run_id)["publish"] == "success"
    _header, *groups = (example.folder / "emea_backlog.csv").read_text().splitlines()
    assert sum(int(group.split(",")[-1]) for group in groups) == 2790
