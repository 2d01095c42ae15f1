"""What the real OpenLineage provider makes of the operators' results."""

import json
import os
import shutil
import subprocess
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from dw_airflow import DwCheckOperator, DwDbtOperator, DwPublishOperator, dw_metric, openlineage
from dw_airflow.compat import AirflowFailException
from dw_airflow.demo.local_airflow import LocalAirflow
from dw_core import extension
from tests.support.airflow_tasks import context, dag
from tests.support.dbt_artifacts import MARTS, add_dbt, run_dbt
from tests.support.mart import Mart
from tests.support.warehouses import DuckDbSite, PostgresSite

pytest.importorskip("airflow.providers.openlineage")


@pytest.fixture
def listening(monkeypatch):
    """As in a task of an Airflow that has a transport."""
    monkeypatch.setitem(sys.modules, openlineage._LISTENER, sys.modules.get(openlineage._LISTENER))


def lineage_of(task):
    from openlineage.client.serde import Serde

    found = task.get_openlineage_facets_on_complete(None)
    return [Serde.to_dict(each) for each in found.inputs], [each.name for each in found.outputs]


def assertions_of(dataset):
    listed = dataset["inputFacets"]["dataQualityAssertions"]["assertions"]
    assert listed == dataset["facets"]["dataQualityAssertions"]["assertions"]
    return {each["name"]: each for each in listed}


def last_events(folder, url):
    """Run the DAG, and return each task's last event.

    It has an Airflow of its own, with no scheduler: a transport would slow each task of the shared one.
    """
    shutil.copy(Path(__file__).parents[1] / "support/lineage_dag.py", folder)
    settings = {
        "AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps({"type": "file", "log_file_path": f"{folder}/event"}),
        "AIRFLOW__OPENLINEAGE__EXECUTION_TIMEOUT": "300",
        "AIRFLOW_CONN_SHOP": url,
        "PYTHONPATH": os.environ["PYTHONPATH"],
    }
    airflow = LocalAirflow(folder.parent / "home", folder, env=settings)
    airflow.home.mkdir()
    airflow.cli("db", "migrate")
    command = [sys.executable, "-m", "airflow", "dags", "test", "lineage"]
    done = subprocess.run(command, env=airflow.env, cwd=airflow.home, capture_output=True, text=True)
    events = [json.loads(file.read_text()) for file in folder.glob("event*")]
    ended = {each["job"]["name"]: each for each in events if each["eventType"] != "START"}
    tasks = [ended.get(f"lineage.{task}") for task in ("copy", "publish", "check")]
    assert all(tasks), done.stdout + done.stderr
    return tasks


@pytest.mark.slow
def test_real_tasks_name_the_datasets_that_airflows_sql_operator_names(postgres, tmp_path):
    dags = tmp_path / "dags"
    dags.mkdir()
    site = PostgresSite(dags, postgres.database())
    site.native(
        "create table shop.loaded as select n as id, case when n > 3 then 'Atlantis' end as region"
        " from generate_series(1, 10) n",
        "create table shop.orders_next (like shop.loaded)",
    )
    (dags / "dw.yml").write_text("tables: {shop.orders: {publish: {from: shop.orders_next}}}")
    copy, publish, check = last_events(dags, site.url)

    def names(datasets):
        return [(each["namespace"], each["name"]) for each in datasets]

    assert (publish["eventType"], check["eventType"]) == ("COMPLETE", "FAIL")
    assert names(check["inputs"]) == names(copy["inputs"])
    assert names(publish["inputs"]) == names(copy["outputs"])
    ((namespace, _),) = names(copy["outputs"])
    assert names(publish["outputs"]) == [(namespace, f"{site.database}.shop.orders")]
    assert all(each["success"] for each in assertions_of(publish["inputs"][0]).values())

    (loaded,) = check["inputs"]
    expected = {"success": False, "column": "region", "severity": "error", "actual": "6", "expected": "<= 0"}
    assert expected.items() <= assertions_of(loaded)["unique region"].items()
    metrics = loaded["inputFacets"]["dataQualityMetrics"]
    assert (metrics["rowCount"], metrics["columnMetrics"]["region"]["nullCount"]) == (10, 3)
    assert "Atlantis" not in json.dumps([publish, check])


def test_a_build_that_is_kept_back_fails_on_its_candidate_and_has_no_output(tmp_path, listening):
    with Mart(DuckDbSite(tmp_path)) as mart:
        mart.build(-1)
    task = DwPublishOperator(task_id="publish", table="shop.orders", config=tmp_path / "dw.yml", dag=dag())
    with pytest.raises(AirflowFailException):
        task.execute(context())
    (candidate,), outputs = lineage_of(task)
    assert (candidate["namespace"], candidate["name"]) == ("duckdb://site.duckdb", "site.shop.orders_next")
    assert assertions_of(candidate)["range amount"]["actual"] == "100"
    assert outputs == []


def test_dbts_tests_and_the_checks_of_a_table_make_one_input(shop, listening):
    shop.now = datetime.now(timezone.utc) - timedelta(hours=1)
    run_dbt(add_dbt(shop), orders_key="warn")
    task = DwDbtOperator(task_id="check", select=MARTS, config=shop.folder / "dw.yml", dag=dag())
    task.execute(context())
    inputs, _ = lineage_of(task)
    assert sorted(each["name"] for each in inputs) == ["shop.main.orders", "shop.main.totals"]
    (orders,) = (each for each in inputs if each["name"].endswith("orders"))
    warned = [each for each in assertions_of(orders).values() if not each["success"]]
    assert [each["severity"] for each in warned] == ["warn"]
    assert orders["inputFacets"]["dataQualityMetrics"]["rowCount"] == 1000


def test_a_metric_is_an_assertion_and_one_that_stops_nothing_is_a_warning(data, listening):
    data.settings["domains"]["orders"]["autonomy"] = "L1"
    data.settings["tables"]["main.orders"]["recorded"] = {"share": {"min": 0.5}}
    data.save()
    with dag():
        decorator = dw_metric(task_id="share", table="main.orders", metric="share", config=data.config)
        task = decorator(lambda: 0.25)().operator
    task.execute(context())
    (orders,), _ = lineage_of(task)
    expected = {"assertion": "metric", "success": False, "severity": "warn", "actual": "0.25"}
    assert expected.items() <= assertions_of(orders)["metric share"].items()
    assert "dataQualityMetrics" not in orders["inputFacets"]


def test_a_check_that_could_not_run_is_no_success(data, listening):
    task = DwCheckOperator(task_id="check", table="main.orders", config=data.config, dag=dag())
    task.execute(context())
    task.checks = {"metrics": {"broken": {"expr": "sum(nothing)"}}}
    with pytest.raises(AirflowFailException):
        task.execute(context())
    broken = assertions_of(lineage_of(task)[0][0])["metric broken"]
    assert (broken["success"], broken["status"]) == (False, "error")


def test_a_failure_to_report_fails_no_task_and_without_the_provider_nothing_is_tried(data, monkeypatch):
    tried = []

    def broken(*_, **__):
        tried.append(True)
        raise RuntimeError

    monkeypatch.setattr(extension, "openlineage_names", broken, raising=False)
    task = DwCheckOperator(task_id="check", table="main.orders", config=data.config, dag=dag())
    monkeypatch.delitem(sys.modules, openlineage._LISTENER, raising=False)
    task.execute(context())
    assert not tried
    monkeypatch.setitem(sys.modules, openlineage._LISTENER, None)
    assert task.execute(context())["table"] == "main.orders"
    assert tried
    assert lineage_of(task) == ([], [])
