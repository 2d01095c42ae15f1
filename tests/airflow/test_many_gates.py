"""A thousand gates in one triggerer's event loop, on a real Postgres store."""

import asyncio
import time

import pytest
import yaml

import dw_core
from tests.support.freezing_proxy import FreezingProxy
from tests.support.waiting_gates import WaitingGates, start, store_traffic

pytestmark = pytest.mark.slow
PATIENCE = 60


@pytest.fixture(autouse=True)
def _no_settling(monkeypatch):
    monkeypatch.setattr("dw_airflow.waiting.SETTLE", 0)


@pytest.fixture(scope="module")
def thousand(tmp_path_factory, postgres):
    return WaitingGates(tmp_path_factory.mktemp("thousand"), postgres.database(), 1000)


@pytest.fixture
def few(tmp_path, postgres):
    return WaitingGates(tmp_path / "few", postgres.database(), 6, incidents=1)


def fired(tasks):
    return {number for number, task in enumerate(tasks) if task.done() and task.result()}


async def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        await asyncio.sleep(0.02)


async def one_more_look(gates):
    """Wait for a look that begins after now, by adding a gate that is clear."""
    clear = gates.trigger(2, interval=0.2, checked_within=None)
    await asyncio.wait_for(start(clear), PATIENCE)


def test_a_thousand_gates_share_one_connection_and_a_few_queries_an_interval(thousand):
    interval = 0.5

    async def triggerer():
        tasks = []
        for number in range(1000):  # They arrive over several intervals, and ask for different ones.
            tasks.append(start(thousand.trigger(number, interval + number / 1000)))
            await asyncio.sleep(0.001)
        await asyncio.sleep(4 * interval)
        return fired(tasks)

    started = time.monotonic()
    with store_traffic() as seen:
        assert asyncio.run(triggerer()) == set()
    intervals = (time.monotonic() - started) / interval

    assert seen.connections == 1
    assert 0 < seen.queries <= 20 * intervals


def test_exactly_the_gates_that_have_become_clear_fire(thousand):
    released = {number for number in range(1000) if number % 3 != 2 and number % 4 == 1}

    async def triggerer():
        tasks = thousand.start(interval=0.2)
        await one_more_look(thousand)
        assert fired(tasks) == set()
        thousand.release(thousand.incidents[1])
        with thousand.project() as project:
            dw_core.check(project, "main.t5")
        await until(lambda: len(fired(tasks)) > len(released))
        await one_more_look(thousand)
        return fired(tasks)

    assert asyncio.run(triggerer()) == released | {5}


def test_a_gate_with_an_error_goes_back_to_its_task_alone(few):
    async def triggerer():
        tasks = few.start(interval=0.2)
        await asyncio.wait_for(start(few.trigger(0, 0.2, name="no_such_report")), PATIENCE)
        await one_more_look(few)
        assert fired(tasks) == set()
        few.release(few.incidents[0])
        await until(lambda: fired(tasks) == {0, 1, 3, 4})

    asyncio.run(triggerer())


def test_a_gate_that_arrives_during_a_look_gets_no_answer_from_before_its_hold(few, monkeypatch):
    from dw_core import extension

    few.release(few.incidents[0])
    gate_all = extension.gate_all

    async def triggerer():
        loop = asyncio.get_running_loop()
        latecomers = []

        def hold_again_once_read(project, questions):
            answers = gate_all(project, questions)
            if not latecomers:
                assert dw_core.check(project, "main.source0").incident
                asyncio.run_coroutine_threadsafe(arrive(), loop).result()
            return answers

        async def arrive():
            latecomers.append(start(few.trigger(0, interval=0.2)))
            await asyncio.sleep(0.05)

        monkeypatch.setattr(extension, "gate_all", hold_again_once_read, raising=False)
        await asyncio.wait_for(start(few.trigger(0, interval=0.2)), PATIENCE)
        await one_more_look(few)
        return [task.done() for task in latecomers]

    assert asyncio.run(triggerer()) == [False]


def test_a_frozen_store_stalls_neither_another_project_nor_other_peoples_triggers(few, tmp_path, postgres):
    from asgiref.sync import sync_to_async

    async def triggerer(frozen, proxy):
        proxy.freeze(at=b"holds")
        stuck = frozen.start(interval=0.05)
        await until(lambda: proxy.frozen)
        await asyncio.wait_for(asyncio.to_thread(int), 5)
        await asyncio.wait_for(sync_to_async(int)(), 5)
        await one_more_look(few)
        assert fired(stuck) == set()
        proxy.thaw()
        frozen.release(frozen.incidents[0])
        await until(lambda: len(fired(stuck)) == 40)

    with FreezingProxy(postgres.port) as proxy:
        frozen = WaitingGates(tmp_path / "frozen", proxy.route(postgres.database()), 60, incidents=1)
        asyncio.run(triggerer(frozen, proxy))


def test_a_gate_with_a_long_interval_does_not_slow_one_with_a_short(few):
    async def triggerer():
        slow = start(few.trigger(0, interval=3600))
        await asyncio.sleep(0.05)
        await one_more_look(few)
        slow.cancel()
        await until(lambda: asyncio.all_tasks() == {asyncio.current_task()})

    asyncio.run(triggerer())


def test_an_edit_to_the_configuration_counts_at_the_next_look(few):
    async def triggerer():
        held = start(few.trigger(0, interval=0.2))
        await one_more_look(few)
        settings = yaml.safe_load(few.config.read_text())
        settings["consumers"]["new_board"] = {"reads": "main.t0"}
        few.config.write_text(yaml.safe_dump(settings))
        new = start(few.trigger(0, interval=0.2, name="new_board"))
        await one_more_look(few)
        await one_more_look(few)
        return held.done(), new.done()

    assert asyncio.run(triggerer()) == (False, False)
