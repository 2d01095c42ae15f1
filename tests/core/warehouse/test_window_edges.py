"""`:window_start` and `:window_end`, beside each type of time."""

from datetime import datetime
from zoneinfo import ZoneInfo

import dw_core

NEW_YORK = ZoneInfo("America/New_York")
DAY = dw_core.Window(datetime(2026, 2, 27, tzinfo=NEW_YORK), datetime(2026, 2, 28, tzinfo=NEW_YORK))


def within(value):
    return f"{value} >= :window_start and {value} < :window_end"


def test_the_edges_cut_each_type_of_column_as_the_window_does(site):
    site.sql(
        "create table shop.paid (amount int, day date, wall timestamp, instant timestamptz)",
        "insert into shop.paid values (1, '2026-02-27', '2026-02-27 01:00:00', '2026-02-28 01:00:00+00:00'),"
        " (20, '2026-02-28', '2026-02-28 01:00:00', '2026-02-27 01:00:00+00:00')",
        "create table shop.orders as select 1 as amount, date '2026-02-27' as day",
    )
    metrics = {
        column: {"sql": f"select sum(amount) from shop.paid as p where {within(column)}"}
        for column in ("day", "p.wall", "instant", "cast(wall as date)")
    }
    renamed = "with p as (select amount, day as paid_on from shop.paid)"
    metrics["renamed"] = {"sql": f"{renamed} select sum(amount) from p where {within('paid_on')}"}
    metrics["own"] = {"expr": f"sum(case when {within('day')} then amount end)"}
    settings = {"window": "day", "values": "off", "metrics": metrics}
    with site.project({"shop.orders": settings}, timezone=NEW_YORK.key) as project:
        report = dw_core.check(project, "shop.orders", window=DAY)
    assert {r.name: r.value for r in report.results if r.check == "metric"} == dict.fromkeys(metrics, 1)
