import pytest

import dw_core
from dw_airflow import DwGateSensor, DwHook
from dw_airflow.compat import AirflowFailException
from tests.support.airflow_tasks import context, dag


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("AIRFLOW__CORE__EXECUTOR", "CeleryExecutor"),
        ("AIRFLOW__CORE__EXECUTOR", "LocalExecutor,k8s:KubernetesExecutor"),
        ("AIRFLOW__CORE__EXECUTOR", "airflow.providers.amazon.aws.executors.ecs.AwsEcsExecutor"),
        ("AIRFLOW_IS_K8S_EXECUTOR_POD", "True"),
    ],
)
def test_a_sqlite_store_is_refused_when_workers_span_machines(tmp_path, monkeypatch, variable, value):
    (tmp_path / "dw.yml").write_text("lineage: {main.orders: {reads: []}}")
    gate = DwGateSensor(task_id="gate", name="main.orders", config=tmp_path / "dw.yml", dag=dag())
    monkeypatch.setenv(variable, value)
    with pytest.raises(AirflowFailException, match=r"every gate would open.*store_conn_id"):
        gate.execute(context())
    assert not (tmp_path / ".dw").exists()


def test_the_working_folder_is_never_searched_for_a_config(tmp_path, monkeypatch):
    (tmp_path / "dw.yml").write_text("{}")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(dw_core.DwError, match=r"There is no dw\.yml in"), DwHook().project():
        pass


def test_a_relative_config_starts_at_the_dag_file(tmp_path):
    pipeline = dag()
    pipeline.fileloc = str(tmp_path / "team/pipeline.py")
    gate = DwGateSensor(task_id="gate", name="orders", config="dw.yml", dag=pipeline)
    assert gate.hook.config == str(tmp_path / "team/dw.yml")


@pytest.mark.parametrize("seconds", ["0", "soon", "nan"])
def test_a_bad_poll_interval_is_explained(monkeypatch, seconds):
    monkeypatch.setenv("AIRFLOW__DW__POLL_INTERVAL", seconds)
    with pytest.raises(dw_core.DwError, match="poll_interval"):
        DwGateSensor(task_id="gate", name="orders", dag=dag())
