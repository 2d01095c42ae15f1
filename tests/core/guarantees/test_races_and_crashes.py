import itertools
import json
import signal
from collections import Counter

import pytest

import dw_core
from dw_core.workflows.reading.audit import audit_trail, verify_audit
from dw_core.workflows.rebuilding import verify as verification
from tests.support import worker
from tests.support.postgres import Postgres

pytestmark = pytest.mark.slow
WORKERS = 16
ONCE = ("opened", "approved", "rebuild_queued", "rebuild_launched", "rebuild_finished", "resolved")
EMPTY = "delete from orders"


def orchestrate(shop, store_url):
    shop.configure(store=store_url, domain={"rebuild": {"airflow_dag": "build"}})


def mended_incident(shop):
    incident = shop.break_orders(EMPTY)
    shop.build()
    return incident


def assert_gate_agrees(shop, incident):
    assert shop.gate() == ("clear" if shop.incident(incident).state == "resolved" else "held")
    assert verify_audit(shop.project) == []


def assert_ended_once(shop, incident):
    kinds = Counter(event.kind for event in audit_trail(shop.project, incident))
    assert [kinds[kind] for kind in ONCE] == [1] * len(ONCE)
    assert len([run for run in worker.runs(shop.folder) if f"__{incident}__" in run.name]) == 1
    assert "sales_lead" in json.dumps(json.loads((shop.folder / f".dw/receipts/{incident}.json").read_text()))
    assert shop.gate() == "clear"


def test_workers_racing_from_an_empty_store_make_one_incident_and_one_rebuild(shop, store_url, processes):
    orchestrate(shop, store_url)
    shop.build(EMPTY)
    barrier, results = processes.Barrier(WORKERS), processes.Queue()
    workers = [
        processes.Process(target=worker.race, args=(shop.folder, barrier, results)) for _ in range(WORKERS)
    ]
    for process in workers:
        process.start()
    for process in workers:
        process.join()
    assert [process.exitcode for process in workers] == [0] * WORKERS

    incidents, run_ids, launched = zip(*(results.get() for _ in workers), strict=True)
    assert (set(incidents), len(set(run_ids)), sum(launched)) == ({"INC-1"}, 1, 1)
    kinds = Counter(event.kind for event in audit_trail(shop.project))
    assert [kinds[k] for k in ("opened", "failed_again", "approved", "rebuild_queued")] == [
        1,
        WORKERS - 1,
        1,
        1,
    ]
    with shop.project.store.read() as connection:
        assert len(connection.exec_driver_sql("select * from dw_version").all()) == 1
    assert verify_audit(shop.project) == []


def test_a_worker_killed_on_either_side_of_any_commit_loses_nothing(shop, store_url, processes):
    orchestrate(shop, store_url)
    for moment in itertools.count():
        incident = mended_incident(shop)
        process = processes.Process(target=worker.repair_until_killed, args=(shop.folder, incident, moment))
        process.start()
        process.join()
        assert_gate_agrees(shop, incident)
        worker.repair(shop.folder, incident)
        assert_ended_once(shop, incident)
        if process.exitcode == 0:
            break
        assert process.exitcode == -signal.SIGKILL
    assert moment >= 10


def test_postgres_crashing_in_the_middle_of_any_step_loses_nothing(shop):
    with Postgres(durable=True) as server:
        orchestrate(shop, server.database())
        for moment in range(0, 10, 2):
            incident, calls = mended_incident(shop), itertools.count()
            with pytest.raises(dw_core.Unreachable):
                worker.repair(shop.folder, incident, lambda c=calls, m=moment: next(c) == m and server.kill())
            with pytest.raises(dw_core.Unreachable):
                shop.gate()
            server.start()
            assert shop.gate() == "held"
            worker.repair(shop.folder, incident)
            assert_ended_once(shop, incident)
        assert verify_audit(shop.project) == []


@pytest.mark.parametrize("meanwhile", ["a new failure", "a rejection"])
def test_a_verification_that_is_overtaken_ends_no_hold(shop, monkeypatch, meanwhile):
    incident = mended_incident(shop)
    shop.decide(incident)
    examine = verification.examine

    def examine_and_be_overtaken(*arguments):
        examination = examine(*arguments)
        monkeypatch.undo()
        if meanwhile == "a rejection":
            shop.decide(incident, "reject")
        else:
            shop.build(EMPTY)
            shop.check()
        return examination

    monkeypatch.setattr(verification, "examine", examine_and_be_overtaken)
    assert dw_core.verify(shop.project, incident).state == "open"
    assert shop.gate() == "held"
