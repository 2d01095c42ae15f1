"""No wait on the store is endless, and none that is given up reads as a pass."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa

import dw_core
from tests.support.freezing_proxy import FreezingProxy

pytestmark = [pytest.mark.slow, pytest.mark.timeout(120)]
GAVE_UP = "did not answer within"


@pytest.fixture
def proxy(postgres):
    with FreezingProxy(postgres.port) as opened:
        yield opened


def impatient(shop, url):
    """Make the store with a healthy table in it, then allow each read one second."""
    shop.configure(store=url)
    shop.run_days(1)
    assert shop.gate() == "clear"
    shop.configure(store_timeout="1s")


@pytest.mark.skipif(
    sa.__version__.startswith("1."), reason="The default is waited for once, on SQLAlchemy 2."
)
def test_with_no_setting_the_command_gives_up_on_a_frozen_store_and_on_a_locked_one(shop, postgres, proxy):
    url = postgres.database()
    shop.configure(store=url)
    shop.run_days(1)
    assert shop.gate() == "clear"
    config = (shop.folder / "dw.yml").read_text()
    (shop.folder / "frozen.yml").write_text(proxy.route(config.replace(url, f"{url}?sslmode=disable")))
    proxy.freeze(at=b"FROM dw_holds")
    command = [sys.executable, "-c", "from dw_core.cli import main; main()", "gate", "sales_report"]
    with psycopg.connect(url) as other:
        other.execute("lock table dw_holds")
        gates = [
            subprocess.Popen([*command, "--config", name], cwd=shop.folder, stderr=subprocess.PIPE, text=True)
            for name in ("dw.yml", "frozen.yml")
        ]
        try:
            said = [gate.communicate(timeout=55)[1] for gate in gates]
        finally:
            for gate in gates:
                gate.kill()
    assert proxy.frozen
    assert [gate.returncode for gate in gates] == [2, 2]
    assert all(f"{GAVE_UP} 20 seconds" in text for text in said)


@pytest.mark.parametrize("at", [b"application_name", b"version()", b"FROM dw_holds", b"COMMIT"])
def test_a_gate_gives_up_wherever_its_connection_freezes_and_then_recovers(shop, postgres, proxy, at):
    impatient(shop, proxy.route(postgres.database()))
    proxy.freeze(at=at)
    with pytest.raises(dw_core.Unreachable, match=f"{GAVE_UP}|timeout expired"):
        shop.gate()
    assert proxy.frozen
    proxy.thaw()
    assert shop.gate() == "clear"


def test_a_pooled_connection_that_froze_while_idle_is_given_up(shop, postgres, proxy, driver):
    impatient(shop, proxy.route(postgres.database()))
    shop.gate()
    proxy.freeze()
    with pytest.raises(dw_core.Unreachable, match=GAVE_UP):
        shop.gate()


def test_a_pooled_connection_that_the_server_closed_is_replaced(shop, postgres, driver):
    url = postgres.database()
    impatient(shop, url)
    shop.gate()
    ours = "datname = current_database() and application_name = 'dw-gate'"
    with psycopg.connect(url) as other:
        ended = other.execute(f"select pg_terminate_backend(pid, 9000) from pg_stat_activity where {ours}")
        assert ended.fetchall()
    assert shop.gate() == "clear"


def test_a_gate_that_gives_up_on_a_lock_leaves_no_query_waiting(shop, pgbouncer, driver):
    url = pgbouncer.database()
    impatient(shop, url)
    with psycopg.connect(url) as other:
        other.execute("lock table dw_holds")
        with pytest.raises(dw_core.Unreachable, match=GAVE_UP):
            shop.gate()
        assert other.execute("select * from pg_locks where not granted").fetchall() == []
    assert shop.gate() == "clear"


def test_a_writer_that_freezes_loses_the_lock_to_the_others(shop, postgres, proxy):
    url = postgres.database()
    impatient(shop, proxy.route(url))
    proxy.freeze(at=b"INSERT INTO dw_events")
    stopped = shop.dw("stop", "--as", "sales_lead", "--reason", "Frozen.")
    assert (stopped.status, proxy.frozen) == (2, True)
    shop.configure(store=url)
    assert shop.dw("stop", "--as", "sales_lead", "--reason", "Through.").status == 0
    assert "Frozen." not in shop.dw("audit").out


def test_work_between_two_statements_is_no_wait(shop, postgres):
    impatient(shop, postgres.database())
    with shop.project.store.read() as connection:
        time.sleep(2.5)
        assert connection.exec_driver_sql("select 1").scalar() == 1


def test_a_gate_gives_up_on_a_locked_file(shop):
    impatient(shop, "sqlite:///store.db")
    with closing(sqlite3.connect(shop.folder / "store.db")) as other:
        other.execute("begin exclusive")
        answer = shop.dw("gate", "sales_report")
    assert (answer.status, GAVE_UP in answer.err) == (2, True)
