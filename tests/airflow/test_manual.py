"""The Airflow examples in the README and docs, each run inside a DAG that has the tasks it speaks of."""

import sys
from types import SimpleNamespace

import pytest

import dw_airflow
from dw_airflow.compat import AIRFLOW_3, DAG, BaseOperator
from dw_airflow.compat.tasks import hooks_before
from tests.support.manual import example

if AIRFLOW_3:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.sdk import task
else:
    from airflow.decorators import task
    from airflow.operators.bash import BashOperator


class Domino(BaseOperator):
    def __init__(self, *, project, command, **kwargs):
        super().__init__(**kwargs)


def run(page, containing, *theirs):
    with DAG("theirs", schedule=None) as dag:
        names = {name: getattr(dw_airflow, name) for name in dw_airflow.__all__}
        names |= {name: BashOperator(task_id=name, bash_command="true") for name in theirs}
        exec(example(page, "python", containing), names := names | {"task": task})
    return dag, names


def edges(dag):
    return {(each.task_id, after) for each in dag.tasks for after in each.downstream_task_ids}


@pytest.mark.parametrize(
    ("page", "builder", "reader"),
    [("README.md", "dbt_build", "deliver"), ("docs/airflow.md", "dbt_build", "send_report")],
)
def test_the_lines_to_add_check_after_the_build_and_gate_before_the_reader(page, builder, reader):
    dag, _ = run(page, "build_repair_dag()", builder, reader)
    assert edges(dag) == {(builder, "check"), ("gate", reader)}


def test_the_guide_for_a_new_user_adds_one_task_and_a_gate():
    assert edges(run("docs/start.md", "DwDbtOperator", "dbt_build")[0]) == {("dbt_build", "check")}
    assert edges(run("docs/start.md", "DwGateSensor", "send_report")[0]) == {("gate", "send_report")}


def test_publishing_follows_the_check_after_dbt():
    dag, _ = run("docs/airflow.md", "DwPublishOperator", "dbt_build")
    assert edges(dag) == {("dbt_build", "check"), ("check", "publish")}


def test_checks_can_be_declared_and_mapped():
    dag, _ = run("docs/airflow.md", ".expand(")
    assert dag.task_ids == ["check", "check_all"]


@pytest.mark.slow
def test_a_function_becomes_a_metric():
    dag, names = run("docs/airflow.md", "@task.dw_metric")
    with dag:
        assert names["coded_share"]().operator.metric == "coded_share"


def test_the_domino_job_is_gated_and_guarded(monkeypatch):
    monkeypatch.setitem(sys.modules, "domino.airflow", SimpleNamespace(DominoOperator=Domino))
    dag, names = run("docs/recipes.md", "DominoOperator")
    assert edges(dag) == {("gate", "score")}
    assert [hook.name for hook in hooks_before(names["score"])] == ["signal_model"]
