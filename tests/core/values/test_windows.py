"""A table that is checked by window: its old rows, and its first week."""

from datetime import timedelta
from unittest import mock

import pytest
import yaml

from dw_core import Project, Window, check, verify
from dw_core.errors import QueryError
from dw_core.runtime.values import table_size
from dw_core.warehouse.measure.timeline import Timeline
from tests.support.judging import MONDAY, Judged
from tests.support.orders import Orders, failures, result_of

MOST_OLD_ROWS = "delete from orders where not NEW and id % 100 < 87"
ALL_ROWS = "select count(*) from orders"
FROM_A_SATURDAY = [296, 304, 493, 497, 501, 504, 509]


@pytest.fixture
def orders(tmp_path):
    orders = Orders(tmp_path, days=20, rows=100, email=None, region=None, customer_id=None)
    orders.configure(window="created_at")
    orders.run_days(1)
    return orders


def test_losing_most_old_rows_holds_the_table_until_they_are_back(orders):
    orders.sql("create table saved as from orders")
    orders.load(MOST_OLD_ROWS)
    report = orders.check()
    (failure,) = failures(report)
    assert (failure.check, round(failure.value, 1)) == ("old_rows", 0.9)
    assert sum(rows for _, rows in orders.sql(failure.query)) == orders.sql(ALL_ROWS)[0][0]
    orders.load()
    assert result_of(orders.check(), "old_rows").outcome == "fail"

    def verified():
        orders.decide(report.incident, "approve")
        with orders.project() as project:
            return verify(project, report.incident).state == "resolved"

    assert not verified()
    orders.sql("insert into orders from saved except from orders")
    assert verified()
    orders.run_days(1)


def judge_days(counts, windowed, **settings):
    table = Judged(**settings, **({"window": "made_at"} if windowed else {}))
    table.at = MONDAY - timedelta(days=1)
    outcomes = []
    for rows in counts:
        end = table.at.replace(hour=0)
        window = Window(end - timedelta(days=1), end) if windowed else None
        outcomes.append(table.outcome("row_count", rows=rows, window=window))
    return outcomes


@pytest.mark.parametrize("windowed", [True, False])
def test_a_first_week_that_starts_on_a_saturday_is_no_running_total(windowed):
    assert "fail" not in judge_days([*FROM_A_SATURDAY, 301, 299, 500, 495, 505, 498, 502, 303], windowed)


def test_windows_that_happen_to_rise_for_a_week_may_fall_again():
    assert "fail" not in judge_days([470, 480, 488, 497, 505, 514, 525, 490], windowed=True)


def test_windows_that_each_hold_a_growing_total_are_in_time_judged_by_their_growth():
    assert judge_days([*range(50_000, 54_000, 100), 53_900], windowed=True)[-2:] == ["pass", "fail"]


def test_a_small_loss_warns_and_an_accepted_purge_is_not_held_again(orders):
    orders.load("delete from orders where not NEW and id % 100 < 20")
    assert result_of(orders.check(), "old_rows").outcome == "warn"
    orders.load("delete from orders where not NEW and id % 100 < 60")
    report = orders.check()
    orders.decide(report.incident, "accept")
    orders.run_days(1, "delete from orders where not NEW and id % 100 < 70")


@pytest.mark.parametrize("days_kept", [1, 4])
def test_a_table_that_keeps_only_its_last_days_loses_nothing(tmp_path, days_kept):
    orders = Orders(tmp_path, days=3, rows=100, email=None, region=None, customer_id=None)
    orders.configure(window="created_at")
    expire = f"delete from orders where id // 10000 <= (select max(id) // 10000 - {days_kept} from orders)"
    orders.run_days(1, expire)
    for _ in range(3):
        assert result_of(orders.run_days(1, expire), "old_rows").outcome == "pass"


def test_a_backfill_after_a_loss_does_not_make_it_normal(orders):
    orders.run_days(1)
    yesterday, its_rows = orders.now, f"created_at < '{orders.day}'"
    orders.load(MOST_OLD_ROWS.replace("not NEW", its_rows))
    assert result_of(orders.check(), "old_rows").outcome == "fail"
    assert not failures(orders.check(at=yesterday))
    assert result_of(orders.check(), "old_rows").outcome == "fail"


def test_a_count_that_is_given_up_fails_no_check_and_the_next_one_still_compares(orders, monkeypatch):
    orders.load(MOST_OLD_ROWS)
    with monkeypatch.context() as patch:
        patch.setattr(Timeline, "rows_before", mock.Mock(side_effect=QueryError("It took too long.")))
        assert orders.check().outcome not in ("fail", "error")
    orders.load()
    assert result_of(orders.check(), "old_rows").outcome == "fail"


def test_where_queries_are_billed_the_catalogue_shows_the_loss(tmp_path, monkeypatch):
    orders = Orders(tmp_path, days=20, rows=100, email=None, region=None, customer_id=None)
    orders.configure(window="created_at")
    with orders.project() as project, project.warehouse() as warehouse:
        monkeypatch.setattr(type(warehouse.engine), "billed", True)
        monkeypatch.setattr(type(warehouse), "catalogue_rows", lambda *_: orders.sql(ALL_ROWS)[0][0])
    monkeypatch.setattr(Timeline, "rows_before", lambda *_, **__: pytest.fail("The table was scanned."))
    orders.run_days(1)
    orders.load(MOST_OLD_ROWS)
    assert [failure.check for failure in failures(orders.check())] == ["old_rows"]


@pytest.mark.slow
def test_on_postgres_a_count_that_takes_too_long_is_given_up(tmp_path, postgres, monkeypatch):
    import psycopg

    url = postgres.database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("create table recent as select date '2026-03-01' as day")
        connection.execute(
            "create view events as select day from recent"
            " union all select date '2020-01-01' from pg_sleep(20)"
        )
    monkeypatch.setattr(table_size, "COUNTING_SECONDS", 0.2)
    tables = {"public.events": {"window": "day", "learn_past": False}}
    (tmp_path / "dw.yml").write_text(yaml.safe_dump({"warehouse": url, "tables": tables}))
    with Project.load(tmp_path, clock=lambda: MONDAY) as project, mock.patch.object(table_size, "log") as log:
        assert check(project, "public.events").outcome == "learning"
    log.info.assert_called_once()
