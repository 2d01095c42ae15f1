"""Real Cosmos and dbt on Postgres. The last test runs them from a git bundle in a real Airflow."""

import shutil
from collections import Counter
from importlib.util import find_spec
from types import SimpleNamespace

import pytest
import yaml

import dw_core
from dw_airflow import DwCheckOperator, DwGateSensor, protect_models
from dw_airflow.compat import AirflowFailException
from dw_airflow.compat.tasks import hooks_before
from tests.support.airflow_tasks import TaskGroup, Work, context, dag, deferral, fires
from tests.support.dag_bundles import bundle_settings, commit, git_bundle
from tests.support.fab_airflow import FabAirflow
from tests.support.manual import example

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(find_spec("cosmos") is None, reason="Cosmos is in the main environment only"),
]
ORDERS, REVENUE = "model.shop.orders", "model.shop.revenue"
REGIONS, HISTORY = "seed.shop.regions", "snapshot.shop.orders_history"
SETTINGS = {
    "dbt": {"manifest": "target/manifest.json"},
    "domains": {"default": {"approvers": ["lead"], "rebuild": {"airflow_dag": "shop"}}},
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory, postgres):
    from tests.support.cosmos_shop import CosmosShop

    return CosmosShop(tmp_path_factory.mktemp("shop"), postgres)


def cosmos_arguments(shop, **render):
    from cosmos import ProfileConfig, ProjectConfig, RenderConfig, TestBehavior

    render["test_behavior"] = TestBehavior(render.get("test_behavior", "after_each"))
    return {
        "project_config": ProjectConfig(shop.folder, manifest_path=shop.folder / "target/manifest.json"),
        "profile_config": ProfileConfig("shop", "dev", profiles_yml_filepath=shop.folder / "profiles.yml"),
        "render_config": RenderConfig(emit_datasets=False, **render),
    }


def protected(shop, config=None, **render):
    from cosmos import DbtTaskGroup

    with dag("shop") as pipeline:
        models = protect_models(DbtTaskGroup("dbt", **cosmos_arguments(shop, **render)), config=config)
        Work(task_id="load") >> models >> Work(task_id="send")
    return pipeline


def checks(pipeline):
    return {task.table: task for task in pipeline.tasks if isinstance(task, DwCheckOperator)}


def gates(pipeline):
    return {task.name: task for task in pipeline.tasks if isinstance(task, DwGateSensor)}


def before(task):
    return task.get_flat_relative_ids(upstream=True)


@pytest.mark.parametrize(
    "render",
    [
        {"test_behavior": "after_each"},
        {"test_behavior": "after_all"},
        {"test_behavior": "build"},
        {"test_behavior": "none"},
        {"group_nodes_by_folder": True},
        {"ephemeral_models_as_empty_operator": False},
    ],
    ids=str,
)
def test_each_stored_table_is_checked_before_anything_reads_it_and_gated_before_it_is_built(shop, render):
    pipeline = protected(shop, **render)
    check, gate = checks(pipeline), gates(pipeline)

    assert set(check) == {ORDERS, REVENUE, REGIONS, HISTORY}
    assert set(gate) == {ORDERS, REVENUE, HISTORY}
    for table in gate:
        (build,) = gate[table].downstream_list
        assert build.extra_context["dbt_node_config"]["unique_id"] == table
        assert check[table].upstream_list == [build]  # And no test, whose failure would skip the check.
        assert [hook.name for hook in hooks_before(build)] == [table]
        assert "load" in before(gate[table])
    assert {check[ORDERS].task_id, check[REGIONS].task_id} <= before(gate[REVENUE])
    assert check[ORDERS].task_id in before(gate[HISTORY])
    assert {task.task_id for task in check.values()} <= before(pipeline.get_task("send"))
    pipeline.check_cycle()


def test_a_model_with_tests_has_its_gate_and_check_in_its_own_group(shop):
    group = protected(shop).task_group.get_child_by_label("dbt").get_child_by_label("orders")
    assert {task.label for task in group} == {"run_gate", "run", "test", "run_check"}


def test_a_dbt_dag_and_a_group_with_no_prefix_work_too(shop):
    from cosmos import DbtDag, DbtTaskGroup

    whole = protect_models(DbtDag(dag_id="shop", schedule=None, **cosmos_arguments(shop)))
    with dag() as bare:
        protect_models(DbtTaskGroup("dbt", prefix_group_id=False, **cosmos_arguments(shop)))
    for pipeline in whole, bare:
        assert gates(pipeline)[REVENUE].task_id == "revenue_run_gate"


def test_what_no_gate_could_stop_is_refused(shop):
    from cosmos import DbtTaskGroup, ExecutionConfig, ExecutionMode

    with dag():
        watched = DbtTaskGroup(
            execution_config=ExecutionConfig(ExecutionMode.WATCHER), **cosmos_arguments(shop)
        )
        with pytest.raises(dw_core.DwError, match="one task builds every model"):
            protect_models(watched)
        with pytest.raises(dw_core.DwError, match="not a TaskGroup"):
            protect_models(TaskGroup("plain"))


def test_a_held_model_may_be_built_again_while_what_reads_it_waits(shop, tmp_path):
    config = tmp_path / "dw.yml"
    manifest = {"manifest": str(shop.folder / "target/manifest.json")}
    config.write_text(yaml.safe_dump(SETTINGS | {"warehouse": shop.url, "dbt": manifest}))
    pipeline = protected(shop, config)
    shop.sql("insert into shop.orders select * from shop.orders")
    with pytest.raises(AirflowFailException, match="unique id"):
        checks(pipeline)[ORDERS].execute(context())
    gate = gates(pipeline)

    assert gate[ORDERS].execute(context())["status"] == "clear"
    for reader in REVENUE, HISTORY:
        assert not fires(deferral(lambda reader=reader: gate[reader].execute(context())).trigger, polls=1)
    (build,) = gate[REVENUE].downstream_list
    with pytest.raises(AirflowFailException, match="held by INC-1"):
        hooks_before(build)[0](
            context() | {"task": build, "ti": SimpleNamespace(_ti_context_from_server=None)}
        )


DAG_FILE = """
from pathlib import Path

from airflow.sdk import DAG
from cosmos import DbtTaskGroup, ProfileConfig, ProjectConfig, RenderConfig, TestBehavior

from dw_airflow import build_repair_dag, protect_models

PROJECT = Path(__file__).parents[1]
profile = ProfileConfig("shop", "dev", profiles_yml_filepath=PROJECT / "profiles.yml")

{manual}

for name, behavior, select in [
    ("orders_only", TestBehavior.BUILD, "orders"),
    ("revenue_only", TestBehavior.NONE, "revenue"),
]:
    with DAG(name, schedule=None):
        project = ProjectConfig(PROJECT, manifest_path=PROJECT / "target/manifest.json")
        render = RenderConfig(test_behavior=behavior, select=[select], emit_datasets=False)
        models = DbtTaskGroup("dbt", project_config=project, profile_config=profile, render_config=render)
        protect_models(models)

build_repair_dag()
"""


@pytest.mark.timeout(1200)
def test_from_a_git_bundle_a_bad_model_stops_its_reader_until_the_approved_rebuild(shop, tmp_path, postgres):
    repository = shutil.copytree(shop.folder, tmp_path / "repository")
    settings = SETTINGS | {"warehouse": shop.url, "store": postgres.database()}
    dag_file = DAG_FILE.format(manual=example("docs/airflow.md", "python", "protect_models("))
    version = commit(repository, {"dw.yml": yaml.safe_dump(settings), "dags/shop.py": dag_file})
    env = bundle_settings(tmp_path / "worker", git_bundle("shop", repository))

    with (
        FabAirflow(tmp_path, postgres, rights={"admin": "Admin"}, env=env) as airflow,
        dw_core.Project.load(repository / "dw.yml") as project,
    ):

        def ended(dag_id, run_id):
            airflow.wait_for(lambda: airflow.api.run_state(dag_id, run_id) in ("success", "failed"), dag_id)
            return airflow.api.run_state(dag_id, run_id), airflow.api.task_states(dag_id, run_id)

        # dbt's own test fails the build, and the check still runs.
        shop.load(copies=2)
        state, tasks = ended("orders_only", airflow.api.trigger("orders_only"))
        steps = [tasks[f"dbt.orders_model_build{step}"] for step in ("_gate", "", "_check", "_done")]
        assert (state, steps) == ("failed", ["success", "failed", "failed", "upstream_failed"])
        (incident,) = dw_core.list_incidents(project)
        assert incident.tables == ("shop.orders",)

        reader, gate = airflow.api.trigger("revenue_only"), "dbt.revenue_run_gate"
        fetched = airflow.triggerers_disk / "shop/versions" / version / "dw.yml"
        airflow.wait_for(fetched.exists, "the triggerer to fetch the bundle")
        airflow.wait_for(lambda: airflow.api.runs("dw_repair"), "the request for approval")
        assert airflow.api.task_states("revenue_only", reader)[gate] == "deferred"
        assert shop.sql("select sum(amount) from shop.revenue") == [(1000,)]

        shop.load()
        for step in dw_core.get_incident(project, incident.id).plan.steps:
            if step.blocking:
                dw_core.mark_done(project, incident.id, step.id, dw_core.Person("lead"))
        dw_core.decide(project, incident.id, "approve", dw_core.Person("lead"))
        (rebuild,) = airflow.wait_for(lambda: airflow.api.runs("shop"), "the rebuild")
        # All this while, the gate's task has run only once.
        assert airflow.task_log("revenue_only", reader, gate).count("is held by INC-1") == 1
        state, tasks = ended("shop", rebuild["dag_run_id"])
        # Five dbt commands, two ephemeral models, four checks and three gates.
        assert Counter(tasks.values()) == {"success": 14}
        assert ended("revenue_only", reader)[0] == "success"
        assert dw_core.get_incident(project, incident.id).state is dw_core.State.RESOLVED
        assert shop.sql("select sum(amount) from shop.revenue") == [(1000,)]
