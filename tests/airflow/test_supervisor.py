"""From 3.0 to 3.2 a trigger asks Airflow through `async_to_sync`, on a stream that the event loop owns.

The triggerer dies if a question is put from another loop, or dropped before its answer. Newer versions
forgive both, so these tests put the same kind of question on every version.
"""

import asyncio
from types import SimpleNamespace

import pytest
from asgiref.sync import async_to_sync

from dw_airflow import DwGateSensor, DwHook
from dw_airflow.compat import Connection
from dw_airflow.connections import warehouse_access
from dw_airflow.threads import on_thread
from dw_core.warehouse.connect import connected
from tests.support.airflow_tasks import context, dag, deferral


@pytest.fixture
def trigger(data, monkeypatch):
    """The trigger of a clear gate, which needs a connection to find that out."""
    monkeypatch.setattr("dw_airflow.waiting.SETTLE", 0)
    incident = data.open_incident("orders")
    gate = DwGateSensor(task_id="gate", name="orders_report", config=data.config, dag=dag())
    deferred = deferral(lambda: gate.execute(context())).trigger
    data.decide(incident, "release")
    arguments = deferred.serialize()[1]
    return type(deferred)(
        **arguments | {"interval": 0, "hook": arguments["hook"] | {"warehouse_conn_id": "dwh"}}
    )


def answer_connections_with(monkeypatch, data, ask):
    def get_connection(_, conn_id):
        async_to_sync(ask)()
        path = data.config.parent / data.settings["warehouse"].removeprefix("duckdb:///")
        return Connection(conn_id=conn_id, conn_type="duckdb", host=str(path))

    monkeypatch.setattr(DwHook, "get_connection", get_connection)


def test_a_connection_is_asked_for_on_the_triggerers_own_loop(trigger, data, monkeypatch):
    asked_on = set()

    async def ask():
        asked_on.add(asyncio.get_running_loop())

    async def triggerer():
        await anext(trigger.run())
        return asyncio.get_running_loop()

    answer_connections_with(monkeypatch, data, ask)
    loop = asyncio.run(triggerer())

    assert asked_on == {loop}


def test_cancelling_a_trigger_leaves_no_question_without_its_answer(trigger, data, monkeypatch):
    async def triggerer():
        asked, answer, answered = asyncio.Event(), asyncio.Event(), asyncio.Event()

        async def ask():
            asked.set()
            await answer.wait()
            answered.set()

        answer_connections_with(monkeypatch, data, ask)
        waiting = asyncio.ensure_future(anext(trigger.run()))
        await asked.wait()
        waiting.cancel()
        await asyncio.wait([waiting], timeout=10)
        answer.set()
        await asyncio.wait_for(answered.wait(), 10)
        return waiting.cancelled()

    assert asyncio.run(triggerer())


def test_a_providers_hook_signs_in_on_the_triggerers_own_loop(monkeypatch, tmp_path):
    import duckdb

    asked_on = set()

    async def ask():
        asked_on.add(asyncio.get_running_loop())

    def get_conn():
        async_to_sync(ask)()
        return duckdb.connect()

    def read():
        access = warehouse_access(Connection(conn_id="dwh", conn_type="postgres", extra='{"iam": true}'))
        with connected(access.connect, tmp_path) as warehouse:
            return warehouse.run("select 1")

    async def triggerer():
        assert await on_thread(read) == [(1,)]
        return asyncio.get_running_loop()

    monkeypatch.setattr("dw_airflow.connections._hook", lambda *_: SimpleNamespace(get_conn=get_conn))
    loop = asyncio.run(triggerer())

    assert asked_on == {loop}
