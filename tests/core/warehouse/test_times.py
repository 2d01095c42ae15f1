"""Times that are kept as text or numbers, on each engine."""

from datetime import datetime, timezone
from zoneinfo import ZoneInfo

from sqlglot import exp

from dw_core.checks.results import Window
from dw_core.warehouse.measure.times import TimeColumn

OSLO = ZoneInfo("Europe/Oslo")


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=timezone.utc)


def fill(site, column_type, values, table="t"):
    rows = ", ".join(f"({number}, {exp.convert(value).sql()})" for number, value in enumerate(values))
    site.sql(
        f"create table shop.{table} (n int, sent {column_type})", f"insert into shop.{table} values {rows}"
    )


def read_back(site, window, format=None, table="t"):
    """Each row's time, and the numbers of the rows in the window."""
    with site.open() as warehouse:
        relation = warehouse.describe(f"shop.{table}")
        time = TimeColumn.of(warehouse, relation, "sent", format, OSLO)
        rows = warehouse.query(exp.select("n", time.is_time(), time.expression).from_(relation.table()))
        inside = warehouse.query(exp.select("n").from_(relation.table()).where(time.within(window)))
    times = [time.read(value) if is_time else None for _, is_time, value in sorted(rows)]
    return times, sorted(number for (number,) in inside)


def test_iso_text_is_read_in_all_its_forms_and_other_text_is_no_time(site):
    seven_pm = [
        "2026-05-05T19:00:00Z",
        "2026-05-05t19:00z",
        "2026-05-05 19:00:00.123456789+00",
        "2026-05-06T00:30:00+05:30",
        "2026-05-05T12:00:00-0700",
        "2026-05-05 21:00:00 +02:00",
        "2026-05-05 19:00:00 UTC",
        "2026-05-05 21:00:00",
        "2026-05-05T21:00",
    ]
    others = {"2026-05-05": utc("2026-05-04 22:00"), "2024-02-29T12:00:00": utc("2024-02-29 11:00")}
    no_times = ["", "n/a", "now", "05/05/2026", "2026-02-29", "2026-04-31", "2026-05-05T25:00:00Z", None]
    fill(site, "text", [*seven_pm, *others, *no_times])
    times, inside = read_back(site, Window(utc("2026-05-05 19:00"), utc("2026-05-05 20:00")))
    assert times == [utc("2026-05-05 19:00")] * 9 + list(others.values()) + [None] * 8
    assert inside == list(range(10))


def test_numbers_are_read_by_their_format(site):
    start, end = utc("2026-05-04 22:00"), utc("2026-05-05 22:00")
    seconds = [int(start.timestamp()) - 1, int(start.timestamp()), int(end.timestamp())]
    by_format = {
        "epoch_seconds": seconds,
        "epoch_millis": [each * 1000 for each in seconds],
        "yyyymmdd": [20260504, 20260505, 20260506],
    }
    for format, numbers in by_format.items():
        for index, column_type in enumerate(("bigint", "decimal(18, 3)", "double", "text")):
            values = [*map(str, numbers), "n/a"] if column_type == "text" else [*numbers, None]
            fill(site, column_type, values, f"{format}{index}")
            times, inside = read_back(site, Window(start, end), format, f"{format}{index}")
            assert (times[1:], inside) == ([start, end, None], [1]), (format, column_type)
