"""The flows of docs/prefect.md, served by a real runner, with real dbt."""

import csv
import sys
from pathlib import Path

import pytest
import yaml
from prefect.client.schemas.filters import LogFilter
from prefect.exceptions import ObjectNotFound
from prefect.states import Scheduled

import dw_core
from dw_airflow.demo.example import Example
from dw_core.extension.demo import Processes, isolated_environment, midnight
from dw_prefect import dw_repair
from tests.support.manual import example
from tests.support.prefect_runs import artifacts_of, runs_of
from tests.support.shop import run_dw

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]
PATIENCE = 900
"""Seconds for one step, which takes a few on a quiet machine."""


@pytest.fixture
def support(tmp_path, monkeypatch):
    support = Example.copy("support_tickets", tmp_path)
    config = yaml.safe_load(support.config.read_text())
    config |= yaml.safe_load(example("docs/prefect.md", "yaml", "prefect_deployment"))
    support.config.write_text(yaml.safe_dump(config))
    (support.folder / "flows.py").write_text(example("docs/prefect.md", "python", "serve("))
    monkeypatch.chdir(support.folder)
    return support


@pytest.fixture
def runner(support):
    environment = isolated_environment(Path(sys.executable)) | {"PREFECT_LOGGING_TO_API_ENABLED": "true"}
    processes = Processes("Prefect", support.folder, environment)
    processes.start("serve", [sys.executable, "flows.py"])
    yield processes
    processes.stop()


def test_a_broken_build_holds_the_delivery_until_one_approved_rebuild_is_verified(server, support, runner):
    def deployment(name):
        try:
            return server.read_deployment_by_name(name).id
        except ObjectNotFound:
            return None

    def start(name, **options):
        found = runner.wait_for(lambda: deployment(name), name, PATIENCE)
        return server.create_flow_run_from_deployment(found, **options)

    def ending(run):
        runner.wait_for(lambda: server.read_flow_run(run.id).state.is_final(), run.name, PATIENCE)
        return server.read_flow_run(run.id).state

    def log(run):
        lines = server.read_logs(LogFilter(flow_run_id={"any_": [run.id]}))
        return "\n".join(line.message for line in lines)

    with dw_core.Project.load() as project:
        support.measure_history(project)
    support.load(support.fault_day, fault=True)
    broken = start("build/nightly", state=Scheduled(scheduled_time=midnight(support.fault_day)))
    assert "INC-1" in ending(broken).message
    assert ending(broken).is_failed()
    assert support.figure() == "380"
    (artifact,) = artifacts_of(server, broken.id)
    shown = artifact.data.replace("\\", "")
    for words in "group_regions", "emea_support_ops", "Run the Prefect deployment build/nightly once":
        assert words in shown

    delivery = start("deliver/morning")
    runner.wait_for(lambda: "emea_support_ops is held by INC-1" in log(delivery), "the gate", PATIENCE)
    dw_repair()
    assert len(runs_of(server, broken.deployment_id)) == 1

    with dw_core.Project.load() as project:
        support.apply_diffs(dw_core.get_incident(project, "INC-1"))
    assert run_dw(support.folder, "approve", "INC-1", "--as", "support_lead").status == 0
    assert ending(start("dw-repair/watch")).is_completed()
    _, rebuild = runs_of(server, broken.deployment_id)
    assert ending(rebuild).is_completed(), log(rebuild)
    assert not Path("emea_backlog.csv").exists()

    dw_repair()
    dw_repair()
    assert ending(delivery).is_completed()
    with Path("emea_backlog.csv").open() as delivered:
        assert sum(int(row["open_tickets"]) for row in csv.DictReader(delivered)) == 2790
    assert len(runs_of(server, broken.deployment_id)) == 2
    with dw_core.Project.load() as project:
        incident = dw_core.get_incident(project, "INC-1")
    assert incident.state is dw_core.State.RESOLVED
    built = yaml.safe_load((support.dbt_project / "target/run_results.json").read_text())["args"]["select"]
    assert built == list(incident.rebuilds[0].select)
    (receipt,) = support.folder.glob(".dw/**/*.html")
    for words in "Prefect deployment build/nightly", str(rebuild.id), "support_lead":
        assert words in receipt.read_text()
