"""The loop where workers are separate processes that share only Postgres and Redis."""

import subprocess
from importlib.util import find_spec

import pytest

import dw_core
from dw_core.demo.processes import free_port
from tests.support.airflow_stack import Stack
from tests.support.programs import require

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(find_spec("celery") is None, reason="Celery is in the Airflow 3 environment only"),
]


@pytest.fixture
def redis(tmp_path):
    port = free_port()
    command = [require("redis-server", package="redis-server"), "--bind", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen([*command, "--save", ""], cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        yield f"redis://127.0.0.1:{port}/0"
        server.kill()


def test_a_hold_opened_on_one_worker_stops_a_task_on_another(tmp_path, postgres, redis):
    store = postgres.database()
    env = {
        "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
        "AIRFLOW__CELERY__BROKER_URL": redis,
        "AIRFLOW__CELERY__RESULT_BACKEND": redis,
        "AIRFLOW__CELERY__SYNC_PARALLELISM": "1",
        "AIRFLOW__CELERY__OPERATION_TIMEOUT": "60",
        "AIRFLOW__DW__STORE_CONN_ID": "dw_store",
        "C_FORCE_ROOT": "1",
    }
    cluster = Stack(tmp_path, postgres, env=env)
    with cluster:
        # In Airflow's database, so the triggerer and the workers must each ask for it.
        place = {"host": "127.0.0.1", "port": postgres.port, "schema": store.rpartition("/")[2]}
        connection = {"connection_id": "dw_store", "conn_type": "postgres", "login": "postgres", **place}
        cluster.api.request("POST", "/connections", connection)
        for queue in ("default", "reports"):
            options = "--skip-serve-logs", "--without-mingle", "--without-gossip", "--concurrency=2"
            identity = f"--celery-hostname={queue}@localhost", f"--pid={tmp_path / queue}.pid"
            cluster.spawn(f"worker-{queue}", "celery", "worker", f"--queues={queue}", *identity, *options)

        cluster.data.spoil("orders")
        assert cluster.finish("orders_build", cluster.api.trigger("orders_build")) == "failed"
        delivery = cluster.api.trigger("orders_deliver")
        cluster.reach("orders_deliver", delivery, "gate", "deferred")
        assert cluster.task("orders_deliver", delivery, "gate")["queue"] == "reports"
        assert cluster.data.deliveries("orders_deliver") == []

        cluster.data.mend("orders")
        with dw_core.Project.load(cluster.data.config, store=store) as project:
            dw_core.decide(project, "INC-1", "approve", dw_core.Person("support_lead"))
            assert cluster.finish("orders_deliver", delivery) == "success"
            assert dw_core.get_incident(project, "INC-1").state is dw_core.State.RESOLVED
        assert len(cluster.run_ids("orders_build")) == 2
        assert cluster.data.deliveries("orders_deliver") == [delivery]
        assert not (cluster.data.folder / ".dw/store.db").exists()
