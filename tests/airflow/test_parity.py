import logging

import pytest

from dw_airflow import DwParityOperator
from dw_airflow.compat import AirflowException, AirflowFailException
from dw_core.demo.processes import free_port
from tests.support.airflow_tasks import context, dag
from tests.support.move import Move
from tests.support.warehouses import DuckDbSite


def test_the_task_passes_on_parity_fails_once_on_a_difference_and_retries_an_outage(tmp_path, caplog):
    caplog.set_level(logging.WARNING, "alembic")  # Airflow 2 would log it among the command's JSON.
    move = Move(DuckDbSite(tmp_path))
    move.ready()
    task = DwParityOperator(
        task_id="parity", migration="to_next", wave="1", config=tmp_path / "dw.yml", dag=dag()
    )
    assert task.execute(context())["state"] == "ready"

    move.spoil()
    run = context()
    with pytest.raises(AirflowFailException, match="1 row changed in note"):
        task.execute(run)
    assert run["ti"].xcom["return_value"]["outcome"] == "different"

    move.configure(warehouses={"next": f"postgresql://checker@127.0.0.1:{free_port()}/next"})
    with pytest.raises(AirflowException) as outage:
        task.execute(context())
    assert not isinstance(outage.value, AirflowFailException)
