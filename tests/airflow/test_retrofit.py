"""Where the cluster policy puts its gates and checks."""

from datetime import timedelta

import pytest
from airflow.exceptions import AirflowClusterPolicyViolation

from dw_airflow.compat.tasks import hooks_before
from dw_airflow.policy import dag_policy
from tests.support.airflow_tasks import BranchPythonOperator, EmptyOperator, TaskGroup, Work, dag


@pytest.fixture
def apply(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW__DW__CONFIG", str(tmp_path / "dw.yml"))
    monkeypatch.setenv("AIRFLOW__DW__CLUSTER_POLICY", "True")

    def run(pipeline, section):
        (tmp_path / "dw.yml").write_text(f"airflow: {section}")
        dag_policy(pipeline)
        return {(task.task_id, child) for task in pipeline.tasks for child in task.downstream_task_ids}

    return run


def guarded(pipeline):
    return {task.task_id for task in pipeline.tasks if hooks_before(task)}


def line(**kwargs):
    with dag(**kwargs) as pipeline:
        Work(task_id="build") >> Work(task_id="send")
    return pipeline


def test_it_does_nothing_until_it_is_turned_on(apply, monkeypatch):
    monkeypatch.delenv("AIRFLOW__DW__CLUSTER_POLICY")
    assert apply(line(), "{gates: [{dag: pipeline, name: board}]}") == {("build", "send")}


def test_a_gate_goes_first_and_a_check_last_and_only_once(apply):
    pipeline = line(default_args={"execution_timeout": timedelta(minutes=5), "trigger_rule": "all_success"})
    section = """
      gates: [{dag: pipeline, name: board}, {dag: other, name: x}]
      checks: [{dag: pipeline, table: a.b}]"""
    edges = {("dw_gate__board", "build"), ("build", "send"), ("send", "dw_check__a_b")}
    assert apply(pipeline, section) == edges
    dag_policy(pipeline)
    assert len(pipeline.tasks) == 4
    assert len(hooks_before(pipeline.get_task("build"))) == 1
    assert pipeline.get_task("dw_gate__board").execution_timeout is None


def test_named_tasks_give_check_then_gate_then_publish(apply):
    pipeline = line()
    section = """
      gates: [{dag: pipeline, name: board, before: send}]
      checks: [{dag: pipeline, table: t, after: [build]}]"""
    chain = {("build", "dw_check__t__build"), ("dw_check__t__build", "dw_gate__board__send")}
    assert apply(pipeline, section) >= chain | {("dw_gate__board__send", "send")}
    assert guarded(pipeline) == {"send"}


def test_a_task_group_is_checked_after_its_last_tasks(apply):
    with dag() as pipeline:
        with TaskGroup("dbt") as group:
            Work(task_id="staging") >> Work(task_id="mart")
        group >> Work(task_id="send")
    edges = apply(pipeline, "{checks: [{dag: pipeline, table: t, after: dbt}]}")
    assert {edge for edge in edges if "dw_check__t__dbt" in edge} == {
        ("dbt.mart", "dw_check__t__dbt"),
        ("dw_check__t__dbt", "send"),
    }


def test_one_rule_needs_no_list(apply):
    edges = apply(line(), "{checks: , gates: {dag: pipeline, name: board, before: send}}")
    assert ("dw_gate__board__send", "send") in edges


def test_a_branch_cannot_skip_the_gate(apply):
    with dag() as pipeline:
        BranchPythonOperator(task_id="choose", python_callable=lambda: "send") >> Work(task_id="send")
    edges = apply(pipeline, "{gates: [{dag: pipeline, name: board, before: send}]}")
    assert edges == {("choose", "send"), ("dw_gate__board__send", "send")}


def test_the_guard_passes_over_tasks_that_never_execute(apply):
    with dag() as pipeline:
        EmptyOperator(task_id="start") >> Work(task_id="send") >> Work(task_id="tidy")
    apply(pipeline, "{gates: [{dag: pipeline, name: board}]}")
    assert guarded(pipeline) == {"send"}


@pytest.mark.parametrize(
    ("section", "remedy"),
    [
        ("{gates: [{dag: pipeline, name: board, before: sned}]}", "Name one of these"),
        ("{gates: [{dag: pipeline, name: board, before: alert}]}", "would not wait for a gate"),
        ("{gates: [{dag: pipeline, table: board}]}", "entry 1 of airflow.gates should read"),
        ("{gate: []}", "takes the lists"),
        ("{gates: [", "not valid YAML"),
    ],
)
def test_a_rule_that_cannot_be_applied_stops_the_dag_from_loading(apply, section, remedy):
    pipeline = line()
    pipeline.get_task("build") >> Work(task_id="alert", trigger_rule="one_failed", dag=pipeline)
    with pytest.raises(AirflowClusterPolicyViolation, match=remedy):
        apply(pipeline, section)
