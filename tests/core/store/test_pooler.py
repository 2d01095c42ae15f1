"""The store behind PgBouncer in transaction mode, where clients take turns on two server connections."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import dw_core

pytestmark = pytest.mark.slow


def test_a_repair_runs_through_the_pooler_and_leaves_nothing_in_its_sessions(shop, pgbouncer, driver):
    url = pgbouncer.database()
    shop.configure(store=url, domain={"rebuild": {"airflow_dag": "build_shop"}})
    shop.run_days(7)  # A driver prepares a statement once it has run a few times.
    incident = shop.break_orders()
    assert [shop.dw("gate", "sales_report").status for _ in range(3)] == [1, 1, 1]
    shop.decide(incident)
    (rebuild,) = dw_core.claim_rebuilds(shop.project, "airflow")
    shop.build()
    dw_core.finish_rebuild(shop.project, rebuild, succeeded=True)
    assert dw_core.verify(shop.project, incident).state == "resolved"
    assert shop.dw("audit", "--verify").status == 0

    left = (
        "select name from pg_prepared_statements union all "
        "select name from pg_settings where source = 'session' and name like any('{%timeout,default_tr%}') "
        "union all select mode from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()"
    )
    with psycopg.connect(url) as one, psycopg.connect(url) as other:
        assert (one.execute(left).fetchall(), other.execute(left).fetchall()) == ([], [])


def test_racing_workers_create_one_store_and_lose_no_write(shop, pgbouncer):
    shop.configure(store=pgbouncer.database(), lineage={"main.plans": {}}, warehouse=None)

    def work(worker):
        with dw_core.Project.load(shop.folder / "dw.yml") as project:
            for turn in range(8):
                dw_core.record(project, "main.plans", f"metric_{worker}", turn)
                assert dw_core.gate(project, "main.plans").status == "clear"

    with ThreadPoolExecutor(5) as workers:
        list(workers.map(work, range(5)))
    with shop.project.store.read() as connection:
        assert connection.exec_driver_sql("select count(*) from dw_observations").scalar() == 40


def test_what_another_client_left_in_a_session_does_not_stop_a_write(shop, pgbouncer):
    url = pgbouncer.database()
    with psycopg.connect(url) as one, psycopg.connect(url) as other:
        for client in (one, other):
            client.execute("set default_transaction_read_only = on")
    shop.configure(store=url)
    shop.break_orders()
    assert shop.gate() == "held"
