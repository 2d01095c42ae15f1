"""dw.yml in Airflow 3's DAG bundles. The worker and the triggerer keep their copies in different folders."""

import shutil
from pathlib import Path

import pytest
import yaml

from dw_airflow import DwApprovalSensor, DwCheckOperator, DwGateSensor, DwHook
from dw_airflow.compat import AIRFLOW_3, AirflowFailException
from dw_airflow.policy import dag_policy
from tests.support.airflow_tasks import Work, context, dag, deferral, fires
from tests.support.airflow_warehouse import Scenarios
from tests.support.dag_bundles import bundle_settings, commit, git_bundle, local_bundle

needs_bundles = pytest.mark.skipif(not AIRFLOW_3, reason="Airflow 2 has no DAG bundles")


def dag_in(folder):
    pipeline = dag()
    pipeline.fileloc = str(folder / "pipeline.py")
    return pipeline


def gate_in(folder, name="orders_report", **arguments):
    return DwGateSensor(task_id="gate", name=name, dag=dag_in(folder), **arguments)


@pytest.fixture(autouse=True)
def dags_folder(tmp_path, monkeypatch):
    folder = tmp_path / "dags"
    folder.mkdir()
    monkeypatch.setenv("AIRFLOW__CORE__DAGS_FOLDER", str(folder))
    return folder


@pytest.fixture
def use_bundles(tmp_path, monkeypatch):
    def use(*bundles, machine="worker"):
        for name, value in bundle_settings(tmp_path / machine, *bundles).items():
            monkeypatch.setenv(name, value)

    return use


@pytest.fixture
def team(tmp_path, use_bundles):
    """A local bundle with a project at its top."""
    use_bundles(local_bundle("team", tmp_path / "team"))
    return Scenarios(tmp_path / "team", ["orders"])


def test_in_the_dags_folder_the_file_at_its_top_wins_over_one_beside_the_dag(dags_folder):
    beside = Scenarios(dags_folder / "team", ["orders"])
    assert gate_in(beside.folder).hook.config == str(beside.config)
    (dags_folder / "dw.yml").write_text("{}")
    assert gate_in(beside.folder).hook.config == str(dags_folder / "dw.yml")


@needs_bundles
@pytest.mark.parametrize("subfolder", ["", "reports/daily"])
def test_a_bundles_own_file_is_found_from_the_dag(team, dags_folder, subfolder):
    (dags_folder / "dw.yml").write_text("consumers: {orders_report: {reads: main.other}}")
    team.open_incident("orders")
    deferral(lambda: gate_in(team.folder / subfolder).execute(context()))


@needs_bundles
def test_a_relative_setting_is_looked_up_in_the_bundle(team, monkeypatch):
    team.config.rename(team.folder / "prod.yml")
    monkeypatch.setenv("AIRFLOW__DW__CONFIG", "prod.yml")
    assert gate_in(team.folder / "reports").execute(context())["status"] == "clear"


@needs_bundles
def test_a_hook_in_a_task_finds_the_file_of_that_tasks_dag(team):
    from airflow.sdk.execution_time.context import set_current_context

    with set_current_context({"dag": dag_in(team.folder)}):
        assert DwHook().config == str(team.config)


@needs_bundles
def test_a_bundle_with_no_file_is_an_error_even_with_both_connections(team, tmp_path, postgres, monkeypatch):
    team.config.rename(tmp_path / "dw.yml")  # Above the bundle, where it is someone else's.
    monkeypatch.setenv("AIRFLOW_CONN_STORE", postgres.database().replace("postgresql:", "postgres:"))
    warehouse = {"conn_type": "duckdb", "host": str(team.folder / "warehouse.duckdb")}
    monkeypatch.setenv("AIRFLOW_CONN_DWH", str(warehouse).replace("'", '"'))
    connections = {"store_conn_id": "store", "warehouse_conn_id": "dwh"}
    check = DwCheckOperator(task_id="check", table="main.orders", dag=dag_in(team.folder), **connections)

    for task in check, gate_in(team.folder, "main.orders", **connections):
        with pytest.raises(AirflowFailException, match=r"no dw\.yml in .*team.*add an empty one"):
            task.execute(context())

    team.config.touch()
    assert check.execute(context())["table"] == "main.orders"


@needs_bundles
def test_the_cluster_policy_applies_the_rules_of_the_bundle_and_of_the_dags_folder(
    team, dags_folder, monkeypatch
):
    monkeypatch.setenv("AIRFLOW__DW__CLUSTER_POLICY", "True")
    team.config.write_text("airflow: {gates: [{dag: pipeline, name: ours}]}")
    (dags_folder / "dw.yml").write_text("airflow: {gates: [{dag: pipeline, name: theirs}]}")
    pipeline = dag_in(team.folder)
    Work(task_id="send", dag=pipeline)

    dag_policy(pipeline)

    files = {gate.name: Path(gate.hook.config) for gate in pipeline.get_task("send").upstream_list}
    assert files == {"ours": team.config, "theirs": dags_folder / "dw.yml"}


class GitProject:
    """A held project, whose dw.yml is in a git bundle and whose store and warehouse are elsewhere."""

    def __init__(self, folder, use_bundles, store):
        pytest.importorskip("airflow.providers.git")
        self.folder, self.use_bundles = folder, use_bundles
        warehouse = f"duckdb:///{folder / 'data/warehouse.duckdb'}"
        self.data = Scenarios(folder / "data", ["orders"], store=store, warehouse=warehouse)
        self.incident = self.data.open_incident("orders")
        self.repository = folder / "repository"
        self.bundle = git_bundle("team", self.repository)
        self.version = self.commit()

    def commit(self, **changes):
        settings = {key: value for key, value in (self.data.settings | changes).items() if value}
        return commit(self.repository, {"dw.yml": yaml.safe_dump(settings), "dags/pipeline.py": ""})

    def on_a_worker(self, version):
        """Fetch the bundle as a worker does, and return the folder of its DAG."""
        from airflow.dag_processing.bundles.manager import DagBundlesManager

        self.use_bundles(self.bundle)
        bundle = DagBundlesManager().get_bundle("team", version)
        bundle.initialize()
        return bundle.path / "dags"

    def move_to_the_triggerer(self):
        shutil.rmtree(self.folder / "worker")
        self.use_bundles(self.bundle, machine="triggerer")


@pytest.fixture
def git(tmp_path, use_bundles):
    return GitProject(tmp_path, use_bundles, store=f"sqlite:///{tmp_path / 'store.db'}")


@needs_bundles
@pytest.mark.parametrize("config", [None, "../dw.yml"])
def test_a_gate_waits_in_a_triggerer_that_lacks_the_workers_copy(git, config):
    gate = gate_in(git.on_a_worker(git.version), config=config)
    trigger = deferral(lambda: gate.execute(context())).trigger
    git.commit(consumers=None)  # The run keeps to its own version, and so must its trigger.
    git.move_to_the_triggerer()

    assert not fires(trigger)
    git.data.decide(git.incident, "release")
    assert fires(trigger)


@needs_bundles
def test_a_wait_for_approval_follows_the_bundles_latest_version(git):
    sensor = DwApprovalSensor(task_id="approval", incident=git.incident, dag=dag_in(git.on_a_worker(None)))
    trigger = deferral(lambda: sensor.execute(context())).trigger
    git.move_to_the_triggerer()

    assert not fires(trigger)
    git.commit(store=f"sqlite:///{git.folder / 'another.db'}")
    assert fires(trigger)


@needs_bundles
def test_a_triggerer_that_cannot_fetch_the_bundle_waits_on_the_stores_connection(
    tmp_path, use_bundles, postgres, monkeypatch
):
    store = postgres.database()
    monkeypatch.setenv("AIRFLOW_CONN_STORE", store.replace("postgresql:", "postgres:"))
    git = GitProject(tmp_path, use_bundles, store)
    gate = gate_in(git.on_a_worker(git.version), store_conn_id="store")
    trigger = deferral(lambda: gate.execute(context())).trigger
    git.move_to_the_triggerer()
    shutil.rmtree(git.repository)

    assert not fires(trigger)
    git.data.decide(git.incident, "release")
    assert fires(trigger)


@needs_bundles
def test_a_store_file_that_each_version_would_have_anew_is_refused(git):
    folder = git.on_a_worker(git.commit(store=None))
    with pytest.raises(AirflowFailException, match="each version of the bundle"):
        gate_in(folder, config="../dw.yml").execute(context())
    assert not (folder.parent / ".dw/store.db").exists()
