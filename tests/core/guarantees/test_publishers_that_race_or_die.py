"""Whatever happens to a publisher, readers see whole tables and the record is true."""

import itertools
import signal
import threading
from contextlib import closing, contextmanager

import pytest

from dw_core.workflows.reading.audit import verify_audit
from dw_core.workflows.reading.status import overview
from tests.support import worker
from tests.support.mart import Mart
from tests.support.warehouses import DuckDbSite, PostgresSite

pytestmark = pytest.mark.slow
TABLES = ("shop.orders", "shop.refunds")
BOTH = (
    "select count(*), min(amount), max(amount)"
    " from (select amount from shop.orders union all select amount from shop.refunds) as amounts"
)


@pytest.fixture(params=["duckdb", "postgres"])
def mart(request, tmp_path):
    if request.param == "duckdb":
        site = DuckDbSite(tmp_path)
    else:
        site = PostgresSite(tmp_path, request.getfixturevalue("postgres").database())
    with Mart(site, keep_previous=True) as made:
        made.add_table("refunds")
        build_both(made, 0)
        made.publish(*TABLES)
        yield made


def build_both(mart, amount):
    mart.build(amount), mart.build(amount, table="refunds")


@contextmanager
def polling(connection):
    """A reader with no gate. Gives all the different things that it has seen."""
    seen, stop = set(), threading.Event()

    def poll():
        while not stop.wait(0.002):
            try:
                seen.add(connection.execute(BOTH).fetchall()[0])
            except Exception as error:
                seen.add(str(error))

    reader = threading.Thread(target=poll)
    reader.start()
    try:
        yield seen
    finally:
        stop.set()
        reader.join()


def test_a_reader_that_polls_sees_only_whole_versions_that_passed(mart):
    with closing(mart.site.connect()) as connection, polling(connection) as seen:
        for amount in (1, 2, 3, 4, -1):
            build_both(mart, amount)
            mart.publish(*TABLES)
    assert seen == {(200, amount, amount) for amount in range(5)}


def test_publishers_that_race_write_the_rows_once(mart, processes):
    build_both(mart, 7)
    barrier = processes.Barrier(6)
    arguments = mart.site.folder, TABLES, mart.now, barrier
    racers = [processes.Process(target=worker.publish, args=arguments) for _ in range(6)]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join()
    assert [racer.exitcode for racer in racers] == [0] * 6
    assert mart.rows(BOTH) == [(200, 7, 7)]
    assert mart.seen("orders_next__dw_previous") == (100, 0)
    assert len(mart.events("published")) == 4
    assert mart.gate().status == "clear"


def test_a_publisher_killed_at_any_step_leaves_whole_tables_and_a_true_record(mart, processes):
    outcomes = set()
    for moment in itertools.count():
        old, new, published_before = moment, moment + 1, mart.now
        build_both(mart, new)
        process = processes.Process(
            target=worker.publish, args=(mart.site.folder, TABLES, mart.now, None, moment)
        )
        process.start()
        process.join()

        ((rows, least, most),) = mart.rows(BOTH)
        assert (rows, least) == (200, most)
        assert least in (old, new)
        in_doubt = any(each.state.in_doubt for each in overview(mart.project).kept_back)
        is_on_record = mart.events("published")[-1].at > published_before
        assert in_doubt or is_on_record == (least == new)
        outcomes.add((least == new, in_doubt))

        if in_doubt:
            mart.tick(minutes=6)  # Nobody needs to run the task again.
        else:
            mart.publish(*TABLES)
        assert mart.rows(BOTH) == [(200, new, new)]
        assert mart.seen("orders_next__dw_previous") == (100, 100 * old)
        assert len(mart.events("published")) == 2 * (new + 1)
        assert (mart.gate().status, overview(mart.project).kept_back) == ("clear", ())
        if process.exitcode == 0:
            break
        assert process.exitcode == -signal.SIGKILL
    assert outcomes == {(False, False), (False, True), (True, True), (True, False)}
    assert verify_audit(mart.project) == []
