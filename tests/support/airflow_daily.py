"""The scenario "daily": a published table that is built a day at a time. Two of its days are bad."""

from tests.support.airflow_warehouse import execute

SETTINGS = {
    "domain": "daily",
    "publish": {"from": "main.daily_next"},
    "window": "day",
    "columns": {"amount": {"min": 0}},
    "values": "off",
}


def create(folder):
    rows = (
        "select make_date(2026, 3, d) as day, if(d % 2 = 0, -1, 1) as amount from range(1, 5) t(d), range(20)"
    )
    execute(folder, f"create table daily_next as {rows}; create or replace table daily as {rows} limit 0")


def build(folder, day):
    execute(folder, "update daily_next set amount = 2 where day = ?", [day])


def published(folder):
    """Each day's amount."""
    return dict(execute(folder, "select distinct day(day), amount from daily"))
